"""The `fft` extension.

`n`, or `s` for several axes, is the length of the signal: the input is cut or padded with zeros
to fit. `norm` says which direction is divided by that length; "ortho" shares it between the two.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, DeviceLike, DType


@op
def fft(
    x: Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the discrete Fourier transform along one axis."""


@op
def ifft(
    x: Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the inverse of `fft`."""


@op
def fftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the discrete Fourier transform along several axes, by default all."""


@op
def ifftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the inverse of `fftn`."""


@op
def rfft(
    x: Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the `n // 2 + 1` non-negative frequencies of a real signal's transform."""


@op
def irfft(
    x: Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the inverse of `rfft`: `n` real values, by default `2 * (m - 1)` from `m`."""


@op
def rfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the transform of a real array, halved along the last of `axes` as by `rfft`."""


@op
def irfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the inverse of `rfftn`."""


@op
def hfft(
    x: Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the real transform of a Hermitian signal, given its first half."""


@op
def ihfft(
    x: Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> Array:
    """Return the inverse of `hfft`."""


@op
def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return the frequency of each output of `fft`, for `n` samples spaced `d` apart."""


@op
def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return the frequency of each output of `rfft`, for `n` samples spaced `d` apart."""


@op
def fftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Roll the zero frequency to the middle."""


@op
def ifftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Return the inverse of `fftshift`."""

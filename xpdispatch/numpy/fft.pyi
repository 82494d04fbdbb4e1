# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

from collections.abc import Sequence
from typing import Any
from typing import Literal
from typing import TypeAlias
import numpy as np
import numpy.typing as npt

_Array: TypeAlias = npt.NDArray[Any]
_DType: TypeAlias = np.dtype[Any] | type
_DeviceLike: TypeAlias = Literal["cpu"]

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

def fft(
    x: _Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the discrete Fourier transform along one axis."""

def fft2(a: Any, s: Sequence[int] | None=None, axes: Sequence[int] | None=(-2, -1), norm: str | None=None) -> _Array:
    """Return the Fourier transform over two axes."""

def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: _DType | None = None, device: _DeviceLike | None = None
) -> _Array:
    """Return the frequency of each output of `fft`, for `n` samples spaced `d` apart."""

def fftn(
    x: _Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the discrete Fourier transform along several axes, by default all."""

def fftshift(x: _Array, /, *, axes: int | Sequence[int] | None = None) -> _Array:
    """Roll the zero frequency to the middle."""

def hfft(
    x: _Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the real transform of a Hermitian signal, given its first half."""

def ifft(
    x: _Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the inverse of `fft`."""

def ifft2(a: Any, s: Sequence[int] | None=None, axes: Sequence[int] | None=(-2, -1), norm: str | None=None) -> _Array:
    """Return the inverse of `fft2`."""

def ifftn(
    x: _Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the inverse of `fftn`."""

def ifftshift(x: _Array, /, *, axes: int | Sequence[int] | None = None) -> _Array:
    """Return the inverse of `fftshift`."""

def ihfft(
    x: _Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the inverse of `hfft`."""

def irfft(
    x: _Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the inverse of `rfft`: `n` real values, by default `2 * (m - 1)` from `m`."""

def irfft2(a: Any, s: Sequence[int] | None=None, axes: Sequence[int] | None=(-2, -1), norm: str | None=None) -> _Array:
    """Return the inverse of `rfft2`."""

def irfftn(
    x: _Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the inverse of `rfftn`."""

def rfft(
    x: _Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the `n // 2 + 1` non-negative frequencies of a real signal's transform."""

def rfft2(a: Any, s: Sequence[int] | None=None, axes: Sequence[int] | None=(-2, -1), norm: str | None=None) -> _Array:
    """Return the transform of real numbers over two axes, with half of the last."""

def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: _DType | None = None, device: _DeviceLike | None = None
) -> _Array:
    """Return the frequency of each output of `rfft`, for `n` samples spaced `d` apart."""

def rfftn(
    x: _Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
) -> _Array:
    """Return the transform of a real array, halved along the last of `axes` as by `rfft`."""

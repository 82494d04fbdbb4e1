"""Fourier transforms over two axes."""

from __future__ import annotations

from collections.abc import Sequence

from xpdispatch.ops.composites.maths.promotion import common, inexact
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite("fft")
def fft2(
    xp: Namespace,
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
) -> Array:
    """Return the Fourier transform over two axes."""
    return xp.fft.fftn(common(xp, a, least=1j)[0], s=s, axes=axes, norm=norm or "backward")


@composite("fft")
def ifft2(
    xp: Namespace,
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
) -> Array:
    """Return the inverse of `fft2`."""
    return xp.fft.ifftn(common(xp, a, least=1j)[0], s=s, axes=axes, norm=norm or "backward")


@composite("fft")
def rfft2(
    xp: Namespace,
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
) -> Array:
    """Return the transform of real numbers over two axes, with half of the last."""
    return xp.fft.rfftn(inexact(xp, a), s=s, axes=axes, norm=norm or "backward")


@composite("fft")
def irfft2(
    xp: Namespace,
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
) -> Array:
    """Return the inverse of `rfft2`."""
    return xp.fft.irfftn(common(xp, a, least=1j)[0], s=s, axes=axes, norm=norm or "backward")

"""Gradients of Fourier transforms, whose matrices are their own transposes."""

from __future__ import annotations

from typing import Any

from xpdispatch.ops.decompositions.support import between, padded, positions
from xpdispatch.ops.rules.table import gradient
from xpdispatch.ops.types import Array, Namespace

_OPPOSITE = {"backward": "forward", None: "forward", "forward": "backward", "ortho": "ortho"}


def _resized(xp: Namespace, g: Array, axis: int, length: int) -> Array:
    """Undo the cutting or padding that `n` asks for."""
    axis %= g.ndim
    return padded(xp, between(g, axis, 0, length), axis, 0, length - g.shape[axis])


@gradient("fft.fft")
def fft(y: Array, x: Array, *, n: Any = None, axis: int = -1, norm: Any = "backward") -> Any:
    length = x.shape[axis]
    return (lambda xp, g: _resized(xp, xp.fft.fft(g, axis=axis, norm=norm), axis, length),)


@gradient("fft.ifft")
def ifft(y: Array, x: Array, *, n: Any = None, axis: int = -1, norm: Any = "backward") -> Any:
    length = x.shape[axis]
    return (lambda xp, g: _resized(xp, xp.fft.ifft(g, axis=axis, norm=norm), axis, length),)


@gradient("fft.rfft")
def rfft(y: Array, x: Array, *, n: Any = None, axis: int = -1, norm: Any = "backward") -> Any:
    length = x.shape[axis]

    def pullback(xp: Namespace, g: Array) -> Array:
        whole = xp.fft.fft(g, n=length if n is None else n, axis=axis, norm=norm)
        return _resized(xp, xp.real(whole), axis, length)

    return (pullback,)


@gradient("fft.irfft")
def irfft(y: Array, x: Array, *, n: Any = None, axis: int = -1, norm: Any = "backward") -> Any:
    length = x.shape[axis]

    def pullback(xp: Namespace, g: Array) -> Array:
        half = xp.conj(xp.fft.rfft(g, axis=axis, norm=_OPPOSITE[norm]))
        frequency = positions(xp, half, axis % g.ndim)
        has_mirror = (frequency > 0) & (2 * frequency < g.shape[axis])
        return _resized(xp, xp.where(has_mirror, 2 * half, half), axis, length)

    return (pullback,)

"""Convolution of vectors, and windows."""

from __future__ import annotations

import functools
import math

from xpdispatch.ops.composites.maths.promotion import common, constant, gathered, kind, vector
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import (
    cast,
    check_choice,
    conjugated,
    device_of,
    widened,
    widest_float,
)
from xpdispatch.ops.types import Array, ArrayLike, Namespace

_FEW_TAPS = 16
"""Up to so many, a sum of shifted copies is one pass over the signal."""

_MOST_TERMS = 1 << 24
"""The products in one step, which a backend that does not fuse must hold in memory."""


@composite()
def convolve(xp: Namespace, a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """Return the convolution of two vectors: "full", the "same" length, or the "valid" part."""
    a, v = sorted(_vectors(xp, "convolve", a, v, mode), key=lambda x: -x.shape[0])
    return _slid(xp, a, xp.flip(v), mode)


@composite()
def correlate(xp: Namespace, a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """Return `sum(a[n + k] * conj(v[n]))` for each `k`, with the modes of `convolve`."""
    a, v = _vectors(xp, "correlate", a, v, mode)
    if a.shape[0] < v.shape[0]:
        return xp.flip(_slid(xp, conjugated(xp, v), a, mode))
    return _slid(xp, a, conjugated(xp, v), mode)


def _vectors(xp: Namespace, op_name: str, a: ArrayLike, v: ArrayLike, mode: str) -> list[Array]:
    check_choice(op_name, "mode", mode, ("full", "same", "valid"))
    arrays = common(xp, a, v)
    if op_name == "correlate" and not all(x.ndim for x in arrays):
        raise ValueError("correlate: a and v must be 1-d, and not 0-d.")
    return [vector(xp, op_name, what, x) for what, x in zip("av", arrays)]


def _slid(xp: Namespace, signal: Array, taps: Array, mode: str) -> Array:
    """Sum `signal[k + i] * taps[i]` over `i`, for each `k` of the mode. `signal` is longer."""
    dtype, m = signal.dtype, taps.shape[0]
    if kind(xp, signal) == "b":
        signal, taps = xp.astype(signal, xp.int32), xp.astype(taps, xp.int32)
    before, after = {"full": (m - 1, m - 1), "same": (m // 2, (m - 1) // 2), "valid": (0, 0)}[mode]
    return cast(xp, xp._sliding_sums(widened(xp, signal), widened(xp, taps), before, after), dtype)


@composite()
def _sliding_sums(xp: Namespace, signal: Array, taps: Array, before: int, after: int) -> Array:
    """Return those sums wherever all the taps meet the signal, and some more on either side."""
    m = taps.shape[0]
    whole = signal.shape[0] - m + 1
    if m <= _FEW_TAPS:
        middle = [functools.reduce(xp.add, (signal[i : i + whole] * taps[i] for i in range(m)))]
    elif kind(xp, signal) == "f" and whole > 1:
        middle = [xp.nn.conv(signal[None, None, :], taps[None, None, :])[0, 0, :]]
    else:
        middle = _overlaps(xp, signal, taps, 0, whole)
    head = _overlaps(xp, signal, taps, -before, 0)
    tail = _overlaps(xp, signal, taps, whole, whole + after)
    return xp.concat([*head, *middle, *tail])


def _overlaps(xp: Namespace, signal: Array, taps: Array, start: int, stop: int) -> list[Array]:
    """Return those sums for a range of `k`, in pieces. Zeros past the ends would spread a NaN."""
    device, last, m = device_of(signal), signal.shape[0] - 1, taps.shape[0]
    pieces, rows = [], max(_MOST_TERMS // m, 1)
    for k in range(start, stop, rows):
        starts = xp.arange(k, min(k + rows, stop), device=device)
        places = starts[:, None] + xp.arange(m, device=device)
        inside = xp.clip(places, 0, last)
        terms = xp.where(places == inside, gathered(xp, signal, inside) * taps, 0)
        pieces.append(xp.sum(terms, axis=1, dtype=signal.dtype))
    return pieces


def _centred(xp: Namespace, size: float, count: int | None = None) -> Array:
    """Return a window's points, from -1 to 1. A single one is 0. A size need not be whole."""
    if count is None:
        count = math.ceil(size - 0.5) if size >= 1 else 0
    steps, span = xp.astype(xp.arange(count), widest_float(xp, None)), float(size) - 1
    return (2 * steps - span) / (span or 1)


@composite()
def bartlett(xp: Namespace, M: int) -> Array:
    """Return the triangular window of `M` points."""
    return 1 - xp.abs(_centred(xp, M))


@composite()
def blackman(xp: Namespace, M: int) -> Array:
    """Return Blackman's window of `M` points."""
    turn = math.pi * _centred(xp, M)
    return 0.42 + 0.5 * xp.cos(turn) + 0.08 * xp.cos(2 * turn)


@composite()
def hamming(xp: Namespace, M: int) -> Array:
    """Return Hamming's window of `M` points."""
    return 0.54 + 0.46 * xp.cos(math.pi * _centred(xp, M))


@composite()
def hanning(xp: Namespace, M: int) -> Array:
    """Return Hann's window of `M` points."""
    return 0.5 + 0.5 * xp.cos(math.pi * _centred(xp, M))


@composite()
def kaiser(xp: Namespace, M: int, beta: float) -> Array:
    """Return Kaiser's window of `M` points, which a greater `beta` narrows."""
    points = _centred(xp, M, count := max(math.ceil(M), 0))
    squares = 1 - points * points  # Rounding may take a whole window's ends below 0.
    heights = xp.sqrt(xp.maximum(squares, 0.0) if count == M else squares)
    return xp.i0(float(beta) * heights) / xp.i0(constant(xp, [float(beta)], points))

"""The overrides. Each declines bad arguments too, so that the usual op explains them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import xpdispatch.opencl as xp
from xpdispatch.plugin import as_integers, normalize_axes
from xpdispatch_vkfft._plans import find_plan

_MOST_ELEMENTS = 2**31 - 1
"""pyvkfft counts them in a C int."""
_EXPONENTS = {"backward": 0.0, "ortho": 0.5, "forward": 1.0}
"""The power of the length by which each norm divides a forward transform."""


def fft(x: Any, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Any:
    return _transform(x, None if n is None else [n], [axis], norm, inverse=False)


def ifft(x: Any, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Any:
    return _transform(x, None if n is None else [n], [axis], norm, inverse=True)


def fftn(x: Any, /, *, s: Any = None, axes: Any = None, norm: str = "backward") -> Any:
    return _transform(x, s, axes, norm, inverse=False)


def ifftn(x: Any, /, *, s: Any = None, axes: Any = None, norm: str = "backward") -> Any:
    return _transform(x, s, axes, norm, inverse=True)


def _transform(x: Any, lengths: Any, axes: Any, norm: str, *, inverse: bool) -> Any:
    if not (isinstance(x, xp.Array) and x.dtype.kind in "fc" and norm in tuple(_EXPONENTS)):
        return NotImplemented
    try:
        shape, axes = _geometry(x.shape, lengths, axes)
    except (TypeError, ValueError):
        return NotImplemented
    length = math.prod(shape[axis] for axis in axes)
    if not (x.size and length > 1 and math.prod(shape) <= _MOST_ELEMENTS):
        return NotImplemented

    # Exporting `x` itself would end its laziness for good, so VkFFT works in place on a copy.
    work = xp.astype(_resized(x, shape), np.promote_types(x.dtype, np.complex64), copy=True)
    try:
        shared = xp.to_pyopencl(work)
    except RuntimeError:  # `compile` is recording, and could not replay VkFFT's launches.
        return NotImplemented
    if (plan := find_plan(shared, axes)) is None:
        return NotImplemented
    plan.run(shared, inverse=inverse)
    exponent = 1 - _EXPONENTS[norm] if inverse else _EXPONENTS[norm]
    return work * length**-exponent if exponent else work.copy()


def _geometry(shape: Sequence[int], lengths: Any, axes: Any) -> tuple[list[int], tuple[int, ...]]:
    """Return the result's shape and the transformed axes."""
    if lengths is not None and axes is None:
        raise ValueError("lengths need axes")
    axes, result = normalize_axes("vkfft", axes, len(shape)), list(shape)
    if lengths is not None:
        for axis, n in zip(axes, as_integers("vkfft", "s", lengths), strict=True):
            if n < 1:
                raise ValueError("a length is not positive")
            result[axis] = n
    return result, axes


def _resized(x: Any, shape: Sequence[int]) -> Any:
    """Cut `x`, or pad it with zeros, at the end of each axis."""
    x = x[tuple(slice(n) for n in shape)]
    missing = [(0, n - have) for n, have in zip(shape, x.shape)]
    return xp.pad(x, missing) if any(after for _, after in missing) else x

"""Arithmetic and linear algebra whose arguments in NumPy are not the standard's."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.backends.opencl.interop.translations.table import translates
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array


@translates("clip")
def clip(a: Array, a_min: Any = None, a_max: Any = None, min: Any = None, max: Any = None) -> Any:
    bounds = (min if a_min is None else a_min, max if a_max is None else a_max)
    low, high = (
        xp.asarray(b, device=a.device) if isinstance(b, list | tuple) else b for b in bounds
    )
    # NumPy promotes the array with its bounds, where the standard keeps its dtype.
    dtype = xp.result_type(a, *(bound for bound in (low, high) if bound is not None))
    return xp.clip(a.astype(dtype, copy=False), low, high)


@translates("round")
def round(a: Array, decimals: int = 0) -> Any:
    return xp.around(a, decimals)


@translates("tensordot")
def tensordot(a: Array, b: Array, axes: Any = 2) -> Any:
    if np.iterable(axes):
        axes = tuple(list(each) if np.iterable(each) else [each] for each in axes)
    return xp.tensordot(a, b, axes=axes)


@translates("linalg.svd")
def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    return xp.linalg.svd(a, full_matrices=full_matrices) if compute_uv else xp.linalg.svdvals(a)


@translates("linalg.pinv")
def pinv(a: Array, rcond: Any = None, **options: Any) -> Any:
    if options.keys() - {"rtol"} or (options and rcond is not None):
        return NotImplemented
    # NumPy's default suits the double precision in which it factors every matrix. On a device
    # without that it would invert rounding noise, and the standard's cut-off takes its place.
    if rcond is None and a._context.fp64:
        rcond = 1e-15
    return xp.linalg.pinv(a, rtol=options.get("rtol", rcond))

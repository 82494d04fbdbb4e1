"""Elementwise functions that are no ufuncs, products and norms."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.backends.opencl.interop.translations.table import translates
from xpdispatch.backends.opencl.ops.elementwise import make_complex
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


@translates("angle")
def angle(z: Array) -> Any:
    return xp.atan2(z.imag if z.dtype.kind == "c" else 0, z.real)


@translates("nan_to_num")
def nan_to_num(x: Array, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype.kind == "c":
        return make_complex(*(nan_to_num(part, nan, posinf, neginf) for part in (x.real, x.imag)))
    if x.dtype.kind != "f":
        return x.copy()
    largest = float(np.finfo(x.dtype).max)
    result = xp.where(x == np.inf, largest if posinf is None else posinf, x)
    result = xp.where(x == -np.inf, -largest if neginf is None else neginf, result)
    return xp.astype(xp.where(xp.isnan(x), nan, result), x.dtype, copy=False)


@translates("dot")
def dot(a: Array, b: Array) -> Any:
    if not (a.ndim and b.ndim):
        return a * b
    return a @ b if b.ndim <= 2 else xp.tensordot(a, b, axes=([a.ndim - 1], [b.ndim - 2]))


@translates("inner")
def inner(a: Array, b: Array) -> Any:
    return dot(a, b.mT if a.ndim and b.ndim > 1 else b)


@translates("vdot")
def vdot(a: Array, b: Array) -> Any:
    return a.ravel().conj() @ b.ravel()


@translates("outer")
def outer(a: Array, b: Array) -> Any:
    return a.reshape(-1, 1) * b.reshape(-1)


@translates("tensordot")
def tensordot(a: Array, b: Array, axes: Any = 2) -> Any:
    if np.iterable(axes):
        axes = tuple(list(each) if np.iterable(each) else [each] for each in axes)
    return xp.tensordot(a, b, axes=axes)


@translates("trace")
def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return xp.sum(xp.diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype)


@translates("linalg.norm")
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if x.dtype.kind not in "fc":
        x = x * 1.0
    if ord is None:
        return xp.linalg.vector_norm(x, axis=axis, keepdims=keepdims)
    axes = tuple(range(x.ndim)) if axis is None else tuple(np.atleast_1d(axis).tolist())
    if len(axes) == 1:
        return xp.linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"linalg.norm: ord={ord!r} needs one axis or two, not {axes}.")
    result = xp.linalg.matrix_norm(xp.moveaxis(x, axes, (-2, -1)), ord=ord)
    return xp.expand_dims(result, axes) if keepdims else result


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

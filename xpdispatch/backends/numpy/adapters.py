"""The ops for which NumPy's function has another signature, default or result type."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from xpdispatch.plugin import OPS, refuse_masked

F = TypeVar("F", bound=Callable[..., Any])

ADAPTERS: dict[str, Callable[..., Any]] = {}


def _adapts(name: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        ADAPTERS[name] = function
        return function

    return register


@_adapts("astype")
def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Any:
    # NumPy's function conforms, but on a small array costs several times what the method does.
    if device is None and type(x) is np.ndarray:
        return x.astype(dtype, copy=copy)
    return np.astype(x, dtype, copy=copy, device=device)


@_adapts("clip")
def clip(a: Any, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Any:
    if options or out is not None or not hasattr(a, "clip"):
        return np.clip(a, options.pop("a_min", min), options.pop("a_max", max), out, **options)
    if min is None and max is None:
        return a.copy() if a.ndim else a[()]
    result = a.clip(min, max)
    if result.dtype == a.dtype:
        return result
    # NumPy promotes to any wider bound. Here only a bound of a higher kind changes the dtype.
    bounds = [np.asarray(bound).dtype for bound in (min, max) if bound is not None]
    return result.astype(OPS["clip"].loop_dtypes(a.dtype, *bounds)[1], copy=False)


@_adapts("count_nonzero")
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    count = np.count_nonzero(a, axis, keepdims=keepdims)
    return np.intp(count) if type(count) is int else count


@_adapts("diff")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if prepend is None:
        return np.diff(a, n, axis) if append is None else np.diff(a, n, axis, append=append)
    return np.diff(a, n, axis, prepend) if append is None else np.diff(a, n, axis, prepend, append)


@_adapts("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    return np.take_along_axis(arr, indices, axis)


@_adapts("sort")
def sort(
    a: Any, axis: Any = -1, kind: Any = None, *, descending: bool = False, stable: bool = True
) -> Any:
    if axis is None or type(a) is not np.ndarray:
        a, axis = _along(a, axis)
    # Equal integers cannot be told apart, so they may take the quicker, unstable sort.
    stable = stable and a.dtype.kind not in "iu"
    if not descending:
        return np.sort(a, axis, stable=stable)
    if stable:
        a = _reversed(a, axis)
    return _reversed(np.sort(a, axis, stable=stable), axis)


@_adapts("argsort")
def argsort(
    a: Any, axis: Any = -1, kind: Any = None, *, descending: bool = False, stable: bool = True
) -> Any:
    if axis is None or type(a) is not np.ndarray:
        a, axis = _along(a, axis)
    if not descending:
        return np.argsort(a, axis, stable=stable)
    # Reversing before as well as after keeps equal elements in their order.
    backwards = np.argsort(_reversed(a, axis), axis, stable=stable)
    return a.shape[axis] - 1 - _reversed(backwards, axis)


def _along(x: Any, axis: int | None) -> tuple[Any, int]:
    """Return an array and an axis of it, where None means the only one of the flattened array."""
    return (np.ravel(x), 0) if axis is None else (np.asanyarray(x), axis)


def _reversed(x: Any, axis: int) -> Any:
    index = np.lib.array_utils.normalize_axis_index(axis, x.ndim)
    return x[(slice(None),) * index + (slice(None, None, -1),)]


@_adapts("unique_values")
def unique_values(x: Any, /) -> Any:
    # `numpy.unique_values` may leave them unsorted, unlike its siblings and the other backends.
    return np.unique(x, equal_nan=False)


@_adapts("linalg.eig")
def eig(a: Any) -> tuple[Any, ...]:
    refuse_masked("linalg.eig", a)
    return OPS["linalg.eig"].named_tuple(*_compat().eig(np.asanyarray(a)))


@_adapts("linalg.eigvals")
def eigvals(a: Any) -> Any:
    refuse_masked("linalg.eigvals", a)
    return _compat().eigvals(np.asanyarray(a))


@functools.cache
def _compat() -> Any:
    """Return array-api-compat's `linalg`, whose `eig` skips NumPy's round trip through reals."""
    return importlib.import_module("array_api_compat.numpy.linalg")


@_adapts("linalg.pinv")
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    refuse_masked("linalg.pinv", a)
    if rcond is not None and rtol is None:
        return np.linalg.pinv(a, rcond, hermitian)
    a = np.asanyarray(a)
    # Only an explicit None gives the standard's cut-off; NumPy's default is 1e-15.
    if rtol is None and a.dtype.kind not in "fc":
        a = a.astype(np.float64)
    return np.linalg.pinv(a, rcond, hermitian, rtol=rtol)


@_adapts("fft.fftfreq")
def fftfreq(n: int, d: float = 1.0, *, dtype: Any = None, device: Any = None) -> Any:
    frequencies = np.fft.fftfreq(n, d, device)
    return frequencies if dtype is None else frequencies.astype(dtype)


@_adapts("fft.rfftfreq")
def rfftfreq(n: int, d: float = 1.0, *, dtype: Any = None, device: Any = None) -> Any:
    frequencies = np.fft.rfftfreq(n, d, device)
    return frequencies if dtype is None else frequencies.astype(dtype)

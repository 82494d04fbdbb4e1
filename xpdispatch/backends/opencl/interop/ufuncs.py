"""NumPy's and `scipy.special`'s ufuncs on OpenCL arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.dtypes import dtype_kind
from xpdispatch.backends.opencl.interop import folds
from xpdispatch.backends.opencl.interop.calls import (
    is_foreign,
    is_weak,
    run_on_host,
    store,
    with_an_array,
)
from xpdispatch.backends.opencl.interop.order import checked_order, laid_out_like_all
from xpdispatch.backends.opencl.ops.arguments import as_array, available, example_of
from xpdispatch.backends.opencl.ops.elementwise import COMPARISONS
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import (
    OPS,
    Bfloat16Scalar,
    as_integers,
    broadcast_shapes,
    flatten,
    keeps_its_type,
)

_OPERANDS: Final = (
    Array,
    float,
    int,
    complex,
    np.number,
    np.bool_,
    np.ndarray,
    list,
    tuple,
    range,
    Bfloat16Scalar,
)
"""What the ops take. NumPy converts anything else."""

_NUMBERS: Final = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})
"""The commonest of those beside arrays."""

_CORE_AXES: Final = ("axis", "axes", "keepdims")

_RENAMED: Final = {
    "absolute": "abs",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "power": "pow",
    "psi": "digamma",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}

_REDUCTIONS: Final[dict[np.ufunc, Callable[..., Any]]] = {
    np.add: np.sum,
    np.multiply: np.prod,
    np.maximum: np.max,
    np.minimum: np.min,
    np.logical_and: np.all,
    np.logical_or: np.any,
}


@lru_cache(maxsize=1024)
def _identify(ufunc: np.ufunc) -> tuple[str, Callable[..., Any] | None]:
    """Return a ufunc's full name, and what computes it on the device."""
    name = ufunc.__name__
    if getattr(np, name, None) is ufunc:
        full_name, op_name = f"numpy.{name}", _RENAMED.get(name, name)
    elif getattr(sys.modules.get("scipy.special"), name, None) is ufunc:
        full_name, op_name = f"scipy.special.{name}", f"special.{_RENAMED.get(name, name)}"
    else:
        return name, None
    if op_name in OPS:
        return full_name, attrgetter(op_name)(xp)
    return full_name, None


def elementwise_op(ufunc: np.ufunc) -> str | None:
    """Return the name of the standard's elementwise op that one of NumPy's ufuncs is, if any."""
    op = OPS.get(_RENAMED.get(ufunc.__name__, ufunc.__name__))
    is_numpys = getattr(np, ufunc.__name__, None) is ufunc
    return op.name if is_numpys and op and op.is_standard and op.is_elementwise else None


def _in_loop(ufunc: np.ufunc, inputs: Any, dtype: Any, casting: Any, signature: Any) -> list[Array]:
    """Return the inputs as arrays of the dtypes in which NumPy would compute."""
    context = next(x._context for x in inputs if isinstance(x, Array))
    values = [x if is_weak(x) else as_array(ufunc.__name__, context, x) for x in inputs]
    outputs = (None if dtype is None else np.dtype(dtype),) * ufunc.nout
    kinds = [x.dtype if isinstance(x, Array) else type(example_of(x)) for x in values]
    loop = ufunc.resolve_dtypes(
        (*kinds, *(None,) * ufunc.nout),
        signature=signature or (None,) * ufunc.nin + outputs,
        casting=casting or "same_kind",
    )
    return [
        xp.asarray(x, dtype=available(context, wanted), device=context.device)
        for x, wanted in zip(values, loop)
    ]


def _over_axes(
    name: str,
    ufunc: np.ufunc,
    function: Callable[..., Any],
    inputs: list[Array],
    axis: Any = None,
    axes: Any = None,
    keepdims: bool = False,
) -> Any:
    """Call a product whose vectors and matrices lie along other axes than the last."""
    small = [np.empty([min(size, 1) for size in x.shape], bool) for x in inputs]
    given = {key: value for key, value in (("axis", axis), ("axes", axes)) if value is not None}
    ufunc(*small, **given, **({"keepdims": True} if keepdims else {}))  # NumPy checks the call.
    axes = [-1 if axis is None else axis] * 2 if axes is None else axes
    cores = [as_integers(name, "each axis", each) for each in axes]
    result = function(
        *(xp.moveaxis(x, own, (*range(-len(own), 0),)) for x, own in zip(inputs, cores))
    )
    if len(cores) < 3:
        cores.append(cores[0] if keepdims else ())
    result = result[..., None] if keepdims else result
    return xp.moveaxis(result, (*range(-len(cores[2]), 0),), cores[2])._value()


def _call(x: Array, ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    name, function = _identify(ufunc)
    known = {"out", "where", "dtype", "casting", "order", "signature", "subok", *_CORE_AXES}
    if function is None or not kwargs.keys() <= known:
        return NotImplemented
    inputs = [each if isinstance(each, _OPERANDS) else np.asarray(each) for each in inputs]
    has_objects = any(
        type(each) is np.ndarray and dtype_kind(each.dtype) not in "biufc" for each in inputs
    )
    if has_objects and ufunc.__name__ in COMPARISONS:
        return NotImplemented
    dtype, casting = kwargs.get("dtype"), kwargs.get("casting")
    if method == "outer":
        first, second = (as_array(name, x._context, value) for value in inputs)
        inputs = (first[(..., *(None,) * second.ndim)], second)
    else:
        inputs = with_an_array(name, x._context, inputs)
    given = inputs
    if dtype is not None or "signature" in kwargs or casting in ("no", "equiv", "safe"):
        inputs = _in_loop(ufunc, inputs, dtype, casting, kwargs.get("signature"))
    if core_axes := {key: kwargs[key] for key in _CORE_AXES if key in kwargs}:
        arrays = [as_array(name, x._context, each) for each in inputs]
        results = _over_axes(name, ufunc, function, arrays, **core_axes)
    else:
        results = function(*inputs)
    if (order := kwargs.get("order")) is not None:
        if ufunc.signature is not None and checked_order(name, order) == "K":
            order = "C"  # The axes of a product are not those of its inputs.
        each = [laid_out_like_all(name, r, order, given) for r in flatten(results)[0]]
        results = tuple(each) if ufunc.nout > 1 else each[0]
    return _stored(name, ufunc, results, kwargs) if "out" in kwargs else results


def _stored(name: str, ufunc: np.ufunc, results: Any, kwargs: dict[str, Any]) -> Any:
    """Put results in any `out` that they have. All take the shape that they broadcast to."""
    results, outs = results if ufunc.nout > 1 else [results], kwargs["out"]
    shapes = [np.shape(out) for out in outs if out is not None]
    shape, stored = broadcast_shapes(name, results[0].shape, *shapes), []
    for result, out in zip(results, outs):
        if result.shape != shape:
            result = xp.broadcast_to(result, shape)
            result = result.copy() if out is None else result
        if out is not None:
            casting = kwargs.get("casting") or "same_kind"
            result = store(name, result, out, casting, kwargs.get("where", True))
        stored.append(result)
    return tuple(stored) if ufunc.nout > 1 else stored[0]


def _fold(function: Any, x: Any, kwargs: dict[str, Any]) -> Any:
    """Do `reduce` by the function that NumPy has for it."""
    given = {name: value for name, value in kwargs.items() if value is not None or name == "axis"}
    given.setdefault("axis", 0 if x.ndim else None)
    if "out" in given:
        (given["out"],) = given["out"]
    if "dtype" in given and function in (np.max, np.min, np.all, np.any):
        x = x.astype(given.pop("dtype"), copy=False)
    return function(x, **given)


def _on_device(x: Array, ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    if method == "__call__" or (method == "outer" and ufunc.signature is None):
        return _call(x, ufunc, method, inputs, kwargs)
    name, function = _identify(ufunc)
    writes_to_host = method == "at" and not isinstance(inputs[0], Array)
    if function is None or ufunc.signature or writes_to_host:
        return NotImplemented
    inputs = (as_array(name, x._context, inputs[0]), *inputs[1:])
    function = _REDUCTIONS.get(ufunc) if method == "reduce" else None
    if function is None or ("initial" in kwargs and function in (np.all, np.any)):
        return folds.apply(ufunc, method, inputs, kwargs)
    return _fold(function, inputs[0], kwargs)


def call_into(cls: type[Array], ufunc: np.ufunc, inputs: Any, out: Any) -> Any:
    """Call a ufunc of one result on arrays of `cls` and common numbers. Else return None."""
    name, function = _identify(ufunc)
    if function is None or type(out) is not cls or {*map(type, inputs)} - _NUMBERS != {cls}:
        return None
    result = function(*inputs)
    if result._shape != out._shape or result._dtype is not out._dtype:
        return _stored(name, ufunc, result, {"out": (out,)})
    out[...] = result
    return out


def apply(x: Array, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    """Compute a ufunc on the device, or else through the host fallback."""
    if not kwargs and method == "__call__":
        cls, first, last = type(x), type(inputs[0]), type(inputs[-1])
        is_plain = (first is cls or first in _NUMBERS) and (last is cls or last in _NUMBERS)
        if is_plain and len(inputs) <= 2 and (function := _identify(ufunc)[1]) is not None:
            return function(*inputs)
    elif method == "__call__" and kwargs.keys() == {"out"} and ufunc.nout == 1:
        result = call_into(type(x), ufunc, inputs, kwargs["out"][0])
        if result is not None:
            return result
    result, needs_host = NotImplemented, False
    for value in (*inputs, *kwargs.get("out", ())):
        if not isinstance(value, Array):
            if keeps_its_type(value):
                needs_host = True
            elif is_foreign(value.__class__, "__array_ufunc__"):
                return NotImplemented
    if not needs_host:
        result = _on_device(x, ufunc, method, inputs, kwargs)
    if result is not NotImplemented:
        return result
    name = _identify(ufunc)[0] + ("" if method == "__call__" else f".{method}")
    return run_on_host(name, x, getattr(ufunc, method), inputs, kwargs)

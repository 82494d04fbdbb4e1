"""Routes a NumPy function to its translation, or else to the op of the same name.

NumPy's required arguments pass by position, and the others by name unless they have their default
values. A call that the target cannot take in that form goes through the host fallback.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Any, Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.interop.calls import as_scalar, is_foreign, run_on_host, store
from xpdispatch.backends.opencl.interop.order import in_order
from xpdispatch.backends.opencl.interop.signatures import annotations_met, numpy_signature
from xpdispatch.backends.opencl.ops.arguments import as_array
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import OPS, translation_of

_UNLIKE: Final = {"linalg.eig", "linalg.eigvals", "apply_along_axis"}
"""The ops that differ from NumPy's: its real eigenvalues are real, its callbacks get ndarrays."""

_HINTS: Final = ("assume_unique", "kind", "optimize", "overwrite_input", "stable", "subok")
"""The arguments that change no value, and may be dropped."""

_ACCUMULATING: Final = frozenset(
    {"cumulative_prod", "cumulative_sum", "einsum", "mean", "trace"}
    | {nan + name for nan in ("", "nan") for name in ("cumprod", "cumsum", "prod", "sum")}
)
"""The functions that NumPy computes in a dtype promoted with that of `out`."""

_REDUCING: Final = (_ACCUMULATING - {"einsum"}) | {"amax", "amin", "max", "min", "nanmax", "nanmin"}
"""The functions whose result NumPy casts to the dtype of `out`, whatever that is."""

AXIS_OF_0D: Final = (_REDUCING - {"mean", "trace"}) | {
    *("all", "any", "argmax", "argmin", "count_nonzero", "nanargmax", "nanargmin", "ptp"),
    *("repeat", "squeeze", "take"),
}
"""The functions that NumPy lets name an axis of a 0-d array."""

_LAID_OUT: Final = frozenset(
    {"array", "asanyarray", "asarray", "copy", "einsum", "eye"}
    | {name + like for like in ("", "_like") for name in ("empty", "full", "ones", "zeros")}
)
"""The functions whose `order` says only how the result lies in memory."""

_GIVING_SCALARS: Final = _REDUCING | {
    *("around", "nanstd", "nanvar", "round", "searchsorted", "std", "take", "var")
}
"""The functions whose 0-d result is a scalar, though their translation may end in an array."""

_EMPTY: Final = inspect.Parameter.empty
_POSITIONAL: Final = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class _Route(NamedTuple):
    name: str
    target: Callable[..., Any] | None
    signature: inspect.Signature
    """The target's."""
    positional: tuple[str, ...]
    """NumPy's parameters that can be given by position."""
    required: int
    defaults: dict[str, Any]


@cache
def _route(function: Callable[..., Any]) -> _Route:
    module = getattr(function, "__module__", None) or "numpy"
    full_name = f"{module}.{function.__name__}"
    name = full_name.removeprefix("numpy.")
    target, signature = None, inspect.Signature()
    if (translation := translation_of(name)) is not None:
        target = partial(translation, xp)
        signature = inspect.signature(target)
    elif name in OPS and name not in _UNLIKE and not OPS[name].needs_host:
        target, signature = attrgetter(name)(xp), OPS[name].signature
    parameters = numpy_signature(function).parameters.values()
    positional = tuple(p.name for p in parameters if p.kind in _POSITIONAL)
    defaults = {p.name: p.default for p in parameters if p.default is not _EMPTY}
    required = sum(name not in defaults for name in positional)
    return _Route(full_name, target, signature, positional, required, defaults)


def _is_default(value: Any, default: Any) -> bool:
    if value is default:
        return True
    is_plain = type(value) is type(default) and isinstance(value, (str, int, float))
    return is_plain and value == default


def _normalised(route: _Route, args: Any, kwargs: Any) -> tuple[list[Any], dict[str, Any]]:
    named = dict(zip(route.positional, args)) | kwargs
    required = [named.pop(name) for name in route.positional[: route.required] if name in named]
    options = {
        name: value
        for name, value in named.items()
        if not _is_default(value, route.defaults.get(name, _EMPTY))
        and (name not in _HINTS or name in route.signature.parameters)
    }
    return [*required, *args[len(route.positional) :]], options


@lru_cache(maxsize=1024)
def _annotations(function: Any, count: int, names: tuple[str, ...]) -> list[str] | None:
    return annotations_met(_route(function).signature, count, names)


def converted(name: str, context: Context, value: Any, annotation: str) -> Any:
    """Return an argument as its parameter wants it, or NotImplemented if it cannot take it."""
    if isinstance(value, Array):
        return value
    if annotation == "Array" and (value is None or isinstance(value, str)):
        return NotImplemented
    if callable(value) and annotation == "str":  # Such as `pad`'s mode.
        return NotImplemented
    if value is None:
        return value
    if isinstance(value, str):
        is_unlisted = "Literal" in annotation and repr(value) not in annotation
        return NotImplemented if is_unlisted else value
    if annotation == "Sequence[Array]":
        return [as_array(name, context, each) for each in value]
    kinds = annotation.split(" | ")
    if "Array" not in kinds or "[" in annotation:  # That takes sequences as they are.
        return value
    is_data = isinstance(value, np.ndarray | list | tuple | range)
    takes_only_arrays = set(kinds) <= {"Array", "None"}
    return as_array(name, context, value) if is_data or takes_only_arrays else value


def _on_device(x: Array, function: Any, args: Any, kwargs: Any) -> Any:
    route = _route(function)
    if route.target is None:
        return NotImplemented
    required, options = _normalised(route, args, kwargs)
    name, out, order = route.name.removeprefix("numpy."), options.pop("out", None), None
    if name == "piecewise" and any(map(callable, required[2])):
        return NotImplemented  # NumPy's callbacks get ndarrays.
    is_0d = bool(required) and isinstance(required[0], Array) and not required[0].ndim
    if is_0d and name in AXIS_OF_0D and options.get("axis") in (0, -1):
        del options["axis"]
    storing = {"casting": "unsafe" if name in _REDUCING else "same_kind"}
    if name in ("clip", "einsum"):  # They take a ufunc's options.
        storing |= {key: options.pop(key) for key in ("casting", "where") if key in options}
    if name in _LAID_OUT:  # An order that is given counts even if it is NumPy's default.
        options.pop("order", None)
        order = (dict(zip(route.positional, args)) | kwargs).get("order")
    if out is not None and options.get("dtype") is None and name in _ACCUMULATING:
        if isinstance(required[0], list | tuple):
            required[0] = as_array(route.name, x._context, required[0])
        arrays = [each for each in (*required, out) if isinstance(each, Array | np.ndarray)]
        options["dtype"] = xp.result_type(x, *arrays)
    if "like" in route.signature.parameters:
        options["like"] = x
    elif "device" in route.signature.parameters:
        options.setdefault("device", x.device)  # For `like=x`.
    annotations = _annotations(function, len(required), tuple(options))
    if annotations is None:
        return NotImplemented
    values = [*required, *options.values()]
    for place, annotation in enumerate(annotations):
        values[place] = converted(route.name, x._context, values[place], annotation)
        if values[place] is NotImplemented:
            return NotImplemented
    count = len(required)
    result = route.target(*values[:count], **dict(zip(options, values[count:])))
    if name in _GIVING_SCALARS:
        result = as_scalar(result)
    elif order is not None:
        result = in_order(name, result, order, required[0], options.get("copy"))
    if out is None or result is NotImplemented:
        return result
    return store(route.name, result, out, **storing)


def call(x: Array, function: Any, types: Collection[type], args: Any, kwargs: Any) -> Any:
    """Do `x.__array_function__`."""
    if len(types) > 1 and any(is_foreign(cls, "__array_function__") for cls in types):
        return NotImplemented
    result = _on_device(x, function, args, kwargs)
    if result is not NotImplemented:
        return result
    return run_on_host(_route(function).name, x, function, args, kwargs)

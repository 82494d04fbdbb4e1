"""NumPy's ways of calling the namespace's functions: `sum(x, 0)`, `sqrt(2)`, `add.reduce(x)`.

A call goes straight to its op, so that the standard's form costs nothing more. Only one that the
op refuses is looked at, and then takes the route of `numpy.f(x)`. An op checks its arguments
before it writes anything, so no work is done twice.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.interop import functions
from xpdispatch.backends.opencl.interop.calls import with_an_array
from xpdispatch.backends.opencl.interop.flat import Flat
from xpdispatch.backends.opencl.interop.signatures import annotations_met, numpy_signature
from xpdispatch.backends.opencl.interop.ufuncs import call_into
from xpdispatch.backends.opencl.ops.arguments import HOST_DATA, as_array, context_for
from xpdispatch.backends.opencl.ops.elementwise import taking_options
from xpdispatch.backends.opencl.ops.indexing.selections import mapped
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import UFUNC_METHODS, Op, flatten, namespace

_NOT_NUMPYS: Final = ("nn.", "random.", "special.")

_NEED_NOTHING: Final = ("astype", "finfo", "iinfo", "isdtype", "result_type", "where")
"""The ops that take all that NumPy's functions do, or that are about dtypes and not arrays."""

_REDUCTIONS: Final = ("all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "sum")

_ABSENT: Final = object()

_REFUSALS: Final = (TypeError, ValueError, AttributeError)

_ORDERING: Final = frozenset(
    {"amax", "amin", "clip", "ptp", "searchsorted"}
    | {nan + name for nan in ("", "nan") for name in ("argmax", "argmin", "max", "median", "min")}
)
"""The ops that refuse complex numbers, which NumPy puts in order."""

_REDUCING_0D: Final = functions.AXIS_OF_0D - {"repeat", "squeeze", "take"}
"""The reductions and scans that NumPy lets name an axis of a 0-d array."""

_FLATTENING: Final = ("argsort", "sort", "take_along_axis")
"""The ops that need an axis, where to NumPy None means that of the flattened array."""


def present(op: Op, function: Callable[..., Any], cls: type[Array]) -> Callable[..., Any]:
    """Return an op's function, made to take NumPy's calls too. `cls` is the public array type."""
    if op.name.startswith(_NOT_NUMPYS) or op.name in _NEED_NOTHING or not op.is_public:
        return function
    refusals = (*_REFUSALS, IndexError) if op.name == "take" else _REFUSALS

    def general(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except refusals:
            if (retry := _another_way(op, function, args, kwargs)) is None:
                raise
        return retry()

    def reduction(
        x: Any = _ABSENT, /, axis: Any = None, *more: Any, keepdims: Any = False, **options: Any
    ) -> Any:
        # Named arguments pass on in a third of the time that `general` takes to repack them.
        if not (more or options):
            try:
                return function(x, axis=axis, keepdims=keepdims)
            except _REFUSALS:
                pass
        if keepdims is not False:
            options["keepdims"] = keepdims
        if x is _ABSENT:
            return general(axis=axis, **options)
        return general(x, axis, *more, **options) if more else general(x, axis=axis, **options)

    def with_out(*args: Any, **kwargs: Any) -> Any:
        if not kwargs and op.is_elementwise and (result := mapped(op.name, args)) is not None:
            return result
        result = call_into(cls, ufunc, args, kwargs["out"]) if kwargs.keys() == {"out"} else None
        return general(*args, **kwargs) if result is None else result

    def triangle(*args: Any, **kwargs: Any) -> Any:
        is_k_by_position = len(args) == 2 and not kwargs
        return general(args[0], k=args[1]) if is_k_by_position else general(*args, **kwargs)

    public: Any = general
    ufunc: Any = vars(np).get(op.name)
    if isinstance(ufunc, np.ufunc):
        public = taking_options(op.name, function, general, with_out, cls)
        vars(public).update({each: partial(_ufunc_method, ufunc, each) for each in UFUNC_METHODS})
    elif op.name in _REDUCTIONS:
        public = reduction
    elif op.name in ("tril", "triu"):
        public = triangle
    extension, _, name = op.name.rpartition(".")
    public.__module__ = f"xpdispatch.opencl.{extension}".rstrip(".")
    public.__name__ = public.__qualname__ = name
    public.__doc__ = function.__doc__
    public.__wrapped__ = function if op.is_composite else op.declaration
    presented: Callable[..., Any] = public
    return presented


def _ufunc_method(ufunc: np.ufunc, method: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call a ufunc's method, with an operand on the device so that NumPy hands the call back."""
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    if not args and "array" in kwargs:
        args = (kwargs.pop("array"),)
    if method == "at" and args and not isinstance(args[0], Array):
        raise TypeError(
            f"{name}: the target is a {type(args[0]).__name__}, not an OpenCL array. "
            "Make one with xp.asarray."
        )
    count = {"__call__": ufunc.nin, "outer": 2}.get(method, 1)
    if operands := args[:count]:
        context = _array_beside(name, args, kwargs)._context
        args = (*with_an_array(name, context, operands), *args[count:])
    return getattr(ufunc, method)(*args, **kwargs)


def _array_beside(name: str, args: Any, kwargs: dict[str, Any]) -> Array:
    """Return an array on the device that a call is for."""
    if (device := kwargs.get("device")) is None:
        if args and isinstance(args[0], Array):
            return args[0]
        for leaf in flatten((args, kwargs))[0]:
            if isinstance(leaf, Array):
                return leaf
    return as_array(name, context_for(name, device), False)


def _another_way(
    op: Op, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]
) -> Callable[[], Any] | None:
    """Return what does a call that an op has refused, or None if the op's error stands."""
    numpy_function: Any = np
    for part in op.name.split("."):
        numpy_function = getattr(numpy_function, part, None)
    if any(isinstance(x, Flat) for x in args):
        public = attrgetter(op.name)(namespace("opencl"))
        return partial(public, *(x.copy() if isinstance(x, Flat) else x for x in args), **kwargs)
    annotations = _declared_annotations(op, len(args), tuple(kwargs))
    if isinstance(numpy_function, np.ufunc):
        is_on_host = not numpy_function.signature and all(isinstance(x, HOST_DATA) for x in args)
        if annotations is None or is_on_host:
            return partial(_ufunc_method, numpy_function, "__call__", *args, **kwargs)
    if op.name == "arange" and annotations is None:
        return partial(_arange, function, *args, **kwargs)
    if annotations is None or _is_beyond_the_standard(op.name, args, kwargs):
        return partial(_as_numpy, op, numpy_function, args, kwargs)
    if op.is_composite:  # It converts what it reads, and a write to an upload would be lost.
        return None
    values = [*args, *kwargs.values()]
    places = [i for i, each in enumerate(annotations) if _needs_upload(values[i], each)]
    if not places:
        return None

    def with_arrays() -> Any:
        context = _array_beside(op.name, args, kwargs)._context
        for i in places:
            values[i] = functions.converted(op.name, context, values[i], annotations[i])
        given = dict(zip(kwargs, values[len(args) :]))
        return function(*values[: len(args)], **given)

    return with_arrays


def _arange(function: Callable[..., Any], /, *args: Any, like: Any = None, **kwargs: Any) -> Any:
    """Call `arange` as NumPy allows, though its signature does not."""
    names = ("start", "stop", "step", "dtype")
    given = dict(zip(names, args))
    if len(args) > len(names) or given.keys() & kwargs or not (args or "stop" in kwargs):
        raise TypeError(f"arange: takes {', '.join(names)}, each once, and needs a stop.")
    if like is not None:
        kwargs.setdefault("device", like.device)
    return function((given := given | kwargs).pop("start", 0), **given)


def _is_beyond_the_standard(name: str, args: Any, kwargs: dict[str, Any]) -> bool:
    """Return whether a call that fits an op's signature has values that only NumPy takes."""
    if name in _ORDERING and any(map(_is_complex, (*args, *kwargs.values()))):
        return True
    is_0d = bool(args) and isinstance(args[0], Array) and not args[0].ndim
    if is_0d and name in _REDUCING_0D:
        axis = args[1] if len(args) > 1 else kwargs.get("axis")
        if isinstance(axis, int | np.integer) and axis in (0, -1):
            return True
    if name in ("nanmean", "nanstd", "nanvar"):  # NumPy then takes a dtype of integers.
        return isinstance(args[0], Array) and args[0].dtype.kind in "biu"
    if name == "linalg.qr":
        return kwargs.get("mode") == "r"
    if name == "take":
        x, indices = args
        if _is_bool(indices):
            return True
        is_flattened = np.ndim(x) > 1 and kwargs.get("axis") is None
        return is_flattened or (np.ndim(x) > 0 and np.ndim(indices) != 1)
    if name in _FLATTENING:
        return kwargs.get("axis", -1) is None
    if name == "tensordot":
        axes = kwargs.get("axes")
        return isinstance(axes, list | tuple) and not all(map(np.iterable, axes))
    if name == "diff":
        return any(np.isscalar(kwargs.get(end)) for end in ("prepend", "append"))
    if name == "broadcast_shapes":
        return not all(map(np.iterable, args))
    if name == "linspace":
        return any(np.ndim(end) for end in args[:2])
    if name in ("linalg.matrix_rank", "tril", "triu"):
        return np.ndim(args[0]) == 1
    if name == "pad":
        return callable(args[2] if len(args) > 2 else kwargs.get("mode"))
    return name == "tile" and not np.iterable(args[1])


def _is_bool(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_bool, value))
    return isinstance(value, bool) or getattr(value, "dtype", None) == np.bool_


def _is_complex(value: Any) -> bool:
    return isinstance(value, Array | complex | np.ndarray) and np.iscomplexobj(value)


def _needs_upload(value: Any, annotation: str) -> bool:
    if annotation == "Sequence[Array]":
        is_sequence = isinstance(value, list | tuple | np.ndarray)
        return is_sequence and any(isinstance(each, HOST_DATA) for each in value)
    if annotation in ("Array", "Array | None"):
        return not isinstance(value, Array) and isinstance(value, HOST_DATA)
    kinds = annotation.split(" | ")
    is_data = isinstance(value, np.ndarray | list | tuple | range)
    return is_data and "Array" in kinds and "[" not in annotation


@lru_cache(maxsize=1024)
def _declared_annotations(op: Op, count: int, names: tuple[str, ...]) -> list[str] | None:
    return annotations_met(op.signature, count, names)


@lru_cache(maxsize=1024)
def _check_call(op: Op, numpy_function: Any, count: int, names: tuple[str, ...]) -> None:
    """Raise a `TypeError` unless NumPy's function takes such a call, with the op's keywords."""
    signature = op.signature if numpy_function is None else numpy_signature(numpy_function)
    if not signature.parameters:
        signature = op.signature
    known = signature.parameters
    by_position = [p for p in known.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    is_open = any(p.kind == inspect.Parameter.VAR_POSITIONAL for p in known.values())
    if count > len(by_position) and not is_open:
        raise TypeError(
            f"{op.name}: got {count} positional arguments, but takes at most {len(by_position)}: "
            f"{', '.join(p.name for p in by_position)}."
        )
    own = op.signature.parameters.keys() - known.keys()
    try:
        signature.bind(*range(count), **dict.fromkeys(n for n in names if n not in own))
    except TypeError as error:
        raise TypeError(f"{op.name}: {error}. It takes {', '.join(known)}.") from None


def _as_numpy(op: Op, numpy_function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    _check_call(op, numpy_function, len(args), tuple(kwargs))
    x = _array_beside(op.name, args, kwargs)
    first = next(iter(op.signature.parameters.values()))
    if args and first.annotation == "Array" and not op.is_composite:
        args = (as_array(op.name, x._context, args[0]), *args[1:])
    options = {name: value for name, value in kwargs.items() if name not in ("device", "like")}
    return functions.call(x, numpy_function, (), args, options)

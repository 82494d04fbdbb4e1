"""The way of an op through the levels of its operands, down to the backend."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from itertools import filterfalse
from typing import Any, Final

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.declared import declared_view
from xpdispatch._core.owners import backend_of, known_backend, type_name
from xpdispatch._transforms.tracing.array import (
    SEQUENCES,
    BatchedValueError,
    Traced,
    frozen,
    is_inert,
    is_scalar,
    map_operands,
)
from xpdispatch._transforms.tracing.levels import Level
from xpdispatch._transforms.tracing.views import VIEW_OPS, View, can_reshape_in_place
from xpdispatch.ops.checks import refuse_masked
from xpdispatch.ops.composites.arguments import array_of, own_dtype, stored
from xpdispatch.ops.decompositions.support import FLOATING
from xpdispatch.ops.dtypes import dtype_kind
from xpdispatch.ops.indexing.updating import gathered
from xpdispatch.ops.rules.table import BATCHING, GETITEM, GRADIENTS, is_basic, sliced
from xpdispatch.ops.scope import open_transforms, refuse_draw_under_vmap
from xpdispatch.ops.table import OPS, translation_of


def _declared_in(module: str) -> list[str]:
    return [name for name, op in OPS.items() if op.declaration.__module__.endswith(module)]


_CALLING_BACK: Final = frozenset([*_declared_in("composites.callbacks"), "fromfunction"])
_MADE_OF_VIEWS: Final = _CALLING_BACK.union(
    """array asanyarray ascontiguousarray asfortranarray at broadcast_arrays diag einsum
    expand_dims flip linalg.diagonal matrix_transpose moveaxis squeeze transpose unstack""".split(),  # noqa: SIM905
    _declared_in("composites.views"),
)
"""Even on constants these are decomposed: they give views, or call back with traced arrays."""

_WRITING: Final = frozenset(
    ["copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask", "random.shuffle"]
)
_ABOUT_DTYPES: Final = frozenset(["can_cast", "finfo", "iinfo", "result_type"])
_LIKE: Final = frozenset(["empty_like", "full_like", "ones_like", "zeros_like"])
_PLAIN_TYPES: Final = frozenset({bool, int, float, complex, str, slice, type(None), type(...)})
_OF_NO_BACKEND: Final = _PLAIN_TYPES | {np.ndarray}
_ALWAYS_BY_RULE: Final = frozenset(name for name, rule in GRADIENTS.items() if not rule.applies)
_OPERANDS: Final = {"matmul": 2, "nn.relu": 1, "nn.sigmoid": 1} | {
    name: OPS[name].arity
    for name in _ALWAYS_BY_RULE - VIEW_OPS - {"where"}
    if OPS[name].is_elementwise
}
"""The ops that give new floats if given so many floats, and so need no more than `bind`."""


class Tracer:
    """What all levels share over one backend: an array type, and a namespace in `xp`."""

    def __init__(self, backend: Backend, base: Any, xp: Any) -> None:
        self.backend, self.base, self.xp = backend, base, xp
        self.declared, self.declared_base = declared_view(xp), declared_view(base)
        self.array_type: type[Traced] = type(
            "Traced", (Traced,), {"__slots__": (), "_tracer": self, "_op_table": xp}
        )
        self._corrected = frozenset(backend.corrections())
        self.own = functools.cache(self._own)

    def _own(self, op_name: str) -> Callable[..., Any]:
        """Return the backend's function for an op."""
        if op_name == GETITEM:
            return functools.partial(sliced, self.declared_base)
        source = self.declared_base if op_name in self._corrected else self.base
        function: Callable[..., Any] = operator.attrgetter(op_name)(source)
        return function

    def is_array(self, x: Any) -> bool:
        """Return whether a value is a plain array of the backend, or one of NumPy's."""
        kind = type(x)
        if kind in _PLAIN_TYPES or isinstance(x, Traced | type | np.dtype):
            return False
        return isinstance(x, np.ndarray | np.generic) or backend_of(x) is self.backend

    def is_floating(self, x: Any) -> bool:
        """Return whether an array can carry a gradient."""
        if isinstance(dtype := x.dtype, np.dtype):
            return dtype.kind == "f" or dtype_kind(dtype) in "fc"
        return bool(self.base.isdtype(dtype, FLOATING))

    def copy(self, x: Any) -> Any:
        """Return a value that shares no memory with `x`."""
        if type(x) is np.ndarray:
            return x.copy("K")
        if isinstance(x, Traced | np.ndarray):
            return self.bind("astype", (x, x.dtype), {})
        return x if isinstance(x, np.generic) else self.own("astype")(x, x.dtype)

    def fixed_slice(self, part: slice) -> slice:
        """Return a slice that no later write to a 0-d array among its bounds changes."""
        bounds = map(frozen, (part.start, part.stop, part.step))
        return slice(*[self.copy(x) if self.is_array(x) else x for x in bounds])

    def operand(self, value: Any, beside: Traced) -> Any:
        """Return a list or one of NumPy's arrays as an operand for the backend."""
        if isinstance(value, np.ndarray | np.generic) and self.backend.name == "numpy":
            return value
        return self.call("asarray", (value,), {"device": beside.device})

    def top(self, op_name: str, values: Iterable[Any], top: Level | None = None) -> Level | None:
        """Return the level that began last among those of some arguments."""
        for x in values:
            kind = type(x)
            if kind is self.array_type:
                if x._view is not None:
                    x._refresh()
                if (level := x._level) is not None:
                    if not level.is_open:
                        level.check_open(op_name)
                    if top is None or level.rank > top.rank:
                        top = level
            elif kind is list or kind is tuple:
                top = self.top(op_name, x, top)
            elif kind not in _OF_NO_BACKEND:
                self._check_plain(op_name, x)
        return top

    def _check_plain(self, op_name: str, x: Any) -> None:
        if isinstance(x, np.ndarray):
            refuse_masked(op_name, x)
        if known_backend(type(x)) not in (None, self.backend):
            raise TypeError(
                f"{op_name}: a {type_name(x)} meets a traced array of the "
                f"{self.backend.name} backend. Move it with xpdispatch.to_device."
            )

    def _taped(self, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        """Return an op's value in the commonest case, in half the time, or else None.

        That is where its arrays are all one tape's, and wrap the backend's. No other level is then
        concerned, and no later write can reach what the rule keeps.
        """
        tape: Any = None
        bare, array_type = [], self.array_type
        for x in args:
            if type(x) is array_type:
                if x._view is not None:
                    x._refresh()
                if x._source is None or x._source.is_nested or (tape and tape is not x._level):
                    return None
                tape, x = x._level, x._inner
            elif not is_inert(x):
                return None
            bare.append(x)
        if not (tape and tape.is_open) or (options and not all(map(is_inert, options.values()))):
            return None
        result = self.own(op_name)(*bare, **options)
        return tape.follow(self, op_name, args, result, bare, options)

    def bind(self, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        """Return an op's value, which is no view. A constant is not wrapped."""
        if (
            op_name in _ALWAYS_BY_RULE
            and (value := self._taped(op_name, args, options)) is not None
        ):
            return value
        top = self.top(op_name, args)
        if options:
            top = self.top(op_name, options.values(), top)
        if top is None:
            if options:
                options = dict(zip(options, map_operands(frozen, options.values())))
            return self.own(op_name)(*map_operands(frozen, args), **options)
        result = top.apply(self, op_name, args, options)
        if result is NotImplemented:
            return map_results(frozen, self._decomposed(op_name, args, options))
        return result

    def call(self, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        """Return what the user gets from an op."""
        is_operator = not options and _OPERANDS.get(op_name) == len(args)
        if is_operator and (result := self._taped(op_name, args, options)) is not None:
            return result
        if options or not _takes(op_name, len(args), ()):
            if not _takes(op_name, len(args), tuple(options)):
                return self._as_numpy(op_name, args, options)
            args, options = _by_position(op_name, args, options)
        if op_name in VIEW_OPS:
            return self.view(op_name, args, options)
        if op_name in _SPECIAL:
            result = _SPECIAL[op_name](self, op_name, *args, **options)
            if result is not NotImplemented:
                return result
        if op_name in GRADIENTS or op_name in BATCHING:
            if list in map(type, args) and op_name not in ("concat", "stack", "_updated"):
                args = [self._stacked(op_name, x) for x in args]
        elif op_name in _MADE_OF_VIEWS or _writes_to_traced(op_name, args, options):
            return self._decomposed(op_name, args, options)
        result = self.bind(op_name, args, options)
        return result if type(result) is self.array_type else map_results(self.writable, result)

    def _stacked(self, op_name: str, x: Any) -> Any:
        return array_of(self.declared, x) if type(x) is list and self.top(op_name, x) else x

    def writable(self, x: Any) -> Any:
        """Wrap a plain result that a traced value might be written to."""
        if type(x) is self.array_type or not self.is_array(x) or is_scalar(x):
            return x
        running = open_transforms.get()
        if running and (self.is_floating(x) or "vmap" in running):
            return self.array_type(None, x)
        return x

    def borrowed(self, x: Any) -> Any:
        """Wrap a plain argument, so that traced arrays can index it."""
        if type(x) is self.array_type or (
            isinstance(x, np.ndarray) and self.backend.name != "numpy"
        ):
            return x
        if (wrapped := self.writable(x)) is not x:
            wrapped._is_borrowed = True
        return wrapped

    def _decomposed(self, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        try:
            return self._by_decomposition(op_name, args, options)
        except BatchedValueError as error:
            if op_name not in _CALLING_BACK:
                error.blame("assignment" if op_name == "_updated" else op_name)
            raise

    def _by_decomposition(self, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        if op_name == GETITEM:
            return gathered(self.declared, self.borrowed(args[0]), args[1])
        op = OPS[op_name]
        if op.decomposition is None:
            level = self.top(op_name, (args, [*options.values()]))
            assert level is not None
            raise level.no_rule(op_name)
        if op_name not in _WRITING:  # A plain target refuses traced values by itself.
            args = map_operands(self.borrowed, args)
        result = op.decomposition(self.declared, *args, **options)
        if result is NotImplemented:
            return self.own(op_name)(*args, **options)
        is_0d = op.gives_scalars and getattr(result, "ndim", None) == 0
        return result[()] if is_0d else result

    def _as_numpy(self, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        """Make a call that only NumPy's signature allows."""
        if (out := options.pop("out", None)) is not None:
            return stored(self.declared, op_name, self.call(op_name, args, options), out)
        if _takes(op_name, len(args), tuple(options)):
            return self.call(op_name, args, options)
        is_constant = self.top(op_name, (args, [*options.values()])) is None
        is_view = op_name in VIEW_OPS or op_name in _MADE_OF_VIEWS
        translation = translation_of(op_name)
        if is_constant and not (is_view and translation):
            return map_results(self.writable, self.bind(op_name, args, options))
        if translation is not None:
            result = translation(self.declared, *map_operands(self.borrowed, args), **options)
            if result is not NotImplemented:
                return result
        signature = OPS[op_name].signature
        by_name = dict(zip([*signature.parameters][1:], args[1:]))  # As in `flip(x, 0)`.
        if len(by_name) == len(args) - 1 and _takes(op_name, 1, (*by_name, *options)):
            return self.call(op_name, args[:1], by_name | options)
        raise TypeError(
            f"{op_name}: under grad and vmap it takes only {', '.join(signature.parameters)}."
        )

    def view(self, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        """Return what the user gets from one of the `VIEW_OPS`, given arguments by position."""
        x, *arguments = args
        if op_name == "real" or (value := self._taped(op_name, args, options)) is None:
            x = self.borrowed(self._stacked(op_name, x))
            if op_name == GETITEM and not is_inert(arguments[0]):
                arguments = [tuple([self._index(item) for item in arguments[0]])]
            if not isinstance(x, Traced):
                return self.bind(op_name, (x, *arguments), options)
            if op_name == "real" and not self.base.isdtype(x.dtype, "complex floating"):
                return x
            value = self.bind(op_name, (x, *arguments), options)
        result = value if isinstance(value, Traced) else self.array_type(None, value)
        if op_name == GETITEM:
            (key,) = arguments
            result._is_scalar = not result.shape and not any(item is ... for item in key)
            is_view = is_basic(key) or is_basic(tuple(filterfalse(_is_integer_scalar, key)))
            if result._is_scalar and result._level is None:
                return value
        elif op_name == "reshape":
            arguments, result._is_scalar = [result.shape], x._is_scalar and not result.shape
            is_view = not options.get("copy") and can_reshape_in_place(x, result.shape)
        else:
            is_view = not (op_name in ("imag", "real") and x._is_scalar)
        if is_view and not (result._is_scalar or x._is_scalar):
            result._view = View(x, op_name, tuple(arguments))
        return result

    def _index(self, item: Any) -> Any:
        if type(item) is slice:
            return self.fixed_slice(item)
        return frozen(self._stacked(GETITEM, item))


def _is_integer_scalar(item: Any) -> bool:
    return is_scalar(item) and getattr(item.dtype, "kind", "b") in "iu"


def map_results(function: Callable[[Any], Any], result: Any) -> Any:
    """Apply a function to each of an op's results."""
    if not isinstance(result, SEQUENCES):
        return function(result)
    parts = [map_results(function, each) for each in result]
    return result._make(parts) if hasattr(result, "_make") else type(result)(parts)


@functools.cache
def _takes(op_name: str, count: int, names: tuple[str, ...]) -> bool:
    try:
        OPS[op_name].signature.bind(*range(count), **dict.fromkeys(names))
    except TypeError:
        return False
    return True


@functools.cache
def _positional(op_name: str) -> dict[str, Any]:
    parameters = OPS[op_name].signature.parameters.values()
    return {p.name: p.default for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD}


def _by_position(op_name: str, args: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Pass by position all that can be, as rules expect."""
    defaults = _positional(op_name)
    if defaults.keys().isdisjoint(options):
        return args, options
    rest = [options.get(name, default) for name, default in defaults.items()][len(args) :]
    return (*args, *rest), {name: x for name, x in options.items() if name not in defaults}


def _writes_to_traced(op_name: str, args: Any, options: dict[str, Any]) -> bool:
    if op_name in _WRITING:
        return isinstance(args[0], Traced)
    place = [*_positional(op_name), "out"].index("out")
    has_place = place < min(len(args), len(_positional(op_name)))
    return isinstance(args[place] if has_place else options.get("out"), Traced)


def _asarray(
    tracer: Tracer,
    op_name: str,
    obj: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    copy: bool | None = None,
) -> Any:
    if isinstance(obj, list | tuple) and tracer.top(op_name, obj):
        obj, copy = array_of(tracer.declared, obj, device), None
    if not isinstance(obj, Traced):
        given, options = obj, {"dtype": dtype, "device": device, "copy": copy}
        result = tracer.bind(op_name, (given,), options)
        is_shared = result is given or getattr(result, "base", None) is not None
        return (
            tracer.borrowed(result)
            if is_shared and tracer.is_array(obj)
            else tracer.writable(result)
        )
    obj = obj[...] if obj._is_scalar else obj
    dtype = obj.dtype if dtype is None else dtype
    return _astype(tracer, "astype", obj, dtype, copy=bool(copy), device=device)


def _astype(
    tracer: Tracer, op_name: str, x: Any, dtype: Any, *, copy: bool = True, device: Any = None
) -> Any:
    dtype = own_dtype(tracer.declared, dtype)
    options = {} if device is None or device == x.device else {"device": device}
    if not copy and not options and x.dtype == dtype:
        return tracer.borrowed(x)
    result = tracer.writable(tracer.bind(op_name, (x, dtype), options))
    if isinstance(result, Traced):
        result._is_scalar = is_scalar(x)
    return result


def _about_dtypes(tracer: Tracer, op_name: str, *args: Any) -> Any:
    return tracer.own(op_name)(*[x._layers()[1] if isinstance(x, Traced) else x for x in args])


def _like(tracer: Tracer, op_name: str, *args: Any, **options: Any) -> Any:
    return tracer._decomposed(op_name, args, options)


def _flip(tracer: Tracer, op_name: str, x: Any, **options: Any) -> Any:
    stays_plain = tracer.is_array(tracer.borrowed(x))  # Then its slices might not descend.
    return tracer.bind(op_name, (x,), options) if stays_plain else NotImplemented


def _drawn(tracer: Tracer, op_name: str, *args: Any, **options: Any) -> Any:
    refuse_draw_under_vmap(op_name)
    if op_name in _WRITING and isinstance(x := args[0], Traced):
        x[...] = x[tracer.base.random.permutation(len(x))]
        return None
    if tracer.top(op_name, (args, [*options.values()])) is None:
        return NotImplemented
    raise TypeError(
        f"grad: {op_name} has no gradient. Draw with constant parameters, and then scale, shift "
        "or index by the numbers drawn."
    )


_SPECIAL: Final[dict[str, Callable[..., Any]]] = {
    "asarray": _asarray,
    "astype": _astype,
    "flip": _flip,
    **dict.fromkeys(_ABOUT_DTYPES, _about_dtypes),
    **dict.fromkeys(_LIKE, _like),
    **{
        name: _drawn
        for name, op in OPS.items()
        if name.startswith("random.")
        and op.is_public
        and name not in ("random.default_rng", "random.seed")
    },
}
"""The calls that take a way of their own. Each may return NotImplemented."""

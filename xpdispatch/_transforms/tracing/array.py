"""The array that a function gets under `grad` and `vmap`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Final, Self

import numpy as np

from xpdispatch._array.protocol import ArrayProtocol, check_in_place
from xpdispatch._core.nesting import flatten, map_leaves
from xpdispatch._core.owners import backend_of
from xpdispatch._core.transfer import to_device
from xpdispatch._transforms.tracing.levels import Level, ranks
from xpdispatch._transforms.tracing.views import View, stand_in
from xpdispatch.ops.rules.table import GETITEM, is_basic

_OPERATOR_UFUNCS: Final = {
    getattr(np, name): name
    for name in """add subtract multiply divide floor_divide remainder pow matmul bitwise_and
    bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift less less_equal greater
    greater_equal equal not_equal""".split()  # noqa: SIM905
}
_READING_NO_ELEMENTS: Final = (np.iscomplexobj, np.isrealobj, np.ndim, np.result_type, np.shape)
SEQUENCES: Final = (list, tuple)
_BOUNDS: Final = frozenset({int, type(None)})
_INERT: Final = _BOUNDS | {bool, float, complex, str, type(...)}
_STEPWISE_READS: Final = ("bool", "index", "int")
_METHODS: Final = """all any argmax argmin argsort astype clip conj conjugate copy cumprod cumsum
diagonal dot max mean min nonzero prod ravel repeat round searchsorted squeeze std sum swapaxes take
trace var""".split()  # noqa: SIM905


class BatchedValueError(TypeError):
    """Python needs the value of an array that has one for each example."""

    def blame(self, op_name: str) -> None:
        """Name the op whose decomposition needed it, in place of the conversion."""
        self.args = (f"{op_name}: {self.args[0].partition(': ')[2]}",)


class Traced(ArrayProtocol):
    """A name for a value, which is an array of a lower level as one level sees it.

    A write gives the name a new value, so what the backward pass keeps never changes. An array with
    no level is a constant, which is wrapped only so that traced values can be written to it.
    """

    __slots__ = (
        *("_inner", "_level", "_source", "dtype", "shape"),
        *("_is_borrowed", "_is_scalar", "_rank", "_version", "_view"),
    )

    _tracer: ClassVar[Any]
    _op_table: ClassVar[Any]
    shape: tuple[int, ...]
    dtype: Any

    def __init__(
        self, level: Level | None, inner: Any, source: Any = None, *, is_scalar: bool = False
    ) -> None:
        self._level, self._inner, self._source = level, inner, source
        self.shape = tuple(inner.shape[1:] if level and level.name == "vmap" else inner.shape)
        self.dtype, self._is_scalar = inner.dtype, is_scalar
        self._view: View | None = None
        self._rank, self._version = next(ranks), 0
        self._is_borrowed = False
        """Whether it stands for a plain array that the user still has."""

    def _refresh(self) -> None:
        view = self._view
        if view is not None and view.version != view.root._version:
            self._become(view.read())

    def _become(self, value: Any) -> None:
        if isinstance(value, Traced):
            self._level, self._inner, self._source = value._level, value._inner, value._source
        else:
            self._level, self._inner, self._source = None, value, None

    def _write(self, value: Any) -> None:
        if self._view is not None:
            self._view.parent._write(self._view.with_elements(value))
        elif self._is_borrowed:
            raise ValueError(
                "assignment: this array stands for one from outside grad or vmap, which would "
                "miss the write. Write to a copy, from xp.asarray(x, copy=True)."
            )
        elif isinstance(value, Traced) and any(
            level.name == "vmap" and level.rank > self._rank for level in value._layers()[0]
        ):
            raise ValueError(
                "assignment: all the examples of vmap share this array, so it cannot take a "
                "batched value. Write to a copy, from xp.asarray(x, copy=True), and return that."
            )
        else:
            self._become(value)
            self._version += 1

    def _layers(self) -> tuple[list[Level], Any]:
        """Return the levels that trace this array, and the backend's array under them all."""
        self._refresh()
        levels, x = [], self
        while isinstance(x, Traced):
            levels += [x._level] if x._level is not None else []
            x = x._inner
        return levels, x

    def _plain(self, use: str, *, keeps_gradient: bool = False) -> Any:
        """Return the backend's array, for a use that no level could follow."""
        levels, plain = self._layers()
        for level in levels:
            level.check_open(use)
        if any(level.name == "vmap" for level in levels):
            raise BatchedValueError(
                f"{use}: this array is batched by vmap and has a value for each example, so it "
                "cannot decide a branch or a shape, or escape to NumPy. Choose with xp.where, and "
                "use the functions of xp = xpdispatch.get_namespace(x), for this array x."
            )
        if levels and not keeps_gradient:
            raise TypeError(
                f"{use}: this array is traced by grad, and its gradient would be lost if it "
                "escaped to NumPy, a Python number or a plain array. Use the functions of xp = "
                "xpdispatch.get_namespace(x), for this array x, or xpdispatch.stop_gradient(x)."
            )
        return plain

    @property
    def device(self) -> Any:
        return getattr(self._layers()[1], "device", None)

    @property
    def strides(self) -> tuple[int, ...]:
        """Those that it would have in NumPy, if its root were in C order."""
        return tuple(step * self.dtype.itemsize for step in stand_in(self).strides)

    def _host_copy(self) -> np.ndarray[Any, Any]:
        return np.array(to_device(self._plain("numpy.asarray"), "numpy"))

    def _number(self, op_name: str) -> Any:
        if self.size != 1:
            return super()._number(op_name)  # It raises.
        plain = self._plain(op_name, keeps_gradient=op_name in _STEPWISE_READS)
        return to_device(plain, "numpy").item()

    def _operate(
        self, op_name: str, other: Any, /, *, is_reflected: bool = False, in_place: bool = False
    ) -> Any:
        xp = self._tracer.xp
        if isinstance(other, list | tuple | range | np.ndarray | np.generic):
            other = self._tracer.operand(other, self)
        elif not isinstance(other, int | float | complex) and backend_of(other) is None:
            return NotImplemented
        return getattr(xp, op_name)(*((other, self) if is_reflected else (self, other)))

    def _store_result(self, op_name: str, result: Any, /) -> Self:
        check_in_place(op_name, self, result)
        self._write(self._tracer.xp.astype(result, self.dtype, copy=False))
        return self

    def __getitem__(self, key: Any, /) -> Any:
        return self._tracer.view(GETITEM, (self, key if type(key) is tuple else (key,)), {})

    def __setitem__(self, key: Any, value: Any, /) -> None:
        key, view = key if type(key) is tuple else (key,), getattr(value, "_view", None)
        if type(view) is View and view.parent is self and view.op_name == GETITEM:
            (own,) = view.arguments
            if is_basic(key) and is_basic(own) and own == key:
                return  # The end of `x[key] += v`, which has gone through the view.
        self._write(self._tracer.bind("_updated", (self, key, value, "set"), {}))

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        is_operator = ufunc in _OPERATOR_UFUNCS and method == "__call__" and not options
        if is_operator:  # As in `ndarray * x`.
            is_reflected = operands[0] is not self
            other = operands[0 if is_reflected else 1]
            return self._operate(_OPERATOR_UFUNCS[ufunc], other, is_reflected=is_reflected)
        return _on_constants(ufunc.__name__, getattr(ufunc, method), operands, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function in _READING_NO_ELEMENTS:
            return getattr(self._tracer.xp, function.__name__)(*args, **options)
        return _on_constants(function.__name__, function, args, options)

    def __dlpack__(self, **options: Any) -> Any:
        return self._plain("from_dlpack").__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._layers()[1].__dlpack_device__()

    def __reduce__(self) -> Any:
        return self._plain("pickle").__reduce_ex__(4)

    def __deepcopy__(self, memo: Any = None) -> Any:
        return self._tracer.xp.astype(self, self.dtype)

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        levels, plain = self._layers()
        return f"Traced({plain!r}, by={[level.name for level in levels]})"

    def __format__(self, spec: str) -> str:
        return format(self._plain("format", keeps_gradient=True), spec) if spec else repr(self)

    @property
    def real(self) -> Any:
        return self._tracer.xp.real(self)

    @property
    def imag(self) -> Any:
        return self._tracer.xp.imag(self)

    def item(self) -> Any:
        return self._number("item")

    def tolist(self) -> Any:
        return to_device(self._plain("tolist"), "numpy").tolist()

    def to_device(self, device: Any, /, *, stream: None = None) -> Any:
        return to_device(self, device)

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return self._tracer.xp.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return self._tracer.xp.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: str = "C") -> Any:
        return self._tracer.xp.ravel(self, order).copy()

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, axis: int = -1) -> None:
        self[...] = self._tracer.xp.sort(self, axis=axis)


def _as_method(name: str) -> Callable[..., Any]:
    return lambda self, *args, **options: getattr(self._tracer.xp, name)(self, *args, **options)


for _name in _METHODS:
    setattr(Traced, _name, _as_method(_name))


def _on_constants(name: str, function: Any, args: Any, options: dict[str, Any]) -> Any:
    """Call one of NumPy's functions, which may read constants but nothing that is traced."""

    def read_only(x: Any) -> Any:
        if not isinstance(x, Traced):
            return x
        host = np.array(to_device(x._plain(f"numpy.{name}"), "numpy"))
        host.flags.writeable = False
        return host

    if any(isinstance(x, Traced) for x in flatten((args, options))[0]):
        args, options = map_leaves(read_only, (args, options))
        return function(*args, **options)
    return NotImplemented


def frozen(x: Any) -> Any:
    """Return an array's present value, which no later write changes. A constant is unwrapped."""
    if not isinstance(x, Traced):
        return x
    x._refresh()
    if x._level is None:
        return x._inner
    return type(x)(x._level, x._inner, x._source, is_scalar=x._is_scalar)


def is_scalar(x: Any) -> bool:
    """Return whether an array is one that NumPy would have as a scalar."""
    return isinstance(x, np.generic) or getattr(x, "_is_scalar", False)


def is_inert(x: Any) -> bool:
    """Return whether an argument is sure to hold no array, and never to change."""
    kind = type(x)
    if kind is slice:
        return type(x.start) in _BOUNDS and type(x.stop) in _BOUNDS and type(x.step) in _BOUNDS
    if kind is tuple:
        return all(map(is_inert, x))
    return kind in _INERT or kind is type or isinstance(x, np.dtype)


def map_operands(function: Callable[[Any], Any], values: Any) -> list[Any]:
    """Apply a function to an op's arguments, and within the lists and tuples among them."""
    return [
        type(x)(map_operands(function, x)) if type(x) in SEQUENCES else function(x) for x in values
    ]

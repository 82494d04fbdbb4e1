"""Elementwise ops. Each adds one node; `codegen.formulas` says what it computes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.codegen.math.formulas import FORMULAS
from xpdispatch.backends.opencl.dtypes import (
    COMPLEX64,
    FLOAT32,
    FLOAT64,
    INT64,
    UINT64,
    dtype_kind,
    part_dtype,
)
from xpdispatch.backends.opencl.engine.faults import checked
from xpdispatch.backends.opencl.engine.steps.eager import applied
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.ops import Map, map_op
from xpdispatch.backends.opencl.ops import shortcuts
from xpdispatch.backends.opencl.ops.arguments import (
    PYTHON_SCALARS,
    as_array,
    as_arrays,
    available,
    cast,
    common_context,
    context_for,
    scalar_bytes,
)
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.indirect import parts_of
from xpdispatch.plugin import OPS, Bfloat16Scalar, overridable_ops

COMPARISONS: Final = {
    "equal": (False, False),
    "not_equal": (True, True),
    "less": (True, False),
    "less_equal": (True, False),
    "greater": (False, True),
    "greater_equal": (False, True),
}
"""Each one's answer when x1 is the smaller operand, and when it is the larger."""

_WRITTEN_OUT: Final = ("clip", "where", "pow", "real", "imag", "conj", "positive")

_OPERANDS: Final = (Array, *PYTHON_SCALARS, np.number, np.bool_, Bfloat16Scalar)

_new = Array._of


@cache
def _resolve(name: str, context: Context, kinds: tuple[Any, ...]) -> Map:
    """Return the node op for operands that are dtypes, or the names of Python's scalar types."""
    types = {scalar.__name__: scalar for scalar in PYTHON_SCALARS}
    operands, result = OPS[name].loop_dtypes(
        *(types[k[0]] if type(k) is tuple else k for k in kinds)
    )
    loop = tuple(available(context, dtype) for dtype in operands)
    return map_op(name, loop, available(context, result))


def kind_of(value: Any) -> Any:
    """Return what decides the dtypes of an op on this operand."""
    if isinstance(value, (Array, np.generic)):
        return value.dtype
    # In a tuple, because a dtype compares equal to a type or a name.
    return next((scalar.__name__,) for scalar in PYTHON_SCALARS if isinstance(value, scalar))


def as_operands(name: str, values: tuple[Any, ...]) -> tuple[Context, list[Any]]:
    """Return each operand as an array or a scalar."""
    context = common_context(name, values)
    values = tuple([v[()] if type(v) is np.ndarray and not v.ndim else v for v in values])
    return context, [v if isinstance(v, _OPERANDS) else as_array(name, context, v) for v in values]


def record_map(context: Context, op: Map, operands: list[Any]) -> Array:
    """Return the pending result of a rule on arrays and scalars."""
    shape = shortcuts.broadcast(op, *[x._shape for x in operands if isinstance(x, Array)])
    args = [
        x._read() if isinstance(x, Array) else scalar_bytes(op.name, x, dtype)
        for x, dtype in zip(operands, op.operands, strict=True)
    ]
    return _new(context, applied(context, op, tuple(args), shape, op.result))


def _apply(name: str, *values: Any) -> Array:
    """Record an op on any operands."""
    context, operands = as_operands(name, values)
    op = _resolve_for(name, context, *operands)
    if name in COMPARISONS and op.operands[0].kind in "iu":
        return _compare_integers(context, op, *operands)
    return record_map(context, op, operands)


def _compare_integers(context: Context, op: Map, x1: Any, x2: Any) -> Array:
    """Compare exactly, even where no dtype holds both operands."""
    name, dtypes = op.name, op.operands
    for side, (value, other) in enumerate(((x1, x2), (x2, x1))):
        dtype = dtypes[side]
        if isinstance(value, int) and not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            answer = COMPARISONS[name][(value > 0) != side]
            return _apply("equal" if answer else "not_equal", other, other)
        if dtype.kind == "i" and dtypes[1 - side] == UINT64:
            signed, unsigned = (as_array(name, context, each) for each in (value, other))
            pair = [cast(signed, UINT64), unsigned][:: -1 if side else 1]
            return _apply("where", signed < 0, COMPARISONS[name][side], _apply(name, *pair))
    return record_map(context, op, [x1, x2])


def _resolve_for(name: str, context: Context, *operands: Any) -> Map:
    return _resolve(name, context, tuple(map(kind_of, operands)))


def _function(name: str) -> Callable[..., Array]:
    quicken = shortcuts.unary if OPS[name].arity == 1 else shortcuts.binary
    function = quicken(partial(_resolve_for, name), partial(_apply, name))
    function.__module__, _, function.__name__ = f"xpdispatch.opencl.{name}".rpartition(".")
    function.__qualname__ = function.__name__
    return function


_QUICK: Final[dict[str, Callable[..., Array]]] = {}

for _name, _op in OPS.items():
    # An op of our extensions with no formula of its own fuses through its decomposition.
    _is_decomposed = not _op.is_standard and _name not in FORMULAS["f"]
    if _op.is_elementwise and _name not in _WRITTEN_OUT and not _is_decomposed:
        _QUICK[_name] = implements(_name)(_function(_name))


def taking_options(
    name: str,
    function: Callable[..., Any],
    general: Callable[..., Any],
    behind: Callable[..., Any],
    cls: type[Array],
) -> Callable[..., Any]:
    """Return any short path of an op's function, with a wrapper `behind` it. Else `general`."""
    if function is not _QUICK.get(name):
        return general
    quicken: Any = shortcuts.unary if OPS[name].arity == 1 else shortcuts.binary
    quick: Callable[..., Any] = quicken(partial(_resolve_for, name), behind, public=cls)
    return quick


def quickened(name: str, operator: Callable[..., Any], *, is_reflected: bool) -> Callable[..., Any]:
    """Return an operator that takes its op's short path, unless a plugin may override the op."""
    if name in overridable_ops("opencl"):
        return operator
    if OPS[name].arity == 1:
        return shortcuts.unary(partial(_resolve_for, name), operator)
    return shortcuts.method(partial(_resolve_for, name), operator, is_reflected=is_reflected)


def quickened_in_place(
    name: str, operator: Callable[..., Any], forward: Callable[..., Any]
) -> Callable[..., Any]:
    """Return the same for an in-place operator, given the quickened plain one."""
    if name in overridable_ops("opencl"):
        return operator
    return shortcuts.in_place(name, partial(_resolve_for, name), forward, operator)


_general_pow = _function("pow")
_checked_sigmoid: Any = OPS["nn.sigmoid"].decomposition


@implements("pow")
def pow(x1: Any, x2: Any, /) -> Array:
    if isinstance(x1, Array) and type(x2) in (int, float) and x2 in (2, 3):
        # Multiplying is many times faster, and within 2 ulp unless it rounds to float16 twice.
        dtype = _resolve("pow", x1._context, (x1._dtype, kind_of(x2))).result
        if x2 == 2 or dtype in (FLOAT32, FLOAT64):
            base = cast(x1, dtype)
            power: Array = xp.square(base) if x2 == 2 else xp.square(base) * base
            return power
    result = _general_pow(x1, x2)
    if result._dtype.kind == "i" and isinstance(x2, int | np.integer) and x2 < 0:
        raise ValueError(
            f"pow: {result._dtype} to the power {x2} is no integer. Convert x1 to a float dtype."
        )
    if result._dtype.kind == "i" and result.size and not isinstance(x2, int | np.integer):
        _check_exponents(result, as_array("pow", result._context, x2))
    return result


def _check_exponents(power: Array, x2: Array) -> None:
    """Have a kernel find the negative exponents of a power of integers."""
    node, context, dtype = power._read(), power._context, power._dtype

    def describe(exponent: int) -> ValueError:
        return ValueError(
            f"pow: {dtype} to the power {exponent} is no integer. Convert x1 to a float dtype."
        )

    if x2._dtype.kind == "i":
        check = checked(context, map_op("bad_exponent", (INT64,), INT64), (x2._read(),), describe)
        node.faults = merged(node.faults, check)


def _part(name: str) -> Callable[[Any], Array]:
    """Return `real` or `imag`, which for a complex array is a view. A real one is its `real`."""
    computed, part = _function(name), int(name == "imag")

    @functools.wraps(computed)
    def function(x: Any, /) -> Array:
        if not isinstance(x, Array) or x._is_scalar:
            return computed(x)
        if x._dtype.kind != "c" and name == "real":
            return x
        if x._dtype.kind != "c" or not x.size:
            return computed(x)._as_array()
        return x._indirect(*parts_of(x._shared(), x._where(), part), part_dtype(x._dtype))

    return function


for _name in ("real", "imag"):
    implements(_name)(_part(_name))


def _often_a_copy(name: str, kinds: str) -> Callable[[Any], Array]:
    """Return an op that changes no number of some kinds. A copy shares its node, until a write."""
    computed = _function(name)

    @functools.wraps(computed)
    def function(x: Any, /) -> Array:
        is_unchanged = isinstance(x, Array) and dtype_kind(x._dtype) in kinds
        return x._value() if is_unchanged else computed(x)

    return function


implements("conj")(_often_a_copy("conj", "iuf"))
implements("positive")(_often_a_copy("positive", "iufc"))


@implements("where")
def where(condition: Array, x1: Any = None, x2: Any = None, /) -> Any:
    if isinstance(condition, Array) and type(condition) is type(x1) is type(x2):
        context = x1._context
        if condition._context is context is x2._context:
            c, a, b = condition._node or condition._read(), x1._node or x1._read(), x2._read()
            op = _resolve("where", context, (c.dtype, a.dtype, b.dtype))
            is_alike = c.shape == a.shape == b.shape
            shape = c.shape if is_alike else shortcuts.broadcast(op, c.shape, a.shape, b.shape)
            result = _new(context, applied(context, op, (c, a, b), shape, op.result))
            return result if shape else result._as_array()
    elif isinstance(condition, Array):
        context, (x, number) = condition._context, (x1, x2) if isinstance(x1, Array) else (x2, x1)
        if type(number) in (int, float) and isinstance(x, Array) and x._context is context:
            operands = [condition, x1, x2]
            op = _resolve_for("where", context, *operands)
            return record_map(context, op, operands)._as_array()
    if not any(isinstance(x, Array) for x in (condition, x1, x2)):
        condition = as_array("where", context_for("where", None), condition)
    if x1 is None and x2 is None:
        return xp.nonzero(condition)  # NumPy's meaning, which scikit-learn's `roc_curve` needs.
    return _apply("where", condition, x1, x2)._as_array()


@implements("nn.sigmoid")
def sigmoid(x: Array, /) -> Any:
    is_plain = isinstance(x, Array) and dtype_kind(x._dtype) == "f"
    return xp.special.expit(x) if is_plain else _checked_sigmoid(xp, x)


@implements("clip")
def clip(x: Array, /, min: Any = None, max: Any = None) -> Array:
    (x,) = as_arrays("clip", x)
    given = {n: bound for n, bound in (("maximum", min), ("minimum", max)) if bound is not None}
    context, (_, *bounds) = as_operands("clip", (x, *given.values()))
    rule = _resolve("clip", context, tuple(map(kind_of, (x, *bounds))))
    dtype, result = rule.operands[0], x._value()
    for name, bound in zip(given, bounds, strict=True):
        if dtype.kind in "iu" and isinstance(bound, int):
            limits = np.iinfo(dtype)
            if bound <= limits.min if name == "maximum" else bound >= limits.max:
                continue
        result = record_map(context, map_op(name, (dtype, dtype), dtype), [result, bound])
    return cast(result, rule.result)


def make_complex(real: Array, imag: Array) -> Array:
    """Join two real arrays, with none of the NaNs that `real + 1j * imag` would make."""
    dtype = available(real._context, np.result_type(real.dtype, imag.dtype, COMPLEX64))
    part = part_dtype(dtype)
    return record_map(real._context, map_op("complex", (part, part), dtype), [real, imag])

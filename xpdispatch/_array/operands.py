"""Operators between an array and what is neither a number nor an array of its backend."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from xpdispatch._core.dispatch import get_namespace
from xpdispatch._core.fallback import report_fallback
from xpdispatch._core.owners import backend_of, type_name
from xpdispatch.ops.dtypes import dtype_kind

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "pow": operator.pow,
    "matmul": operator.matmul,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_left_shift": operator.lshift,
    "bitwise_right_shift": operator.rshift,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
_EQUALITIES = {"equal": "__eq__", "not_equal": "__ne__"}
_ORDERINGS = ("less", "less_equal", "greater", "greater_equal")


def apply_operator(
    op_name: str, x: Any, other: Any, *, is_reflected: bool = False, in_place: bool = False
) -> Any:
    """Return `x OP other` by NumPy's rules, or NotImplemented if it is for `other` to compute.

    The caller writes the result of an in-place operator to `x`.
    """
    if _outranks_arrays(other) and not (is_reflected and backend_of(other) is None):
        return _left_to(op_name, x, other)

    def ordered(own: Any, operand: Any) -> tuple[Any, Any]:
        return (operand, own) if is_reflected else (own, operand)

    result = NotImplemented
    if keeps_its_type(other):
        if not in_place:
            result = _OPERATORS[op_name](*ordered(_on_host(op_name, x), other))
    elif _has_own_ufuncs(other):
        # A wrapper would pass its ufunc on to `x`, so without ufuncs its operators serve better.
        is_wrapper = hasattr(other, "__radd__") and not isinstance(other, np.ndarray)
        wants_ufunc = x.__array_ufunc__ is not None or not is_wrapper
        if wants_ufunc and other.__array_ufunc__ is not None and not in_place:
            result = other.__array_ufunc__(getattr(np, op_name), "__call__", *ordered(x, other))
        if result is NotImplemented:
            result = _left_to(op_name, x, other)
    elif dtype_kind((host := np.asarray(other)).dtype) in "biufc":
        xp = get_namespace(x)
        # A sequence of Python's numbers takes the device's default dtypes.
        data = other if isinstance(other, list | tuple | range) else host
        result = getattr(xp, op_name)(*ordered(x, xp.asarray(data, device=x.device)))
    else:
        result = _compare_with_objects(op_name, x, host)
    if in_place and result is NotImplemented:
        # Python would bind the name to a new object, and the array would miss the update.
        raise TypeError(
            f"{op_name}: cannot update an array in place with a {type_name(other)}. "
            "Write x = x OP y."
        )
    return result


def keeps_its_type(operand: object) -> bool:
    """Return whether results take this operand's type, which holds its data on the host.

    That is so of a masked array, a `numpy.matrix`, and pandas' objects.
    """
    if isinstance(operand, np.ndarray):
        return operand.__array_priority__ > 0 and not _has_own_ufuncs(operand)
    return hasattr(type(operand), "__pandas_priority__")


def _on_host(op_name: str, x: Any) -> np.ndarray[Any, Any]:
    backend = backend_of(x)
    assert backend is not None
    report_fallback(backend.name, op_name)
    return backend.to_numpy(x)


def _has_own_ufuncs(other: object) -> bool:
    inherited = np.ndarray.__array_ufunc__
    return getattr(type(other), "__array_ufunc__", inherited) is not inherited


def _outranks_arrays(other: object) -> bool:
    """Return whether `other` claims operators in the way that is older than `__array_ufunc__`."""
    priority: float = getattr(other, "__array_priority__", 0)
    return not hasattr(type(other), "__array_ufunc__") and priority > 0


def _left_to(op_name: str, x: Any, other: Any) -> Any:
    """Decline an operator, without letting Python compare two arrays by their identity."""
    is_array = hasattr(other, "shape") or getattr(other, "__array_ufunc__", None) is not None
    if op_name not in _EQUALITIES or not is_array:
        return NotImplemented
    result = getattr(other, _EQUALITIES[op_name])(x)
    if result is NotImplemented:
        raise TypeError(
            f"{op_name}: cannot compare a {type_name(x)} with a {type_name(other)}. "
            "Bring them together with xpdispatch.to_device(x, device)."
        )
    return result


def _compare_with_objects(op_name: str, x: Any, objects: np.ndarray[Any, Any]) -> Any:
    """Compare with what no device can hold. Arithmetic would give objects, and is declined."""
    if op_name not in _EQUALITIES and op_name not in _ORDERINGS:
        return NotImplemented
    xp = get_namespace(x)
    if _may_equal_numbers(objects):
        answer = xp.asarray(_OPERATORS[op_name](_on_host(op_name, x), objects), device=x.device)
        return answer if answer.ndim else answer[()]
    if op_name in _ORDERINGS:
        return NotImplemented
    never = xp.equal(x, x) & xp.zeros(objects.shape, dtype=xp.bool, device=x.device)
    return never if op_name == "equal" else ~never


def _may_equal_numbers(objects: np.ndarray[Any, Any]) -> bool:
    """Return False for text, dates, and objects such as None that equal only themselves."""
    if objects.dtype.kind != "O":
        return bool(objects.dtype.kind == "m")
    types: set[Any] = {type(each) for each in objects.flat if each is not None}
    return any(cls.__eq__ is not object.__eq__ for cls in types)

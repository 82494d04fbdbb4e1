"""The dtypes that ops compute in and return: the standard's, and NumPy 2's where it is silent."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from xpdispatch.ops.dtypes import NumPyDType, dtype_kind, part_dtype, promoted_dtype

Operand: TypeAlias = NumPyDType | type
Loop: TypeAlias = tuple[tuple[NumPyDType, ...], NumPyDType]
LoopRule: TypeAlias = Callable[[tuple[Operand, ...]], Loop]

_BOOL = np.dtype("bool")
_KIND_ORDER = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def promoted(*operands: Operand) -> NumPyDType:
    """Return the common dtype, in which a Python scalar counts only by its kind."""
    return promoted_dtype(*(x() if isinstance(x, type) else x for x in operands))


def _rank(dtype: NumPyDType) -> int:
    return _KIND_ORDER[dtype_kind(dtype)]


def ufunc_rule(ufunc: np.ufunc) -> LoopRule:
    """Return the rule that picks the loop `ufunc` would."""

    def rule(operands: tuple[Operand, ...]) -> Loop:
        common = promoted(*operands)
        known = [common if isinstance(x, type) else x for x in operands]
        *inputs, result = ufunc.resolve_dtypes((*known, None))
        if any(dtype_kind(dtype) not in _KIND_ORDER for dtype in (*inputs, result)):
            raise TypeError
        return tuple(inputs), result

    return rule


def part_rule(operands: tuple[Operand, ...]) -> Loop:
    """The rule of `real` and `imag`."""
    dtype = promoted(*operands)
    return (dtype,), part_dtype(dtype)


def round_rule(operands: tuple[Operand, ...]) -> Loop:
    """The rule of `round`, which leaves integers alone."""
    dtype = promoted(*operands)
    return ((dtype,), dtype) if dtype.kind in "iu" else ufunc_rule(np.rint)(operands)


def floating_rule(operands: tuple[Operand, ...]) -> Loop:
    """The rule of `special.xlogy`, which computes integers of any width as float64."""
    dtype = mean_dtype(promoted(*operands))
    return (dtype,) * len(operands), dtype


def real_floating_rule(operands: tuple[Operand, ...]) -> Loop:
    """The rule of the other special functions, which refuse complex numbers."""
    if promoted(*operands).kind == "c":
        raise TypeError
    return floating_rule(operands)


def clip_rule(operands: tuple[Operand, ...]) -> Loop:
    """The rule of `clip`: the dtype of `x`, unless a bound is of a higher kind."""
    dtype, common = promoted(operands[0]), promoted(*operands)
    if common.kind == "c":
        raise TypeError
    widens = any(_rank(promoted(x)) > _rank(dtype) for x in operands)
    return (common,) * len(operands), common if widens else dtype


def where_rule(operands: tuple[Operand, ...]) -> Loop:
    """The rule of `where`."""
    common = promoted(*operands[1:])
    return (_BOOL, common, common), common


def same_dtype(dtype: NumPyDType) -> NumPyDType:
    """The rule of `max` and `min`."""
    return dtype


def bool_dtype(dtype: NumPyDType) -> NumPyDType:
    """The rule of `all` and `any`."""
    return _BOOL


def index_dtype(dtype: NumPyDType) -> NumPyDType:
    """The rule of positions and counts."""
    return np.dtype("int64")


def accumulator_dtype(dtype: NumPyDType) -> NumPyDType:
    """The rule of sums and products, which widen integers."""
    if dtype_kind(dtype) in "fc":
        return dtype
    return np.dtype("uint64" if dtype.kind == "u" else "int64")


def mean_dtype(dtype: NumPyDType) -> NumPyDType:
    """The rule of `mean`."""
    return dtype if dtype_kind(dtype) in "fc" else np.dtype("float64")


def spread_dtype(dtype: NumPyDType) -> NumPyDType:
    """The rule of `var` and `std`."""
    return part_dtype(mean_dtype(dtype))

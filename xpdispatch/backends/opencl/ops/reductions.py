"""Reductions. Five fuse directly, and the rest are written with them and fuse as well."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final, TypeAlias

import numpy as np

from xpdispatch.backends.opencl.codegen.ir import MOMENTS
from xpdispatch.backends.opencl.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    DType,
    dtype_kind,
    working_dtype,
)
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.steps.eager import applied, summed_product
from xpdispatch.backends.opencl.engine.steps.forms import MAX_REDUCED, MAX_TERMS
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.ops import map_op, reduce_op
from xpdispatch.backends.opencl.kernels.scan.launcher import SHORTEST_TOTAL
from xpdispatch.backends.opencl.ops.arguments import as_arrays, as_dtype, available, cast, filled
from xpdispatch.backends.opencl.ops.creation import iota
from xpdispatch.backends.opencl.ops.elementwise import make_complex, record_map
from xpdispatch.backends.opencl.ops.indexing.selections import Selection, uncounted, zero_filled
from xpdispatch.backends.opencl.ops.scans import long_product
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.planner.group import MAX_TEMPORARY, can_revisit
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.quick_steps import reducing
from xpdispatch.plugin import OPS, as_integers, normalize_axes, normalize_axis

Axes: TypeAlias = tuple[int, ...]

_LONG_HALF_PRODUCT: Final = 1 << 20
"""A shorter one builds up in float32 with digits to spare."""


def _checked(name: str, x: Array, axis: Any, keepdims: bool, dtype: Any = None) -> _Reduction:
    if not isinstance(x, Array):
        as_arrays(name, x)  # It raises.
    if axis is not None and type(axis) is not int:
        axis = as_integers(name, "axis", axis)
    if dtype is not None:
        dtype = as_dtype(name, dtype, x._context).type  # float64 would compare equal to None.
    return _reduction(name, x._context, x._shape, x._dtype, axis, not keepdims, dtype)


class _Reduction:
    """The checked arguments of a call, which later calls on such an array share."""

    __slots__ = (
        "axes",
        "count",
        "dtype",
        "has_few_terms",
        "is_small",
        "long_axes",
        "name",
        "ops",
        "shape",
    )

    def __init__(
        self,
        name: str,
        context: Context,
        shape: Shape,
        given: DType,
        axis: Any,
        drops_axes: bool,
        wanted: type | None,
    ) -> None:
        self.name = name
        self.ops: dict[str, Any] = {}
        self.axes = axes = tuple(sorted(normalize_axes(name, axis, len(shape))))
        self.long_axes = tuple(i for i in axes if shape[i] > 1)
        self.count = math.prod(shape[i] for i in axes)
        self.is_small = math.prod(shape) <= MAX_REDUCED
        self.has_few_terms = math.prod(shape) <= MAX_TERMS
        kept = [i for i in range(len(shape)) if not (drops_axes and i in axes)]
        self.shape = tuple(1 if i in axes else shape[i] for i in kept)
        self.dtype = available(context, np.dtype(wanted or OPS[name].result_dtype(given)))

    def record(self, how: str, x: Array, dtype: DType, empty: float | None = None) -> Array:
        """Reduce `x`, as `dtype`, by a scalar op. No elements give `empty`."""
        context = x._context
        if self.count == 0:
            if empty is None:
                raise ValueError(
                    f"{self.name}: axes {self.axes} of shape {x._shape} hold no element, "
                    "so there is no answer. Check for an empty array first."
                )
            return filled(self.name, context, self.shape, empty, dtype)
        if self.count == 1:
            single: Array = xp.reshape(cast(x, dtype), self.shape, copy=True)
            return single if self.shape else single._value()
        if x._dtype is not dtype and x._dtype.kind == "c" and dtype.kind not in "bc":
            x = cast(x, dtype)  # It warns.
        if (op := self.ops.get(how)) is None:
            op = self.ops[how] = reduce_op(how, self.long_axes)
        is_ready = x._node is None or x._node.buffer is not None
        may_be_step = is_ready and self.is_small and x._dtype is dtype
        small: Any = reducing(context, op, dtype)(x) if may_be_step else None
        if isinstance(small, Array) and small._node is not None:
            # Nothing else has seen it, so it can take any axes of length 1.
            small._node.shape = small._shape = self.shape
            small._is_scalar = not self.shape
            return small
        is_short_sum = self.has_few_terms and how == "add" and x._dtype is dtype
        if is_short_sum and x._node and (total := summed_product(context, op, x._node, self.shape)):
            return Array._of(context, total)
        make = applied if self.is_small else record
        return Array._of(context, make(context, op, (x._node or x._read(),), self.shape, dtype))

    def extreme(self, how: str, x: Array) -> Array:
        """Return the maximum or minimum."""
        if x._dtype.kind == "c":
            raise TypeError(f"{self.name}: {x._dtype} has no order. Take xp.abs or xp.real.")
        return self.record(how, x, x._dtype)


_reduction = lru_cache(1024)(_Reduction)


@implements("sum")
def sum(x: Array, /, *, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Array:
    if isinstance(x, Selection) and axis is None and not keepdims and (parts := uncounted(x)):
        return sum(zero_filled(x, parts)[1], dtype=dtype)
    call = _checked("sum", x, axis, keepdims, dtype)
    return call.record("maximum" if call.dtype is BOOL else "add", x, call.dtype, 0)


def _long_product(call: _Reduction, x: Array) -> Array:
    """Multiply as a scan does, since the roundings of a plain tree would pile up."""
    first, last = call.long_axes[0], call.long_axes[-1]
    before, after = math.prod(x._shape[:first]), math.prod(x._shape[last + 1 :])
    if before * call.count * after < x.size:
        kept = [i for i in range(x.ndim) if i not in call.axes]
        x, before, after = xp.permute_dims(x, (*kept, *call.axes)), x.size // call.count, 1
    return long_product(x, (before, call.count, after), call.shape)


@implements("prod")
def prod(x: Array, /, *, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Array:
    call = _checked("prod", x, axis, keepdims, dtype)
    shortest = _LONG_HALF_PRODUCT if call.dtype.itemsize == 2 else SHORTEST_TOTAL
    if dtype_kind(call.dtype) in "fc" and call.count >= shortest and x.size:
        return _long_product(call, cast(x, call.dtype))
    if call.dtype.kind != "c" or call.count < 2 or not x.size:
        return call.record("multiply", x, call.dtype, 1)
    # A fused reduction has one register, and a complex product mixes two.
    kept = [i for i in range(x.ndim) if i not in call.axes]
    rest = xp.reshape(xp.permute_dims(cast(x, call.dtype), (*call.axes, *kept)), (call.count, -1))
    odd = []
    while (length := rest.shape[0]) > 1:
        odd += [rest[-1, ...]] * (length % 2)
        rest = rest[: length // 2] * rest[length // 2 : length // 2 * 2]
    result: Array = xp.reshape(math.prod(odd, start=rest[0, ...]), call.shape)
    return result if call.shape else result._value()


@implements("max")
def max(x: Array, /, *, axis: Any = None, keepdims: bool = False) -> Array:
    return _checked("max", x, axis, keepdims).extreme("maximum", x)


@implements("min")
def min(x: Array, /, *, axis: Any = None, keepdims: bool = False) -> Array:
    return _checked("min", x, axis, keepdims).extreme("minimum", x)


@implements("any")
def any(x: Array, /, *, axis: Any = None, keepdims: bool = False) -> Array:
    return _checked("any", x, axis, keepdims).record("maximum", x, BOOL, False)


@implements("all")
def all(x: Array, /, *, axis: Any = None, keepdims: bool = False) -> Array:
    return _checked("all", x, axis, keepdims).record("minimum", x, BOOL, True)


@implements("count_nonzero")
def count_nonzero(x: Array, /, *, axis: Any = None, keepdims: bool = False) -> Array:
    call = _checked("count_nonzero", x, axis, keepdims)
    dtype = INT32 if call.count < 2**31 else INT64
    return cast(call.record("add", cast(cast(x, BOOL), dtype), dtype, 0), INT64)


@implements("mean")
def mean(x: Array, /, *, axis: Any = None, keepdims: bool = False) -> Array:
    is_one_number = isinstance(x, Selection) and axis is None and not keepdims
    if is_one_number and x._dtype in (FLOAT32, FLOAT64) and (parts := uncounted(x)):
        mask, values = zero_filled(x, parts)
        return sum(values) / cast(sum(mask), x._dtype)
    call = _checked("mean", x, axis, keepdims)
    total = call.record("add", x, working_dtype(call.dtype), 0)
    if call.dtype.kind == "c":
        return make_complex(xp.real(total) / call.count, xp.imag(total) / call.count)
    return cast(total / call.count, call.dtype)


def _variance(call: _Reduction, x: Array, correction: float) -> Array:
    """Return a variance from one reading of the data."""
    dtype = working_dtype(call.dtype)
    if x._dtype.kind == "c":
        total = call.record(MOMENTS, xp.real(x), dtype) + call.record(MOMENTS, xp.imag(x), dtype)
    else:
        total = call.record(MOMENTS, x, dtype)
    freedom = call.count - float(correction)
    return total / (freedom if freedom > 0 else math.nan)


def _spread(name: str) -> Callable[..., Array]:
    """Return `var` or `std`, which xarray always calls with NumPy's name for `correction`."""
    two_passes: Any = OPS[name].decomposition

    def function(
        x: Array,
        /,
        *,
        axis: Any = None,
        correction: float = 0.0,
        keepdims: bool = False,
        ddof: float = 0,
    ) -> Any:
        if ddof and correction:
            raise ValueError(f"{name}: got both correction and ddof, which are one. Pass either.")
        # One pass needs a kernel of its own, which only large reductions are sure to have.
        if isinstance(x, Array) and math.prod(x._shape) > MAX_TEMPORARY:
            call = _checked(name, x, axis, keepdims)
            if not can_revisit(x._shape, call.axes):
                variance = _variance(call, x, correction or ddof)
                return cast(xp.sqrt(variance) if name == "std" else variance, call.dtype)
        return two_passes(xp, x, axis=axis, correction=correction or ddof, keepdims=keepdims)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "xpdispatch.opencl"
    return function


for _name in ("var", "std"):
    implements(_name)(_spread(_name))


def _position(name: str, how: str, x: Array, axis: int | None, keepdims: bool) -> Array:
    """Return where the first extreme is. NaN is the extreme wherever there is one."""
    if axis is not None:
        axis = normalize_axis(name, axis, as_arrays(name, x)[0].ndim)
    call = _checked(name, x, axis, keepdims)
    context, dtype = x._context, INT32 if call.count < 2**31 else INT64
    index = iota(context, tuple(n if i in call.axes else 1 for i, n in enumerate(x._shape)), dtype)
    # A value and its index can share one register. A CPU does better to read twice.
    if (
        context.traits.schedule == "gpu"
        and x.itemsize <= 4
        and x.size > MAX_REDUCED
        and dtype is INT32
    ):
        rank = map_op(f"rank for {how}", (x._dtype, INT32), INT64)
        least = call.record("minimum", record_map(context, rank, [x, index]), INT64)
        position: Array = least & 2**31 - 1
        return position
    extreme = _checked(name, x, axis, keepdims=True).extreme(how, x)
    found = (x == extreme) | xp.isnan(x) if dtype_kind(x._dtype) == "f" else x == extreme
    return cast(call.record("minimum", xp.where(found, index, call.count), dtype), INT64)


@implements("argmax")
def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return _position("argmax", "maximum", x, axis, keepdims)


@implements("argmin")
def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return _position("argmin", "minimum", x, axis, keepdims)

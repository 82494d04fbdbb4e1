"""Running sums and products."""

from __future__ import annotations

from functools import cache, lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.dtypes import INT64, DType
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.graph.family import Family, Placed, Prologue
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.ops import CALL_WITH_PROLOGUE
from xpdispatch.backends.opencl.kernels.scan.launcher import Scan
from xpdispatch.backends.opencl.ops.arguments import as_arrays, as_dtype, available, cast
from xpdispatch.backends.opencl.ops.calls import called, dense, deserves_build
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import OPS, normalize_axis


@cache
def _default_dtype(name: str, context: Context, given: DType) -> DType:
    return available(context, OPS[name].result_dtype(given))


class _Call(NamedTuple):
    """The family that follows from a scan's arguments, but for the elements."""

    scan: Scan
    working: DType
    shape: tuple[int, int, int]
    """The elements before the axis, along it and after it."""
    result_shape: Shape
    lead: int

    def run(self, stream: Any, source: Placed | Prologue, out: Any) -> None:
        if isinstance(source, Prologue):
            self.scan.run(stream, source.arguments, out, self.shape, self.lead, source.source)
        elif 0 not in self.shape:
            self.scan.run(stream, (source.buffer,), out, self.shape, self.lead)


@lru_cache(256)
def _call(name: str, shape: Shape, axis: int, dtype: DType, lead: int) -> _Call:
    working = INT64 if dtype.kind == "b" else dtype  # A count of Trues must not wrap to zero.
    # Signed integers wrap to the same bits as unsigned ones.
    bits = np.dtype(f"u{working.itemsize}") if working.kind == "i" else working
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    return _Call(
        Scan(name, bits, name == "cumulative_prod"),
        working,
        (prod(before), length, prod(after)),
        (*before, length + lead, *after),
        lead,
    )


def _scanned(x: Array, run: Family, wanted: tuple[Shape, DType], *, is_along_rows: bool) -> Array:
    """Call a scan, which computes a large pending input itself."""
    context = x._context
    if is_along_rows and deserves_build(context, x.size):
        return Array._of(context, call(context, run, [x._read()], [wanted], CALL_WITH_PROLOGUE)[0])
    return called(context, run, *wanted, dense(x))


def _scan(name: str, x: Array, axis: int | None, dtype: Any, include_initial: bool) -> Array:
    if not isinstance(x, Array):
        (x,) = as_arrays(name, x)
    x = x if x._shape else xp.reshape(x, (1,))
    context, shape, lead = x._context, x._shape, 1 if include_initial else 0
    if axis is None and len(shape) > 1:
        raise ValueError(f"{name}: x has shape {shape}, so it needs an axis. Pass axis=.")
    axis = 0 if axis is None else normalize_axis(name, axis, len(shape))
    if dtype is None:
        dtype = _default_dtype(name, context, x._dtype)
    else:
        dtype = as_dtype(name, dtype, context)
    family = _call(name, shape, axis, dtype, lead)
    x, wanted = cast(cast(x, dtype), family.working), (family.result_shape, family.working)
    result = _scanned(x, family.run, wanted, is_along_rows=family.shape[2] == 1 and 0 not in shape)
    if lead:
        result[(*(slice(None),) * axis, 0)] = int(family.scan.is_product)
    return cast(result, dtype)


def long_product(x: Array, shape: tuple[int, int, int], result_shape: Shape) -> Array:
    """Return the products along the middle axis of `x` as that shape, which a scan would end in."""
    scan = Scan("prod", x._dtype, is_product=True)

    def run(stream: Any, source: Placed | Prologue, out: Any) -> None:
        if isinstance(source, Prologue):
            scan.totals(stream, source.arguments, out, shape, source.source)
        else:
            scan.totals(stream, (source.buffer,), out, shape)

    return _scanned(x, run, (result_shape, x._dtype), is_along_rows=shape[2] == 1)


@implements("cumulative_sum")
def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Array:
    return _scan("cumulative_sum", x, axis, dtype, include_initial)


@implements("cumulative_prod")
def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Array:
    return _scan("cumulative_prod", x, axis, dtype, include_initial)

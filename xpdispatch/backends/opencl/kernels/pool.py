"""The launcher of the pooling kernel."""

from __future__ import annotations

import struct
from functools import cache, lru_cache
from math import prod
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.dtypes import COMPUTED, DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import (
    MAX_INT_INDEX,
    ceil_div,
    defines,
    elements_source,
    extent,
    pack_indices,
    round_up,
    three_axes,
)
from xpdispatch.backends.opencl.traits import Traits
from xpdispatch.plugin import PoolGeometry

Ints = tuple[int, ...]

_pack_offset = struct.Struct("q").pack

_LOWEST = {"float": "(-INFINITY)", "double": "(-INFINITY)", "int": "INT_MIN", "long": "LONG_MIN"}


class Pooling(NamedTuple):
    """A max or average pooling with a non-empty result."""

    is_max: bool
    dtype: DType
    shape: Ints
    strides: Ints
    geometry: PoolGeometry

    def run(self, context: Any, x: Any, offset: int, out: Any) -> None:
        """Pool the view that starts `offset` elements into buffer `x`, into buffer `out`."""
        traits = context.traits
        source, geometry, items = _prepare(self, traits)
        context.kernel("pool", source).launch(
            "nn.max_pool" if self.is_max else "nn.avg_pool",
            (items,),
            (traits.group_size,),
            (_pack_offset(offset) + geometry, x, out),
        )


@lru_cache(256)
def _prepare(pooling: Pooling, traits: Traits) -> tuple[str, bytes, int]:
    is_max, dtype, shape, strides, (size, stride, padding, _, out_shape) = pooling
    is_vector = traits.schedule == "cpu"
    runs = ceil_div(out_shape[-1], 16 if is_vector else 1)
    items = prod(out_shape[:-1]) * runs
    fields = [
        items,
        runs,
        shape[1],
        *strides[:2],
        *extent(shape, strides),
        *three_axes(shape[2:], 1),
        *three_axes(strides[2:], 0),
        *three_axes(out_shape[2:], 1),
        *three_axes(size, 1),
        *three_axes(stride, 1),
        *three_axes(padding, 0),
    ]
    spans = (*shape[:2], *(n + 2 * window for n, window in zip(shape[2:], size, strict=True)))
    reach = sum(span * abs(step or 1) for span, step in zip(spans, strides, strict=True))
    wide = max(*map(abs, fields), reach, prod(size), prod(out_shape)) > MAX_INT_INDEX
    source = _source(dtype, is_max, is_vector, wide)
    return source, pack_indices(fields, wide), round_up(items, traits.group_size)


@cache
def _source(dtype: DType, is_max: bool, is_vector: bool, wide: bool) -> str:
    working = COMPUTED[dtype]
    return (
        elements_source(dtype, working, width=16, wide_index=wide)
        + defines(IS_MAX=is_max, IS_VECTOR=is_vector, LOWEST=_LOWEST.get(working, 0))
        + template("pool")
    )

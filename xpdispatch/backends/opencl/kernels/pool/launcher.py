"""The launcher of the pooling kernels."""

from __future__ import annotations

import struct
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.dtypes import COMPUTED, DType, is_half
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
from xpdispatch.backends.opencl.runtime import estimated
from xpdispatch.backends.opencl.runtime.traits import Traits
from xpdispatch.plugin import PoolGeometry

Ints = tuple[int, ...]

_pack_offset = struct.Struct("q").pack

_GRADIENT_RUN = {True: 128, False: 4}
"""The inputs that a work-item owns in the CPU schedule, and in the GPU's."""

_TAP_WORK = 8
"""The operations that one element of one window takes."""

_SMALL = 4
"""The largest size and stride of a window that may have kernels of its own."""

_TALL = 2
"""The rows of results that a work-item then takes."""

_LOWEST = {"float": "(-INFINITY)", "double": "(-INFINITY)", "int": "INT_MIN", "long": "LONG_MIN"}


class Pooling(NamedTuple):
    """A max or average pooling with a non-empty result."""

    is_max: bool
    dtype: DType
    shape: Ints
    strides: Ints
    geometry: PoolGeometry
    may_specialise: bool
    """Whether a small window may have kernels of its own."""

    def run(self, context: Any, x: Any, offset: int, out: Any) -> None:
        """Pool the view that starts `offset` elements into buffer `x`, into buffer `out`."""
        source, _, forward, _ = _prepare(self, context.traits, offset % 4, False)
        label = "nn.max_pool" if self.is_max else "nn.avg_pool"
        forward.run(context.kernel("pool", source, label=label), label, offset, x, out)

    def run_gradient(self, context: Any, x: Any, offset: int, grad: Any, out: Any) -> None:
        """Turn the dense gradient of the result into that of the input. An average needs no `x`."""
        source, index_bytes, forward, backward = _prepare(self, context.traits, offset % 4, True)
        label, winners = "nn.max_pool_grad" if self.is_max else "nn.avg_pool_grad", None
        if self.is_max:
            winners = context.allocate(prod(self.geometry.out_shape) * index_bytes)
            forward.run(context.kernel("pool", source, label=label), label, offset, x, winners)
        backward.run(
            context.kernel("pool_gradient", source, label=label), label, 0, grad, winners, out
        )


class _Launch(NamedTuple):
    geometry: bytes
    global_size: tuple[int, ...]
    group_size: int

    def run(self, kernel: Any, label: str, offset: int, *buffers: Any) -> None:
        args = (_pack_offset(offset) + self.geometry, *buffers)
        kernel.launch(label, self.global_size, (self.group_size,), args)


@lru_cache(256)
def _prepare(
    pooling: Pooling, traits: Traits, phase: int, for_gradient: bool
) -> tuple[str, int, _Launch, _Launch]:
    """Return the source, the bytes of a maximum's place, and the launches of its two kernels.

    `phase` is the view's offset, modulo 4.
    """
    is_max, dtype, shape, strides, (size, stride, padding, _, out_shape), may_specialise = pooling
    is_vector = traits.schedule == "cpu"
    size, stride, padding = three_axes(size, 1), three_axes(stride, 1), three_axes(padding, 0)
    space, out_space = three_axes(shape[2:], 1), three_axes(out_shape[2:], 1)
    fields = [shape[1], *strides[:2], *extent(shape, strides), *space]
    fields += [*three_axes(strides[2:], 0), *out_space, *size, *stride, *padding]
    spans = (*shape[:2], *(n + 2 * window for n, window in zip(shape[2:], size[5 - len(shape) :])))
    reach = sum(span * abs(step or 1) for span, step in zip(spans, strides, strict=True))
    wide = max(*map(abs, fields), reach, prod(size), prod(out_shape), prod(shape)) > MAX_INT_INDEX

    def launch(space: Ints, rows: int, columns: int) -> _Launch:
        """Give each work-item so many rows and columns of a plane."""
        bands, runs = ceil_div(space[1], rows), ceil_div(space[2], columns)
        items = prod(shape[:2]) * space[0] * bands * runs
        whole = estimated(
            (round_up(items, traits.group_size),), _TAP_WORK * prod(out_shape) * prod(size)
        )
        return _Launch(pack_indices([items, runs, bands, *fields], wide), whole, traits.group_size)

    working = COMPUTED[dtype]
    source = (
        elements_source(dtype, working, width=16, wide_index=wide)
        + defines(IS_MAX=is_max, IS_VECTOR=is_vector, LOWEST=_LOWEST.get(working, 0))
        + defines(FOR_GRADIENT=for_gradient and is_max)
        + template("pool/common")
    )
    if may_specialise and not is_vector and len(shape) < 5 and max(*size, *stride) <= _SMALL:
        tall = _TALL if len(shape) == 4 else 1
        columns = 4 if 4 % stride[2] == space[2] % 4 == 0 else stride[2]
        for name, (_, y, x) in {"SIZE": size, "STRIDE": stride, "PADDING": padding}.items():
            source += defines(**{f"{name}_Y": y, f"{name}_X": x})
        across = 4 // stride[2] if stride[2] <= 2 and not is_half(dtype) else 1
        has_runs = strides[-1] == 1 and not any(n % 4 for n in (phase, space[2], *strides[:-1]))
        if not has_runs or ceil_div(out_space[2], across) > space[2] // 4:
            across = 1
        source += defines(TALL=tall, ACROSS=across) + defines(WIDE=columns) * for_gradient
        forward = launch(out_space, tall, across)
        backward = launch(space, tall * stride[1], columns)
        return source + template("pool/small_gpu"), 1, forward, backward
    run = _GRADIENT_RUN[is_vector]
    source += defines(RUN=run) + template("pool/forward") + template("pool/gradient") * for_gradient
    forward = launch(out_space, 1, 16 if is_vector else 1)
    return source, 8 if wide else 4, forward, launch(space, 1, run)

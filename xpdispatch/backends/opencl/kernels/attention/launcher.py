"""The launches of attention and of its gradients."""

from __future__ import annotations

import struct
import warnings
from math import prod
from typing import Any, Final

from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels.attention import tiles
from xpdispatch.backends.opencl.kernels.attention.tiles import Program, Variant
from xpdispatch.backends.opencl.kernels.elements import MAX_INT_INDEX, ceil_div, round_up
from xpdispatch.backends.opencl.runtime import BuildError, estimated
from xpdispatch.backends.opencl.runtime.traits import Traits

LABEL: Final = "nn.scaled_dot_product_attention"

_PROBLEM: Final = struct.Struct("38q")
_ABSENT: Final = (0,) * 6

_GROUPS_PER_UNIT: Final = {"cpu": 2, "gpu": 4}
"""The keys are split until there are so many groups."""

LEAST_SPLIT: Final = 1 << 15
"""The elements of a head's keys and values from which a second launch repays itself."""

_LEAST_PART: Final = 64

_LATE_SCALE: Final = 2.0**100
"""A scale beyond this or its inverse may become infinite or zero inside the exponent."""

_without_tensor_cores: set[Traits] = set()
"""The devices whose driver has refused a tensor-core kernel."""


def forward(
    stream: Any, variant: Variant, is_causal: bool, scale: float, operands: Any, results: Any
) -> None:
    """Fill the result, peaks and log totals from a `Placed` query, key, value and any mask."""
    traits, (out, peaks, log_totals) = stream.traits, results
    query, key = operands[:2]
    lines, keys, heads = query.shape[-2] * variant.share, key.shape[-2], prod(key.shape[:-2])
    variant = variant._replace(
        is_scaled_first=variant.is_scaled_first or not 1 / _LATE_SCALE < scale < _LATE_SCALE,
        has_few_lines=lines <= tiles.FEW_LINES[traits.schedule],
        has_far_lines=_has_far_lines(*operands[:3]),
    )
    program, kernel = _built(stream, variant)
    count, widths = ceil_div(lines, program.own), variant.key_width + variant.value_width
    seen = min(keys, query.shape[-2]) if is_causal else keys
    parts, part_keys = 1, keys
    if seen * widths >= LEAST_SPLIT:
        wanted = _GROUPS_PER_UNIT[traits.schedule] * traits.compute_units // (heads * count)
        part_keys = round_up(max(ceil_div(seen, max(wanted, 1)), _LEAST_PART), program.other)
        parts = ceil_div(seen, part_keys)
    partial = None
    if parts > 1:
        floats = heads * lines * parts * (variant.value_width + 2)
        partial = stream.allocate(floats * variant.sum_bytes)
    problem = _PROBLEM.pack(count, parts, part_keys, *_fields(is_causal, operands), *_ABSENT)
    args = (problem, *_inputs(variant, scale, operands), peaks, log_totals, out, partial)
    _launch(variant, program, kernel, heads * count * parts, part_keys, args)
    if parts > 1:
        size, group = heads * lines * variant.value_width, min(64, traits.max_work_group)
        joined = (problem, struct.pack("q", size), partial, peaks, log_totals, out)
        stream.kernel("join_parts", program.source, label=LABEL).launch(
            LABEL, (round_up(size, group),), (group,), joined
        )


def backward(
    stream: Any, variant: Variant, is_causal: bool, scale: float, operands: Any, results: Any
) -> None:
    """Fill the gradients of query, key and value. Each has one writer, so the bits repeat.

    The operands are `grad`, the dense peaks, log totals and centres, and then those of `forward`.
    """
    grad, peaks, log_totals, centres, *operands = operands
    query, key = operands[:2]
    lines, keys, heads = query.shape[-2] * variant.share, key.shape[-2], prod(key.shape[:-2])
    variant = variant._replace(has_far_lines=_has_far_lines(grad, *operands[:3]))
    shared = (*_fields(is_causal, operands), *_layout(grad))
    statistics = peaks.buffer, log_totals.buffer, centres.buffer
    inputs = (*_inputs(variant, scale, operands), *statistics, grad.buffer)
    for pass_, owned, others, outs in (
        (tiles.OF_QUERIES, lines, keys, (results[0], None)),
        (tiles.OF_KEYS, keys, lines, results[1:]),
    ):
        program, kernel = _built(stream, variant := variant._replace(pass_=pass_))
        count = ceil_div(owned, program.own)
        args = (_PROBLEM.pack(count, 1, keys, *shared), *inputs, *outs)
        _launch(variant, program, kernel, heads * count, others, args)


def _has_far_lines(*operands: Placed) -> bool:
    return any(abs(x.strides[-2]) > MAX_INT_INDEX for x in operands)


def _layout(x: Placed) -> tuple[int, ...]:
    """Return the offset and five strides. An axis of one element may be broadcast."""
    strides = [0 if size == 1 else stride for size, stride in zip(x.shape, x.strides)]
    return (x.offset, *(0,) * (5 - len(strides)), *strides)


def _fields(is_causal: bool, operands: Any) -> tuple[int, ...]:
    query, key, value, *mask = operands
    batches = key.shape[-4] if len(key.shape) > 3 else 1
    sizes = (batches, key.shape[-3], query.shape[-2], key.shape[-2], is_causal)
    of_mask = _layout(mask[0]) if mask else _ABSENT
    return (*sizes, *_layout(query), *_layout(key), *_layout(value), *of_mask)


def _inputs(variant: Variant, scale: float, operands: Any) -> tuple[Any, ...]:
    query, key, value, *mask = operands
    packed = struct.pack("d" if variant.sum_bytes == 8 else "f", scale)
    return packed, query.buffer, key.buffer, value.buffer, mask[0].buffer if mask else None


def _launch(
    variant: Variant, program: Program, kernel: Any, groups: int, met: int, args: Any
) -> None:
    """Run the groups, each of which meets so many of the other side's lines."""
    depth = (variant.key_width + variant.value_width) * (1 if variant.pass_ == tiles.FORWARD else 2)
    products = groups * program.own * met * depth
    size = estimated((groups * program.items,), products, variant.sum_bytes)
    kernel.launch(LABEL, size, (program.items,), args)


def _built(stream: Any, variant: Variant) -> tuple[Program, Any]:
    """Return the best program that the driver builds, and its kernel."""
    traits = stream.traits
    if traits not in _without_tensor_cores and (program := tiles.on_cores(variant, traits)):
        try:
            return program, stream.kernel("attend", program.source, label=LABEL)
        except BuildError as refusal:
            _without_tensor_cores.add(traits)
            warnings.warn(
                "Attention will not use tensor cores, and so will be slower. "
                f"XPDISPATCH_OPENCL_DISABLE=ptx skips the attempt. {refusal}",
                RuntimeWarning,
                stacklevel=2,
            )
    program = tiles.portable(variant, traits)
    assert program is not None
    return program, stream.kernel("attend", program.source, label=LABEL)

"""Orders a routine's loops for a device, and fixes the order of its reductions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Final, TypeAlias

from xpdispatch.backends.opencl.codegen.ir import BYTES
from xpdispatch.backends.opencl.codegen.routine import Operand, Order, Routine, Store
from xpdispatch.backends.opencl.graph.layout import Shape, coalesce, contiguous_strides
from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.traits import Traits

NewSlot: TypeAlias = Callable[[int], int]
"""Gives the slot of a temporary buffer of so many bytes."""

_THREADS_PER_UNIT: Final = 2048
"""The work-items that keep one of a GPU's compute units busy."""

_TILE: Final = 16
"""The float32 elements in a cache line."""

_CPU_STREAMS: Final = 32
"""The rows that a CPU reads side by side before its prefetcher loses track of them."""

_CPU_CHUNK: Final = 1 << 16
"""The fewest elements that are worth a CPU's work-item."""


def _power_of_two(n: int) -> int:
    """Return the least power of two that is at least `n`."""
    return 1 << max(n - 1, 0).bit_length()


def temporary(new_slot: NewSlot, type: str, size: int, strides: tuple[int, ...]) -> Operand:
    """Return an operand on a new buffer of `size` registers."""
    return Operand(new_slot(size * BYTES[type]), type, 1, strides)


def _reordered(routine: Routine, kept: list[int], reduced: list[int]) -> Routine:
    """Put the axes in a new order, and merge those that allow it. One kept axis remains."""
    shape = routine.kept + routine.reduced
    halves = [
        coalesce(
            tuple(shape[axis] for axis in axes),
            [tuple(operand.strides[axis] for axis in axes) for operand in routine.operands],
        )
        for axes in (kept, reduced)
    ]
    (outer, outer_strides), (inner, inner_strides) = halves
    operands = tuple(
        operand._replace(strides=(a or (0,)) + b)
        for operand, a, b in zip(routine.operands, outer_strides, inner_strides, strict=True)
    )
    return replace(routine, kept=outer or (1,), reduced=inner, operands=operands)


def _footprint(routine: Routine, operand: Operand) -> int:
    shape = routine.kept + routine.reduced
    extents = (n for n, stride in zip(shape, operand.strides, strict=True) if stride)
    return prod(extents) if operand.slot is not None else 0


def arranged(routine: Routine, width: int) -> Routine:
    """Order the loops as the largest operand lies in memory, with a long one innermost."""
    kept = list(range(len(routine.kept)))
    reduced = list(range(len(kept), len(kept) + len(routine.reduced)))
    # Outputs come last, and win a tie: scattered stores cost more than scattered loads.
    main = max(reversed(routine.operands), key=lambda operand: _footprint(routine, operand))
    for axes in (kept, reduced):
        if all(main.strides[axis] or (routine.kept + routine.reduced)[axis] == 1 for axis in axes):
            axes.sort(key=lambda axis: -abs(main.strides[axis]))
    routine = _reordered(routine, kept, reduced)
    shape, count = routine.kept + routine.reduced, len(routine.kept)
    kept, reduced = list(range(count)), list(range(count, len(shape)))
    for axes in (kept, reduced):
        longest = max(axes, key=shape.__getitem__, default=0)
        if axes and 2 * shape[axes[-1]] < width <= shape[longest]:
            axes.remove(longest)
            axes.append(longest)
    return (
        routine if kept + reduced == sorted(kept + reduced) else _reordered(routine, kept, reduced)
    )


def _tiled(routine: Routine, traits: Traits) -> Routine:
    """If vectors cut across a large operand, visit its neighbouring elements together."""
    *outer, last = range(len(routine.kept))
    # A GPU gives a tile's every index a work-item, and short tiles would leave most idle.
    shortest = _TILE if traits.schedule == "gpu" else 2
    for operand in routine.operands:
        if abs(operand.strides[last]) > 1 and 2 * _footprint(routine, operand) >= routine.size:
            for axis in outer:
                if abs(operand.strides[axis]) == 1 and routine.kept[axis] >= shortest:
                    outer.remove(axis)
                    routine = _reordered(routine, [*outer, axis, last], [])
                    return replace(routine, tile=_TILE) if len(routine.kept) > 1 else routine
    return routine


def _goes_along(routine: Routine, width: int) -> bool:
    """Whether vectors should lie along the rows, rather than across them."""
    across, along = routine.kept[-1], routine.reduced[-1]
    if 2 * min(across, along) < width or across == 1:
        return along >= across
    last = len(routine.kept) - 1

    def gathered(axis: int) -> int:
        scattered = (o for o in routine.operands if abs(o.strides[axis]) > 1)
        return sum(_footprint(routine, o) for o in scattered if any(o.strides[last + 1 :]))

    return gathered(-1) <= gathered(last)


def spread(slots: int, work: int, traits: Traits, threads: int = 1) -> tuple[int, int]:
    """Return a launch's global size, and the slots that each work-item takes.

    `work` is the elements times the instructions.
    """
    if traits.schedule == "gpu":
        return round_up(slots * threads, traits.group_size), 1
    batch = ceil_div(slots, min(ceil_div(work, 2 * _CPU_CHUNK), 16 * traits.compute_units))
    return ceil_div(slots, batch), batch


def total_steps(reduced: Shape, lanes: int) -> int:
    """Return the steps in which `lanes` accumulators take a whole row."""
    return prod(reduced[:-1]) * ceil_div(reduced[-1], lanes)


def _order(routine: Routine, traits: Traits, may_split: bool) -> Order:
    along = _goes_along(routine, traits.width)
    rows, length = prod(routine.kept), prod(routine.reduced)
    slots = rows if along else rows // routine.kept[-1] * ceil_div(routine.kept[-1], traits.width)
    vector = traits.width if along else 1
    threads = 1
    if traits.schedule == "gpu":
        wanted = traits.compute_units * _THREADS_PER_UNIT
        if along:
            threads = ceil_div(routine.reduced[-1], 4 * vector)
        else:
            # Neighbouring work-items should read neighbouring columns.
            columns = min(_power_of_two(slots), 32)
            threads = min(wanted // slots, traits.group_size // columns, routine.reduced[-1] // 4)
        threads = min(_power_of_two(threads), traits.group_size)
    steps = total_steps(routine.reduced, threads * vector)
    if not may_split:
        chunks = 1
    elif traits.schedule == "gpu":
        chunks = min(wanted // (slots * threads), steps // 16)
    elif not along and slots > 4 and routine.size > 4 * _CPU_CHUNK:
        chunks = min(length // _CPU_STREAMS, 512)
    else:
        chunks = min(ceil_div(8 * traits.compute_units, slots), routine.size // slots // _CPU_CHUNK)
    per_chunk = ceil_div(steps, max(chunks, 1))
    return Order(along, threads, threads * vector, per_chunk, ceil_div(steps, per_chunk))


def _revisits(routine: Routine) -> bool:
    """Whether a pass over the rows needs the result of an earlier one."""
    after = set(routine.reductions)
    for position, instruction in enumerate(routine.code):
        if after.intersection(instruction.args):
            if instruction.op == "reduce":
                return True
            after.add(position)
    return any(store.in_loop and store.value in after for store in routine.stores)


def _split(routine: Routine, new_slot: NewSlot) -> tuple[Routine, Routine]:
    """Return a routine that reduces each chunk, and one that reduces the chunks."""
    rows, chunks, first = prod(routine.kept), routine.order.chunks, len(routine.operands)
    by_row = contiguous_strides(routine.kept)
    partials = [
        temporary(
            new_slot, routine.code[i].type, chunks * rows, by_row + (0,) * len(routine.reduced)
        )
        for i in routine.reductions
    ]
    stores = [store for store in routine.stores if store.in_loop]
    stores += [Store(first + n, 0, i, False) for n, i in enumerate(routine.reductions)]
    by_chunk = routine.with_operands(partials).keeping(stores)

    # The second routine is the first, with a load of a partial result under each reduction.
    count = len(partials)
    operands = [o._replace(strides=(*o.strides[: len(by_row)], 0)) for o in routine.operands]
    operands += [o._replace(strides=(*by_row, rows)) for o in partials]
    code = [
        routine.code[i]._replace(op="load", args=(), detail=(first + n, 0))
        for n, i in enumerate(routine.reductions)
    ]
    for position, instruction in enumerate(routine.code):
        args = tuple(arg + count for arg in instruction.args)
        if instruction.op == "reduce":
            args = (routine.reductions.index(position),)
        code.append(instruction._replace(args=args))
    stores = [s._replace(value=s.value + count) for s in routine.stores if not s.in_loop]
    return by_chunk, Routine(routine.kept, (chunks,), tuple(operands), tuple(code), ()).keeping(
        stores
    )


def scheduled(routine: Routine, traits: Traits, new_slot: NewSlot) -> list[Routine]:
    """Return the one or two launches of an elementwise routine or a reduction."""
    routine = arranged(routine, traits.width)
    if not routine.reduced:
        return [_tiled(routine, traits)]
    may_split = bool(routine.reductions) and not _revisits(routine)
    routine = replace(routine, order=_order(routine, traits, may_split))
    if routine.order.chunks == 1:
        return [routine]
    by_chunk, total = _split(routine, new_slot)
    total = arranged(total, traits.width)
    return [by_chunk, replace(total, order=_order(total, traits, may_split=False))]

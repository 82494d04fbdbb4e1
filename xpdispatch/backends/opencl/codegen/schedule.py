"""Orders a routine's loops for a device, and fixes the order of its reductions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Final, TypeAlias

from xpdispatch.backends.opencl.codegen.ir import BYTES, MOMENT_PARTS, MOMENTS, Instruction
from xpdispatch.backends.opencl.codegen.routine import BLOCK, Operand, Order, Routine, Run, Store
from xpdispatch.backends.opencl.codegen.unrolling import with_layers_together, with_rows_together
from xpdispatch.backends.opencl.graph.layout import c_order, coalesce
from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.runtime.traits import Traits

NewSlot: TypeAlias = Callable[[int], int]
"""Gives the slot of a temporary buffer of so many bytes."""

_LONGEST_LOOP: Final = 1 << 16
"""The instructions of one work-item under a watchdog: a launch is cut only between groups."""

_THREADS_PER_UNIT: Final = 1024
"""The work-items that keep one of a GPU's compute units busy."""

_SECTOR: Final = 8
"""The float32 elements that a GPU fetches together."""

_SHARE: Final = 16
"""The elements of a row that a GPU's work-item takes, while there are work-items to spare."""

_NEGLIGIBLE: Final = 4096
"""The elements whose work takes less time than a launch, in any order."""

_SHORT_COLUMN_WORK: Final = 1 << 15
"""The instructions for one column, and the elements of all, up to which a sum is not split."""

_SHORT_COLUMNS_SIZE: Final = 1 << 24

_GPU_TILE: Final = 32

_NARROW: Final = 2

_RUN_MEMBERS: Final = 32
"""The work-items whose accesses a GPU joins."""

_RUNS_SIZE: Final = 1 << 18
"""Fewer elements take less time than a launch, so for them one source serves every shape."""

_REUSE: Final = 32
"""How often each element of an operand must be read, to repay a copy in a better order."""

_REPACKED_SIZE: Final = 1 << 21
"""The fewest indices that repay that copy's launch."""

_CPU_STREAMS: Final = 64
"""The long rows that a CPU reads side by side. More would push each other out of its cache."""

_CPU_CHUNK: Final = 1 << 16
"""The fewest elements that are worth a CPU's work-item."""

_FAR: Final = 1 << 30
"""The stride that a computed index counts as."""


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


def _as_walked(routine: Routine) -> list[Operand]:
    """Return the operands, with a far stride wherever a computed index moves one."""
    operands = list(routine.operands)
    for op, _, args, detail in routine.code:
        if op == "load_indexed":
            operand, moves = operands[detail[0]], routine.varies[args[1]]
            strides = (_FAR if moves >> a & 1 else s for a, s in enumerate(operand.strides))
            operands[detail[0]] = operand._replace(strides=tuple(strides))
    return operands


def _is_streamed(routine: Routine) -> bool:
    """Whether some operand's elements are each used only about once."""
    return any(2 * routine.footprint(operand) >= routine.size for operand in _as_walked(routine))


def _is_cached(routine: Routine) -> bool:
    """Whether much work is done on operands that are all small beside it."""
    return routine.size >= _REPACKED_SIZE and not _is_streamed(routine)


def arranged(routine: Routine, width: int) -> Routine:
    """Order the loops as the largest operand lies in memory, with a long one innermost."""
    kept = list(range(len(routine.kept)))
    reduced = list(range(len(kept), len(kept) + len(routine.reduced)))
    # Outputs come last, and win a tie: scattered stores cost more than scattered loads.
    main = max(reversed(routine.operands), key=routine.footprint)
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


def _suits_large_tiles(routine: Routine, traits: Traits) -> bool:
    """Whether the elements are so narrow that a GPU's work-items should each load more."""
    side = 2 * _GPU_TILE
    return (
        routine.itemsize <= _NARROW
        and routine.is_short
        and side * side <= 16 * traits.group_size
        and routine.size >= _RUNS_SIZE
        and min(routine.kept[-2:]) >= 2 * side
    )


def _tiled(routine: Routine, traits: Traits) -> Routine:
    """If vectors cut across a large operand, visit its neighbouring elements together."""
    *outer, last = range(len(routine.kept))
    # A GPU gives a tile's every index a work-item, and short tiles would leave most idle.
    is_gpu = traits.schedule == "gpu"
    side, shortest = (_GPU_TILE, _GPU_TILE // 2) if is_gpu else (traits.width, 2)
    if is_gpu and routine.kept[last] < shortest:
        return routine
    for operand in _as_walked(routine):
        if (
            1 < abs(operand.strides[last]) != _FAR
            and 2 * routine.footprint(operand) >= routine.size
        ):
            for axis in outer:
                if abs(operand.strides[axis]) == 1 and routine.kept[axis] >= shortest:
                    outer.remove(axis)
                    routine = _reordered(routine, [*outer, axis, last], [])
                    if len(routine.kept) == 1:
                        return routine
                    if is_gpu and _suits_large_tiles(routine, traits):
                        side *= 2
                    return replace(routine, tile=side, is_narrow=is_gpu)
    return routine


def _in_runs(routine: Routine, traits: Traits) -> Routine:
    """Have a GPU's neighbours access neighbouring bytes, and each ask for 16 before it waits."""
    length, itemsize = routine.kept[-1], routine.itemsize
    is_stack = any(operand.parts > 2 for operand in routine.operands)
    if traits.schedule != "gpu" or routine.tile > 1 or is_stack or routine.size < _RUNS_SIZE:
        return routine
    members = min(_RUN_MEMBERS, traits.group_size)
    # A vector of wide elements is several accesses, as is one that is not aligned.
    is_dealt = bool(itemsize > 4 or (len(routine.kept) > 1 and length % traits.width))
    vectors = max(4 // itemsize, 1) if routine.is_plain and routine.is_short else 1
    if length < 2 * members * traits.width * vectors:
        vectors = 1
    if length < members * traits.width or not (is_dealt or vectors > 1):
        return routine
    return replace(routine, run=Run(members, vectors, is_dealt))


def _goes_along(routine: Routine, width: int) -> bool:
    """Whether vectors should lie along the rows, rather than across them."""
    across, along = routine.kept[-1], routine.reduced[-1]
    is_one_vector = along <= width <= 2 * along
    if is_one_vector and routine.size <= _NEGLIGIBLE:
        return True  # Neither way costs anything, and so the bits ignore the batch and the layout.
    if 2 * min(across, along) < width or across == 1:
        return along >= across
    last = len(routine.kept) - 1

    def gathered(axis: int) -> int:
        scattered = (o for o in _as_walked(routine) if abs(o.strides[axis]) > 1)
        return sum(routine.footprint(o) for o in scattered if any(o.strides[last + 1 :]))

    return gathered(-1) <= gathered(last)


def spread(slots: int, work: int, traits: Traits, threads: int = 1) -> tuple[int, int]:
    """Return a launch's global size, and the slots that each work-item takes.

    `work` is the elements times the instructions.
    """
    if traits.schedule == "gpu":
        return round_up(slots * threads, traits.group_size), 1
    batch = ceil_div(slots, min(ceil_div(work, 2 * _CPU_CHUNK), 16 * traits.compute_units))
    return ceil_div(slots, batch), batch


def _gpu_threads(routine: Routine, along: bool, slots: int, traits: Traits, may_split: bool) -> int:
    """Return how many work-items share a slot."""
    length, group = prod(routine.reduced), traits.group_size
    spare = traits.compute_units * _THREADS_PER_UNIT // slots
    if along:
        # Few enough that each has several loads to start, but enough to use whole sectors.
        fewest = min(_SECTOR // routine.width(traits), ceil_div(length, 4))
        threads = max(ceil_div(length, _SHARE), fewest)
        if may_split:
            threads = min(threads, max(spare, 32))
    else:
        # Neighbouring work-items should read neighbouring columns.
        columns = min(_power_of_two(slots), 32 if may_split else _SECTOR)
        threads = min(spare if may_split else length, group // columns, length // 4)
    return min(_power_of_two(threads), group)


def _ordered(routine: Routine, traits: Traits, may_split: bool) -> Routine:
    along, is_gpu = _goes_along(routine, traits.width), traits.schedule == "gpu"
    axis = len(routine.kept) + len(routine.reduced) * along - 1
    # Work that is mostly arithmetic gains from vectors even if some are ragged.
    is_cached = not along and _is_cached(routine)
    if is_gpu and not is_cached and not routine.is_aligned(axis, traits.width):
        routine = replace(routine, is_narrow=True)
    rows, length, width = routine.rows, prod(routine.reduced), routine.width(traits)
    slots = rows if along else rows // routine.kept[-1] * ceil_div(routine.kept[-1], width)
    vector = width if along else 1
    threads = _gpu_threads(routine, along, slots, traits, may_split) if is_gpu else 1
    steps = ceil_div(prod(routine.reduced[:-1]) * ceil_div(routine.reduced[-1], vector), threads)
    if not may_split:
        chunks = 1
    elif is_gpu:
        chunks = traits.compute_units * _THREADS_PER_UNIT // (slots * threads)
        # Vectors of moments take so many registers that only half as many work-items run at once.
        if chunks >= 8 and width > 1 and any(each.detail == MOMENTS for each in routine.code):
            chunks //= 2
        chunks = min(chunks, steps // BLOCK)
        if traits.has_watchdog:
            chunks = max(chunks, steps * len(routine.code) // _LONGEST_LOOP)
    elif not along and _is_streamed(routine):
        # Each vector of columns passes over the whole chunk, which the cache should hold.
        height = max(_CPU_STREAMS, _CPU_CHUNK // routine.kept[-1])
        chunks = min(length // height, 1024) if routine.size > 4 * _CPU_CHUNK else 1
    else:
        chunks = min(ceil_div(8 * traits.compute_units, slots), routine.size // slots // _CPU_CHUNK)
    per_chunk = ceil_div(steps, max(chunks, 1))
    order = Order(along, threads, threads * vector, per_chunk, ceil_div(steps, per_chunk))
    return replace(routine, order=order)


def _has_short_columns(routine: Routine, traits: Traits) -> bool:
    """Whether a GPU would reduce them whole in less time than a second launch costs the host."""
    is_across = traits.schedule == "gpu" and not routine.order.along
    is_brief = prod(routine.reduced) * len(routine.code) <= _SHORT_COLUMN_WORK
    return is_across and is_brief and routine.size <= _SHORT_COLUMNS_SIZE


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
    rows, chunks, first = routine.rows, routine.order.chunks, len(routine.operands)
    code = list(routine.code)
    results: dict[int, range] = {}
    """For each reduction, which of the partial results are its own."""
    values: list[int] = []
    for i in routine.reductions:
        start = len(values)
        if code[i].detail == MOMENTS:
            values += range(len(code), len(code) + len(MOMENT_PARTS))
            code += [Instruction("moment", code[i].type, (i,), part) for part in MOMENT_PARTS]
        else:
            values.append(i)
        results[i] = range(start, len(values))
    by_row = c_order(routine.kept)
    strides = by_row + (0,) * len(routine.reduced)
    partials = [temporary(new_slot, code[i].type, chunks * rows, strides) for i in values]
    stores = [store for store in routine.stores if store.in_loop]
    stores += [Store(first + n, 0, i, False) for n, i in enumerate(values)]
    by_chunk = replace(routine, code=tuple(code)).with_operands(partials).keeping(stores)

    # The second routine is the first, with loads of the partial results under each reduction.
    count = len(partials)
    operands = [o._replace(strides=(*o.strides[: len(by_row)], 0)) for o in routine.operands]
    operands += [o._replace(strides=(*by_row, rows)) for o in partials]
    code = [Instruction("load", o.type, (), (first + n, 0)) for n, o in enumerate(partials)]
    for position, instruction in enumerate(routine.code):
        args = results.get(position) or (arg + count for arg in instruction.args)
        code.append(instruction._replace(args=tuple(args)))
    stores = [s._replace(value=s.value + count) for s in routine.stores if not s.in_loop]
    return by_chunk, Routine(routine.kept, (chunks,), tuple(operands), tuple(code), ()).keeping(
        stores
    )


def _repacked(routine: Routine, width: int, new_slot: NewSlot) -> list[Routine]:
    """Return copies of much-read operands with the last kept axis innermost, and then the routine.

    That lets vectors lie across the rows, as in distances between all pairs, so that no lanes
    are left to combine. It is done only if nothing would then have to be gathered.
    """
    shape, last = routine.kept + routine.reduced, len(routine.kept) - 1
    gathered = {
        i: o
        for i, o in enumerate(routine.operands)
        if o.slot is not None and abs(o.strides[last]) > 1 and any(o.strides[last + 1 :])
    }
    if (
        not routine.is_plain
        or routine.size < _REPACKED_SIZE
        or shape[last] < 2 * width
        or prod(routine.reduced) > routine.rows
        or any(_REUSE * routine.footprint(o) > routine.size for o in gathered.values())
    ):
        return [routine]
    copies, operands = [], list(routine.operands)
    for i, operand in gathered.items():
        axes = [*(a for a, stride in enumerate(operand.strides) if stride and a != last), last]
        extents = tuple(shape[axis] for axis in axes)
        padded = (*extents[:-1], round_up(extents[-1], width))
        strides = c_order(padded)
        type = next(each.type for each in routine.code if each.op == "load" and each.detail[0] == i)
        slot = new_slot(prod(padded) * operand.parts * BYTES[type])
        copy = Operand(slot, operand.type, operand.parts, strides)
        source = operand._replace(strides=tuple(operand.strides[axis] for axis in axes))
        code = tuple(Instruction("load", type, (), (0, part)) for part in range(operand.parts))
        stores = tuple(Store(1, part, part, False) for part in range(operand.parts))
        copies.append(Routine(extents, (), (source, copy), code, stores))
        by_axis = dict(zip(axes, strides, strict=True))
        operands[i] = copy._replace(strides=tuple(by_axis.get(a, 0) for a in range(len(shape))))
    return [*copies, replace(routine, operands=tuple(operands))]


def scheduled(routine: Routine, traits: Traits, new_slot: NewSlot) -> list[Routine]:
    """Return the launches of an elementwise routine or a reduction."""
    if not routine.reduced:
        routine = arranged(with_layers_together(routine), traits.width)
        return [_in_runs(_tiled(routine, traits), traits)]
    routine = arranged(routine, traits.width)
    *copies, routine = _repacked(routine, traits.width, new_slot)
    may_split = bool(routine.reductions) and not _revisits(routine)
    whole, routine = routine, _ordered(routine, traits, may_split)
    if routine.order.chunks > 1 and _has_short_columns(routine, traits):
        routine = _ordered(whole, traits, may_split=False)
    if routine.order.chunks == 1:
        # A GPU would lose in work-items that run at once what it gained in loads.
        gains = traits.schedule == "cpu" and may_split and not routine.order.along
        if gains and _is_cached(routine):
            return [*copies, *with_rows_together(routine)]
        return [*copies, routine]
    by_chunk, total = _split(routine, new_slot)
    # So little is left that a GPU needs all the work-items that it can get.
    total = replace(arranged(total, traits.width), is_narrow=traits.schedule == "gpu")
    total = _ordered(total, traits, may_split=False)
    return [*copies, by_chunk, replace(total, order=total.order._replace(block=1))]

"""The way to a real tridiagonal or bidiagonal form, and back from its vectors."""

from __future__ import annotations

from struct import Struct
from typing import Final

from xpdispatch.backends.opencl.kernels.eigen.programs import (
    REDUCE,
    SMALL_GROUP,
    STRIP,
    Layout,
    launcher,
    line_vectors,
    small_group,
    units_to_fill,
)
from xpdispatch.backends.opencl.kernels.elements import ceil_div, ceil_power_of_two, round_up
from xpdispatch.backends.opencl.kernels.linalg.blocks import (
    Block,
    copy,
    nothing,
    product,
    subtract_product,
    vector_bytes,
)
from xpdispatch.backends.opencl.runtime import Buffer

ONE_UNIT_BYTES: Final = {"cpu": 1 << 20, "gpu": 200_000}
"""One unit passes over this much sooner than a launch could share it out."""

LAUNCH_BYTES: Final = 1 << 32
"""The most that the steps of one launch pass over, since a display's GPU is reset after 2 s."""

UNIT_ELEMENTS: Final = 1 << 13
"""The least that is worth a unit of a scaled copy."""

PANEL: Final = {"cpu": 64, "gpu": 128}
"""The reflections that are applied by one pair of GEMMs. It is a power of two."""

DIRECT_WORK: Final = 1 << 26
"""Reflections that take no more products than this are applied one by one, in a single launch."""

_RING: Final = 4
_NOTES: Final = 5
_pack_plan = Struct("15q").pack


def _group(x: Block) -> int:
    traits = x.context.traits
    return small_group(traits) if max(x.rows, x.columns) <= SMALL_GROUP else traits.group_size


def load(target: Block, x: Block, layout: Layout) -> Buffer:
    """Fill `target` with `x` at a safe scale. Return the bits that each matrix was shifted by."""
    shares = min(4 * units_to_fill(x), ceil_div(x.rows * x.columns, UNIT_ELEMENTS))
    units, sizes, bits = x.matrices * shares, None, x.context.allocate(4 * x.matrices)
    if shares > 1:
        sizes = x.context.allocate(units * x.dtype.itemsize)
        launcher(REDUCE, "measure", x, _group(x))(units, x, sizes, layout, shares)
    launcher(REDUCE, "load", x, _group(x))(units, target, x, sizes, bits, layout, shares)
    return bits


def restore(values: Buffer, x: Block, bits: Buffer, flag: Buffer | None) -> None:
    """Undo `load` for the singular values of `x`. Set any `flag` if it was not finite."""
    launcher(REDUCE, "restore", x, _group(x))(x.matrices, values, bits, flag, x.columns)


class Reduction:
    """The reflections that make Hermitian matrices tridiagonal, or tall ones bidiagonal.

    Making it writes the diagonal and the off-diagonal to the first two rows of `state`.
    """

    def __init__(self, x: Block, state: Block, *, is_hermitian: bool) -> None:
        traits = x.context.traits
        self._x, self._sides = x, 1 if is_hermitian else 2
        self._per_vector = vector_bytes(traits) // x.dtype.itemsize
        steps = self._sides * x.columns
        products = x.columns if is_hermitian else x.columns + x.rows
        taus = products + _RING
        # Two rows hold the taus, and two of zeros stand for the steps before the first.
        reflectors = taus + 4
        notes, self._fill = reflectors + steps, units_to_fill(x)
        work = self._new_rows(notes + (_NOTES * self._fill if _group(x) == 1 else 0), x.rows)
        work = work._replace(shape=(*work.shape[:3], work.strides[2]))
        self._reflectors = work.cut(slice(reflectors, notes))
        self._taus = work._replace(shape=(*work.shape[:3], steps)).cut(slice(taus, taus + 1))

        layout = Layout.HERMITIAN if is_hermitian else Layout.ADJOINT_AND_PLAIN
        self.bits = load(work.cut(slice(reflectors)), x, layout)
        shape = (work.strides[0], work.columns, x.rows, x.columns, self._sides)
        plan = (*shape, products, taus, reflectors, notes, state.strides[0], state.columns)
        self._take_steps(plan, work.buffer, state.buffer)

    def _new_rows(self, rows: int, columns: int) -> Block:
        """Return matrices whose rows are whole vectors, and start at lines of the cache."""
        line = line_vectors(self._x.context.traits) * self._per_vector
        # An odd pitch spreads a column over all the sets of a cache.
        pitch = (ceil_div(columns, line) | (columns > 8 * line)) * line
        return self._x.new(rows, pitch).cut(columns=slice(round_up(columns, self._per_vector)))

    def _take_steps(self, plan: tuple[int, ...], array: Buffer, state: Buffer) -> None:
        x, sides = self._x, self._sides
        launch, fill = launcher(REDUCE, "reduce", x, _group(x)), self._fill
        limit = ONE_UNIT_BYTES[x.context.traits.schedule]
        matrices, rows, columns, itemsize = x.matrices, x.rows, x.columns, x.dtype.itemsize
        step, steps, shares = 0, sides * columns, 0
        while step < steps:
            done, earlier = step // sides, shares
            nbytes = (rows - done) * (columns - done) * itemsize
            shares = min(fill, ceil_div(columns - done, STRIP)) if nbytes > limit else 1
            count = 1 if shares > 1 else ceil_div(LAUNCH_BYTES, matrices * nbytes)
            last = min(step + count, steps)
            packed, passes = _pack_plan(*plan, shares, earlier, step, last), last - step
            launch(matrices * shares, packed, array, state, work=matrices * passes * nbytes)
            step = last

    def transform(self, side: int, solved: Block, orders: Buffer, adjoint: Block) -> None:
        """Write the adjoint of one side's vectors, from the columns of `solved` in `orders`.

        Any further rows complete the basis.
        """
        y = self._new_rows(adjoint.rows, adjoint.columns)
        mine, empty = slice(side, None, self._sides), nothing(y)
        c, taus = self._reflectors.cut(mine), self._taus.cut(columns=mine)
        panel = PANEL[y.context.traits.schedule]
        if c.rows <= panel or y.matrices * y.rows * y.columns * c.rows <= DIRECT_WORK:
            self._reflect(y, c, taus, solved, orders, adjoint)
            return
        self._reflect(y, empty, taus, solved, orders, empty)
        combined = self._new_rows(c.rows, y.columns)
        self._reflect(combined, c, taus, empty, None, empty, panel)
        for first in reversed(range(0, c.rows, panel)):
            run, live = slice(first, first + panel), slice(first, y.columns)
            part = y.cut(columns=live)
            overlaps = product(part, c.cut(run, live).transposed.conjugated)
            subtract_product(part, overlaps, combined.cut(run, live))
        if adjoint.is_conjugate:
            y, adjoint = y.conjugated, adjoint.conjugated
        if adjoint.strides[3] != 1:
            y, adjoint = y.transposed, adjoint.transposed
        copy(adjoint, y)

    def _reflect(
        self,
        y: Block,
        c: Block,
        taus: Block,
        solved: Block,
        orders: Buffer | None,
        result: Block,
        panel: int = 0,
    ) -> None:
        group, vectors = _group(self._x), y.columns // self._per_vector
        # Wide teams end sooner, and narrow ones spend less on their sums.
        is_crowded = y.matrices * y.rows > 16 * STRIP * y.context.traits.compute_units
        lanes = min(group, max(8, ceil_power_of_two(vectors // (4 if is_crowded else 1))))
        units = y.matrices * ceil_div(y.rows, STRIP * group // lanes)
        work = 4 * y.matrices * y.rows * y.columns * (panel or c.rows or 1)
        launch = launcher(REDUCE, "reflect", y, group)
        launch(units, y, c, taus, solved, orders, result, lanes, panel, work=work)

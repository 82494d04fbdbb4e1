"""Divide and conquer, which solves tridiagonal and bidiagonal matrices alike."""

from __future__ import annotations

from struct import Struct
from typing import Final

from xpdispatch.backends.opencl.dtypes import part_dtype
from xpdispatch.backends.opencl.kernels.eigen.programs import (
    DIVIDE,
    Field,
    launcher,
    small_group,
)
from xpdispatch.backends.opencl.kernels.elements import ceil_div, ceil_power_of_two, round_up
from xpdispatch.backends.opencl.kernels.linalg.blocks import (
    Block,
    dense_block,
    product,
    vector_bytes,
)
from xpdispatch.backends.opencl.runtime import Buffer

LEAF: Final = 64
"""The most slots whose merges one unit makes, in a single launch."""

_PAIR_WORK: Final = 200
"""About the multiply-adds that a slot spends on each other one of its node."""

_MERGE_PHASES: Final = 4
_SORT_PHASES: Final = 2
_pack_tree = Struct("4q").pack


class Tree:
    """The merges for the reduced form of `x`, which is to be written to `state`.

    All nodes of a level are equal, so that one GEMM serves them. Zeros pad the matrix for that.
    """

    def __init__(self, x: Block, *, is_svd: bool) -> None:
        real = part_dtype(x.dtype)
        self._order, self._sides = x.columns, 2 if is_svd else 1
        slots = x.columns + is_svd  # A bidiagonal node has one more column than rows.
        leaves = ceil_power_of_two(ceil_div(slots, LEAF))
        per_vector = vector_bytes(x.context.traits) // real.itemsize
        self._leaf = round_up(ceil_div(slots, leaves), per_vector)
        self.state = x.new(len(Field), leaves * self._leaf, real)
        self.orders = x.context.allocate(4 * x.matrices * x.columns)
        """The slot of each value, once they are sorted."""

    def solve(
        self, bits: Buffer, values: Buffer, first: int, flag: Buffer | None, *, wants_vectors: bool
    ) -> list[Block]:
        """Return each side's unsorted vectors.

        The sorted values, shifted back by `bits`, go to `values` from its `first` matrix on.
        """
        state, span = self.state, self._leaf
        matrices, size, group = state.matrices, state.columns, small_group(state.context.traits)
        tree = _pack_tree(self._order, size, self._sides, first), state.buffer
        slots = matrices * size
        work = _PAIR_WORK * slots
        results = bits, values, self.orders, flag

        solved = self._stacked(span, span) if wants_vectors else None
        spare = self._stacked(2 * span, span) if wants_vectors else None
        buffers = solved and solved.buffer, spare and spare.buffer
        launch = launcher(DIVIDE, "solve_leaves", state, group)
        launch(slots // span, *tree, *buffers, span, *results, work=2 * work * span)
        while span < size:
            turns = self._stacked(2 * span, span) if wants_vectors else None
            launch = launcher(DIVIDE, "merge", state, group)
            for phase in range(_MERGE_PHASES):
                args = turns and turns.buffer, span, phase
                launch(matrices, *tree, *args, items=slots, work=work * span)
            span *= 2
            if solved and turns:
                halves = product(solved, turns.transposed)
                solved = self._stacked(span, span, halves.buffer)
        if size > self._leaf:
            launch = launcher(DIVIDE, "sort", state, group)
            for phase in range(_SORT_PHASES):
                launch(matrices, *tree, *results, phase, items=slots, work=work * size)
        if not solved:
            return []
        both = dense_block(*solved[:3], (matrices, 1, self._sides * size, size))
        return [both.cut(slice(i * size, i * size + self._order)) for i in range(self._sides)]

    def _stacked(self, rows: int, span: int, buffer: Buffer | None = None) -> Block:
        """Return a matrix for each side of each run of `span` slots."""
        state = self.state
        count = state.matrices * self._sides * state.columns // span
        if buffer is None:
            buffer = state.context.allocate(count * rows * span * state.dtype.itemsize)
        return dense_block(state.context, state.dtype, buffer, (count, 1, rows, span))

"""QR by Householder reflections: in panels on the GEMM, and in a tree of slabs if tall."""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.kernels.elements import ceil_div
from xpdispatch.backends.opencl.kernels.linalg.blocks import (
    Block,
    Part,
    copy,
    launch,
    product,
    subtract_product,
)
from xpdispatch.backends.opencl.kernels.linalg.tiled.qr import TiledReflections

PANEL: Final = 32
"""The reflections that are combined into one update by GEMMs."""

DIRECT_ELEMENTS: Final = 128 * 128
"""Reflections that hold no more elements than this are applied one by one, in a single launch."""

# A slab is at least SLAB_ROWS high, and SLAB_ASPECT times as high as it is wide.
SLAB_ROWS: Final = 1024
SLAB_ASPECT: Final = 8

_ROWS_PER_UNIT: Final = 8


class Reflections:
    """The Q of matrices `x`. Making it writes their first `min(rows, columns)` rows of `r`."""

    def __init__(self, x: Block, r: Block) -> None:
        count = min(x.rows, x.columns)
        w = self._vectors = copy(x.new_aligned(x.columns, x.rows), x.transposed)
        self.vectors = w.cut(slice(count), slice(x.rows)).transposed
        taus = self.taus = x.new(1, count)
        self._panels: list[tuple[int, Block, Block]] = []
        if count <= PANEL or count * x.rows <= DIRECT_ELEMENTS:
            launch("householder", "factor", w.matrices, w, r, taus, 0, count)
            self._reflect(w.cut(slice(count, None)), is_adjoint=True)
        else:
            for first in range(0, count, PANEL):
                self._factor_panel(r, first, min(first + PANEL, count))
        if x.columns > count:
            copy(r.cut(columns=slice(count, None)), w.cut(slice(count, None)).transposed)

    def _factor_panel(self, r: Block, first: int, last: int) -> None:
        w, taus = self._vectors, self.taus
        launch("householder", "factor", w.matrices, w, r, taus, first, last)
        v, t = w.cut(slice(first, last), slice(first, None)), w.new(last - first, last - first)
        gram = product(v.conjugated, v.transposed)
        launch("householder", "combine", w.matrices, t, gram, taus.cut(columns=slice(first, last)))
        _reflect_panel(w.cut(slice(last, None), slice(first, None)), v, t.conjugated)
        self._panels.append((first, v, t))

    def _reflect(self, y: Block, *, is_adjoint: bool) -> None:
        units = y.matrices * ceil_div(y.rows, _ROWS_PER_UNIT)
        args = (y, self._vectors, self.taus, _ROWS_PER_UNIT, is_adjoint)
        launch("householder", "reflect", units, *args)

    def times(self, c: Block, result: Block) -> None:
        """Write Q times the identity with the square `c` in its corner, as far as `result` goes."""
        y = copy(result.new_aligned(result.columns, result.rows), c.transposed, Part.OVER_IDENTITY)
        if not self._panels:
            self._reflect(y, is_adjoint=False)
        for first, v, t in reversed(self._panels):
            # The identity's earlier columns are zero where this panel acts.
            changed = slice(0 if c.rows else first, None)
            _reflect_panel(y.cut(changed, slice(first, None)), v, t.transposed)
        copy(result, y.transposed)


def _reflect_panel(y: Block, v: Block, t: Block) -> None:
    subtract_product(y, product(product(y, v.transposed.conjugated), t), v)


class Slabs:
    """The reduced Q of tall matrices. Slabs are factored side by side, then their stacked Rs."""

    def __init__(self, x: Block, r: Block, height: int) -> None:
        count, n = x.rows // height, x.columns
        self._count, self._height = count, height
        spare = x.cut(slice(count * height, None))
        stack = x.new(count * n + spare.rows, n)
        self._stack_rows = stack.rows
        self._slabs = Reflections(x.slabs(count, height), stack.slabs(count, n))
        copy(stack.cut(slice(count * n, None)), spare)
        self._stack = factor(stack, r, is_complete=False)

    def times(self, c: Block, result: Block) -> None:
        """Write Q times the square `c`, or Q if `c` is empty."""
        count, height, n = self._count, self._height, result.columns
        stack = result.new(self._stack_rows, n)
        self._stack.times(c, stack)
        self._slabs.times(stack.slabs(count, n), result.slabs(count, height))
        copy(result.cut(slice(count * height, None)), stack.cut(slice(count * n, None)))


def _is_tiled(x: Block) -> bool:
    is_large = min(x.rows, x.columns) * x.rows > DIRECT_ELEMENTS
    return is_large and x.context.traits.schedule == "gpu"


def reflections(x: Block, r: Block) -> Reflections | TiledReflections:
    """Write the R of `x`, and return its Q as LAPACK's `vectors` and `taus`."""
    return TiledReflections(x, r) if _is_tiled(x) else Reflections(x, r)


def factor(x: Block, r: Block, *, is_complete: bool) -> Reflections | TiledReflections | Slabs:
    """Write the R of `x`, and return its Q, of which all columns can be had if `is_complete`."""
    height = max(SLAB_ROWS, SLAB_ASPECT * x.columns)
    if is_complete or x.rows < 2 * height or _is_tiled(x):
        return reflections(x, r)
    return Slabs(x, r, height)

"""Batches of matrices in buffers, and what every factorisation does with them."""

from __future__ import annotations

import struct
from enum import IntEnum
from functools import cache, lru_cache
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import COMPUTED, FLOAT64, DType, part_dtype
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.kernels.gemm.geometry import Matrices
from xpdispatch.backends.opencl.kernels.gemm.product import Gemm
from xpdispatch.backends.opencl.runtime import Buffer, Context, estimated
from xpdispatch.backends.opencl.runtime.traits import Traits

# Under the GPU schedule, MANY matrices of an order up to TINY get one work-item each.
TINY: Final = 8
MANY: Final = 2048

SPREAD_ORDER: Final = 16
"""A complex product with this many rows and columns is one real product, and not four."""

_COPY_TILES: Final = {"cpu": (16, 64), "gpu": (8, 1)}

_pack_block = struct.Struct("9q").pack
_pack_target = struct.Struct("6q").pack
_pack_long = struct.Struct("q").pack
_pack_int = struct.Struct("i").pack

Four = tuple[int, int, int, int]


class Block(NamedTuple):
    """A view of matrices, with axes (outer, inner, row, column). Strides count elements.

    The inner axis has length 1, except for the slabs that a tall matrix is cut into.
    """

    context: Context
    dtype: DType
    buffer: Buffer
    offset: int
    shape: Four
    strides: Four
    is_conjugate: bool = False

    @property
    def matrices(self) -> int:
        """The number of matrices."""
        return self.shape[0] * self.shape[1]

    @property
    def rows(self) -> int:
        """The height of each matrix."""
        return self.shape[2]

    @property
    def columns(self) -> int:
        """The width of each matrix."""
        return self.shape[3]

    @property
    def transposed(self) -> Block:
        """The same elements with rows and columns exchanged."""
        (a, b, rows, columns), (c, d, row, column) = self.shape, self.strides
        return self._view(0, (a, b, columns, rows), (c, d, column, row))

    @property
    def conjugated(self) -> Block:
        """A view to be read as the conjugate."""
        return self._replace(is_conjugate=not self.is_conjugate)

    def cut(self, rows: slice = slice(None), columns: slice = slice(None)) -> Block:
        """Return a slice of each matrix."""
        down, across = range(self.rows)[rows], range(self.columns)[columns]
        outer, inner, row, column = self.strides
        return self._view(
            down.start * row + across.start * column,
            (self.shape[0], self.shape[1], len(down), len(across)),
            (outer, inner, down.step * row, across.step * column),
        )

    def slabs(self, count: int, height: int) -> Block:
        """Return the first `count * height` rows of each matrix as `count` matrices."""
        outer, _, row, column = self.strides
        shape = (self.shape[0], count, height, self.columns)
        return self._view(0, shape, (outer, height * row, row, column))

    def repeated(self, count: int) -> Block:
        """Return a single matrix as a batch of `count`, and such a batch as it is."""
        if self.matrices == count:
            return self
        return self._view(0, (count, 1, *self.shape[2:]), (0, 0, *self.strides[2:]))

    def new(self, rows: int, columns: int, dtype: DType | None = None) -> Block:
        """Return as many uninitialised matrices, in C order."""
        outers, inners = self.shape[:2]
        dtype = dtype or self.dtype
        buffer = self.context.allocate(outers * inners * rows * columns * dtype.itemsize)
        return dense_block(self.context, dtype, buffer, (outers, inners, rows, columns))

    def new_aligned(self, rows: int, columns: int, parts: int = 1) -> Block:
        """Return as many uninitialised matrices, with rows of `parts` runs of whole vectors."""
        step = vector_bytes(self.context.traits) // self.dtype.itemsize
        vectors = parts * ceil_div(columns, step)
        # An odd pitch spreads a column over all the sets of a cache.
        pitch = vectors | 1 if vectors >= 8 else vectors
        return self.new(rows, pitch * step).cut(columns=slice(vectors * step))

    def new_padded(self, rows: int, columns: int) -> Block:
        """Return as many uninitialised matrices, whose rows start at whole vectors."""
        return self.new_aligned(rows, columns).cut(columns=slice(columns))

    def _view(self, shift: int, shape: Four, strides: Four) -> Block:
        context, dtype, buffer, offset, _, _, is_conjugate = self
        return Block(context, dtype, buffer, offset + shift, shape, strides, is_conjugate)


def dense_block(context: Context, dtype: DType, buffer: Buffer, shape: Four) -> Block:
    """Return the matrices that fill a buffer in C order."""
    _, inners, rows, columns = shape
    strides = (inners * rows * columns, rows * columns, columns, 1)
    return Block(context, dtype, buffer, 0, shape, strides)


def nothing(like: Block) -> Block:
    """Return matrices with no elements, for an argument that a kernel is not to use."""
    return like._view(0, (like.shape[0], like.shape[1], 0, 0), (0, 0, 0, 0))


def launch(
    family: str,
    name: str,
    units: int,
    first: Block,
    *rest: Block | Buffer | int | None,
    is_shared: bool = True,
) -> None:
    """Run a kernel of `<family>.cl`. A work-group takes each unit if `is_shared`."""
    if not units:
        return
    traits = first.context.traits
    size = traits.group_size
    is_tiny = size > 1 and units >= MANY and max(first.rows, first.columns) <= TINY
    group = size if family != "copy" and not is_tiny else 1
    args = [_pack_long(units), *arguments(first, *rest)]
    label = f"linalg {name}"
    total: tuple[int, ...] = (round_up(units * group if is_shared else units, size),)
    if traits.has_watchdog and family != "copy":
        blocks = [each for each in (first, *rest) if isinstance(each, Block)]
        elements = max(each.matrices * each.rows * each.columns for each in blocks)
        total = weighed(total, elements * min(first.rows, first.columns), first.dtype)
    kernel = first.context.kernel(name, _source(family, first.dtype, traits, group), label=label)
    kernel.launch(label, total, (size,), args)


def weighed(global_size: tuple[int, ...], products: int, dtype: DType) -> tuple[int, ...]:
    """Return the global size of a launch that makes so many products, for a watchdog's sake."""
    real = part_dtype(dtype).itemsize
    return estimated(global_size, products * (dtype.itemsize // real) ** 2, real)


def arguments(*given: Block | Buffer | bytes | int | None) -> list[Buffer | bytes | None]:
    """Return arguments as a kernel takes them."""
    args: list[Buffer | bytes | None] = []
    for arg in given:
        if isinstance(arg, Block):
            args += (
                _pack_block(arg.offset, *arg.shape[1:], *arg.strides, arg.is_conjugate),
                arg.buffer,
            )
        else:
            args.append(_pack_int(arg) if isinstance(arg, int) else arg)
    return args


def vector_bytes(traits: Traits) -> int:
    """Return the size of the kernels' `vec`."""
    return 16 if traits.schedule == "gpu" else 64 if traits.native_float_width >= 16 else 32


@cache
def _source(family: str, dtype: DType, traits: Traits, group: int) -> str:
    return prelude(dtype, traits, group) + template(f"linalg/{family}")


def prelude(dtype: DType, traits: Traits, group: int) -> str:
    """Return what every program starts with, if `group` work-items share each unit."""
    real = part_dtype(dtype)
    macros = defines(
        REAL=COMPUTED[real],
        IS_DOUBLE=real == FLOAT64,
        IS_COMPLEX=dtype.kind == "c",
        WIDTH=vector_bytes(traits) // real.itemsize,
        GROUP=group,
        TILE_ROWS=_COPY_TILES[traits.schedule][0],
        TILE_COLUMNS=_COPY_TILES[traits.schedule][1],
        **{part.name: part.value for part in Part},
    )
    return macros + template("linalg/common")


class Part(IntEnum):
    """What `copy` takes. The rest of the target becomes zero, or the identity's elements."""

    ALL = 0
    OVER_IDENTITY = 1
    UPPER = 2
    LOWER = 3
    DIAGONAL_SIGNS = 4


def copy(target: Block, source: Block, part: Part = Part.ALL, order: Block | None = None) -> Block:
    """Fill `target` from the top left with `source`, taking its rows in `order`, and return it."""
    launch("copy", "copy", _copy_units(target), target, source, order or nothing(source), part)
    return target


def _copy_units(x: Block) -> int:
    down, across = _COPY_TILES[x.context.traits.schedule]
    return x.matrices * ceil_div(x.rows, down) * ceil_div(x.columns, across)


def product(a: Block, b: Block) -> Block:
    """Return `a @ b`."""
    result = a.new(a.rows, b.columns)
    _multiply(result, a, b, 1, False)
    return result


def subtract_product(target: Block, a: Block, b: Block) -> None:
    """Do `target -= a @ b`. The target shares no element with the others."""
    _multiply(target, a, b, -1, True)


def _multiply(target: Block, a: Block, b: Block, sign: int, accumulates: bool) -> None:
    if 0 in target.shape:
        return
    if target.dtype.kind == "c" and min(target.rows, target.columns) >= SPREAD_ORDER:
        if target.strides[3] != 1 and target.strides[2] == 1:
            target, a, b = target.transposed, b.transposed, a.transposed
        if target.strides[3] == 1:
            _multiply(_as_reals(target), *_real_factors(a, b), sign, accumulates)
            return
    context, traits = target.context, target.context.traits
    parts = 2 if target.dtype.kind == "c" else 1
    gemm = _gemm(
        part_dtype(target.dtype), target.shape, a.columns, _strides(a, parts), _strides(b, parts)
    )
    run = gemm.build(context, traits, _tail(gemm.dtype, traits.width))
    # Each part of a complex result is the sum of two real products.
    for i in range(parts):
        for j in range(parts):
            flips = (i & j) + (i & a.is_conjugate) + (j & b.is_conjugate)
            at = _pack_target(
                parts * target.offset + (i ^ j),
                *_strides(target, parts),
                sign * (-1) ** flips,
                accumulates or i,
            )
            inputs = ((a.buffer, parts * a.offset + i), (b.buffer, parts * b.offset + j))
            run(inputs, (at, target.buffer))


def _real_factors(a: Block, b: Block) -> tuple[Block, Block]:
    """Return real matrices whose product has the parts of `a @ b` side by side."""
    if a.strides[3] != 1:
        a = copy(a.new(a.rows, a.columns), a)
    spread = b.new(2 * b.rows, b.columns)
    launch("copy", "spread", _copy_units(b), b, spread, a.is_conjugate)
    return _as_reals(a), _as_reals(spread)


def _as_reals(x: Block) -> Block:
    """View complex matrices with dense rows as real ones of twice the width."""
    shape, (outer, inner, row, _) = (*x.shape[:3], 2 * x.columns), x.strides
    strides = (2 * outer, 2 * inner, 2 * row, 1)
    return Block(x.context, part_dtype(x.dtype), x.buffer, 2 * x.offset, shape, strides)


def _strides(block: Block, parts: int) -> tuple[int, int, int]:
    """Return the strides of matrices, rows and columns in reals. The two batch axes must merge."""
    outer, inner, row, column = block.strides
    return parts * (outer if block.shape[1] == 1 else inner), parts * row, parts * column


@lru_cache(1024)
def _gemm(
    dtype: DType, shape: Four, k: int, a: tuple[int, int, int], b: tuple[int, int, int]
) -> Gemm:
    outers, inners, m, n = shape
    batch = ((outers * inners, 1, 1), (a[0], 0, 0), (b[0], 0, 0))
    return Gemm("linalg update", dtype, Matrices(m, n, k, *a[1:], *b[1:], *batch))


@cache
def _tail(dtype: DType, width: int) -> str:
    return defines(XP_REAL=COMPUTED[dtype], XP_WIDTH=width) + template("linalg/update")

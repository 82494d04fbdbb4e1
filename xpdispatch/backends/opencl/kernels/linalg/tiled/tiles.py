"""The size of a device's tiles, and launches that cost the host little."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from struct import Struct
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import defines
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import AMPERE
from xpdispatch.backends.opencl.kernels.linalg.blocks import Block, arguments, prelude, weighed
from xpdispatch.backends.opencl.runtime import Buffer
from xpdispatch.backends.opencl.runtime.traits import Traits

ORDERS: Final = (32, 16, 8)
"""Of tiles. A device takes the first that it has room for."""

SHARE: Final = 4
"""The elements of a tile that one work-item holds."""

# By the bytes of an element: the rows that a work-item holds in LU's tournament, and the elements
# of a column that it holds in QR's tree. More make fewer levels, but each is slower.
ENTRANTS: Final = {4: 2, 8: 2, 16: 1}
DEPTHS: Final = {4: 36, 8: 36, 16: 36}

_pack_int = Struct("i").pack


class Tiling(NamedTuple):
    """The program `tiled/<family>.cl` for one dtype and device."""

    source: str
    order: int
    """Of a tile."""
    group: int
    round_rows: int
    """The rows that meet in one group of LU's tournament."""
    slab_rows: int
    """The rows of a slab of QR's tree."""

    def bind(
        self, name: str, first: Block, *rest: Block | Buffer | None, products: int = 0
    ) -> Callable[..., None]:
        """Return what launches a kernel, given the groups for each matrix and its other ints.

        `products` are those of one matrix, if they are more than a few for each element.
        """
        label, group = f"linalg {name}", self.group
        launch = first.context.kernel(name, self.source, label=label).launch
        items, fixed = first.matrices * group, arguments(first, *rest)

        def run(*ints: int) -> None:
            size: tuple[int, ...] = (ints[0] * items,)
            if products:
                size = weighed(size, first.matrices * products, first.dtype)
            launch(label, size, (group,), [*fixed, *map(_pack_int, ints)])

        return run


def tiling(family: str, like: Block) -> Tiling:
    """Return the program of a family for matrices `like`."""
    return _tiling(family, like.dtype, like.context.traits)


@cache
def _tiling(family: str, dtype: DType, traits: Traits) -> Tiling:
    def fits(order: int) -> bool:
        # A kernel has two padded tiles in local memory, and less than a third besides.
        has_memory = 3 * order * order * dtype.itemsize <= traits.local_memory
        return has_memory and order * order <= SHARE * traits.max_work_group

    order = next(filter(fits, ORDERS), ORDERS[-1])
    group = order * order // SHARE
    entrants, depth = ENTRANTS[dtype.itemsize], DEPTHS[dtype.itemsize]
    macros = defines(TILE=order, ENTRANTS=entrants, DEPTH=depth, HAS_REDUX=traits.ptx >= AMPERE)
    parts = macros, template("linalg/tiled/tiles"), template(f"linalg/tiled/{family}")
    source = prelude(dtype, traits, group) + "".join(parts)
    return Tiling(source, order, group, entrants * group, depth * order // SHARE)

"""The launcher of the scan kernels."""

from __future__ import annotations

import struct
from functools import cache
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import STORED, DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.traits import Traits

_SEGMENT: Final = 128
"""The longest chain of additions, which bounds the rounding error."""

_STRIP: Final = 256
"""The neighbouring lanes that a work-item takes in the CPU schedule."""

_pack_shape = struct.Struct("8q").pack


class Scan(NamedTuple):
    """A running sum or product of uint32, uint64, or floats or complex numbers of 32 or 64 bits."""

    label: str
    dtype: DType
    is_product: bool = False

    def run(
        self, context: Context, x: Buffer, out: Buffer, shape: tuple[int, int, int], lead: int = 0
    ) -> None:
        """Scan the middle axis of a non-empty dense array, into `out` from position `lead` on."""
        self._level(context, x, out, shape, lead, holds_totals=False)

    def _level(
        self,
        context: Context,
        x: Buffer,
        out: Buffer,
        shape: tuple[int, int, int],
        lead: int,
        holds_totals: bool,
    ) -> None:
        traits, (outer, length, inner) = context.traits, shape
        source, total_bytes, items = _program(self.dtype, self.is_product, traits)
        is_cpu = traits.schedule == "cpu"
        if is_cpu or inner > 1:
            name, segment, team = "scan_lanes", _SEGMENT, ceil_div(inner, _STRIP if is_cpu else 1)
        else:
            team = min(traits.group_size, 1 << (ceil_div(length, items) - 1).bit_length())
            name, segment = "scan_tiles", team * items
        segments = ceil_div(length, segment)
        kernel = context.kernel(name, source)
        sizes = (round_up(outer * segments * team, traits.group_size),), (traits.group_size,)
        packed = _pack_shape(*shape, segment, segments, lead, holds_totals, team)
        running = None
        if segments > 1:
            totals = context.allocate(outer * segments * inner * total_bytes)
            running = context.allocate(totals.nbytes)
            kernel.launch(self.label, *sizes, (packed, x, totals, None))
            self._level(context, totals, running, (outer, segments, inner), 0, holds_totals=True)
        kernel.launch(self.label, *sizes, (packed, x, running, out))


@cache
def _program(dtype: DType, is_product: bool, traits: Traits) -> tuple[str, int, int]:
    """Return the source, the bytes of a total, and a work-item's elements of a tile."""
    is_float, is_complex = dtype.kind in "fc", dtype.kind == "c"
    total_bytes = round_up(dtype.itemsize + 8, 16) if is_product and is_float else dtype.itemsize
    items = 64 // total_bytes - 1  # With one more for the sums, 256 work-items fill 16 KiB.
    is_cpu = traits.schedule == "cpu"
    source = defines(STRIP=_STRIP) if is_cpu else defines(GROUP=traits.group_size, ITEMS=items)
    source += defines(
        ELEMENT=STORED[dtype] + "2" * is_complex,
        PART=STORED[dtype],
        IS_PRODUCT=is_product,
        IS_FLOAT=is_float,
        IS_COMPLEX=is_complex,
    )
    return source + template("scan"), total_bytes, items

"""The table by which `guide.cl` finds values among ascending edges."""

from __future__ import annotations

import struct
from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import FLOAT64, STORED, DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.runtime.traits import Traits

MAX_EDGES: Final = 1 << 30
"""They are numbered in 32 bits, with room for a gallop's last step."""

_CELLS_PER_EDGE: Final = 2
"""Evenly spaced edges then never share a cell."""

_CACHED_CELLS: Final = 1 << 14
"""A CPU mispredicts each search within a cell, so it takes finer cells while they are cached."""

_VALUES_PER_CELL: Final = 4
"""With fewer, the table would take longer to fill than it saves."""

_MOST_CELLS: Final = 1 << 24
"""A float32 can number so many."""


def guide_source(dtype: DType) -> str:
    """Return `guide.cl` for edges of a real dtype other than float16."""
    real = "double" if dtype == FLOAT64 else "float"
    return defines(EDGE=STORED[dtype], REAL=real) + template("bins/guide")


def cells_for(edges: int, values: int, traits: Traits) -> int:
    """Return the number of cells that suits a search for so many values."""
    wanted = _CELLS_PER_EDGE * edges
    if traits.schedule == "cpu":
        wanted = max(wanted, min(16 * wanted, _CACHED_CELLS))
    return min(wanted, ceil_div(values, _VALUES_PER_CELL), _MOST_CELLS)


def fill_guide(stream: Any, label: str, source: str, edges: Any, count: int, cells: int) -> Any:
    """Return the buffer `starts`, filled by a program that has `guide_source` in it."""
    traits, starts = stream.traits, stream.allocate(4 * (cells + 1))
    run, group = 4096 if traits.schedule == "cpu" else 2, traits.group_size
    stream.kernel("fill_guide", source, label=label).launch(
        label,
        (round_up(ceil_div(cells + 1, run), group),),
        (group,),
        (struct.pack("4i", count, cells, run, 0), edges, starts),
    )
    return starts

"""Finds whether keys are among some members, by a hash table."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any, Final

from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.kernels.sort.order import order_source, packed_order

MAX_MEMBERS: Final = 1 << 26
"""With more, the table would take over a GiB."""

_SLOTS_PER_MEMBER: Final = 3
"""At least. Most probes then end at their first slot."""

_CPU_CHUNK: Final = 1 << 14


def find(stream: Any, members: Placed, keys: Placed, out: Any) -> None:
    """Fill `out` with a bool for each key. Both are dense vectors of one real dtype."""
    group, chunk = stream.traits.group_size, _CPU_CHUNK if stream.traits.schedule == "cpu" else 1
    log_slots = (_SLOTS_PER_MEMBER * members.shape[0]).bit_length()
    source, slots = _source(keys.dtype.itemsize, chunk), stream.allocate(4 << log_slots)

    def launch(name: str, count: int, *buffers: Any) -> None:
        sizes = packed_order(keys.dtype, False) + struct.pack("2q", count, log_slots)
        stream.kernel(name, source, label="isin").launch(
            "isin", (round_up(ceil_div(count, chunk), group),), (group,), (sizes, *buffers)
        )

    launch("clear_slots", 1 << log_slots - 2, slots)
    launch("insert_members", members.shape[0], members.buffer, slots)
    launch("find_members", keys.shape[0], members.buffer, slots, keys.buffer, out)


@cache
def _source(itemsize: int, chunk: int) -> str:
    return order_source(itemsize) + defines(CHUNK=chunk) + template("search/members")

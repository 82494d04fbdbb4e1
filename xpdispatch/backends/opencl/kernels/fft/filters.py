"""Keeps the tables of Bluestein's method, which are as long as the signal and slow to make."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import cache
from typing import Final

from xpdispatch.backends.opencl.runtime import Buffer, Context

_SHARE: Final = 64
"""The latest are kept in up to one part in this many of a device's memory."""


@cache
def _tables(device: Context) -> OrderedDict[Hashable, Buffer]:
    tables: OrderedDict[Hashable, Buffer] = OrderedDict()
    device.pool.hoarders.add(tables.clear)
    return tables


def kept(device: Context, key: Hashable, make: Callable[[], Buffer]) -> Buffer:
    """Return a table, which is made if the device does not have it."""
    tables = _tables(device)
    if (table := tables.pop(key, None)) is not None:
        tables[key] = table
        return table
    table = tables[key] = make()
    while sum(each.nbytes for each in [*tables.values()]) > device.traits.memory // _SHARE:
        tables.popitem(last=False)
    return table

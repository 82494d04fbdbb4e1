"""NumPy's functions whose decompositions do not suit lazy arrays in chunks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import dask.array as da

from xpdispatch.plugin import may_decline
from xpdispatch_dask._placement import HOST, device_of


@may_decline
def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    # Dask's own makes a task for each chunk, and not for each vector. It takes only NumPy's.
    if not isinstance(arr, da.Array) or device_of(arr) != HOST:
        return NotImplemented
    return da.apply_along_axis(func1d, axis, arr, *args, **kwargs)


def shares_memory(a: Any, b: Any, /, max_work: int = -1) -> bool:
    # A write replaces one array's graph, and reaches no other.
    return a is b and bool(a.size)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "apply_along_axis": apply_along_axis,
    "may_share_memory": shares_memory,
    "shares_memory": shares_memory,
}

"""Ops whose decompositions would compute an array, or cut up its chunks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import array_api_compat.dask.array as compat

from xpdispatch.plugin import map_leaves, namespace


def _with_block(x: Any, slices: tuple[slice, ...], values: Any, /) -> Any:
    result = x.copy()
    result[slices] = values
    return result


def _positions(indices: Any, size: int, op_name: str, axis: int, /) -> Any:
    check = partial(_positions_of_a_chunk, size, op_name, axis)
    return indices.map_blocks(check, meta=indices._meta.astype("int64"))


def _positions_of_a_chunk(size: int, op_name: str, axis: int, chunk: Any) -> Any:
    return namespace("numpy")._positions(chunk, size, op_name, axis)


def _measured(name: str) -> Callable[..., Any]:
    """Return an op whose results know their lengths, which Dask has to compute."""
    function = getattr(compat, name)

    def measured(x: Any, /) -> Any:
        return map_leaves(lambda result: result.compute_chunk_sizes(), function(x))

    return measured


CORRECTIONS = {name: _measured(name) for name in ("nonzero",)}
FUNCTIONS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (_positions, _with_block)}

"""Ops whose decompositions would compute an array, or cut up its chunks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from xpdispatch.plugin import namespace


def _with_block(x: Any, slices: tuple[slice, ...], values: Any, /) -> Any:
    result = x.copy()
    result[slices] = values
    return result


def _positions(indices: Any, size: int, op_name: str, axis: int, /) -> Any:
    check = partial(_positions_of_a_chunk, size, op_name, axis)
    return indices.map_blocks(check, meta=indices._meta.astype("int64"))


def _positions_of_a_chunk(size: int, op_name: str, axis: int, chunk: Any) -> Any:
    return namespace("numpy")._positions(chunk, size, op_name, axis)


def _nonzero(x: Any, /) -> Any:
    # A decomposition needs the lengths.
    return tuple(indices.compute_chunk_sizes() for indices in da.nonzero(x))


def _shares_memory(a: Any, b: Any, /, max_work: int = -1) -> bool:
    # A write replaces one array's graph, and reaches no other.
    return a is b and bool(a.size)


def _taking_empty_arrays(name: str, operand: int = 0) -> Callable[..., Any]:
    """Return an op whose result is empty if that operand is, a case that Dask's gets wrong."""
    function = getattr(compat, name)

    def corrected(*args: Any, **options: Any) -> Any:
        if getattr(args[operand], "size", 1) != 0:
            return function(*args, **options)
        # NumPy finds the shape and dtype, or raises, from arrays that hold nothing.
        stand_ins = (
            np.broadcast_to(x.dtype.type(), x.shape) if isinstance(x, da.Array) else x for x in args
        )
        return da.from_array(getattr(np, name)(*stand_ins, **options), chunks=-1)

    return corrected


# Dask factors no batch and few shapes, `eye` and `repeat` lack cases, and `unique` a length.
_FACTORING = ("cholesky", "inv", "matrix_norm", "matrix_rank", "qr", "solve", "svd", "svdvals")
_UNIQUE = ("unique_all", "unique_counts", "unique_inverse", "unique_values")
CORRECTIONS: dict[str, Callable[..., Any] | None] = {
    **dict.fromkeys([*(f"linalg.{name}" for name in _FACTORING), *_UNIQUE, "eye", "repeat"]),
    **dict.fromkeys(["roll", "tensordot", "linalg.tensordot"]),  # No empty array; wide integers
    **{name: _taking_empty_arrays(name) for name in ("max", "min", "reshape")},
    "searchsorted": _taking_empty_arrays("searchsorted", 1),
    "nonzero": _nonzero,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_positions": _positions,
    "_with_block": _with_block,
    "may_share_memory": _shares_memory,
    "shares_memory": _shares_memory,
}

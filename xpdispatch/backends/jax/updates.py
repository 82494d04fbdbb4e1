"""The ops behind `at`, as JAX's scatters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from xpdispatch.plugin import may_decline, namespace


def _with_block(x: Any, slices: tuple[slice, ...], values: Any, /) -> Any:
    return x.at[slices].set(values)


def _with_rows(x: Any, positions: Any, rows: Any, /) -> Any:
    is_last = positions != jnp.append(positions[1:], -1)
    return x.at[jnp.where(is_last, positions, len(x))].set(rows, mode="drop")


@may_decline
def scatter_add(x: Any, axis: int, index: Any, source: Any, /) -> Any:
    if not all(isinstance(each, jax.Array) for each in (x, index, source)):
        return NotImplemented
    is_of_rows = axis == 0 and x.ndim and source.shape == (*index.shape, *x.shape[1:])
    is_plain = index.dtype.kind in "iu" and x.dtype == source.dtype and x.dtype.itemsize >= 4
    # An accelerator adds in any order, which changes a sum of floats.
    is_ordered = x.dtype.kind in "iu" or jax.default_backend() == "cpu"
    if not (is_of_rows and is_plain and is_ordered and x.size):
        return NotImplemented
    return x.at[namespace("jax")._positions(index, len(x), "nn.scatter_add", 0)].add(source)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_with_block": _with_block,
    "_with_rows": _with_rows,
    "nn.scatter_add": scatter_add,
}

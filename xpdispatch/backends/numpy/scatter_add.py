"""`nn.scatter_add` of whole slices. The decomposition reduces the other form to this one."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.plugin import may_decline, normalize_axis, working_dtype

_LARGE_SLICES = 2048
"""From this many elements a target, a Python loop over the targets beats `reduceat`."""


@may_decline
def scatter_add(x: Any, axis: int, index: Any, source: Any, /) -> Any:
    if not all(type(value) is np.ndarray for value in (x, index, source)):
        return NotImplemented
    axis = normalize_axis("nn.scatter_add", axis, x.ndim)
    before, (size, *after) = x.shape[:axis], x.shape[axis:]
    if source.shape != (*before, *index.shape, *after) or index.dtype.kind not in "iu":
        return NotImplemented
    result = x.astype(np.result_type(x, source))
    if not index.size:
        return result
    for value in (int(index.min()), int(index.max())):
        if not -size <= value < size:
            raise IndexError(
                f"nn.scatter_add: index {value} is out of range for axis {axis} of size {size}."
            )
    keys = index.ravel().astype(np.intp) % size
    order = np.argsort(keys, stable=True)
    targets, starts = np.unique(keys[order], return_index=True)
    rows = np.moveaxis(source.reshape(*before, index.size, *after), axis, 0)
    out = np.moveaxis(result, axis, 0)
    working = working_dtype(result.dtype)
    if source.size < _LARGE_SLICES * len(targets):
        out[targets] += np.add.reduceat(rows[order], starts, dtype=working)
    else:
        for target, own in zip(targets, np.split(order, starts[1:]), strict=True):
            out[target] += rows[own].sum(axis=0, dtype=working)
    return result

"""The ops behind `at`, as writes to a copy, which autograd follows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from xpdispatch.plugin import may_decline, namespace

_SUMMED = (torch.int32, torch.int64, torch.float32, torch.float64)


def _with_block(x: Any, slices: tuple[slice, ...], values: Any, /) -> Any:
    result = x.clone()
    result[slices] = values
    return result


def _with_rows(x: Any, positions: Any, rows: Any, /) -> Any:
    longer = torch.cat([x, x[:1]])  # The last row takes those that do not win.
    is_last = positions != torch.nn.functional.pad(positions[1:], (0, 1), value=-1)
    longer[torch.where(is_last, positions, x.shape[0])] = rows
    return longer[:-1]


@may_decline
def scatter_add(x: Any, axis: int, index: Any, source: Any, /) -> Any:
    if not all(map(torch.is_tensor, (x, index, source))):
        return NotImplemented
    is_of_rows = axis == 0 and index.ndim == 1 and source.shape == (*index.shape, *x.shape[1:])
    is_plain = index.dtype == torch.int64 and x.dtype == source.dtype and x.dtype in _SUMMED
    if not (is_of_rows and is_plain and x.ndim and x.numel()):
        return NotImplemented
    positions = namespace("torch")._positions(index, x.shape[0], "nn.scatter_add", 0)
    # Each of the two adds in a fixed order only on its own kind of device.
    if x.device.type == "cpu":
        return x.index_add(0, positions, source)
    return x.index_put((positions,), source, accumulate=True) if x.is_cuda else NotImplemented


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_with_block": _with_block,
    "_with_rows": _with_rows,
    "nn.scatter_add": scatter_add,
}

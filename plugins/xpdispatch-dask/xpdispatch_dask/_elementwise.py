"""Elementwise ops. Dask joins a chain of them into one task, and OpenCL that into one kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from xpdispatch.plugin import OPS
from xpdispatch_dask._blocks import blockwise, is_cut, measured, names, trial
from xpdispatch_dask._placement import as_dask, chosen_device, moved

_ACTIVATIONS = [f"nn.{op}{end}" for op in ("relu", "sigmoid", "gelu") for end in ("", "_grad")]


def elementwise(name: str, /, *operands: Any, **options: Any) -> Any:
    """Return an op of arrays that broadcast together, and of Python values."""
    values = [x if _is_literal(x) else as_dask(name, x) for x in operands]
    if _may_be_cut_unlike([x for x in values if isinstance(x, da.Array)]):
        values = [measured(x) if isinstance(x, da.Array) else x for x in values]
    shapes = [x.shape for x in values if isinstance(x, da.Array)]
    if not shapes:
        raise TypeError(f"{name}: no operand is an array. Convert one with xp.asarray.")
    try:
        shape = da.core.broadcast_shapes(*shapes)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    pairs = [(x, None if _is_literal(x) else names(x.ndim)) for x in values]
    dtype = trial(name, *values, **options).dtype
    return blockwise(name, pairs, names(len(shape)), dtype, **options)


def _may_be_cut_unlike(arrays: list[Any]) -> bool:
    """Return whether chunks of unknown length meet others, which Dask would pair as they come."""
    distinct = {x.name: x for x in arrays}.values()
    for axis in range(-max((x.ndim for x in distinct), default=0), 0):
        long = [x for x in distinct if x.ndim >= -axis and x.shape[axis] != 1]
        is_unknown = any(np.isnan(x.shape[axis]) for x in long)
        if is_unknown and len(long) > 1 and any(is_cut(x, [axis]) for x in long):
            return True
    return False


def _is_literal(value: object) -> bool:
    kinds = int | float | complex | str | np.dtype | None
    return isinstance(value, kinds) and not isinstance(value, np.generic)


def _function(name: str) -> Callable[..., Any]:
    signature = OPS[name].signature

    def function(*args: Any, **kwargs: Any) -> Any:
        # An array that is passed by keyword, as `clip`'s bounds may be, is an operand too.
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None
        bound.apply_defaults()
        return elementwise(name, *bound.args, **bound.kwargs)

    return function


def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Any:
    x = moved(as_dask("astype", x), chosen_device("astype", device, x))
    if x.dtype == dtype:
        return x.copy() if copy else x
    return elementwise("astype", x, np.dtype(dtype))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _function(name) for name, op in OPS.items() if op.is_elementwise},
    **{name: _function(name) for name in ("where", *_ACTIVATIONS)},
    "astype": astype,
}

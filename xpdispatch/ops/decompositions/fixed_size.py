"""Results whose length the caller fixes, with JAX's meanings, so that no value need be read."""

from __future__ import annotations

from typing import Any

from xpdispatch.ops.checks import as_count
from xpdispatch.ops.decompositions.support import cast, default_dtype, device_of, padded, replaced
from xpdispatch.ops.types import Array, Namespace


class Chosen:
    """The places at which a vector is true: all of them, or with `size`, just that many.

    Attributes:
        positions: Those places. Where there are too few, the first comes again.
        is_found: Which of `positions` are no such repeats; None with no `size`.
    """

    def __init__(self, xp: Namespace, op_name: str, mask: Array, size: int | None) -> None:
        self._xp, self.is_found = xp, None
        if size is None:
            (self.positions,) = xp.nonzero(mask)
            return
        device = device_of(mask)
        index = default_dtype(xp, "indexing", device)
        ranks = xp.arange(as_count(op_name, "size", size), dtype=index, device=device)
        found = xp.zeros_like(ranks)
        if mask.shape[0] and size:
            seen = xp.cumulative_sum(xp.astype(cast(xp, mask, xp.bool), index))
            found = xp.searchsorted(seen, ranks, side="right")
        self.is_found = found < mask.shape[0]
        self.positions = xp.where(
            self.is_found, found, xp.where(self.is_found, found, 0)[: min(size, 1)]
        )

    def of(self, x: Array, fill_value: Any = None, axis: int = 0) -> Array:
        """Return those slices of `x`. Any that are missing are `fill_value`, or else the first."""
        xp = self._xp
        if self.is_found is None:
            return xp.take(x, self.positions, axis=axis)
        x = padded(xp, x, axis, 0, 1 - x.shape[axis])
        return self.filled(xp.take(x, self.positions, axis=axis), fill_value, axis)

    def filled(self, values: Array, fill_value: Any, axis: int = 0) -> Array:
        """Return a value for each position, with any `fill_value` for those that are missing."""
        if self.is_found is None or fill_value is None:
            return values
        xp = self._xp
        fill_value = xp.asarray(fill_value, dtype=values.dtype, device=device_of(values))
        if fill_value.ndim and fill_value.ndim == values.ndim - 1:  # One slice.
            fill_value = xp.expand_dims(fill_value, axis=axis)
        shape = replaced((1,) * values.ndim, axis, values.shape[axis])
        return xp.where(xp.reshape(self.is_found, shape), values, fill_value)


def run_lengths(xp: Namespace, starts: Chosen, is_first: Array) -> Array:
    """Return how long the runs of a sorted vector are that have these starts; 0 if missing."""
    if starts.is_found is not None:
        starts = Chosen(xp, "unique", is_first, starts.positions.shape[0] + 1)
        return xp.diff(starts.filled(starts.positions, is_first.shape[0]))
    return xp.diff(padded(xp, starts.positions, 0, 0, 1, is_first.shape[0]))

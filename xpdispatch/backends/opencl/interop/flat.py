"""`Array.flat`: an array's elements in C order, whatever its strides."""

from __future__ import annotations

import operator
from typing import Any, Self

import numpy as np

from xpdispatch.backends.opencl.graph.layout import reshaped
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array


def _comparison(compare: Any) -> Any:
    return lambda self, other: compare(self.copy(), other)


class Flat:
    """NumPy's `flatiter`. Indexing gives copies, and an assignment repeats too few values."""

    def __init__(self, base: Array) -> None:
        self.base = base
        self.index = 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Array:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def _line(self) -> Array:
        return self.base.reshape(-1)

    def copy(self) -> Array:
        """Return the elements in a new array of one axis."""
        return self._line().copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return self._line().__array__(dtype, copy)

    def __getitem__(self, key: Any) -> Array:
        return self._line()[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        base, line = self.base, self._line()
        base._check_writable("flat")
        if isinstance(values, Flat):
            values = values.copy()
        if np.ndim(values):
            values = xp.asarray(values, dtype=base.dtype, device=base.device).reshape(-1)
            if not values.size:
                return
            places = line[key]
            if not places.ndim and values.size > 1:
                raise ValueError(f"flat: got {values.size} values for one element. Pass one.")
            if values.size < places.size:
                values = xp.tile(values, (-(-places.size // values.size),))
            values = values[: places.size].reshape(places.shape)
            del places  # It would count as a reader.
        line[key] = values
        if base.size and reshaped(base._where(), line.shape) is None:  # The line is a copy.
            base[...] = line.reshape(base.shape)

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
    )

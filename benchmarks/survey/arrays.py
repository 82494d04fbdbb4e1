"""The arguments of a call at any size, with the same values on every device."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

import xpdispatch
from xpdispatch._cli.check.inputs import Inputs

_BITS = 30
_ROW = 4099
_LARGEST_UPLOAD = 100_000
"""A larger array is made where it is used, since uploads would take longer than the timing."""

_ROWS_AT_ONCE = 8
"""NumPy is several times faster on pieces that stay in the cache."""

_WIDER = {"float16": "float64", "float32": "float64", "complex64": "complex128"}


class Arrays(Inputs):
    """The makers that the calls of `xpdispatch check` use, with few ties among the values.

    With `widened`, the same values come in double precision.
    """

    def __init__(
        self,
        device: xpdispatch.Device,
        dtype: str,
        layout: str,
        sizes: Mapping[str, int],
        *,
        widened: bool = False,
    ) -> None:
        super().__init__(device, _WIDER.get(dtype, dtype) if widened else dtype, layout)
        self.sizes, self.letters, self.largest = sizes, set(), 1
        self._drawn, self._widened = np.dtype(dtype), widened
        self._random = np.random.default_rng(0)

    def shape(self, axes: str) -> tuple[int, ...]:
        self.letters.update(axes)
        return tuple(self.sizes[axis] for axis in axes)

    def __call__(self, axes: str) -> Any:
        return self._make(axes, self._numbers)

    def between(self, axes: str, low: float, width: float) -> Any:
        """Return floats from `low` up. A `width` that is a power of two rounds alike everywhere."""
        return self._make(axes, lambda xp, bits: self._floats(xp, bits, low, width))

    def positive(self, axes: str) -> Any:
        if self._drawn.kind in "iu":
            return self._make(axes, lambda xp, bits: (bits() & 3) + 1)
        return self.between(axes, 1 / 16, 4)

    def indices(self, axes: str, below: int = 4, dtype: str = "int32") -> Any:
        return self._make(axes, lambda xp, bits: bits() % below, dtype)

    def mask(self, axes: str) -> Any:
        return self._make(axes, lambda xp, bits: (bits() & 1) == 1, "bool")

    def with_zeros(self, axes: str) -> Any:
        def formula(xp: Any, bits: Callable[[], Any]) -> Any:
            numbers = self._numbers(xp, bits)
            return xp.where((bits() & 1) == 1, numbers, xp.zeros_like(numbers))

        return self._make(axes, formula)

    def with_nans(self, axes: str, *, near_one: bool = False) -> Any:
        def formula(xp: Any, bits: Callable[[], Any]) -> Any:
            numbers = (self._factors if near_one else self._numbers)(xp, bits)
            return xp.where((bits() & 15) == 0, math.nan, numbers)

        return self._make(axes, formula)

    def near_one(self, axes: str) -> Any:
        return self._make(axes, self._factors)

    def ascending(self, axes: str) -> Any:
        return self.xp.sort(self(axes))

    def matrices(self, axes: str = "mhh") -> Any:
        """Return Hermitian matrices whose eigenvalues lie around 1."""
        shape = self._noted(axes)
        x = self._random.uniform(-1, 1, shape)
        if self._drawn.kind == "c":
            x = x + 1j * self._random.uniform(-1, 1, shape)
        x = np.eye(shape[-1]) + (x + x.mT.conj()) / (4 * math.sqrt(shape[-1]))
        return self.given(x.astype(self._drawn))

    def _noted(self, axes: str) -> tuple[int, ...]:
        shape = self.shape(axes)
        self.largest = max(self.largest, math.prod(shape))
        return shape

    def _numbers(self, xp: Any, bits: Callable[[], Any]) -> Any:
        if self._drawn.kind in "fc":
            return self._floats(xp, bits, -4, 8)
        if self._drawn.kind == "b":
            return (bits() & 1) == 1
        count = 2 ** min(8 * self._drawn.itemsize - 1, 24)
        return (bits() & (count - 1)) - (count // 2 if self._drawn.kind == "i" else 0)

    def _factors(self, xp: Any, bits: Callable[[], Any]) -> Any:
        if self._drawn.kind in "iu":
            return (bits() & 2) + 1
        return self._floats(xp, bits, -(2**-9), 2**-8) + 1

    def _floats(self, xp: Any, bits: Callable[[], Any], low: float, width: float) -> Any:
        real = xp.float64 if self._drawn.name in ("float64", "complex128") else xp.float32

        def part() -> Any:
            values = xp.astype(bits(), real) * (width / 2**_BITS) + low
            return xp.astype(values, getattr(xp, self._drawn.name))

        return part() + 1j * part() if self._drawn.kind == "c" else part()

    def _make(self, axes: str, formula: Callable[..., Any], dtype: str | None = None) -> Any:
        """Return `formula(xp, bits)`, where each call of `bits` gives new random integers."""
        shape = self._noted(axes)
        size, is_transposed = math.prod(shape), self.layout == "transposed"
        is_uploaded = size <= _LARGEST_UPLOAD
        xp, place = (np, "numpy") if is_uploaded else (self.xp, self.device)
        height = size // _ROW + 1

        @cache
        def drawn(turn: int) -> Any:
            shapes = (height, 1), (1, min(size, _ROW))
            pair = [self._random.integers(2**_BITS, size=each, dtype=np.int32) for each in shapes]
            return xpdispatch.to_device(pair, place)

        def rows(start: int, count: int) -> Any:
            pairs = map(drawn, itertools.count())
            bits = (column[start : start + count] ^ row for column, row in pairs)
            values = xp.astype(formula(xp, bits.__next__), getattr(xp, dtype or self._drawn.name))
            return xp.astype(values, self.dtype) if self._widened and not dtype else values

        if is_uploaded or self.device.backend != "numpy":
            values = rows(0, height)
        else:
            values = np.empty((height, _ROW), rows(0, 0).dtype)
            for start in range(0, height, _ROWS_AT_ONCE):
                values[start : start + _ROWS_AT_ONCE] = rows(start, _ROWS_AT_ONCE)
        xpdispatch.evaluate(values)
        values = xp.reshape(xp.reshape(values, (-1,))[:size], shape[:: -1 if is_transposed else 1])
        x = xpdispatch.to_device(values, self.device) if is_uploaded else values
        return self.xp.permute_dims(x, tuple(range(x.ndim))[::-1]) if is_transposed else x

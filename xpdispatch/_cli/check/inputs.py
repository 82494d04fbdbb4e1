"""The same arguments on any device, in a chosen dtype and layout."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch._core.device import Device
from xpdispatch._core.dispatch import namespace
from xpdispatch._core.transfer import to_device
from xpdispatch._plugins.discovery import load_backend
from xpdispatch.ops.types import Array

SIZES = {"m": 9, "n": 301, "k": 70, "c": 4, "h": 19, "1": 1, "3": 3}
"""The length of each letter's axis. In the empty layout, `m` is 0."""

_SPECIAL = [math.nan, *(sign * x for x in (0.0, 0.5, 1.0, 2.0, 3.0, math.inf) for sign in (1, -1))]


class Inputs:
    """Makes arrays whose axes are named by letters. `made` lists them."""

    def __init__(self, device: Device, dtype: str, layout: str = "dense") -> None:
        self.xp, self.device, self.layout = namespace(device.backend), device, layout
        self.dtype, self.dtype_name = getattr(self.xp, dtype), dtype
        self.made: list[Array] = []
        self._dtype = np.dtype(dtype)
        self._rng = np.random.default_rng(0)

    def shape(self, axes: str) -> tuple[int, ...]:
        """Return the sizes of these axes."""
        sizes = {**SIZES, "m": 0} if self.layout == "empty" else SIZES
        return () if self.layout == "0-d" else tuple(sizes[axis] for axis in axes)

    def size(self, axes: str) -> int:
        """Return the product of their sizes."""
        return math.prod(self.shape(axes))

    @property
    def last(self) -> int | None:
        """The last axis, if there is one."""
        return None if self.layout == "0-d" else -1

    def __call__(self, axes: str) -> Array:
        """Return small numbers of both signs."""
        return self._laid_out(self._values(axes))

    def given(self, values: Any, dtype: str | None = None) -> Array:
        """Return these very values."""
        return self._laid_out(np.asarray(values).astype(dtype or self._dtype), dtype)

    def extremes(self) -> Array:
        """Return neighbours at the ends of the dtype's range, which a narrower one confuses."""
        if self._dtype.kind == "f":
            most, eps = np.finfo(self._dtype).max, np.finfo(self._dtype).eps
            return self._laid_out([most, -most, 1 + eps, 1, 1 - eps, 1 / eps + 1])
        least, most = np.iinfo(self._dtype).min, np.iinfo(self._dtype).max
        return self._laid_out([most, least, most - 1, least + 1, 1, most // 2])

    def elsewhere(self) -> Any:
        """Return a `device=` argument: another device of the backend, if it has one."""
        return load_backend(self.device.backend).native_device(self._other_device())

    def is_elsewhere(self, x: Array) -> bool:
        """Return whether an array is on that device."""
        return load_backend(self.device.backend).device_of(x) == self._other_device()

    def _other_device(self) -> Device:
        backend = load_backend(self.device.backend)
        others = (each for each in backend.devices() if each != self.device)
        return next((x for x in others if self.dtype_name in backend.dtypes(x)), self.device)

    def positive(self, axes: str) -> Array:
        """Return small numbers above zero."""
        values = self._values(axes, signed=False)
        return self._laid_out(values + 1 if self._dtype.kind in "iu" else values)

    def indices(self, axes: str) -> Array:
        """Return int32 from 0 to 3."""
        return self._laid_out(self._rng.integers(0, 4, self.shape(axes)), "int32")

    def mask(self, axes: str) -> Array:
        """Return bools."""
        return self._laid_out(self._rng.random(self.shape(axes)) < 0.5, "bool")

    def with_zeros(self, axes: str) -> Array:
        """Return rows of which the first is all zeros, and the last has none."""
        values = self._values(axes)
        share = np.linspace(1, 0, len(values))[:, None] if values.ndim == 2 else 0.5
        is_zero = self._rng.random(values.shape) < share
        return self._laid_out(np.where(is_zero, 0, np.where(values == 0, 1, values)))

    def with_nans(self, axes: str, *, near_one: bool = False) -> Array:
        """Return numbers of which a tenth are NaN, but not the only one."""
        values = self._near_one(axes) if near_one else self._values(axes)
        is_nan = (self._rng.random(values.shape) < 0.1) & (values.ndim > 0)
        return self._laid_out(np.where(is_nan, math.nan, values))

    def near_one(self, axes: str) -> Array:
        """Return numbers whose product neither overflows nor vanishes."""
        return self._laid_out(self._near_one(axes))

    def ascending(self, axes: str) -> Array:
        """Return sorted numbers, with ties."""
        return self._laid_out(np.sort(self._values(axes), axis=None).reshape(self.shape(axes)))

    def special(self, count: int) -> list[Array]:
        """Return `count` vectors that hold each combination of zeros, infinities, NaN and more."""
        return [self._laid_out(grid.ravel()) for grid in np.meshgrid(*[_SPECIAL] * count)]

    def matrices(self) -> Array:
        """Return a stack of Hermitian matrices with distinct positive eigenvalues."""
        real, imag = self._rng.uniform(-1, 1, (2, *self.shape("mhh")))
        x = real + 1j * imag if self._dtype.kind == "c" else real
        if x.ndim:
            x = x + x.mT.conj() + np.diag(8.0 * np.arange(3, 3 + x.shape[-1]))
        return self._laid_out(x / 64)

    def _near_one(self, axes: str) -> Any:
        shape = self.shape(axes)
        if self._dtype.kind in "iu":
            return 1 + (self._rng.random(shape) < 0.02)
        turn = np.exp(1j * self._rng.normal(size=shape)) if self._dtype.kind == "c" else 1
        return self._rng.uniform(0.9, 1.1, shape) * turn

    def _values(self, axes: str, *, signed: bool = True) -> Any:
        kind, shape = self._dtype.kind, (2, *self.shape(axes))
        low = -4 if signed and kind in "ifc" else 0
        parts: Any = self._rng.integers(low, 2 if kind == "b" else 4, shape)
        if kind in "fc":
            # Eighths have ties and exact sums, and these lie on no pole or branch cut.
            parts = parts + self._rng.integers(1, 8, shape) / 8
        return np.asarray(parts[0] + 1j * parts[1] if kind == "c" else parts[0])

    def _laid_out(self, values: Any, dtype: str | None = None) -> Array:
        xp, values = self.xp, np.asarray(values, dtype or self._dtype)
        if self.layout == "strided":
            base = np.ones([2 * size + 1 for size in values.shape], values.dtype)
            key = (*(slice(1, None, 2),) * values.ndim, ...)
            base[key] = values
            x = to_device(base, self.device)[key]
        elif self.layout == "transposed":
            x = xp.transpose(to_device(values.T.copy(), self.device))
        elif self.layout == "reversed":
            x = xp.flip(to_device(np.flip(values).copy(), self.device))
        elif self.layout == "broadcast":
            x = xp.broadcast_to(to_device(values[:1], self.device), values.shape)
        else:
            x = to_device(values, self.device)
        self.made.append(x)
        return x

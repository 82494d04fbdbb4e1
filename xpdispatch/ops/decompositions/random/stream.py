"""A generator's state, and the steps that all its methods share."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from xpdispatch.ops.checks import refuse_masked
from xpdispatch.ops.decompositions.random.arguments import Shape, draw_shape, is_array_like
from xpdispatch.ops.decompositions.random.rejection import Draw
from xpdispatch.ops.decompositions.support import default_dtype, device_of
from xpdispatch.ops.scope import refuse_draw_under_vmap
from xpdispatch.ops.types import Array, DeviceLike, DType, Namespace


class Stream:
    """Random words on one device, from a key and a count of the draws so far."""

    def __init__(self, key: int, counter: Array, xp: Namespace) -> None:
        self._key, self._counter, self._xp = key, counter, xp
        self._lock = threading.RLock()  # Held from reading the counter until it has advanced.

    @property
    def _device(self) -> DeviceLike:
        return device_of(self._counter)

    def _restart_as(self, other: Stream) -> None:
        with self._lock:
            self._key, self._counter = other._key, other._counter

    def _draw(self, shape: Shape) -> Array:
        """Return new words. They have an axis at least, where NumPy's arithmetic wraps quietly."""
        refuse_draw_under_vmap("random")
        with self._lock:
            drawn = self._xp.random._philox(self._counter, self._key, shape or (1,))
            self._counter += 1  # In place, so that a recorded step advances it too.
        return drawn

    def _draw_in_parts(self, shape: Shape, dtype: DType) -> Draw:
        """Return a new draw, which counts as one however many words a sampler takes of it."""
        refuse_draw_under_vmap("random")
        with self._lock:
            draw = Draw(self._xp, self._counter + 0, self._key, shape or (1,), self._working(dtype))
            self._counter += 1
        return draw

    def _shaped(self, x: Array, shape: Shape) -> Array:
        return x if tuple(x.shape) == shape else self._xp.reshape(x, shape)

    def _moved(self, value: Any, dtype: DType = None) -> Array:
        return self._xp.asarray(value, dtype=dtype, device=self._device)

    def _dtype(self, method: str, dtype: Any, *kinds: str) -> DType:
        xp, found = self._xp, dtype
        if isinstance(dtype, str | type | np.dtype):
            found = getattr(xp, np.dtype(dtype).name, None)
        if found is None or not xp.isdtype(found, kinds):
            raise TypeError(f"random.{method}: dtype is {dtype}, but must be {' or '.join(kinds)}.")
        return found

    def _float_dtype(self, method: str, dtype: Any) -> DType:
        if dtype is None or dtype is float:
            return default_dtype(self._xp, "real floating", self._device)
        return self._dtype(method, dtype, "real floating")

    def _working(self, dtype: DType) -> DType:
        return dtype if self._xp.finfo(dtype).bits >= 32 else self._xp.float32

    def _destination(self, method: str, size: Any, dtype: Any, out: Array) -> tuple[Shape, DType]:
        if out is None:
            return draw_shape(method, size), self._float_dtype(method, dtype)
        if not hasattr(out, "shape"):
            raise TypeError(f"random.{method}: out is a {type(out).__name__}. Pass an array.")
        shape = tuple(out.shape) if size is None else draw_shape(method, size)
        dtype = self._float_dtype(method, out.dtype if dtype is None else dtype)
        if (shape, dtype) != (tuple(out.shape), out.dtype):
            raise ValueError(
                f"random.{method}: out is {out.dtype} of shape {tuple(out.shape)}, but the draw is "
                f"{dtype} of shape {shape}. Leave out size and dtype."
            )
        return shape, dtype

    def _parameters(self, method: str, size: Any, dtype: DType, *given: Any) -> tuple[Any, ...]:
        """Return the result's shape, then each parameter as a Python number or an array."""
        for value in given:
            refuse_masked(f"random.{method}", value)
            if not (is_array_like(value) or hasattr(value, "__float__")):
                raise TypeError(
                    f"random.{method}: got a {type(value).__name__}. Pass a number or an array."
                )
        values = [v.item() if isinstance(v, np.generic) else v for v in given]
        values = [self._moved(v, dtype) if is_array_like(v) else v for v in values]
        return draw_shape(method, size, *values), *values


def into(out: Array, values: Array) -> Array:
    """Return the values, in `out` if it is given."""
    if out is None:
        return values
    out[...] = values
    return out

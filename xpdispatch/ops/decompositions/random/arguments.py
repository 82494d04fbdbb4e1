"""What a generator makes of its seed and of its methods' arguments."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

from xpdispatch.ops.checks import broadcast_shapes, normalize_shape
from xpdispatch.ops.types import Namespace

Shape = tuple[int, ...]


def key_of(seed: Any) -> int:
    """Return the 64-bit key of a seed."""
    if seed is None:
        return secrets.randbits(64)
    if isinstance(seed, int | np.integer) and 0 <= int(seed) < 2**64:
        return int(seed)
    try:
        sequence = (
            seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        )
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"random.default_rng: seed is {seed!r}, but must be None, an integer that is not "
            "negative, or a sequence of them."
        ) from None
    return int(sequence.generate_state(1, np.uint64)[0])


def is_on_host(value: Any) -> bool:
    """Return whether a value is NumPy's, or a sequence."""
    return isinstance(value, list | tuple | range | np.ndarray | np.generic)


def is_known(value: Any) -> bool:
    """Return whether checking a value is free. Comparing a float of `compile`'s would freeze it."""
    return type(value) in (int, float) or is_on_host(value)


def compared(xp: Namespace, compare: Callable[[Any, Any], Any], x1: Any, x2: Any) -> Any:
    """Compare integers, of which one may be a Python int that the other's dtype cannot hold."""
    array, number = (x2, x1) if type(x1) is int else (x1, x2)
    # NumPy allows that, but 2.1 may crash on it.
    is_numpys = isinstance(array, np.ndarray) and array.dtype.kind in "iu"
    if type(number) is int and (is_numpys or not is_known(array)):
        limits = np.iinfo(array.dtype) if is_numpys else xp.iinfo(array.dtype)
        if not limits.min <= number <= limits.max:
            return compare(x1, 0) if array is x2 else compare(0, x2)
    return compare(x1, x2)


def is_array_like(value: Any) -> bool:
    """Return whether a value is an array of any backend, or a sequence."""
    return isinstance(value, list | tuple | range) or hasattr(value, "shape")


def draw_shape(method: str, size: Any, *parameters: Any) -> Shape:
    """Return `size`, or without one the shape that the parameters broadcast to."""
    name, shapes = f"random.{method}", [p.shape for p in parameters if hasattr(p, "shape")]
    if size is None:
        return broadcast_shapes(name, *shapes)
    shape = normalize_shape(name, size)
    if shapes and broadcast_shapes(name, shape, *shapes) != shape:
        raise ValueError(f"{name}: parameters of shapes {shapes} do not broadcast to size={shape}.")
    return shape

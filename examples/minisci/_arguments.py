"""What the library's functions ask of their arrays."""

from typing import TypeVar

from xpdispatch import get_namespace
from xpdispatch.typing import Array

A = TypeVar("A", bound=Array)


def as_floats(name: str, x: A, ndim: int) -> A:
    """Check the rank of an array, and return it in a floating dtype."""
    xp = get_namespace(x)
    if x.ndim != ndim:
        raise ValueError(f"{name} has the shape {tuple(x.shape)}, but must have {ndim} axes.")
    return x if xp.isdtype(x.dtype, "real floating") else xp.astype(x, xp.float32)

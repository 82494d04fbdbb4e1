# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

import builtins
from collections.abc import Sequence
from typing import Any
from typing import TypeAlias
import numpy as np
from xpdispatch import Device
from xpdispatch.ops.decompositions.random.draws import Generator
from xpdispatch.backends.opencl.array import Array as Array

_Array: TypeAlias = Array
_DType: TypeAlias = np.dtype[Any] | type
_DeviceLike: TypeAlias = Device | str

__all__ = [
    "choice",
    "default_rng",
    "normal",
    "permutation",
    "rand",
    "randint",
    "randn",
    "random",
    "seed",
    "shuffle",
    "uniform",
]

def choice(
    a: _Array | Sequence[float] | int,
    size: int | Sequence[int] | None = None,
    replace: builtins.bool = True,
    p: _Array | Sequence[float] | None = None,
) -> _Array:
    """Return a sample of a vector, or of `arange(a)`, whose probabilities `p` holds."""

def default_rng(
    seed: int | Sequence[int] | Generator | None = None, *, device: _DeviceLike | None = None
) -> Generator:
    """Return a generator with NumPy's method names, whose draws are computed on `device`.

    One seed gives the same numbers on every backend. None takes a seed from the system.
    """

def normal(
    loc: _Array | float = 0.0, scale: _Array | float = 1.0, size: int | Sequence[int] | None = None
) -> _Array:
    """Return normal floats of mean `loc` and standard deviation `scale`."""

def permutation(x: _Array | Sequence[float] | int) -> _Array:
    """Return a copy of `x` shuffled along its first axis; for an integer, `arange(x)` shuffled."""

def rand(*shape: int) -> _Array:
    """Return floats that are uniform in [0, 1), given the size of each axis."""

def randint(
    low: _Array | int,
    high: _Array | int | None = None,
    size: int | Sequence[int] | None = None,
    dtype: _DType | None = None,
) -> _Array:
    """Return integers in [`low`, `high`), or in [0, `low`); int64 by default."""

def randn(*shape: int) -> _Array:
    """Return standard normal floats, given the size of each axis."""

def random(size: int | Sequence[int] | None = None) -> _Array:
    """Return floats that are uniform in [0, 1)."""

def seed(seed: int | Sequence[int] | None = None) -> None:
    """Restart the default device's shared generator, from which the functions here draw."""

def shuffle(x: _Array | list[Any]) -> None:
    """Shuffle an array along its first axis, or a list, in place."""

def uniform(
    low: _Array | float = 0.0, high: _Array | float = 1.0, size: int | Sequence[int] | None = None
) -> _Array:
    """Return floats that are uniform between `low` and `high`, whichever is greater."""

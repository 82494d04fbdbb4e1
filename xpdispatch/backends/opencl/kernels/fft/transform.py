"""What the planners of the FFT's kernels share."""

from __future__ import annotations

from enum import IntEnum, auto
from typing import Any, Final, Literal, NamedTuple, TypeAlias

import numpy as np

from xpdispatch.backends.opencl.dtypes import COMPUTED, DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, ceil_power_of_two, defines

Domain: TypeAlias = Literal["complex", "real", "half"]
"""What an axis holds. "half" is the first `n // 2 + 1` terms of a real signal's transform."""

HEADROOM: Final = 16
"""Bluestein's method works on a signal over this, since its sums may pass the largest result."""


def stored_length(domain: Domain, n: int) -> int:
    """Return the elements that an axis holds for a signal of `n` points."""
    return n // 2 + 1 if domain == "half" else n


class Transform(NamedTuple):
    """A transform of `n` points along the middle axis of a dense (outer, given, inner) array."""

    source: Domain
    target: Domain
    part: DType
    outer: int
    given: int
    inner: int
    n: int
    sign: int
    scale: float

    @property
    def is_packed(self) -> bool:
        """Whether it has an even number of reals, which go as half as many complex numbers."""
        return "half" in (self.source, self.target) and self.n % 2 == 0

    @property
    def points(self) -> int:
        """The length of the complex transform at its core."""
        return self.n // 2 if self.is_packed else self.n

    @property
    def wanted(self) -> int:
        """The length of the result's axis."""
        return stored_length(self.target, self.n)


class Map(IntEnum):
    """The steps around a complex transform."""

    RESIZE = auto()
    WIDEN = auto()  # Reals become complex numbers.
    REAL_PART = auto()
    HALVE = auto()  # Keeps the first half of a real signal's transform.
    MIRROR = auto()  # Restores the second half.
    PACK = auto()  # Neighbouring reals become one complex number.
    UNPACK = auto()
    UNTANGLE = auto()  # The packed signal's transform becomes half of the real one's.
    TANGLE = auto()  # The reverse.
    CHIRP = auto()  # Multiplies element j by the root of j * j.
    FILTER = auto()  # Writes the conjugate chirp, wrapped around. It reads nothing.
    WEIGH = auto()  # Multiplies by the filter's transform.


def edges(transform: Transform) -> tuple[Map, Map]:
    """Return the steps before and after the complex transform."""
    if transform.source == "half":
        return (Map.TANGLE, Map.UNPACK) if transform.is_packed else (Map.MIRROR, Map.REAL_PART)
    if transform.target == "half":
        return (Map.PACK, Map.UNTANGLE) if transform.is_packed else (Map.WIDEN, Map.HALVE)
    return Map.WIDEN if transform.source == "real" else Map.RESIZE, Map.RESIZE


def convolution_length(n: int, odd_parts: tuple[int, ...]) -> int:
    """Return the least length for Bluestein's method that is an odd part times a power of two."""
    return min(odd * ceil_power_of_two(ceil_div(2 * n - 1, odd)) for odd in odd_parts)


def roots(k: Any, turn: int) -> Any:
    """Return `exp(2j * pi * k / turn)`. Quarter turns are taken out in integers, exactly."""
    quarters = (8 * k + turn) // (2 * turn)
    angle = (4 * k - quarters * turn) / turn * (np.pi / 2)
    return (np.cos(angle) + 1j * np.sin(angle)) * np.array([1, 1j, -1, -1j])[quarters % 4]


def complex_source(part: DType) -> str:
    """Return what every program begins with."""
    real = COMPUTED[part]
    kinds = {kind.name: kind.value for kind in Map}
    return defines(REAL=real, PAIR=f"{real}2", HEADROOM=HEADROOM, **kinds) + template("fft/complex")

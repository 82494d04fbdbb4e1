"""A distribution's parameters: checked at once on the host, and without a read on the device."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xpdispatch.ops.checks import refuse_masked
from xpdispatch.ops.decompositions.random.arguments import is_array_like, is_known
from xpdispatch.ops.decompositions.random.stream import Stream
from xpdispatch.ops.decompositions.support import cast, refused_where
from xpdispatch.ops.dtypes import dtype_kind
from xpdispatch.ops.types import Array, DType


class Domain(NamedTuple):
    """The values that a parameter may have. As in NumPy, only some domains refuse NaN."""

    demand: str
    excludes: Callable[[Any], Any]


_LARGEST_RATE = 9.223372006484771e18
"""Ten standard deviations under the largest int64."""

NOT_NEGATIVE = Domain("must not be negative", lambda x: x < 0)
POSITIVE = Domain("must be positive", lambda x: x <= 0)
PROBABILITY = Domain("must be in [0, 1]", lambda x: ~((x >= 0) & (x <= 1)))
SUCCESS = Domain("must be in (0, 1]", lambda x: ~((x > 0) & (x <= 1)))
RATE = Domain("must be in [0, 9.2e18]", lambda x: ~((x >= 0) & (x < _LARGEST_RATE)))


class Parameters:
    """Those of one call, and the refusals that must wait for its result."""

    def __init__(self, stream: Stream, method: str, dtype: DType) -> None:
        self.name, self._stream, self._xp = f"random.{method}", stream, stream._xp
        self.dtype = stream._float_dtype(method, dtype)
        self.working = stream._working(self.dtype)
        self.least = math.inf
        """Bounds the real parameters so far from below."""
        self._refusals: list[tuple[Array, str]] = []

    def real(self, what: str, value: Any, domain: Domain | None = None) -> Any:
        """Return floats where they are: in float64 on the host, or else in the working dtype."""
        values = self._array(what, value, "biuf", "real numbers")
        if isinstance(values, np.ndarray):
            values = values.astype(np.float64, copy=False)
            self.least = np.min(values, initial=self.least)
        else:
            values, self.least = cast(self._xp, values, self.working), -math.inf
        if domain is not None:
            self.refuse(domain.excludes(values), f"{what} {domain.demand}", values)
        return values

    def moved(self, what: str, value: Any, domain: Domain | None = None) -> Array:
        """Return floats on the device, in the working dtype."""
        return self._stream._moved(self.real(what, value, domain), self.working)

    def shape_of_gamma(self, what: str, value: Any, domain: Domain) -> Array:
        """Return shapes of gamma variables that will be divided, and so must not round to 0."""
        values = self.real(what, value, domain)
        least = 2 * float(self._xp.finfo(self.working).smallest_normal)
        demand = f"{what} is too small for {self.working}, where it must reach {least:.2g}"
        self.refuse((values > 0) & (values < least), demand, values)
        return self._stream._moved(values, self.working)

    def trials(self, value: Any) -> Any:
        """Return a number of trials as int64, where it is. NumPy cuts Python's floats short."""
        if type(value) in (float, list, tuple):
            value = np.asarray(value, np.int64)
        values = self._array("n", value, "biu", "integers")
        is_on_host = isinstance(values, np.ndarray)
        values = values.astype(np.int64) if is_on_host else cast(self._xp, values, self._xp.int64)
        self.refuse(values < 0, "n must not be negative", values)
        return values

    def refuse(self, is_bad: Any, demand: str, values: Any) -> None:
        """Raise `ValueError` if any of `is_bad` holds: now, or when the result is read."""
        if not is_known(is_bad):
            self._refusals.append((is_bad, f"{self.name}: {demand}."))
        elif np.any(is_bad):
            raise ValueError(f"{self.name}: {demand}, but got {values}.")

    def checked(self, result: Array) -> Array:
        """Return the result, with the refusals of the parameters that are on the device."""
        for is_bad, message in self._refusals:
            result = refused_where(self._xp, is_bad, result, message)
        return result

    def _array(self, what: str, value: Any, kinds: str, wanted: str) -> Any:
        refuse_masked(self.name, value)
        xp, is_replayed = self._xp, isinstance(value, int | float) and type(value) is not bool
        if is_known(value) or not (is_array_like(value) or is_replayed):
            is_long = type(value) is int and "f" in kinds  # It may not fit int64.
            values = np.asarray(float(value) if is_long else value)
            is_allowed = dtype_kind(values.dtype) in kinds
        else:
            values = self._stream._moved(value)
            refused = ("complex floating", *(() if "f" in kinds else ("real floating",)))
            is_allowed = not xp.isdtype(values.dtype, refused)
        if not is_allowed:
            raise TypeError(
                f"{self.name}: {what} is a {type(value).__name__} of {values.dtype}, "
                f"but must hold {wanted}."
            )
        return values

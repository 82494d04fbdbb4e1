"""The generator that `random.default_rng` returns."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, MutableSequence
from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_integer, normalize_axis, normalize_shape, refuse_masked
from xpdispatch.ops.decompositions.random import words
from xpdispatch.ops.decompositions.random.arguments import (
    Shape,
    compared,
    draw_shape,
    is_array_like,
    is_known,
    is_on_host,
    key_of,
)
from xpdispatch.ops.decompositions.random.distributions import Distributions
from xpdispatch.ops.decompositions.random.stream import into
from xpdispatch.ops.decompositions.support import cast, refused_where, replaced
from xpdispatch.ops.types import Array, DeviceLike, DType, Namespace

_WEIGHT_SCALE = 2.0**61
_SUM_TOLERANCE = 1e-3
_ALWAYS_SORTED = 10_000
_SPARSENESS = 16


def default_rng(xp: Namespace, seed: Any = None, *, device: DeviceLike = None) -> Generator:
    """Carry out `random.default_rng`."""
    if isinstance(seed, Generator):
        return seed
    counter = xp.zeros((), dtype=xp.int64, device=device)
    if counter.dtype != xp.int64:
        raise TypeError(
            f"random.default_rng: the generator needs int64, but this backend gave {counter.dtype} "
            "for it. In JAX, switch on jax_enable_x64."
        )
    return Generator(key_of(seed), counter, xp)


class Generator(Distributions):
    """Random arrays on one device, from a key and a count of the draws so far.

    The methods are those of `numpy.random.Generator`, but the numbers are not. A `size` of None
    gives the shape of the other arguments, which for scalars is a 0-d array. A float `dtype` is the
    device's default unless given. Threads may share one, and never get the same draw.
    """

    def __repr__(self) -> str:
        return f"Generator(Philox4x32-10) on {self._device}"

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of the counter, so that even a shallow copy of the generator draws on its own.
        with self._lock:
            counter = self._xp.asarray(self._counter, copy=True)
        return _unpickled, (self._key, counter, self._xp._get_namespace)

    def random(self, size: Any = None, dtype: DType = None, out: Array = None) -> Array:
        """Return floats that are uniform in [0, 1), in `out` if it is given."""
        shape, dtype = self._destination("random", size, dtype, out)
        return into(out, self._shaped(words.unit_floats(self._xp, self._draw(shape), dtype), shape))

    def standard_normal(self, size: Any = None, dtype: DType = None, out: Array = None) -> Array:
        """Return normal floats of mean 0 and variance 1, in `out` if it is given."""
        shape, dtype = self._destination("standard_normal", size, dtype, out)
        normals = words.normal_floats(self._xp, self._draw(shape), self._working(dtype))
        return into(out, self._shaped(cast(self._xp, normals, dtype), shape))

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, *, dtype: DType = None
    ) -> Array:
        """Return floats that are uniform between `low` and `high`."""
        return self._uniform(low, high, size, dtype, may_descend=False)

    def _uniform(self, low: Any, high: Any, size: Any, dtype: DType, *, may_descend: bool) -> Array:
        xp, dtype = self._xp, self._float_dtype("uniform", dtype)
        working = self._working(dtype)
        is_checked_now = is_known(low) and is_known(high)
        largest = float(xp.finfo(working).max)
        least = -largest if may_descend else 0
        if is_checked_now:
            widths = np.asarray(high, float) - np.asarray(low, float)
            if not np.all((widths >= least) & (widths <= largest)):
                raise (ValueError if np.all(abs(widths) <= largest) else OverflowError)(
                    f"random.uniform: low is {low} and high is {high}, but high - low must be "
                    f"finite in {working}{'' if may_descend else ' and not negative'}."
                )
        shape, low, high = self._parameters("uniform", size, working, low, high)
        width = high - low
        if not is_checked_now:
            width = self._moved(width, working)
            message = f"random.uniform: some high - low is negative, or not finite in {working}."
            width = refused_where(xp, ~((width >= least) & (width <= largest)), width, message)
        units = words.unit_floats(xp, self._draw(shape), working)
        return self._shaped(cast(xp, units * width + low, dtype), shape)

    def normal(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: DType = None
    ) -> Array:
        """Return normal floats of mean `loc` and standard deviation `scale`."""
        xp, dtype = self._xp, self._float_dtype("normal", dtype)
        is_checked_now = is_known(scale)
        if is_checked_now and np.any(np.asarray(scale) < 0):
            raise ValueError(f"random.normal: scale is {scale!r}, but must not be negative.")
        shape, loc, scale = self._parameters("normal", size, self._working(dtype), loc, scale)
        if not is_checked_now:
            scale = self._moved(scale, self._working(dtype))
            scale = refused_where(xp, scale < 0, scale, "random.normal: some scale is negative.")
        normals = words.normal_floats(xp, self._draw(shape), self._working(dtype))
        return self._shaped(cast(xp, normals * scale + loc, dtype), shape)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: DType = None,
        endpoint: bool = False,
    ) -> Array:
        """Return integers from `low` up to `high`, or from 0 up to `low`; int64 by default.

        The upper bound is left out, unless `endpoint` is set.
        """
        xp = self._xp
        dtype = self._dtype("integers", xp.int64 if dtype is None else dtype, "bool", "integral")
        low, high = (0, low) if high is None else (low, high)
        low, high = (self._bound(value) for value in (low, high))
        shape = draw_shape("integers", size, low, high)
        is_bad = self._bad_bounds(low, high, dtype, endpoint) if 0 not in shape else None
        start, stop = (
            words.signed(v) if type(v) is int else cast(xp, self._moved(v), xp.int64)[None, ...]
            for v in (low, high)
        )
        if type(low) is type(high) is int:
            offsets = self._below(shape, max(high - low + bool(endpoint), 1))
        elif any(getattr(bound, "ndim", 0) for bound in (low, high)):
            offsets = self._below(shape, stop - start + int(endpoint))
        else:
            offsets = self._below_unread(shape, stop - start + int(endpoint))
        result = self._shaped(cast(xp, offsets + start, dtype), shape)
        if is_bad is None:
            return result
        message = f"random.integers: some low and high enclose no value, or one outside {dtype}."
        return refused_where(xp, is_bad, result, message)

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """Return a copy of `x` shuffled along `axis`; for an integer, `arange(x)` shuffled."""
        count, values, axis = self._population("permutation", x, axis)
        order = self._xp.argsort(self._draw((count,)), stable=True)
        return order if values is None else self._xp.take(values, order, axis=axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Shuffle an array along `axis`, or a list, in place."""
        if isinstance(x, MutableSequence):
            normalize_axis("random.shuffle", axis, 1)
            items = list(x)
            for place, source in enumerate(np.asarray(self.permutation(len(x))).tolist()):
                x[place] = items[source]
            return
        if not getattr(x, "ndim", 0):
            raise TypeError(
                f"random.shuffle: x is a {type(x).__name__} with no axis to shuffle in place. "
                "Pass an array or a list, or use permutation."
            )
        axis = normalize_axis("random.shuffle", axis, x.ndim)
        if isinstance(x, np.ndarray):  # It stays on the host, so its dtype may be any.
            x[...] = x.take(np.asarray(self.permutation(x.shape[axis])), axis)
        else:
            x[...] = self.permutation(x, axis)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """Return a sample of the slices of `a` along `axis`, or of `arange(a)` for an integer.

        `p` holds their probabilities. The sample is in random order, whatever `shuffle` is.
        """
        xp = self._xp
        count, values, axis = self._population("choice", a, axis)
        shape = draw_shape("choice", size)
        wanted = math.prod(shape)
        if wanted > count and not (replace and count):
            raise ValueError(
                f"random.choice: cannot take {wanted} of {count} with replace={replace}. "
                "Ask for fewer, or give more to choose from."
            )
        if p is not None:
            picks = self._weighted_picks(p, count, wanted, replace)
        elif replace:
            picks = self._below((wanted,), max(count, 1))
        elif count > _ALWAYS_SORTED and wanted * _SPARSENESS <= count:
            picks = self._distinct_picks(count, wanted)
        else:
            picks = xp.argsort(self._draw((count,)), stable=True)[:wanted]
        if values is None:
            return xp.reshape(picks, shape)
        return xp.reshape(xp.take(values, picks, axis=axis), replaced(values.shape, axis, *shape))

    def _below(self, shape: Shape, span: Any) -> Array:
        if type(span) is int and span <= 2**32:
            return words.below_short(self._xp, self._draw(shape), span)
        span = words.signed(span) if type(span) is int else span
        with self._lock:
            first, second = self._draw(shape), self._draw(shape)
        return words.below(self._xp, first, second, span)

    def _below_unread(self, shape: Shape, span: Array) -> Array:
        """Draw and count as `_below` does for an int, given an array that holds only that."""
        xp, is_long = self._xp, (span <= 0) | (span > 2**32)
        with self._lock:
            first = self._draw(shape)
            second = xp.random._philox(self._counter, self._key, shape or (1,))
            self._counter += xp.astype(is_long[0, ...], xp.int64)
        short = words.below_short(xp, first, span)
        return xp.where(is_long, words.below(xp, first, second, span), short)

    def _bound(self, value: Any) -> Any:
        """Return a bound of `integers` as an int, an ndarray or an array on the device."""
        if not is_array_like(value):
            return as_integer("random.integers", "each bound", value)
        refuse_masked("random.integers", value)
        xp, value = (np, np.asarray(value)) if is_on_host(value) else (self._xp, value)
        if not xp.isdtype(value.dtype, "integral"):
            raise TypeError(f"random.integers: a bound is {value.dtype}, but must hold integers.")
        return int(value) if xp is np and not value.ndim else value

    def _bad_bounds(self, low: Any, high: Any, dtype: DType, endpoint: bool) -> Array:
        """Refuse bounds that the host can see to be bad. Return where the others are, or None."""
        xp = self._xp
        least, most = (0, 1) if dtype == xp.bool else (xp.iinfo(dtype).min, xp.iinfo(dtype).max)
        if not all(map(is_known, (low, high))):
            low, high = (v if type(v) is int else self._moved(v) for v in (low, high))
        is_bad = (
            compared(xp, operator.gt if endpoint else operator.ge, low, high)
            | compared(xp, operator.lt, low, least)
            | compared(xp, operator.gt, high, most + (not endpoint))
        )
        if not isinstance(is_bad, bool | np.ndarray):
            return is_bad
        if np.any(is_bad):
            raise ValueError(
                f"random.integers: low is {low} and high is {high}, but they must enclose one or "
                f"more values, and only those of {dtype}."
            )
        return None

    def _population(self, method: str, x: Any, axis: Any) -> tuple[int, Array, int]:
        """Return how many there are to draw from, their array (None for a range), and its axis."""
        name = f"random.{method}"
        refuse_masked(name, x)
        if not is_array_like(x) or getattr(x, "ndim", 1) == 0:
            (count,) = normalize_shape(name, x)
            return count, None, 0
        values = self._moved(x)
        axis = normalize_axis(name, axis, values.ndim)
        return values.shape[axis], values, axis

    def _distinct_picks(self, count: int, wanted: int) -> Array:
        """Return the first distinct values of a somewhat longer draw with replacement."""
        # A value is a repeat with a chance under 1 / _SPARSENESS. By Chernoff's bound, the spare
        # ones then run out with a chance under 1e-20.
        xp, length = self._xp, wanted + wanted // 4 + 32
        values = self._below((length,), count)
        places = xp.argsort(values, stable=True)
        ascending = xp.take(values, places)
        repeats_last = xp.where(ascending[1:] == ascending[:-1], places[1:] + length, places[1:])
        firsts = xp.sort(xp.concat([places[:1], repeats_last]))[:wanted]
        return xp.take(values, firsts % length)

    def _weighted_picks(self, p: Any, count: int, wanted: int, replace: bool) -> Array:
        refuse_masked("random.choice", p)
        xp, is_checked_now = self._xp, is_on_host(p)
        library, p = (np, np.asarray(p, np.float64)) if is_checked_now else (xp, self._moved(p))
        if tuple(p.shape) != (count,):
            raise ValueError(
                f"random.choice: p has shape {tuple(p.shape)}, but must be ({count},)."
            )
        if not is_checked_now and not (p.dtype == xp.float32 or p.dtype == xp.float64):
            p = xp.astype(p, xp.float32)
        is_bad = library.any(p < 0) | ~(library.abs(library.sum(p) - 1) <= _SUM_TOLERANCE)
        if not replace:
            is_bad = is_bad | (library.count_nonzero(p) < wanted)
        message = (
            "random.choice: p must sum to 1 and have no negative element, and without "
            f"replacement {wanted} or more that are not zero."
        )
        if is_checked_now and is_bad:
            raise ValueError(f"{message} Its sum is {p.sum()}.")
        if replace:
            # As integers, the running totals are exact, and so the same on every device.
            weights = self._moved(library.astype(p * _WEIGHT_SCALE, library.int64))
            totals = xp.cumulative_sum(weights)
            picks = xp.searchsorted(totals, self._below((wanted,), totals[-1:]), side="right")
        else:
            # Each candidate waits for an exponential time at its own rate, and the first win.
            # Even the least likely can be needed, and only logarithms hold every rate in float32.
            waits = -words.log_unit_floats(xp, self._draw((count,)), xp.float32)
            with np.errstate(divide="ignore", invalid="ignore"):
                rates = self._moved(library.astype(library.log(p), library.float32))
                times = xp.where(rates > -math.inf, xp.log(waits) - rates, math.inf)
            picks = xp.argsort(times)[:wanted]
        return picks if is_checked_now else refused_where(xp, is_bad, picks, message)


def _unpickled(key: int, counter: Array, get_namespace: Callable[..., Namespace]) -> Generator:
    return Generator(key, counter, get_namespace(counter))

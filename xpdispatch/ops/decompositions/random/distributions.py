"""A generator's distributions beyond the uniform and the normal."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, TypeVar
from typing import cast as typed

import numpy as np

from xpdispatch.ops.decompositions.random import counts, words
from xpdispatch.ops.decompositions.random.arguments import Shape, draw_shape, is_known
from xpdispatch.ops.decompositions.random.covariance import square_root
from xpdispatch.ops.decompositions.random.gamma import gamma_floats, gamma_parts
from xpdispatch.ops.decompositions.random.parameters import (
    NOT_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    RATE,
    SUCCESS,
    Parameters,
)
from xpdispatch.ops.decompositions.random.stream import Stream, into
from xpdispatch.ops.decompositions.support import cast, check_choice, padded
from xpdispatch.ops.types import Array, DType

F = TypeVar("F", bound=Callable[..., Any])


def _quiet(method: F) -> F:
    """Keep NumPy from warning of the candidates and branches that a sampler throws away."""

    @functools.wraps(method)
    def quiet(*args: Any, **kwargs: Any) -> Any:
        with np.errstate(all="ignore"):
            return method(*args, **kwargs)

    return typed(F, quiet)


class Distributions(Stream):
    """Methods with the names and arguments of those of `numpy.random.Generator`."""

    def standard_exponential(
        self, size: Any = None, dtype: DType = None, method: str = "zig", out: Array = None
    ) -> Array:
        """Return exponential floats of mean 1. Either `method` gives the same ones."""
        check_choice("random.standard_exponential", "method", method, ("zig", "inv"))
        shape, dtype = self._destination("standard_exponential", size, dtype, out)
        return into(out, self.exponential(size=shape, dtype=dtype))

    @_quiet
    def exponential(self, scale: Any = 1.0, size: Any = None, *, dtype: DType = None) -> Array:
        """Return exponential floats of mean `scale`."""
        given = Parameters(self, "exponential", dtype)
        scale = given.moved("scale", scale, NOT_NEGATIVE)
        shape = draw_shape("exponential", size, scale)
        return self._floats(given, self._exponentials(shape, given) * scale, shape)

    @_quiet
    def weibull(self, a: Any, size: Any = None, *, dtype: DType = None) -> Array:
        """Return Weibull floats of shape `a` and scale 1."""
        xp, given = self._xp, Parameters(self, "weibull", dtype)
        a = given.moved("a", a, NOT_NEGATIVE)
        shape = draw_shape("weibull", size, a)
        powers = xp.pow(self._exponentials(shape, given), 1 / a)
        return self._floats(given, xp.where(a == 0, 0.0, powers), shape)

    def laplace(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: DType = None
    ) -> Array:
        """Return double exponential floats, centred on `loc`."""
        return self._symmetric("laplace", lambda t: -self._xp.log(2 * t), loc, scale, size, dtype)

    def logistic(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: DType = None
    ) -> Array:
        """Return logistic floats, centred on `loc`."""
        log = self._xp.log
        return self._symmetric("logistic", lambda t: log((1 - t) / t), loc, scale, size, dtype)

    @_quiet
    def gumbel(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: DType = None
    ) -> Array:
        """Return Gumbel floats, whose mode is `loc`."""
        given = Parameters(self, "gumbel", dtype)
        loc, scale = given.moved("loc", loc), given.moved("scale", scale, NOT_NEGATIVE)
        shape = draw_shape("gumbel", size, loc, scale)
        logarithms = self._xp.log(self._exponentials(shape, given))
        return self._floats(given, loc - logarithms * scale, shape)

    @_quiet
    def lognormal(
        self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, *, dtype: DType = None
    ) -> Array:
        """Return floats whose logarithms are normal, of this mean and standard deviation."""
        given = Parameters(self, "lognormal", dtype)
        mean, sigma = given.moved("mean", mean), given.moved("sigma", sigma, NOT_NEGATIVE)
        shape = draw_shape("lognormal", size, mean, sigma)
        return self._floats(given, self._xp.exp(self._normals(shape, given) * sigma + mean), shape)

    def standard_gamma(
        self, shape: Any, size: Any = None, dtype: DType = None, out: Array = None
    ) -> Array:
        """Return gamma floats of scale 1, in `out` if it is given."""
        if out is not None:
            size, dtype = self._destination("standard_gamma", size, dtype, out)
        return into(out, self._gamma("standard_gamma", shape, 1.0, size, dtype))

    def gamma(
        self, shape: Any, scale: Any = 1.0, size: Any = None, *, dtype: DType = None
    ) -> Array:
        """Return gamma floats, whose mean is `shape * scale`."""
        return self._gamma("gamma", shape, scale, size, dtype)

    @_quiet
    def chisquare(self, df: Any, size: Any = None, *, dtype: DType = None) -> Array:
        """Return chi-squared floats with `df` degrees of freedom."""
        given = Parameters(self, "chisquare", dtype)
        df = given.moved("df", df, POSITIVE)
        shape = draw_shape("chisquare", size, df)
        halves = gamma_floats(self._draw_in_parts(shape, given.dtype), df / 2, given.least / 2)
        return self._floats(given, 2 * halves, shape)

    @_quiet
    def standard_t(self, df: Any, size: Any = None, *, dtype: DType = None) -> Array:
        """Return Student's t floats with `df` degrees of freedom."""
        xp, given = self._xp, Parameters(self, "standard_t", dtype)
        df = given.shape_of_gamma("df", df, POSITIVE)
        shape = draw_shape("standard_t", size, df)
        with self._lock:
            normals, draw = self._normals(shape, given), self._draw_in_parts(shape, given.dtype)
        base, decay = gamma_parts(draw, df / 2, given.least / 2)
        return self._floats(given, normals * xp.sqrt(df / 2 / base) * xp.exp(decay / df), shape)

    @_quiet
    def beta(self, a: Any, b: Any, size: Any = None, *, dtype: DType = None) -> Array:
        """Return beta floats, whose mean is `a / (a + b)`."""
        xp, given = self._xp, Parameters(self, "beta", dtype)
        a, b = given.shape_of_gamma("a", a, POSITIVE), given.shape_of_gamma("b", b, POSITIVE)
        shape = draw_shape("beta", size, a, b)
        with self._lock:
            first, second = (self._draw_in_parts(shape, given.dtype) for _ in range(2))
        x, y = gamma_parts(first, a, given.least), gamma_parts(second, b, given.least)
        least = xp.minimum(a, b)
        # Both variables may underflow where their ratio does not.
        lead = (y.decay * (least / b) - x.decay * (least / a)) / least
        shrunk = xp.exp(-xp.abs(lead))
        ours = xp.where(lead < 0, x.base * shrunk, x.base) / 2
        theirs = xp.where(lead < 0, y.base, y.base * shrunk) / 2
        return self._floats(given, ours / (ours + theirs), shape)

    @_quiet
    def dirichlet(self, alpha: Any, size: Any = None, *, dtype: DType = None) -> Array:
        """Return floats that sum to 1 along a last axis, with means in proportion to `alpha`."""
        xp, given = self._xp, Parameters(self, "dirichlet", dtype)
        alpha = given.shape_of_gamma("alpha", alpha, NOT_NEGATIVE)
        if alpha.ndim != 1:
            raise ValueError(
                f"random.dirichlet: alpha has shape {tuple(alpha.shape)}, but must have one axis."
            )
        shape = (*draw_shape("dirichlet", size), alpha.shape[0])
        base, decay = gamma_parts(self._draw_in_parts(shape, given.dtype), alpha)
        if not alpha.shape[0]:
            return self._floats(given, base, shape)
        # All the variables may underflow where their shares do not.
        unit = xp.clip(xp.max(alpha), max=1.0)
        lags = decay * (unit / alpha)
        weights = base * xp.exp((xp.min(lags, axis=-1, keepdims=True) - lags) / unit)
        weights = weights / xp.max(weights, axis=-1, keepdims=True)
        shares = weights / xp.sum(weights, axis=-1, keepdims=True)
        return self._floats(given, xp.where(alpha == 0, 0.0, shares), shape)

    @_quiet
    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        dtype: DType = None,
    ) -> Array:
        """Return normal vectors along a last axis. Every `method` gives the same ones."""
        given = Parameters(self, "multivariate_normal", dtype)
        check_choice(given.name, "check_valid", check_valid, ("warn", "raise", "ignore"))
        check_choice(given.name, "method", method, ("svd", "eigh", "cholesky"))
        mean, cov = given.moved("mean", mean), given.real("cov", cov)
        if mean.ndim != 1 or tuple(cov.shape) != 2 * tuple(mean.shape) or not mean.shape[0]:
            raise ValueError(
                f"{given.name}: mean has shape {tuple(mean.shape)} and cov {tuple(cov.shape)}, but "
                "they must be (N,) and (N, N), and not empty."
            )
        shape = (*draw_shape("multivariate_normal", size), mean.shape[0])
        root, is_valid, is_regular = square_root(np if is_known(cov) else self._xp, cov, tol)
        demand = "cov must be symmetric and positive-semidefinite"
        if method == "cholesky":
            if is_known(cov) and not is_regular:
                raise np.linalg.LinAlgError(f"{given.name}: cov is not positive definite.")
            given.refuse(~is_regular, "cov must be positive definite", cov)
        elif check_valid == "warn" and is_known(cov):
            if not is_valid:
                warnings.warn(f"{given.name}: {demand}.", RuntimeWarning, stacklevel=3)
        elif check_valid != "ignore":
            given.refuse(~is_valid, demand, cov)
        vectors = self._xp.matmul(self._normals(shape, given), self._moved(root, given.working))
        return self._floats(given, vectors + mean, shape)

    @_quiet
    def geometric(self, p: Any, size: Any = None) -> Array:
        """Return the number of trials up to the first success, as int64, which it stops at."""
        xp, given = self._xp, Parameters(self, "geometric", None)
        p = given.real("p", p, SUCCESS)
        shape = draw_shape("geometric", size, p)
        rate = self._moved(-(np if is_known(p) else xp).log1p(-p), given.working)
        failures = xp.floor(self._exponentials(shape, given) / rate)
        fits = failures < 2.0**63
        trials = xp.astype(xp.where(fits, failures, 0.0), xp.int64) + 1
        return given.checked(self._shaped(xp.where(fits, trials, 2**63 - 1), shape))

    @_quiet
    def poisson(self, lam: Any = 1.0, size: Any = None) -> Array:
        """Return Poisson counts of mean `lam`, as int64."""
        given = Parameters(self, "poisson", None)
        lam = given.real("lam", lam, RATE)
        shape = draw_shape("poisson", size, lam)
        draw = self._draw_in_parts(shape, given.dtype)
        result = counts.poisson_counts(draw, counts.split_mean(draw, lam, self._moved))
        return given.checked(self._shaped(result, shape))

    @_quiet
    def binomial(self, n: Any, p: Any, size: Any = None) -> Array:
        """Return the number of successes in `n` trials of chance `p`, as int64."""
        given = Parameters(self, "binomial", None)
        n, p = given.trials(n), given.real("p", p, PROBABILITY)
        shape = draw_shape("binomial", size, n, p)
        most = int(n.max(initial=0)) if is_known(n) else None
        return given.checked(self._shaped(self._successes(given, shape, n, p, 1 - p, most), shape))

    @_quiet
    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Array:
        """Return how `n` trials fall among the outcomes on the last axis of `pvals`, as int64.

        The last outcome has whatever chance the others leave.
        """
        xp, given = self._xp, Parameters(self, "multinomial", None)
        n, chances = given.trials(n), _completed(self, given, pvals)
        *batch, outcomes = chances.shape
        shape = draw_shape("multinomial", size, n, chances[..., 0])
        most = int(n.max(initial=0)) if is_known(n) else None
        # The trials go down a binary tree of the outcomes, with one binomial draw for each level.
        depth = (outcomes - 1).bit_length()
        chances = padded(xp, chances, len(batch), 0, 2**depth - outcomes)
        shares = xp.broadcast_to(self._moved(n)[..., None], (*shape, 1))
        with self._lock:
            for nodes in (2**level for level in range(depth)):
                halves = xp.reshape(chances, (*batch, nodes, 2, 2**depth // (2 * nodes)))
                left, right = xp.unstack(xp.sum(halves, axis=-1), axis=-1)
                both = xp.where(left + right > 0, left + right, 1.0)
                p, q = left / both, right / both
                hits = self._successes(given, (*shape, nodes), shares, p, q, most)
                shares = xp.reshape(xp.stack([hits, shares - hits], axis=-1), (*shape, 2 * nodes))
        return given.checked(xp.asarray(shares[..., :outcomes], copy=True))

    def _successes(
        self, given: Parameters, shape: Shape, n: Any, p: Any, q: Any, most: int | None
    ) -> Array:
        """Return binomial counts, from the chances of both outcomes. The rarer one is drawn."""
        xp, draw = self._xp, self._draw_in_parts(shape, given.dtype)
        rarer, is_flipped = (np if is_known(p) else xp).minimum(p, q), self._moved(q < p)
        trials, chance = self._moved(n), self._moved(rarer, given.working)
        is_exact = is_known(n) and is_known(p)
        mean = n * rarer if is_exact else xp.astype(trials, given.working) * chance
        split = counts.split_mean(draw, mean, self._moved, math.inf if most is None else most / 2)
        hits = counts.binomial_counts(draw, trials, chance, split, most)
        return xp.where(is_flipped, trials - hits, hits)

    @_quiet
    def _gamma(self, method: str, order: Any, scale: Any, size: Any, dtype: DType) -> Array:
        given = Parameters(self, method, dtype)
        order, least = given.moved("shape", order, NOT_NEGATIVE), given.least
        scale = given.moved("scale", scale, NOT_NEGATIVE)
        shape = draw_shape(method, size, order, scale)
        standard = gamma_floats(self._draw_in_parts(shape, given.dtype), order, least)
        return self._floats(given, standard * scale, shape)

    @_quiet
    def _symmetric(
        self,
        method: str,
        distance: Callable[[Array], Array],
        loc: Any,
        scale: Any,
        size: Any,
        dtype: DType,
    ) -> Array:
        """Return floats around `loc`, given the `distance` at which a tail of a chance starts."""
        xp, given = self._xp, Parameters(self, method, dtype)
        loc, scale = given.moved("loc", loc), given.moved("scale", scale, NOT_NEGATIVE)
        shape = draw_shape(method, size, loc, scale)
        tail, is_upper = words.tail_floats(xp, self._draw(shape), given.working)
        return self._floats(given, loc + xp.where(is_upper, scale, -scale) * distance(tail), shape)

    def _exponentials(self, shape: Shape, given: Parameters) -> Array:
        return words.exponential_floats(self._xp, self._draw(shape), given.working)

    def _normals(self, shape: Shape, given: Parameters) -> Array:
        return words.normal_floats(self._xp, self._draw(shape), given.working)

    def _floats(self, given: Parameters, values: Array, shape: Shape) -> Array:
        return given.checked(self._shaped(cast(self._xp, values, given.dtype), shape))


def _completed(stream: Stream, given: Parameters, pvals: Any) -> Array:
    """Return a multinomial's chances on the device, with the last what the others leave."""
    chances = given.real("pvals", pvals, PROBABILITY)
    if not chances.ndim or not chances.shape[-1]:
        raise ValueError(
            f"{given.name}: pvals has shape {tuple(chances.shape)}, but needs a last axis that is "
            "not empty."
        )
    xp = np if is_known(chances) else stream._xp
    rounding = 1e-12 if xp.finfo(chances.dtype).bits == 64 else 1e-6
    others, last = chances[..., :-1], chances[..., -1:]
    rest = 1 - xp.sum(others, axis=-1, keepdims=True)
    given.refuse(rest < -rounding, "pvals[..., :-1] must sum to 1 at most", chances)
    # A small last chance has digits that the subtraction lacks.
    last = xp.where(xp.abs(rest - last) <= rounding, last, xp.maximum(rest, 0.0))
    return stream._moved(xp.concat([others, last], axis=-1), given.working)

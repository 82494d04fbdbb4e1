"""The `special` extension, with the names and meanings of `scipy.special`."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from xpdispatch.ops.declaration import elementwise, op
from xpdispatch.ops.dtype_rules import floating_rule, real_floating_rule
from xpdispatch.ops.types import Array


@elementwise(real_floating_rule)
def digamma(x: Array, /) -> Array:
    """Return the derivative of `gammaln`."""


@elementwise(real_floating_rule)
def entr(x: Array, /) -> Array:
    """Return `-x * log(x)`, a term of an entropy. It is 0 at 0, and -inf below."""


@elementwise(real_floating_rule)
def erf(x: Array, /) -> Array:
    """Return the error function: `2 / sqrt(pi)` times the integral of `exp(-t**2)` from 0."""


@elementwise(real_floating_rule)
def erfc(x: Array, /) -> Array:
    """Return `1 - erf(x)`, without its loss of precision for large `x`."""


@elementwise(real_floating_rule)
def erfinv(x: Array, /) -> Array:
    """Return the inverse of `erf`."""


@elementwise(real_floating_rule)
def expit(x: Array, /) -> Array:
    """Return the logistic function, `1 / (1 + exp(-x))`."""


@elementwise(real_floating_rule)
def gamma(x: Array, /) -> Array:
    """Return the gamma function, which is `(x - 1)!` at whole numbers and NaN at negative ones."""


@elementwise(real_floating_rule)
def gammaln(x: Array, /) -> Array:
    """Return the logarithm of the gamma function's magnitude."""


@elementwise(real_floating_rule)
def logit(x: Array, /) -> Array:
    """Return `log(x / (1 - x))`, the inverse of `expit`."""


@elementwise(real_floating_rule)
def ndtr(x: Array, /) -> Array:
    """Return the probability that a standard normal variable is below `x`."""


@elementwise(real_floating_rule)
def ndtri(x: Array, /) -> Array:
    """Return the inverse of `ndtr`: the quantile of a standard normal variable."""


@op
def polygamma(n: Array | int, x: Array, /) -> Array:
    """Return the derivative of order `n` of `digamma`, in the float dtype of `x`.

    An array of orders widens that to the default float, as in SciPy.
    """


@elementwise(floating_rule)
def xlogy(x: Array | complex, y: Array | complex, /) -> Array:
    """Return `x * log(y)`, which is 0 where `x` is 0 and `y` is not NaN."""

# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

from typing import TypeAlias
from xpdispatch.backends.opencl.array import Array as Array

_Array: TypeAlias = Array

__all__ = [
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "gamma",
    "gammaln",
    "logit",
    "ndtr",
    "ndtri",
    "polygamma",
    "xlogy",
]

def digamma(x: _Array, /) -> _Array:
    """Return the derivative of `gammaln`."""

def entr(x: _Array, /) -> _Array:
    """Return `-x * log(x)`, a term of an entropy. It is 0 at 0, and -inf below."""

def erf(x: _Array, /) -> _Array:
    """Return the error function: `2 / sqrt(pi)` times the integral of `exp(-t**2)` from 0."""

def erfc(x: _Array, /) -> _Array:
    """Return `1 - erf(x)`, without its loss of precision for large `x`."""

def erfinv(x: _Array, /) -> _Array:
    """Return the inverse of `erf`."""

def expit(x: _Array, /) -> _Array:
    """Return the logistic function, `1 / (1 + exp(-x))`."""

def gamma(x: _Array, /) -> _Array:
    """Return the gamma function, which is `(x - 1)!` at whole numbers and NaN at negative ones."""

def gammaln(x: _Array, /) -> _Array:
    """Return the logarithm of the gamma function's magnitude."""

def logit(x: _Array, /) -> _Array:
    """Return `log(x / (1 - x))`, the inverse of `expit`."""

def ndtr(x: _Array, /) -> _Array:
    """Return the probability that a standard normal variable is below `x`."""

def ndtri(x: _Array, /) -> _Array:
    """Return the inverse of `ndtr`: the quantile of a standard normal variable."""

def polygamma(n: _Array | int, x: _Array, /) -> _Array:
    """Return the derivative of order `n` of `digamma`, in the float dtype of `x`.

    An array of orders widens that to the default float, as in SciPy.
    """

def xlogy(x: _Array | complex, y: _Array | complex, /) -> _Array:
    """Return `x * log(y)`, which is 0 where `x` is 0 and `y` is not NaN."""

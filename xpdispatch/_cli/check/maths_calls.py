"""Calls of NumPy's mathematical functions."""

from __future__ import annotations

from typing import Any

from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import calls


def _matrix(f: Any, a: Inputs) -> Any:
    return f(a("mn"))


def _pair(f: Any, a: Inputs) -> Any:
    return f(a("mn"), a("mn"))


def _vectors(f: Any, a: Inputs) -> Any:
    return f(a("n"), a("h"))


def _single(a: Inputs, *results: Any) -> list[Any]:
    """Return results in float32, for those that follow from float32 whatever their dtype."""
    return [a.xp.astype(x, a.xp.float32) for x in results]


def _tensor(a: Inputs) -> Any:
    """Return one matrix, with a first axis of size 1."""
    return a.matrices()[:1, ...] if a.last else a("1hh")


def _steps(a: Inputs, axis: str) -> Any:
    """Return uneven coordinates with no ties."""
    return a.xp.cumsum(a.positive(axis))


# Elementwise

calls("cbrt deg2rad degrees exp2 fabs fix frexp i0 modf rad2deg radians rint sinc", "f", _matrix)
calls("divmod fmod heaviside logaddexp2", "f", _pair)
calls("fmax fmin", "f", lambda f, a: f(a.with_nans("mn"), a.with_nans("mn")))
calls("float_power", "f", lambda f, a: f(a.positive("mn"), a("mn")))
calls("ldexp", "f", lambda f, a: f(a("mn"), a.indices("mn")))
calls("gcd lcm", "b", lambda f, a: f(*(a.xp.astype(a.indices("mn") * 6, a.xp.int8) for _ in "ab")))
calls("bitwise_count", "b", lambda f, a: f(a.indices("mn") * -77))
calls("isposinf isneginf", "f", lambda f, a: f(a("mn") / a.with_zeros("mn")))
calls("iscomplex isreal", "c", lambda f, a: f(a.with_zeros("mn")))
calls("angle", "c", _matrix, deg=True)
calls("isclose allclose", "f", _pair, rtol=0.5, atol=0.25, equal_nan=True)
calls("nan_to_num", "f", lambda f, a: f(a.with_nans("mn")), copy=True, nan=2, posinf=3, neginf=4)

# Products and linear algebra

calls("dot", "f", lambda f, a: f(a("mn"), a("nk")))
calls("inner vdot", "f", _pair)
calls("outer kron", "f", lambda f, a: f(a("m3"), a("3c")))
calls("matvec", "f", lambda f, a: f(a("mhk"), a("k")))
calls("vecmat", "f", lambda f, a: f(a("h"), a("mhk")))
calls("cross", "f", lambda f, a: f(a("333"), a("333")), axisa=0, axisb=2, axisc=1)
calls("cross", "f", lambda f, a: f(a("3m"), a("3m"), axis=0))
calls("trace", "f", lambda f, a: f(a("hmh"), dtype=a.dtype), offset=1, axis1=2, axis2=0)
calls("linalg.norm", "f", _matrix, ord=1, axis=(1, 0), keepdims=True)
calls("linalg.cond", "f", lambda f, a: f(a.matrices()), p=1)
calls("linalg.lstsq", "f", lambda f, a: f(a("kc"), a("k")), rcond=1e-3)
calls("linalg.multi_dot", "f", lambda f, a: f([a("mk"), a("kh"), a("h")]))
calls("linalg.tensorinv", "f", lambda f, a: f(_tensor(a), ind=2))
calls("linalg.tensorsolve", "f", lambda f, a: f(_tensor(a), a("1h")), axes=(1,))
calls(
    "linalg.solve_triangular",
    "f",
    lambda f, a: f(a.matrices(), a("mhc")),
    trans="T",
    lower=True,
    unit_diagonal=True,
    overwrite_b=True,
    check_finite=False,
)
calls(
    "fft.fft2 fft.ifft2 fft.irfft2",
    "c",
    lambda f, a: f(a("mhk")),
    s=(72, 16),
    axes=(2, 1),
    norm="ortho",
)
calls("fft.rfft2", "f", lambda f, a: f(a("mhk")), s=(72, 16), axes=(2, 1), norm="ortho")

# Statistics


def _partitioned(f: Any, a: Inputs) -> Any:
    return f(a("mn"), 5)[:, 5]  # The order on either side is free.


def _argpartitioned(f: Any, a: Inputs) -> Any:
    return a.xp.take_along_axis(x := a("mn"), f(x, 5), axis=1)[:, 5]


def _histogram(f: Any, a: Inputs) -> Any:
    return _single(a, *f(a("mn"), 8, (-4, 4), weights=a.positive("mn")))


calls("ptp", "f", _matrix, axis=1, keepdims=True)
calls(
    "average", "f", lambda f, a: f(a("mn"), a.last, a.positive("n")), returned=True, keepdims=True
)
calls("cov", "f", lambda f, a: f(a("cn"), a("n")), bias=True)
calls(
    "cov",
    "f",
    lambda f, a: f(a("nc"), None, False, ddof=2, fweights=a.indices("n"), aweights=a.positive("n")),
)
calls("cov corrcoef", "f", lambda f, a: f(a("nc"), a("n3"), rowvar=False, dtype=a.dtype))
calls("percentile", "f", lambda f, a: f(a("mn"), 30, a.last), method="higher", keepdims=True)
calls(
    "nanpercentile",
    "f",
    lambda f, a: f(a.with_nans("cn"), 30, a.last),
    method="higher",
    keepdims=True,
)
calls("partition", "f", _partitioned, axis=1, kind="introselect")
calls("argpartition", "f", _argpartitioned, axis=1, kind="introselect")
calls("digitize", "f", lambda f, a: f(a("mn"), a.ascending("h")), right=True)
calls("histogram", "f", lambda f, a: f(a("mn"), 8, (-4, 4)), density=True)
calls("histogram", "f", _histogram)
calls("histogram_bin_edges", "f", _matrix, bins="sturges", range=(-2, 2), weights=None)
calls(
    "histogram2d",
    "f",
    lambda f, a: f(a("n"), a("n"), 4, [(-4, 4)] * 2, weights=a.positive("n")),
    density=True,
)
calls(
    "histogramdd",
    "f",
    lambda f, a: f(a("n3"), 2, [(-4, 4)] * 3, weights=a.positive("n")),
    density=True,
)

# Calculus, signals and polynomials

calls("gradient", "f", lambda f, a: f(a("hn"), 0.5, _steps(a, "n")), axis=(0, 1), edge_order=2)
calls("trapezoid", "f", _matrix, dx=0.5, axis=0)
calls("trapezoid", "f", lambda f, a: f(a("mn"), x=a("n")))
calls("ediff1d", "f", _matrix, to_end=[1, 2], to_begin=3)
calls("unwrap", "f", _matrix, discont=3, axis=0, period=4)
calls("interp", "f", lambda f, a: f(a("mn"), _steps(a, "c"), a("c")), left=5, right=6)
calls("interp", "f", lambda f, a: f(a("mn"), _steps(a, "c"), a("c"), period=32))
calls("logspace", "f", lambda f, a: f(a("m"), 2, 7, dtype=a.dtype), endpoint=False, base=2, axis=1)
calls(
    "geomspace", "f", lambda f, a: f(a.positive("m"), 9, 7, dtype=a.dtype), endpoint=False, axis=1
)
calls("convolve correlate", "f", _vectors, mode="same")
calls("bartlett blackman hamming hanning", "b", lambda f, a: f(a.size("m")))
calls("kaiser", "b", lambda f, a: f(a.size("m"), 5))
calls("polyadd polysub polymul", "f", _vectors)
calls("polyval", "f", lambda f, a: f(a("c"), a("mn")))
calls("polyder", "f", lambda f, a: f(a("m")), m=2)
calls("polyint", "f", lambda f, a: f(a("m")), m=2, k=[1, 2])
calls("vander", "f", lambda f, a: f(a("m")), N=4, increasing=True)
calls("poly", "f", lambda f, a: f(a("c")))
calls("roots", "f", lambda f, a: a.xp.sort(abs(f(a("c")))))
calls("polyfit", "f", lambda f, a: _single(a, *f(a("k"), a("k"), 2, full=True)[:2]))
calls(
    "polyfit",
    "f",
    lambda f, a: _single(a, *f(a("k"), a("k"), 2, 1e-4, w=a.positive("k"), cov=True)),
)

# Special functions

calls("special.digamma special.gamma", "f", _matrix)
calls("special.erfinv", "f", lambda f, a: f(a("mn") / 4))
calls("special.ndtri", "f", lambda f, a: f(a.positive("mn") / 4))
calls("special.polygamma", "f", lambda f, a: f(2, a.positive("mn")))

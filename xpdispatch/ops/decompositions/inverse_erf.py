"""The inverse of `erf`, by polynomials in `w = -log(1 - y**2)`, after Giles.

Each is a Chebyshev series, cut where its terms are lost in the dtype's rounding.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from xpdispatch.ops.types import Array, Namespace


class _Fit(NamedTuple):
    """A polynomial on an interval, which is mapped to -1 and 1. The lowest power comes first."""

    low: float
    high: float
    coefficients: str

    def __call__(self, x: Array) -> Array:
        mapped = (x - (self.low + self.high) / 2) * (2 / (self.high - self.low))
        *lower, highest = map(float, self.coefficients.split())
        total = highest * mapped + lower.pop()
        for coefficient in reversed(lower):
            total = total * mapped + coefficient
        return total


_TAIL_FROM = 6.25

# These give x / y from w.
_CENTRE_SINGLE = _Fit(0, _TAIL_FROM, """
    1.65365457 0.750494325 -0.0589229517 -0.0226044358 0.0178128748 -0.00413828067
    -0.00129109545 0.00123834787 -0.000226588107 -0.000130739132 5.93422194e-05
""")  # fmt: skip
_CENTRE = _Fit(0, _TAIL_FROM, """
    1.6536545626831027 0.7504943200799635 -0.058922567103787134 -0.022604447453450232
    0.01780836181873851 -0.004137314377403391 -0.0012716922767024804 0.001232485568550093
    -0.0002643935887486061 -0.00011688883906368398 9.336693850145469e-05 -1.5027713926607673e-05
    -1.12556848303199e-05 7.1300663740767115e-06 -6.87597660449069e-07 -1.059336931327948e-06
    5.455731449441755e-07 -1.0167881522843899e-08 -1.0509863560329017e-07 3.9142671001331085e-08
    9.050516362783658e-09 -8.557984074479201e-09 -8.186442916595773e-11 7.680990475576525e-10
""")  # fmt: skip

# These give u * x / y from u = 1 / sqrt(w), as far as the least subnormal reaches.
_TAIL_SINGLE = _Fit(3 / 32, 13 / 32, """
    0.959945955 -0.0309669211 0.0019680919 0.00215982085 -0.000335262083 0.000537227041
    0.000518782784 0.0001761281 -0.000271434148 -0.000184454997 5.152645e-05 5.22253752e-05
""")  # fmt: skip
_NEAR_TAIL = _Fit(5 / 32, 13 / 32, """
    0.9538482434653854 -0.023940569317035813 0.002073386686731439 0.001120370839364967
    0.00021380143810653503 0.00039361989502678825 0.00010499544990780781 -0.00013054315765496704
    -0.00010163744578508382 4.9684497972927475e-05 5.371749822869004e-05 -2.772190863858241e-05
    -2.225105450089339e-05 1.8332106778612265e-05 5.233570736775145e-06 -1.0501142746640044e-05
    1.8248671559334623e-06 4.227101644620776e-06 -3.006182995923363e-06 -6.830339570931131e-07
    1.8924817179087405e-06 -4.221880179603297e-07 -7.235035345241943e-07 3.5229140125233936e-07
    1.6403415471392987e-07 -1.1374709070481388e-07 -1.7081850194873517e-08
    1.4960612853568646e-08
""")  # fmt: skip
_FAR_TAIL = _Fit(1 / 32, 5 / 32, """
    0.9901036362766277 -0.010282389264163423 -0.001490422838546959 0.0004272210029463635
    -7.271858579931681e-05 1.8931731826697487e-05 -6.426757219224813e-06 2.4575800334236993e-06
    -1.023383523871784e-06 4.543916901136657e-07 -2.1183862828285802e-07 1.0371559872708789e-07
    -5.234330647642342e-08 2.3495314143284636e-08 -1.1125008946090596e-08 1.3190748894691232e-08
    -9.013001484396765e-09 -5.725814983354326e-09 5.134958912900859e-09 7.603876877066686e-09
    -5.6045528466963045e-09 -3.389057165816188e-09 2.4448744344480634e-09 9.796478198147465e-10
    -6.537227421691026e-10
""")  # fmt: skip


def inverse_erf(xp: Namespace, y: Array, complement: Array) -> Array:
    """Solve `erf(x) == y`. `complement` is `1 - abs(y)`, with all its digits."""
    is_single, q = y.dtype == xp.float32, xp.where(complement <= 0, 0.5, complement)
    w = -xp.log(q * (2 - q))
    is_central = w < _TAIL_FROM
    centre = (_CENTRE_SINGLE if is_single else _CENTRE)(xp.where(is_central, w, 0.0))
    root = xp.sqrt(xp.where(is_central, _TAIL_FROM, w))
    u = 1 / root
    tail = (
        _TAIL_SINGLE(u) if is_single else xp.where(u < _FAR_TAIL.high, _FAR_TAIL(u), _NEAR_TAIL(u))
    )
    ratio = xp.where(is_central, centre, tail * root)
    return y * xp.where(complement == 0, math.inf, xp.where(complement < 0, math.nan, ratio))

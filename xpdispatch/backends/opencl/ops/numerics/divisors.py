"""`gcd` as a loop in C. Its decomposition must unroll as many steps as the slowest pair needs."""

from __future__ import annotations

from functools import cache
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.codegen.math import custom
from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.ops.elementwise import record_map
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import may_decline

# Stein's algorithm, which needs no division. `63 - clz(x & -x)` counts the trailing zeros.
_STEIN: Final = """
ulong u = abs(a), v = abs(b);
if (u == 0 || v == 0) return u | v;
int twos = 63 - clz((u | v) & -(u | v));
u >>= 63 - clz(u & -u);
while (v != 0) {
    v >>= 63 - clz(v & -v);
    ulong least = min(u, v);
    v = max(u, v) - least;
    u = least;
}
return u << twos;
"""


@cache
def _rule(dtype: DType) -> custom.CustomRule:
    function = custom.make_function(_STEIN, {"a": dtype, "b": dtype}, dtype, dtype)
    return custom.CustomRule("gcd", (dtype, dtype), dtype, function)


@implements("gcd")
@may_decline
def gcd(x1: Any, x2: Any, /) -> Any:
    arrays = [x for x in (x1, x2) if isinstance(x, Array)]
    if not arrays or not all(isinstance(x, Array) or type(x) is int for x in (x1, x2)):
        return NotImplemented
    if np.dtype(dtype := xp.result_type(x1, x2)).kind not in "iu":
        return NotImplemented  # The decomposition words the error.
    return record_map(arrays[0]._context, _rule(dtype), [x1, x2])

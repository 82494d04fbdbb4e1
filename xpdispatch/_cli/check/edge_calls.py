"""Variants at the edges: negative, empty, extreme and mixed arguments, and bad ones."""

from __future__ import annotations

from math import inf, nan
from typing import Any

import numpy as np

from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import CALLS, FLOATING, INTEGER, REAL, Apply, refusals, variants
from xpdispatch.ops.table import OPS


def _matrix(f: Any, a: Inputs) -> Any:
    return f(a("mh"))


def _stack(f: Any, a: Inputs) -> Any:
    return f(a.near_one("m3h"))


def _hollow(a: Inputs) -> Any:
    return a.given(np.ones((3, 0)))


def _extreme_pair(f: Any, a: Inputs) -> Any:
    return f(a.extremes()[:, None], a.extremes())


def _special(arity: int) -> Apply:
    return lambda f, a: f(*a.special(arity))


def _mixed(left: str, right: str) -> Apply:
    return lambda f, a: f(a.given([1, 2, 100], left), a.given([3, 1, 2], right))


# Elementwise

for _name, _op in OPS.items():
    _takes_floats = _name in CALLS and any("f" in call.kinds for call in CALLS[_name])
    if _op.is_elementwise and _op.is_standard and _takes_floats and _name not in ("clip", "where"):
        variants(_name, "f", _special(_op.arity), topic="special values")

_FOR_REALS = "add multiply floor_divide remainder pow equal less"
_FOR_BITS = "bitwise_and bitwise_xor bitwise_left_shift bitwise_right_shift"
_FOR_FLOATS = "divide atan2 nextafter"
for _names, _kinds in ((_FOR_REALS, "if"), (_FOR_BITS, "i"), (_FOR_FLOATS, "f")):
    variants(_names, _kinds, lambda f, a: f(a.positive("m1"), a.positive("h")), topic="broadcast")
    variants(_names, _kinds, lambda f, a: f(a("mh"), 3), topic="scalar")
    variants(_names, _kinds, lambda f, a: f(3, a.positive("mh")), topic="scalar")
    refusals(_names, _kinds[-1], lambda f, a: f(a("mh"), a("m")), topic="bad shape")
variants(f"{_FOR_REALS} {_FOR_BITS}", "i", _mixed("int8", "int32"), topic="promotion")
variants("add multiply less bitwise_and", "u", _mixed("uint8", "int8"), topic="promotion")
variants("add multiply divide equal", "c", _mixed("float32", "complex64"), topic="promotion")
variants("add multiply", "c", lambda f, a: f(a.given([1, 2], "float32"), 2j), topic="promotion")
variants(
    "floor_divide remainder", "i", lambda f, a: f(a("mh"), -a.positive("mh")), topic="negative"
)
variants("pow", "f", lambda f, a: f(a("mh"), -3), topic="negative")
variants("equal less maximum bitwise_and bitwise_xor", INTEGER, _extreme_pair, topic="extreme")
variants(
    "floor_divide remainder bitwise_right_shift",
    INTEGER,
    lambda f, a: f(a.extremes(), 3),
    topic="extreme",
)
variants("equal less", "f", _extreme_pair, topic="extreme")
variants("abs floor ceil round", "f", lambda f, a: f(a.extremes()), topic="extreme")
# Divided by the argument, since the tolerance near zero is absolute.
variants(
    "expm1 log1p sin sinh tan tanh asin asinh atan atanh",
    "f",
    lambda f, a: f(x := a.given([1e-20, -1e-9, 1e-5])) / x,
    topic="near zero",
)
variants("where", "if", lambda f, a: f(a.mask("m1"), a("h"), 2), topic="scalar")
variants("where", "if", lambda f, a: f(a.mask("mh"), 2, a("h")), topic="scalar")
variants(
    "where",
    "i",
    lambda f, a: f(a.mask("3"), a.given([1, 2, 3], "int8"), a.given([300, 400, 500], "int16")),
    topic="promotion",
)
variants(
    "where",
    "f",
    lambda f, a: f(a.given([0, 1, 1], "bool"), a.given([nan, 1, inf]), a.given([2, inf, nan])),
    topic="special values",
)
variants("clip", "if", _matrix, {"min": -1}, {"max": 1})

# Creation and dtypes

variants("arange", "if", lambda f, a: f(5, -4, -2, dtype=a.dtype), topic="negative")
variants("arange", "if", lambda f, a: f(5, 2, dtype=a.dtype), topic="empty")
variants("arange", "b", lambda f, a: f(0.5, 2, 0.25))
variants("tril triu", "f", _matrix, {"k": -2}, topic="negative")
variants("astype", "f", lambda f, a: f(a.given([nan, -0.0, 0.25]), a.xp.bool))
variants("astype", "i", lambda f, a: f(a.extremes(), a.dtype), topic="extreme")
refusals("asarray", "f", lambda f, a: f(a("h"), dtype=a.xp.int32, copy=False), topic="needs a copy")

# Manipulation and indexing

variants("reshape", "f", lambda f, a: f(a("m3h"), (3, -1, 3)), topic="negative")
variants("reshape", "f", lambda f, a: f(a("11"), ()), topic="0-d")
variants("permute_dims", "f", lambda f, a: f(a("m3h"), (-1, 0, -2)), topic="negative")
variants("broadcast_to", "f", lambda f, a: f(a("m1"), (9, 0)), topic="empty")
variants("concat", "f", lambda f, a: f((a("mh"), a("m3"), a("m1"))), {"axis": -1}, {"axis": None})
variants("concat", "f", lambda f, a: f([a("33"), _hollow(a)], axis=1), topic="empty")
variants("concat", "f", lambda f, a: f([a("h")]))
variants("concat", "i", lambda f, a: _mixed("int8", "int16")(lambda *x: f(x), a), topic="promotion")
variants("flip unstack", "f", _matrix, {"axis": -2}, topic="negative")
variants("roll", "f", lambda f, a: f(a("mh"), (-2, 21), axis=(0, -1)), topic="negative")
variants("repeat", "f", lambda f, a: f(a("mh"), a.indices("m"), axis=0), topic="counts")
variants("take", "f", lambda f, a: f(a("h"), a.indices("m")))
variants("take", "f", lambda f, a: f(a("mch"), a.indices("3")), {"axis": 0}, {"axis": 1})
variants("take", "f", lambda f, a: f(a("mh"), a.indices("m") - 4, axis=1), topic="negative")
variants("take", "f", lambda f, a: f(a("mh"), a.given([], "int32"), axis=1), topic="empty")
refusals("take", "f", lambda f, a: f(a("3"), a.given([3], "int32")), topic="out of range")
refusals("take", "f", lambda f, a: f(a("mh"), a.indices("3"), axis=2), topic="bad axis")
refusals("reshape", "f", lambda f, a: f(a("mh"), (10, 10)), topic="bad shape")
refusals("broadcast_to", "f", lambda f, a: f(a("mh"), (9, 3)), topic="bad shape")
refusals("permute_dims", "f", lambda f, a: f(a("mh"), (0, 0)), topic="bad axis")
refusals("concat", "f", lambda f, a: f([a("mh"), a("m3")]), topic="bad shape")

# Reductions, scans and sorting

_REDUCTIONS = "sum prod max min mean all any"
variants(_REDUCTIONS, "f", _stack, {"axis": (0, -1)}, {"axis": -2}, {"keepdims": True})
variants("sum prod max", "f", _stack, {"axis": (2, 0), "keepdims": True})
variants("sum prod max", "f", _stack, {"axis": ()}, topic="no axes")
variants("sum prod max", "f", lambda f, a: f(a("")), topic="0-d")
variants("sum prod all any", "f", lambda f, a: f(_hollow(a)), {}, {"axis": 1}, topic="empty")
variants("max", "if", lambda f, a: f(-a.positive("mh"), axis=0), topic="negative")
variants("max min argsort sort", REAL, lambda f, a: f(a.extremes()), topic="extreme")
variants("sum prod", "i", lambda f, a: f(a.given([100, 100], "int8")), topic="promotion")
variants(
    "cumulative_sum cumulative_prod cumsum cumprod",
    "i",
    lambda f, a: f(a.given([100, 100], "int8")),
    topic="promotion",
)
variants("cumulative_sum cumulative_prod", "f", _stack, {"axis": -2, "include_initial": True})
variants(
    "cumulative_sum cumulative_prod",
    "f",
    lambda f, a: f(_hollow(a), axis=1),
    {},
    {"include_initial": True},
    topic="empty",
)
variants("argsort sort", "f", lambda f, a: f(a("m3h")), {"axis": -2}, {"descending": True})
variants("argsort sort", "f", lambda f, a: f(a.with_nans("mh")), topic="special values")
refusals("max argmax", "f", lambda f, a: f(_hollow(a), axis=1), topic="empty")
refusals(
    "sum prod max cumulative_sum cumulative_prod argsort",
    "f",
    lambda f, a: f(a("mh"), axis=2),
    topic="bad axis",
)

# Products and linear algebra


def _general(a: Inputs) -> Any:
    """Return matrices that are not symmetric, and whose determinants have both signs."""
    x = np.array([[[1, 4, 0], [3, 1, 1], [0, 2, 5]], [[4, 1, 2], [0, 3, 1], [1, 0, 5]]])
    return a.given(x + 1j * np.tri(3) if a.dtype_name.startswith("complex") else x)


variants("matmul", "f", lambda f, a: f(a("h"), a("h")), topic="vector")
variants("matmul", "f", lambda f, a: f(a("h"), a("mh3")), topic="vector")
variants("matmul", "f", lambda f, a: f(a("m3h"), a("h")), topic="vector")
variants("matmul", "f", lambda f, a: f(a("m13h"), a("chm")), topic="broadcast")
variants("matmul", "f", lambda f, a: f(_hollow(a), a.given(np.ones((0, 2)))), topic="empty")
variants("matmul", "c", _mixed("float32", "complex64"), topic="promotion")
refusals("matmul", "f", lambda f, a: f(a("mh"), a("mh")), topic="bad shape")
variants("linalg.det linalg.inv linalg.slogdet", FLOATING, lambda f, a: f(_general(a)))
variants("linalg.solve", FLOATING, lambda f, a: f(_general(a), a("3")))
variants("linalg.solve", "f", lambda f, a: f(_general(a), a("3c")), topic="broadcast")
variants("linalg.eigvals", "f", lambda f, a: a.xp.sort(a.xp.imag(f(a.given([[1, -2], [2, 1]])))))
variants("linalg.matrix_power", "f", lambda f, a: f(_general(a), -2), topic="negative")
refusals("linalg.cholesky linalg.eigh linalg.slogdet", "f", _matrix, topic="bad shape")

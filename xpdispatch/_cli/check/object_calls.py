"""Calls of what the standard asks of the array itself: indexing, operators and attributes."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import (
    ANY,
    FLOATING,
    NUMERIC,
    TRANSFER,
    Apply,
    calls,
    refusals,
    variants,
)


def _matrix(f: Any, a: Inputs) -> Any:
    return f(a("mh"))


# Transfers

calls(TRANSFER, ANY, lambda f, a: f(np.eye(3, 4, dtype=a.dtype_name), a.device))
variants(TRANSFER, "f", lambda f, a: f(np.eye(3, 4, dtype="f")[::-1].T, a.device), topic="negative")
variants(
    TRANSFER,
    "f",
    lambda f, a: f(np.broadcast_to(np.float32(2), (2, 3)), a.device),
    topic="broadcast",
)
variants(TRANSFER, "f", lambda f, a: f(np.ones((), "f"), a.device), topic="0-d")
variants(TRANSFER, "f", lambda f, a: f(np.ones((0, 3), "f"), a.device), topic="empty")

# Indexing and assignment


def _read(key: Any) -> Apply:
    return lambda f, a: f(a("m3h"), key(a) if callable(key) else key)


def _written(key: Any, value: Any = 1) -> Apply:
    def call(f: Any, a: Inputs) -> Any:
        x = a.xp.asarray(a("m3h"), copy=True)
        f(x, *(each(a) if callable(each) else each for each in (key, value)))
        return x

    return call


def _arrays(a: Inputs, shift: int = 0) -> tuple[Any, ...]:
    """Return index arrays that broadcast, and pick no element twice."""
    indexing = a.xp.__array_namespace_info__().default_dtypes()["indexing"]
    rows, columns = a.given([[2], [0]], "int32") - shift, a.given([1, 0, 2], "int32") - shift
    return a.xp.astype(rows, indexing), a.xp.astype(columns, indexing), 4


_KEYS = {
    "": (np.s_[2, 1, 3], np.s_[1, ...], np.s_[..., 2:17:3], np.s_[:4, 1, 5:], ...),
    "negative": (np.s_[-1, -3, -2], np.s_[::-1, :, -2:3:-4], np.s_[-3:, ...]),
    "empty": (np.s_[4:2, ...],),
    "new axis": (np.s_[None, :, 0, None, ...],),
    "mask": (lambda a: a.mask("m3h"), lambda a: a.mask("m")),
    "index arrays": (_arrays, lambda a: _arrays(a, 3)),
}

calls("x.__getitem__", ANY, lambda f, a: f(a("mh"), np.s_[1:, ::2]))
calls("x.__setitem__", ANY, _written(np.s_[..., 1, :], lambda a: a("mh")))
for _topic, _keys in _KEYS.items():
    for _key in _keys:
        variants("x.__getitem__", "f", _read(_key), topic=_topic)
        variants("x.__setitem__", "f", _written(_key), topic=_topic)
variants("x.__getitem__", "f", lambda f, a: f(a(""), ()), topic="0-d")
variants("x.__setitem__", "f", _written(np.s_[::-2, ...], lambda a: a("h")), topic="broadcast")
variants("x.__setitem__", "f", _written(np.s_[2, 1, ::-1], lambda a: a("h")), topic="negative")
refusals("x.__getitem__", "f", _read(np.s_[9, ...]), topic="out of range")
refusals("x.__getitem__", "f", _read(np.s_[0, 0, 0, 0]), topic="bad shape")
refusals("x.__setitem__", "f", _written(np.s_[9, ...]), topic="out of range")
refusals("x.__setitem__", "f", _written(..., lambda a: a("m")), topic="bad shape")


def _shifted(f: Any, a: Inputs) -> Any:
    x = a.xp.asarray(a("h"), copy=True)
    f(x, np.s_[1:], x[:-1])
    return x


variants("x.__setitem__", "f", _shifted, topic="overlap")

# Operators


def _pair(f: Any, a: Inputs) -> Any:
    return f(a("mh"), a.positive("h"))


def _positive_pair(f: Any, a: Inputs) -> Any:
    return f(a.positive("mh"), a.positive("h"))


def _updated(f: Any, a: Inputs) -> Any:
    return f(a.xp.asarray(a.positive("mh"), copy=True), a.positive("h"))


def _updated_in_place(f: Any, a: Inputs) -> Any:
    f(x := a.xp.asarray(a.positive("mh"), copy=True), 2)
    return x


for _names, _kinds in {
    "add sub mul pow": "ifc",
    "truediv": FLOATING,
    "floordiv mod lt le gt ge": "if",
    "eq ne": "ifc",
    "and or xor lshift rshift": "i",
}.items():
    for _name in _names.split():
        _method = f"x.__{_name}__"
        variants(_method, _kinds, _positive_pair if _name == "pow" else _pair)
        variants(_method, _kinds[0], lambda f, a: f(a("mh"), 2), topic="scalar")
        variants(_method, _kinds[0], lambda f, a: f(3, a.positive("mh")), topic="reflected")
        if _name not in ("lt", "le", "gt", "ge", "eq", "ne"):
            variants(f"x.__i{_name}__", _kinds[0], _updated)
            variants(f"x.__i{_name}__", _kinds[0], _updated_in_place, topic="in place")
variants("x.__and__ x.__or__ x.__xor__", "b", lambda f, a: f(a("mh"), a("h")))
variants("x.__matmul__", "f", lambda f, a: f(a("mh"), a("h3")))
variants("x.__abs__ x.__neg__ x.__pos__", "ifc", _matrix)
variants("x.__invert__", "bi", _matrix)

# Attributes and conversions

variants("x.T x.ndim x.size", "f", _matrix)
variants("x.mT", "f", lambda f, a: f(a("m3h")))
variants("x.shape", "f", lambda f, a: tuple(f(a("m3h"))))
variants("x.__iter__", "f", lambda f, a: list(f(a("3"))))
variants("x.__bool__", "bif", lambda f, a: (f(a.given(0)), f(a.given(3))))
variants("x.__int__ x.__float__", "if", lambda f, a: f(a.given(-2.75)))
variants("x.__complex__", NUMERIC, lambda f, a: f(a("")))
variants("x.__index__", "i", lambda f, a: f(a.given(-3)))
refusals("x.__bool__ x.__float__", "f", _matrix, topic="bad shape")

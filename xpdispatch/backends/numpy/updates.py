"""`at` as a copy and a write, for arrays of the same dtype. The decomposition converts the rest."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.plugin import may_decline

_UFUNCS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}
_BASIC = frozenset([int, slice, type(None), type(...)])


@may_decline
def updated(x: Any, key: Any, values: Any, how: str, /) -> Any:
    is_plain = type(values) in (np.ndarray, bool, int, float) or isinstance(values, np.number)
    if not is_plain or x.dtype.kind == "c" or np.result_type(x, values) != x.dtype:
        return NotImplemented
    items = key if isinstance(key, tuple) else (key,)
    if not {*map(type, items)} <= {*_BASIC, np.ndarray}:
        return NotImplemented
    result: Any = x.copy()
    try:
        if how == "set":
            result[key] = values
        elif _BASIC.issuperset(map(type, items)):
            result[key] = _UFUNCS[how](result[key], values)
        else:
            _UFUNCS[how].at(result, key, np.asarray(values, x.dtype))
    except (IndexError, ValueError):
        return NotImplemented  # The decomposition explains.
    return result


def with_rows(x: Any, positions: Any, rows: Any, /) -> Any:
    result = x.copy()
    result[positions] = rows
    return result

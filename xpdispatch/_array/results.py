"""Wraps the ops of a backend whose arrays use `ArrayMixin`, to give NumPy's scalars and views."""

from __future__ import annotations

import functools
from typing import Any

from xpdispatch._array import views
from xpdispatch._array.protocol import ArrayProtocol
from xpdispatch.ops.declaration import Function, Op
from xpdispatch.ops.indexing.kinds import kind_of
from xpdispatch.ops.types import Array


def adapt_op(op: Op, function: Function) -> Function:
    """Return one of the backend's own ops, wrapped if NumPy's may give a scalar or a view."""
    if op.gives_scalars or op.name == "take":
        return _finishing_0d(function, _as_scalar)
    if op.name == "asarray":
        return _finishing_0d(function, _as_array)
    if op.name in ("reshape", "permute_dims"):
        return _finishing_0d(views.giving_views(op.name, function), _like_input)
    if op.name in ("imag", "real"):
        function = views.refusing_writes(op.name, function)
    if op.name in ("astype", "imag", "real"):
        return _finishing_0d(_real(function) if op.name == "real" else function, _like_input)
    return function


def _finishing_0d(function: Function, finish: Function) -> Function:
    @functools.wraps(function)
    def adapted(*args: Any, **options: Any) -> Any:
        result = function(*args, **options)
        is_0d = isinstance(result, ArrayProtocol) and not result.shape
        return finish(result, args[0], options) if is_0d else result

    return adapted


def _as_scalar(result: Array, x: Any, options: dict[str, Any]) -> Array:
    return result[()]  # A copy, since the op may have returned its input.


def _as_array(result: Array, x: Any, options: dict[str, Any]) -> Array:
    return result[...] if result._is_scalar and options.get("copy") is not False else result


def _like_input(result: Array, x: Any, options: dict[str, Any]) -> Array:
    result.__dict__["_is_scalar"] = getattr(x, "_is_scalar", False)
    return result


def _real(function: Function) -> Function:
    @functools.wraps(function)
    def real(x: Any, /) -> Any:
        is_its_own = isinstance(x, ArrayProtocol) and not x._is_scalar and kind_of(x) != "c"
        return x if is_its_own else function(x)

    return real

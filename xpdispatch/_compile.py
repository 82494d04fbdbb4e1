"""`compile`, which hands a function to the backend of the arrays that it is called with."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from xpdispatch._backend import Backend
from xpdispatch._discovery import loaded_backends
from xpdispatch._dispatch import backend_of

P = ParamSpec("P")
R = TypeVar("R")


def _backends_in(value: Any, found: dict[Backend, None]) -> dict[Backend, None]:
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _backends_in(item, found)
    elif not isinstance(value, np.generic) and (backend := backend_of(value)) is not None:
        found[backend] = None
    return found


def compile(fn: Callable[P, R]) -> Callable[P, R]:
    """Return `fn`, recorded once for each signature and then replayed without its Python.

    Arguments and results may be nested lists, tuples and dicts. A signature is that nesting;
    each array's shape, dtype, strides, device and aliasing; and the value of every other
    argument but floats. In-place updates of arguments and of captured arrays take effect on
    each call. Other Python state is frozen when the call is recorded, and reading an array on
    the host is an error. On a backend that records nothing, such as NumPy, `fn` is just called.
    """
    if not callable(fn):
        raise TypeError(f"compile: got a {type(fn).__name__}. Pass a function.")
    versions: dict[Backend, Callable[..., Any]] = {}

    @functools.wraps(fn)
    def compiled(*args: P.args, **kwargs: P.kwargs) -> Any:
        # With no array among the arguments, the function may work on captured ones.
        for backend in _backends_in((args, kwargs), {}) or loaded_backends():
            version = versions.get(backend) or versions.setdefault(backend, backend.compile(fn))
            if version is not fn:
                return version(*args, **kwargs)
        return fn(*args, **kwargs)

    return compiled

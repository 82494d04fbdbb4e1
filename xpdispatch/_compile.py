"""`compile`, which hands a function to the backend of the arrays that it is called with."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

from xpdispatch._backend import Backend
from xpdispatch._discovery import loaded_backends
from xpdispatch._dispatch import backends_in, type_name
from xpdispatch._nesting import flatten
from xpdispatch._overrides import override_state

P = ParamSpec("P")
R = TypeVar("R")


def compile(fn: Callable[P, R]) -> Callable[P, R]:
    """Return `fn`, recorded once for each signature and then replayed without its Python.

    Arguments and results may be nested lists, tuples and dicts. A signature is that nesting;
    each array's shape, dtype, strides, device and aliasing; the value of every other
    argument but floats; and the plugins that are switched on. In-place updates of arguments and
    of captured arrays take effect on each call. Other Python state is frozen when the call is
    recorded, and reading an array on the host is an error. On a backend that records nothing,
    such as NumPy, `fn` is just called.
    """
    if not callable(fn):
        raise TypeError(f"compile: got a {type(fn).__name__}. Pass a function.")
    versions: dict[tuple[Backend, Hashable], Callable[..., Any]] = {}

    @functools.wraps(fn)
    def compiled(*args: P.args, **kwargs: P.kwargs) -> Any:
        given = backends_in((args, kwargs))
        # With no array among the arguments, the function may work on captured ones.
        for backend in given or loaded_backends():
            key = backend, override_state()
            version = versions.get(key) or versions.setdefault(key, backend.compile(fn))
            if version is not fn:
                if len(given) > 1:
                    raise _frozen_array_error(backend, (args, kwargs))
                return version(*args, **kwargs)
        return fn(*args, **kwargs)

    return compiled


def _frozen_array_error(recorder: Backend, arguments: object) -> TypeError:
    leaves, _ = flatten(arguments)
    other = next(x for x in leaves if backends_in(x).keys() - {recorder})
    return TypeError(
        f"compile: an argument is a {type_name(other)}, whose values a recording on "
        f"{recorder.name} would freeze. Move it with xpdispatch.to_device."
    )

"""`compile`, which hands a function to the backend of the arrays that it is called with."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable
from typing import Any, ParamSpec, TypeVar

from xpdispatch._backend import Backend
from xpdispatch._discovery import loaded_backends
from xpdispatch._dispatch import backends_in, known_backend, type_name
from xpdispatch._nesting import flatten
from xpdispatch._overrides import override_state
from xpdispatch._placement import requested_device
from xpdispatch._precision import requested_precision

P = ParamSpec("P")
R = TypeVar("R")


def compile(fn: Callable[P, R]) -> Callable[P, R]:
    """Return a function that gives what `fn` gives, by replaying a recording of its array work.

    Before each replay it checks the arguments and the Python state that `fn` can reach, and
    afterwards it repeats what `fn` changed there. A function that cannot be replayed, or that
    keeps being recorded, warns once and then runs plainly. Reading an array on the host is an
    error. On a backend that records nothing, such as NumPy, `fn` is just called.
    """
    if not callable(fn):
        raise TypeError(f"compile: got a {type(fn).__name__}. Pass a function.")
    # Imported here because the checks would add a fifth to the time of `import xpdispatch`.
    from xpdispatch._transforms.versions import Versions, is_recording

    recorded: dict[Hashable, Versions] = {}
    handed_over: dict[Hashable, Callable[..., Any]] = {}
    plain_on: set[Backend] = set()

    @functools.wraps(fn)
    def compiled(*args: P.args, **kwargs: P.kwargs) -> Any:
        if is_recording.get():  # An outer recording takes this call in.
            return fn(*args, **kwargs)
        for backend in _backends_for(args, kwargs):
            if backend in plain_on:
                break
            if type(backend).record is not Backend.record:
                device = requested_device(backend.name)
                key = backend, override_state(), requested_precision(), device
                versions = recorded.get(key) or recorded.setdefault(key, Versions(backend, fn))
                if not versions.is_plain:
                    return versions(args, kwargs)
                plain_on.add(backend)
                recorded.clear()
                break
            own = backend, override_state()
            version = handed_over.get(own) or handed_over.setdefault(own, backend.compile(fn))
            if version is not fn:
                _refuse_other_arrays(backend, (args, kwargs))
                return version(*args, **kwargs)
        return fn(*args, **kwargs)

    return compiled


def _backends_for(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterable[Backend]:
    """Return the backends that may compile a call, in order."""
    for x in args:
        if (backend := known_backend(type(x))) and type(backend).record is not Backend.record:
            return (backend,)
    # With no array among the arguments, the function may work on captured ones.
    return backends_in((args, kwargs)) or loaded_backends()


def _refuse_other_arrays(recorder: Backend, arguments: object) -> None:
    for leaf in flatten(arguments)[0]:
        if backends_in(leaf).keys() - {recorder}:
            raise TypeError(
                f"compile: an argument is a {type_name(leaf)}, whose values a recording on "
                f"{recorder.name} would freeze. Move it with xpdispatch.to_device."
            )

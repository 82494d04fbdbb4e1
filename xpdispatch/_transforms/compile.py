"""`compile`, which hands a function to the backend of the arrays that it is called with."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

from xpdispatch._core.backend import Backend
from xpdispatch._core.dynamo import is_dynamo_tracing
from xpdispatch._core.owners import backends_in, known_backend
from xpdispatch._core.placement import requested_device
from xpdispatch._core.precision import requested_precision
from xpdispatch._plugins.discovery import loaded_backends
from xpdispatch._plugins.libraries import LIBRARIES
from xpdispatch._plugins.overrides import override_state
from xpdispatch.ops.scope import open_transforms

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
    # Imported here because the checks would slow `import xpdispatch`.
    from xpdispatch._transforms.budget import Budget
    from xpdispatch._transforms.delegated import Delegated
    from xpdispatch._transforms.versions import Versions, is_recording

    budget = Budget(fn)
    runners: dict[Hashable, Callable[[Any, Any], Any]] = {}

    @functools.wraps(fn)
    def compiled(*args: P.args, **kwargs: P.kwargs) -> Any:
        # An outer recording takes this call in, and `grad` and `vmap` must see each op.
        is_plain = (
            is_dynamo_tracing() or budget.is_closed or is_recording.get() or open_transforms.get()
        )
        if is_plain or (backend := _compiling_backend(args, kwargs)) is None:
            return fn(*args, **kwargs)
        key = backend, override_state(), requested_precision(), requested_device(backend.name)
        if (run := runners.get(key)) is None:
            kind = Delegated if type(backend).record is Backend.record else Versions
            run = runners.setdefault(key, kind(backend, fn, budget))
        try:
            return run(args, kwargs)
        finally:
            if budget.is_closed:
                runners.clear()

    return compiled


def _compiles(backend: Backend) -> bool:
    kind = type(backend)
    return kind.record is not Backend.record or kind.compile is not Backend.compile


def _compiling_backend(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Backend | None:
    for x in args:
        if (backend := known_backend(type(x))) is not None and _compiles(backend):
            return backend
    if found := backends_in((args, kwargs)):
        return next(filter(_compiles, found), None)
    # The function may work on captured arrays. A library's is not chosen just for being loaded.
    ours = (backend for backend in loaded_backends() if backend.name not in LIBRARIES)
    return next(filter(_compiles, ours), None)

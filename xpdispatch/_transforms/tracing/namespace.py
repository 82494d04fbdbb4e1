"""The namespace and the `Backend` of traced arrays, over those of the arrays that they wrap."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.device import Device
from xpdispatch._core.dispatch import get_namespace, register_wrapper
from xpdispatch._core.owners import backend_of
from xpdispatch._transforms.tracing.array import Traced
from xpdispatch._transforms.tracing.tracer import Tracer
from xpdispatch.ops.composites.aliases import ALIASES
from xpdispatch.ops.composites.builders import builders
from xpdispatch.ops.declaration import EXTENSIONS
from xpdispatch.ops.table import OPS

_tracers: dict[ModuleType, Tracer] = {}


def tracer_of(x: Any) -> Tracer:
    """Return the tracer for an array, traced or plain."""
    if isinstance(x, Traced):
        found: Tracer = x._tracer
        return found
    base: Any = get_namespace(x)
    if base not in _tracers:
        backend = backend_of(x)
        assert backend is not None
        _tracers.setdefault(base, _new_tracer(backend, base))
    return _tracers[base]


def _new_tracer(backend: Backend, base: Any) -> Tracer:
    xp = ModuleType(f"xpdispatch.traced_{backend.name}")
    tracer = Tracer(backend, base, xp)

    def is_traced(x: Any) -> bool:
        levels, plain = x._layers() if isinstance(x, Traced) else ([], x)
        return any(level.name == "vmap" for level in levels) or bool(base._is_traced(plain))

    class OfEither(type):
        def __instancecheck__(cls, x: object) -> bool:
            return not x._is_scalar if isinstance(x, Traced) else isinstance(x, base.ndarray)

    windows = _function(tracer, "lib.stride_tricks.sliding_window_view")
    vars(xp).update(
        builders(xp),
        lib=SimpleNamespace(stride_tricks=SimpleNamespace(sliding_window_view=windows)),
        ndarray=OfEither("ndarray", (), {}),
        _wraps=base,
        _may_differentiate=True,
        _is_traced=is_traced,
    )
    _follow(tracer, xp, base, "")
    for name in EXTENSIONS:
        vars(xp)[name] = extension = ModuleType(f"{xp.__name__}.{name}")
        _follow(tracer, extension, getattr(base, name), f"{name}.")
    register_wrapper(tracer.array_type, _TracedBackend(backend), xp)
    return tracer


def _follow(tracer: Tracer, module: ModuleType, base: Any, prefix: str) -> None:
    """Give a module the names of `base` as they are asked for, with ops that take traced arrays."""

    def look_up(name: str) -> Any:
        path = ALIASES.get(prefix + name, prefix + name)
        value = _function(tracer, path) if path in OPS else getattr(base, name)
        return vars(module).setdefault(name, value)

    vars(module).update(__getattr__=look_up, __dir__=functools.partial(dir, base))


def _function(tracer: Tracer, path: str) -> Callable[..., Any]:
    op_name, call = OPS[path].alias_of or path, tracer.call

    def function(*args: Any, **options: Any) -> Any:
        return call(op_name, args, options)

    function.__name__ = function.__qualname__ = op_name.rpartition(".")[2]
    function.__doc__ = OPS[path].declaration.__doc__
    return function


class _TracedBackend(Backend):
    """Lets `evaluate`, `to_device` and dispatch meet a traced array."""

    wraps: Backend

    def __init__(self, wraps: Backend) -> None:
        self.name, self.wraps = f"traced_{wraps.name}", wraps

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        return {}

    def devices(self) -> Sequence[Device]:
        return self.wraps.devices()

    def parse_device(self, rest: str) -> Device:
        return self.wraps.parse_device(rest)

    def device_of(self, x: Traced) -> Device:
        return self.wraps.device_of(x._layers()[1])

    def to_numpy(self, x: Traced) -> np.ndarray[Any, Any]:
        return np.array(self.wraps.to_numpy(x._plain("to_device")))

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        return self.wraps.from_numpy(x, device)

    def evaluate(self, arrays: Sequence[Traced]) -> None:
        self.wraps.evaluate([x._layers()[1] for x in arrays])

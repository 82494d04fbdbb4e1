"""Teaching another library's ops our device specs, and our choice of a default device."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from xpdispatch._core.backend import Backend
from xpdispatch._core.compat import CompatBackend
from xpdispatch._core.device import Device
from xpdispatch._core.dynamo import as_graph_node, is_dynamo_tracing, open_settings, while_tracing
from xpdispatch._core.owners import backend_of
from xpdispatch._core.placement import (
    backend_name,
    default_device,
    is_set_by_variable,
    own_device,
    requested_device,
)
from xpdispatch._plugins.discovery import backend_names
from xpdispatch.ops.declaration import Function, Op, can_decline, may_decline
from xpdispatch.ops.table import OPS


def needs_placing(backend: Backend) -> bool:
    """Return whether a backend's library has to be told on which device to make each array."""
    if not isinstance(backend, CompatBackend):
        return False
    return backend.takes_specs or is_set_by_variable(backend.name)


def placed_ops(backend: Backend, functions: Mapping[str, Any]) -> dict[str, Any]:
    """Return the ops, of which those with `device=` take specs and follow `use_device`."""
    creating = {name: f for name, f in functions.items() if f and _takes_device(name)}
    return {**functions, **{name: _placed(backend, OPS[name], f) for name, f in creating.items()}}


def _takes_device(op_name: str) -> bool:
    return "device" in (OPS[op_name].declaration.__kwdefaults__ or ())


@while_tracing
def _default(backend: Backend, *settings: str) -> Any:
    return backend.native_device(default_device(backend))


def _native(backend: Backend, op_name: str, asked: Any) -> Any:
    """Return a `device=` argument in the library's terms. None leaves the choice to it."""
    if asked is None:
        device = requested_device(backend.name)
        return device and backend.native_device(device)
    is_spec = isinstance(asked, str) and backend_name(asked.partition(":")[0]) in backend_names()
    if is_spec or isinstance(asked, Device):
        return backend.native_device(own_device(op_name, backend, asked))
    return asked


def _placed(backend: Backend, op: Op, function: Function) -> Function:
    follows_its_input = op.name.endswith("_like") or op.name in ("astype", "from_dlpack")
    is_conversion, follows_variable = op.name == "asarray", is_set_by_variable(backend.name)

    def placed(*args: Any, device: Any = None, **options: Any) -> Any:
        if device is None and not open_settings and not follows_variable:
            return function(*args, **options)
        if is_dynamo_tracing():
            return node(*args, device=device, **options)
        if device is None and (
            follows_its_input or (is_conversion and args and backend_of(args[0]) is backend)
        ):
            return function(*args, **options)
        return function(*args, device=_native(backend, op.name, device), **options)

    node = as_graph_node(placed, specialises=False)
    placed.__name__, placed.__doc__ = op.declaration.__name__, op.declaration.__doc__
    vars(placed)["__signature__"] = op.signature
    return may_decline(placed) if can_decline(function) else placed


class PlacedInfo:
    """The library's inspection API, told of `use_device` and of specs."""

    def __init__(self, backend: Backend, own: Callable[[], Any]) -> None:
        self._backend, self._own = backend, own()

    def capabilities(self) -> Any:
        return self._own.capabilities()

    def default_device(self) -> Any:
        return _default(self._backend, *open_settings)

    def devices(self) -> tuple[Any, ...]:
        return tuple(map(self._backend.native_device, self._backend.devices()))

    def default_dtypes(self, *, device: Any = None) -> Any:
        return self._own.default_dtypes(device=self._given("default_dtypes", device))

    def dtypes(self, *, device: Any = None, kind: Any = None) -> Any:
        return self._own.dtypes(device=self._given("dtypes", device), kind=kind)

    def _given(self, op_name: str, device: Any) -> Any:
        return self.default_device() if device is None else _native(self._backend, op_name, device)

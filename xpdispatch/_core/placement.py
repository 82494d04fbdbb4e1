"""Device specs, and the choice of each backend's default device."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from xpdispatch._core.backend import Backend
from xpdispatch._core.device import Device
from xpdispatch._core.dynamo import setting
from xpdispatch._core.owners import type_name
from xpdispatch._plugins.discovery import (
    backend_names,
    find_plugin,
    imported_array_types,
    load_backend,
)

_VARIABLE = "XPDISPATCH_DEVICE"

_chosen: ContextVar[tuple[Device, ...]] = ContextVar("chosen_devices", default=())


def devices() -> list[Device]:
    """Return every usable device of every backend.

    A backend that cannot be loaded has none; `xpdispatch doctor` says why.
    """
    found: list[Device] = []
    for name in backend_names():
        with suppress(Exception):
            found += load_backend(name).devices()
    return found


@contextmanager
def as_default(device: Device) -> Iterator[None]:
    """Make `device` the default of its backend for a while."""
    token = _chosen.set((device, *_chosen.get()))
    try:
        with setting(str(device)), load_backend(device.backend).as_default(device):
            yield
    finally:
        _chosen.reset(token)


def requested_device(backend: str) -> Device | None:
    """Return the device that `use_device`, or else `XPDISPATCH_DEVICE`, asks of a backend."""
    for device in _chosen.get():
        if device.backend == backend:
            return device
    spec = os.environ.get(_VARIABLE)
    return _from_environment(spec, backend) if spec else None


def is_set_by_variable(backend: str) -> bool:
    """Return whether `XPDISPATCH_DEVICE` names a device of this backend, without opening it."""
    name, colon, _ = os.environ.get(_VARIABLE, "").partition(":")
    return bool(colon) and backend_name(name) == backend


def backend_name(text: str) -> str:
    """Return a backend's name as it is registered, however its letters and dashes were typed."""
    return text.strip().lower().replace("-", "_")


def default_device(backend: Backend) -> Device:
    """Return the device on which `backend` makes arrays when none is named."""
    return requested_device(backend.name) or backend.parse_device("")


def resolve_device(op_name: str, spec: object) -> Device:
    """Return the device that a spec, or any array's `device`, names.

    A backend's bare name means its default device.
    """
    if isinstance(spec, Device):
        spec = str(spec)
    elif not isinstance(spec, str):
        return _recognized(op_name, spec)
    elif spec == "cpu":  # An ndarray's.
        spec = "numpy"
    with _blaming(op_name, spec):
        name, rest = _split(spec)
        backend = load_backend(name)
        if rest:
            return backend.parse_device(rest)
    return default_device(backend)


def _recognized(op_name: str, native: object) -> Device:
    # Only a library that has been imported can have made it.
    for name in filter(imported_array_types, backend_names()):
        if (device := load_backend(name).recognize_device(native)) is not None:
            return device
    raise TypeError(
        f"{op_name}: the device is {native!r}, of type {type_name(native)}. "
        "Pass an array's device, an xpdispatch.Device or a spec such as 'numpy' or 'opencl:0'."
    )


def own_device(op_name: str, backend: Backend, asked: Any) -> Device:
    """Return the device of `backend` that a `device=` argument means."""
    if asked is None:
        return default_device(backend)
    if isinstance(asked, Device) and asked.backend == backend.name:
        return asked
    for device in backend.devices():
        if backend.native_device(device) == asked:
            return device
    device = resolve_device(op_name, asked)
    if device.backend != backend.name:
        raise ValueError(
            f"{op_name}: {device} is not a device of the {backend.name} backend. "
            "Only xpdispatch.to_device crosses backends."
        )
    return device


@functools.cache
def _from_environment(spec: str, backend: str) -> Device | None:
    with _blaming(_VARIABLE, spec):
        name, rest = _split(spec)
        find_plugin(name, with_backend=True)
        return load_backend(name).parse_device(rest) if rest and name == backend else None


def _split(spec: str) -> tuple[str, str]:
    name, colon, rest = spec.strip().lower().partition(":")
    if colon and not rest:
        raise ValueError("nothing follows the colon.")
    return backend_name(name), rest


@contextmanager
def _blaming(source: str, spec: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: bad device {spec!r}: {error}") from None

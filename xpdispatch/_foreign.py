"""Backends made on the spot for arrays that no plugin owns but array-api-compat knows."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import array_api_compat
import numpy as np

from xpdispatch._backend import STANDARD_DTYPES, Backend
from xpdispatch._device import Device
from xpdispatch._namespace import DTYPES, new_namespace
from xpdispatch.ops import OPS
from xpdispatch.ops.declaration import STANDARD_EXTENSIONS


class ForeignBackend(Backend):
    """Another library's Array API namespace, which is read and never changed."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._native_devices: dict[Device, object] = {}
        path = getattr(source, "__name__", type(source).__name__)
        self.name = path.removeprefix("array_api_compat.").partition(".")[0].lower()

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        # Beyond the standard a name may mean something else, as PyTorch's `median` does.
        found = {name: self._find(name) for name, op in OPS.items() if op.is_standard}
        return {name: function for name, function in found.items() if function is not None}

    def attributes(self) -> Mapping[str, object]:
        names = (*DTYPES, "__array_namespace_info__", "linalg.LinAlgError")
        return {name: value for name in names if (value := self._find(name)) is not None}

    def dtypes(self, device: Device) -> Sequence[str]:
        info = self._find("__array_namespace_info__")
        if info is None:
            return [name for name in STANDARD_DTYPES if hasattr(self._source, name)]
        return list(info().dtypes(device=self.native_device(device)))

    def devices(self) -> Sequence[Device]:
        info = self._find("__array_namespace_info__")
        return [self._describe(native) for native in (info().devices() if info else ())]

    def parse_device(self, rest: str) -> Device:
        info = self._find("__array_namespace_info__")
        return self._describe(info().default_device() if info else None)

    def device_of(self, x: Any) -> Device:
        return self._describe(getattr(x, "device", None))

    def native_device(self, device: Device) -> object:
        return self._native_devices[device]

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        try:
            return np.asarray(x) if hasattr(x, "__array__") else np.from_dlpack(x, device="cpu")
        except (TypeError, RuntimeError):
            # Libraries refuse an implicit copy from a GPU, but allow one through DLPack.
            if not hasattr(x, "__dlpack__"):
                raise
            return np.from_dlpack(x, device="cpu")

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        # PyTorch takes neither negative strides nor read-only memory.
        own = np.require(x, requirements=("C", "W"))
        return self._source.asarray(own, device=self.native_device(device))

    def _describe(self, native: object) -> Device:
        label = "" if native is None else str(native).lower()
        device = Device(self.name, label, label, "cpu" if "cpu" in label or not label else "gpu")
        self._native_devices[device] = native
        return device

    def _find(self, path: str) -> Any:
        value = self._source
        for part in path.split("."):
            value = getattr(value, part, None)
        return value


def adopt(x: object) -> tuple[ModuleType, Backend] | None:
    """Return the completed namespace and the backend of a foreign array; None for no array."""
    if isinstance(x, type) or not array_api_compat.is_array_api_obj(x):
        return None
    source = array_api_compat.array_namespace(x)
    # By identity, since a namespace need not be hashable. The backend keeps it alive.
    return _adopted.get(id(source)) or _adopted.setdefault(id(source), _complete(source))


_adopted: dict[int, tuple[ModuleType, Backend]] = {}


def _complete(source: Any) -> tuple[ModuleType, Backend]:
    backend = ForeignBackend(source)
    xp = new_namespace(backend)
    for name in DTYPES:
        if not hasattr(source, name):
            delattr(xp, name)
            xp.__all__.remove(name)
    # The library's own names beyond the standard stay within reach.
    vars(xp)["__getattr__"] = functools.partial(_forward, source)
    for name in STANDARD_EXTENSIONS:
        if hasattr(source, name):
            vars(getattr(xp, name))["__getattr__"] = functools.partial(
                _forward, getattr(source, name)
            )
    return xp, backend


def _forward(source: Any, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(source, name)

"""A backend on top of another library's Array API namespace."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.device import Device
from xpdispatch.ops.declaration import STANDARD_EXTENSIONS
from xpdispatch.ops.dtypes import DTYPES, STANDARD_DTYPES
from xpdispatch.ops.table import OPS


class CompatBackend(Backend):
    """A `Backend` whose standard ops, dtypes and devices are those of an existing namespace.

    `source`, such as `array_api_compat.torch`, is read and never changed. Its names beyond our
    ops stay within reach. A subclass sets `name`, and adds to `implementations`.
    """

    take_checks_indices = False  # The standard leaves that open.

    takes_specs = False
    """Whether to wrap the ops that have `device=`, so that they take specs beside the library's
    own devices, and follow `use_device` with no `as_default`."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._native_devices: dict[Device, object] = {}
        if not hasattr(self, "name"):
            path = getattr(source, "__name__", type(source).__name__)
            self.name = path.removeprefix("array_api_compat.").partition(".")[0].lower()

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        # Beyond the standard a name may mean something else, as PyTorch's `median` does.
        found = {name: self._find(name) for name, op in OPS.items() if op.is_standard}
        return {name: function for name, function in found.items() if function is not None}

    def attributes(self) -> Mapping[str, object]:
        # A dtype that the library lacks is None here, which takes it out of the namespace.
        found = {name: self._find(name) for name in DTYPES}
        for name in ("__array_namespace_info__", "linalg.LinAlgError"):
            if (value := self._find(name)) is not None:
                found[name] = value
        found["__getattr__"] = functools.partial(_forward, self._source)
        for name in STANDARD_EXTENSIONS:
            if (extension := self._find(name)) is not None:
                found[f"{name}.__getattr__"] = functools.partial(_forward, extension)
        return found

    def dtypes(self, device: Device) -> Sequence[str]:
        info = self._find("__array_namespace_info__")
        if info is None:
            return [name for name in STANDARD_DTYPES if hasattr(self._source, name)]
        return list(info().dtypes(device=self.native_device(device)))

    def devices(self) -> Sequence[Device]:
        info = self._find("__array_namespace_info__")
        return [self.describe(native) for native in (info().devices() if info else ())]

    def parse_device(self, rest: str) -> Device:
        if not rest:
            info = self._find("__array_namespace_info__")
            return self.describe(info().default_device() if info else None)
        devices = self.devices()
        for device in (*devices, *self._native_devices):
            if rest in (device.id, device.id.partition(":")[0], device.kind):
                return device
        raise ValueError(f"{self.name} has {', '.join(map(str, devices))}.")

    def device_of(self, x: Any) -> Device:
        return self.describe(getattr(x, "device", None))

    def native_device(self, device: Device) -> object:
        if device not in self._native_devices:  # As when it comes from another process.
            self.devices()
        return self._native_devices[device]

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        if hasattr(x, "todense"):  # A sparse array makes itself dense only when it is told to.
            return np.asarray(x.todense())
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

    def evaluate(self, arrays: Sequence[Any]) -> None:
        # The standard has no way to wait. These are JAX's and CuPy's.
        for x in arrays:
            if hasattr(x, "block_until_ready"):
                x.block_until_ready()
            elif wait := getattr(getattr(x, "device", None), "synchronize", None):
                wait()

    def label(self, native: Any) -> tuple[str, str, str]:
        """Return the id, name and kind of the `Device` for one of the library's own."""
        text = "" if native is None else str(native).lower()
        return text, text, "cpu" if "cpu" in text or not text else "gpu"

    def describe(self, native: object) -> Device:
        """Return the `Device` for one of the library's own."""
        for device, own in self._native_devices.items():
            if type(own) is type(native) and own == native:
                return device
        device = Device(self.name, *self.label(native))
        self._native_devices = {**self._native_devices, device: native}  # Threads may be reading.
        return device

    def _find(self, path: str) -> Any:
        value = self._source
        for part in path.split("."):
            value = getattr(value, part, None)
        return value


def _forward(source: Any, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(source, name)

"""array-api-strict as a `Backend`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import array_api_strict as strict
import numpy as np

from xpdispatch.plugin import CompatBackend, Device


class StrictBackend(CompatBackend):
    """The standard and no more, with devices that only pretend, for testing a library."""

    name = "array_api_strict"
    takes_specs = True  # It has no default device that `use_device` could set.

    def __init__(self) -> None:
        super().__init__(strict)

    def corrections(self) -> Mapping[str, None]:
        return {"isin": None}  # It takes only integers.

    def recognize_device(self, native: object) -> Device | None:
        return self.describe(native) if isinstance(native, strict.Device) else None

    def label(self, native: Any) -> tuple[str, str, str]:
        own_name = repr(native).split("'")[1].lower().removesuffix("_device")
        return own_name, f"array-api-strict {strict.__version__}", "cpu"

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        return np.from_dlpack(x.to_device(strict.Device("CPU_DEVICE")))

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        return super().from_numpy(np.asarray(x, x.dtype.newbyteorder("=")), device)

    def move(self, x: Any, device: Device) -> Any:
        return x.to_device(self.native_device(device))

"""PyTorch as a `Backend`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch

from xpdispatch.plugin import CompatBackend, Device
from xpdispatch_torch import _creation, _devices, _nn, _standard

_CompatInfo: Any = vars(compat)["__array_namespace_info__"]


class _Info(_CompatInfo):  # type: ignore[misc]
    """array-api-compat's inspection API, told of `use_device` and of device specs."""

    def default_device(self) -> Any:
        return _devices.chosen("default_device", None) or torch.get_default_device()

    def devices(self) -> tuple[torch.device, ...]:
        return tuple(_devices.usable())

    def dtypes(self, *, device: Any = None, kind: Any = None) -> Any:
        return super().dtypes(device=_devices.chosen("dtypes", device), kind=kind)


class TorchBackend(CompatBackend):
    """`torch.Tensor`. Every op is made of PyTorch's, so autograd follows it."""

    name = "torch"

    def __init__(self) -> None:
        super().__init__(compat)

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        functions = {**super().implementations(), **_standard.FUNCTIONS, **_nn.FUNCTIONS}
        del functions["unique_all"]  # array-api-compat's only raises.
        return {**functions, **_creation.with_devices(functions)}

    def attributes(self) -> Mapping[str, object]:
        return {**super().attributes(), "__array_namespace_info__": _Info}

    def devices(self) -> Sequence[Device]:
        return [_devices.describe(native) for native in _devices.usable()]

    def parse_device(self, rest: str) -> Device:
        return _devices.parse(rest)

    def device_of(self, x: torch.Tensor) -> Device:
        return _devices.describe(x.device)

    def native_device(self, device: Device) -> torch.device:
        return torch.device(device.id)

    def to_numpy(self, x: torch.Tensor) -> np.ndarray[Any, Any]:
        if x.dtype == torch.bfloat16:
            raise TypeError("to_device: only PyTorch has bfloat16. Convert it with x.float().")
        return np.asarray(x.numpy(force=True))

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        return _creation.asarray(x, device=self.native_device(device))

    def move(self, x: torch.Tensor, device: Device) -> torch.Tensor:
        return x.to(self.native_device(device))

    def evaluate(self, arrays: Sequence[torch.Tensor]) -> None:
        for device in {x.device for x in arrays if x.device.type not in ("cpu", "meta")}:
            torch.accelerator.synchronize(device)

"""PyTorch as a `Backend`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch
from torch._subclasses.fake_tensor import is_fake

from xpdispatch.backends.torch import standard, updates
from xpdispatch.plugin import BFLOAT16, CompatBackend, Device, dtype_named


class TorchBackend(CompatBackend):
    """`torch.Tensor`. Every op is made of PyTorch's, so autograd follows it."""

    name = "torch"
    meets_dynamo = True

    def __init__(self) -> None:
        super().__init__(compat)

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        functions = {**super().implementations(), **updates.FUNCTIONS}
        del functions["unique_all"]  # array-api-compat's only raises.
        return functions

    def corrections(self) -> Mapping[str, Callable[..., Any]]:
        return standard.FUNCTIONS

    def devices(self) -> Sequence[Device]:
        kind = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
        count = torch.accelerator.device_count() if kind else 0
        accelerators = [torch.device(str(kind), index) for index in range(count)]
        return [*map(self.describe, [torch.device("cpu"), *accelerators])]

    def parse_device(self, rest: str) -> Device:
        return super().parse_device(rest) if rest else self.describe(torch.get_default_device())

    def recognize_device(self, native: object) -> Device | None:
        if not isinstance(native, torch.device):
            return None
        return self.describe(torch.empty(0, device=native).device)  # Which fills in the index.

    def label(self, native: Any) -> tuple[str, str, str]:
        name = f"PyTorch {torch.__version__}"
        if native.type == "cuda":
            name += f", {torch.cuda.get_device_name(native)}"
        return str(native), name, "cpu" if native.type in ("cpu", "meta") else "gpu"

    def native_device(self, device: Device) -> torch.device:
        return torch.device(device.id)

    def as_default(self, device: Device) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = self.native_device(device)
        return context

    def is_traced(self, x: torch.Tensor) -> bool:
        # `torch.func`, `torch.export` and the compilers, which PyTorch has no public test for.
        is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor(x)
        return bool(is_wrapped or x.is_meta or (type(x) is not torch.Tensor and is_fake(x)))

    def to_numpy(self, x: torch.Tensor) -> np.ndarray[Any, Any]:
        if x.dtype == torch.bfloat16:
            bits = x.detach().view(torch.int16).numpy(force=True)
            return np.asarray(bits).view(dtype_named(BFLOAT16))
        return np.asarray(x.numpy(force=True))

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        return standard.asarray(x, device=self.native_device(device))

    def move(self, x: torch.Tensor, device: Device) -> torch.Tensor:
        return x.to(self.native_device(device))

    def evaluate(self, arrays: Sequence[torch.Tensor]) -> None:
        for device in {x.device for x in arrays if x.device.type not in ("cpu", "meta")}:
            torch.accelerator.synchronize(device)

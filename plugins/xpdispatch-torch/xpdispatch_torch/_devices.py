"""PyTorch's devices, and xpdispatch's names for them."""

from __future__ import annotations

import functools
from typing import Any

import torch

from xpdispatch.plugin import Device, requested_device, resolve_device

_CPU = torch.device("cpu")


def usable() -> list[torch.device]:
    """Return the processor, and then each accelerator."""
    kind = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    count = torch.accelerator.device_count() if kind else 0
    return [_CPU, *(torch.device(str(kind), index) for index in range(count))]


@functools.cache
def describe(native: torch.device) -> Device:
    """Return the `Device` for a tensor's `.device`."""
    name = f"PyTorch {torch.__version__}"
    if native.type == "cuda":
        name += f", {torch.cuda.get_device_name(native)}"
    return Device("torch", str(native), name, "cpu" if native == _CPU else "gpu")


def parse(rest: str) -> Device:
    """Return the device that follows `torch:` in a spec. With none, it is PyTorch's default."""
    if not rest:
        return describe(torch.get_default_device())
    devices = usable()
    for native in devices:
        if rest in (str(native), native.type) or (rest == "gpu" and native != _CPU):
            return describe(native)
    raise ValueError(f"PyTorch has {', '.join(f'torch:{each}' for each in devices)}.")


def chosen(op_name: str, asked: Any) -> Any:
    """Return a `device=` argument in PyTorch's terms. None leaves the choice to PyTorch."""
    if asked is None:
        asked = requested_device("torch")
    if isinstance(asked, Device) or (isinstance(asked, str) and _is_spec(asked)):
        device = resolve_device(op_name, asked)
        if device.backend != "torch":
            raise ValueError(
                f"{op_name}: {device} is not a device of the torch backend. "
                "Only xpdispatch.to_device crosses backends."
            )
        return torch.device(device.id)
    return asked


def _is_spec(text: str) -> bool:
    """Return whether `text` is no name of PyTorch's own, such as `"cuda:0"`."""
    try:
        return str(torch.device(text).type) == "opencl"  # It parses this one, and cannot use it.
    except RuntimeError:
        return True

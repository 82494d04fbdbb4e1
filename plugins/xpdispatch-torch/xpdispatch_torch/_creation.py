"""Making tensors, on the device that `use_device` or a spec names."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from xpdispatch.plugin import OPS, refuse_masked
from xpdispatch_torch._devices import chosen

Function = Callable[..., Any]

_KEEP_THE_DEVICE = ("astype", "empty_like", "full_like", "ones_like", "zeros_like")
_DLPACK_HOST, _DLPACK_OPENCL = 1, 4


def asarray(obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None) -> Any:
    if isinstance(obj, torch.Tensor):
        # `torch.asarray` would cut the tensor out of autograd's graph.
        device = device and chosen("asarray", device)
        x = obj.to(device=device, dtype=dtype, copy=bool(copy))
        if copy is False and x is not obj:
            raise ValueError("asarray: copy=False, but another dtype or device needs a copy.")
        return x
    refuse_masked("asarray", obj)
    if hasattr(obj, "__array__"):
        obj = _shareable(np.asarray(obj, copy=False if copy is False else None), copy)
    return torch.asarray(obj, dtype=dtype, device=chosen("asarray", device), copy=copy)


def _shareable(x: np.ndarray[Any, Any], copy: bool | None) -> np.ndarray[Any, Any]:
    is_strided = all(stride >= 0 and stride % x.itemsize == 0 for stride in x.strides)
    if is_strided and x.flags.writeable and x.flags.aligned and x.dtype.isnative:
        return x
    if copy is False:
        raise ValueError("asarray: copy=False, but PyTorch cannot share this array's memory.")
    return np.array(x, x.dtype.newbyteorder("="), order="C")


def _placed(name: str, function: Function) -> Function:
    @functools.wraps(function)
    def placed(*args: Any, device: Any = None, **options: Any) -> Any:
        if device is not None or name not in _KEEP_THE_DEVICE:
            device = chosen(name, device)
        return function(*args, device=device, **options)

    placed.__signature__ = OPS[name].signature  # type: ignore[attr-defined]
    return placed


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Any:
    # PyTorch ends the process when it is handed OpenCL's memory or a negative stride.
    kind = None if torch.is_tensor(x) else x.__dlpack_device__()[0]
    if kind == _DLPACK_OPENCL:
        x = np.from_dlpack(x, device="cpu", copy=copy)
    elif kind == _DLPACK_HOST:
        with suppress(BufferError, RuntimeError):  # NumPy lacks some dtypes, such as bfloat16.
            x = np.from_dlpack(x)
    try:
        x = _shareable(x, copy) if isinstance(x, np.ndarray) else torch.from_dlpack(x)
    except ValueError as error:
        raise BufferError(f"from_dlpack: {str(error).removeprefix('asarray: ')}") from None
    return asarray(x, device=device, copy=copy)


def with_devices(functions: Mapping[str, Function]) -> dict[str, Function]:
    """Return those of the functions that take `device=`, made to take specs too."""
    placed = {
        name: _placed(name, function)
        for name, function in functions.items()
        if "device" in OPS[name].signature.parameters
    }
    return {**placed, "asarray": asarray, "from_dlpack": from_dlpack}

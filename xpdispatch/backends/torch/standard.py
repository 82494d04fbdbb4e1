"""Where array-api-compat's PyTorch namespace falls short of the standard."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch

from xpdispatch.plugin import is_bfloat16, matmul_shape, may_decline, normalize_axes, refuse_masked

_DLPACK_HOST, _DLPACK_OPENCL = 1, 4
_OTHER_INTEGERS = {
    torch.int8,
    torch.int16,
    torch.int32,
    torch.uint8,
    torch.uint16,
    torch.uint32,
    torch.uint64,
}
_MOST_PRODUCTS = 2**24
_FLOAT_FIELDS = ("bits", "eps", "max", "min", "resolution", "smallest_normal", "tiny")


def asarray(obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None) -> Any:
    if isinstance(obj, torch.Tensor):
        if dtype is None and device is None and not copy:
            return obj
        # `torch.asarray` would cut the tensor out of autograd's graph.
        x = obj.to(device=device, dtype=dtype, copy=bool(copy))
        if copy is False and x is not obj:
            raise ValueError("asarray: copy=False, but another dtype or device needs a copy.")
        return x
    refuse_masked("asarray", obj)
    if hasattr(obj, "__array__"):
        obj = _shareable(np.asarray(obj, copy=False if copy is False else None), copy)
        if is_bfloat16(obj.dtype):  # PyTorch takes only NumPy's own dtypes.
            obj = torch.from_numpy(obj.view(np.int16)).view(torch.bfloat16)
    return torch.asarray(obj, dtype=dtype, device=device, copy=copy)


def _shareable(x: np.ndarray[Any, Any], copy: bool | None) -> np.ndarray[Any, Any]:
    is_strided = all(stride >= 0 and stride % x.itemsize == 0 for stride in x.strides)
    if is_strided and x.flags.writeable and x.flags.aligned and x.dtype.isnative:
        return x
    if copy is False:
        raise ValueError("asarray: copy=False, but PyTorch cannot share this array's memory.")
    return np.array(x, x.dtype.newbyteorder("="), order="C")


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


def can_cast(from_: Any, to: Any, /) -> bool:
    # PyTorch's own compares only the kinds.
    return bool(compat.result_type(getattr(from_, "dtype", from_), to) == to)


class _Limits:
    """PyTorch's record, with a dtype in place of the dtype's name."""

    def __init__(self, info: Any, fields: tuple[str, ...]) -> None:
        self.dtype = getattr(torch, info.dtype)
        for field in fields:
            setattr(self, field, getattr(info, field))

    def __repr__(self) -> str:
        return f"limits({', '.join(f'{name}={value}' for name, value in vars(self).items())})"


def finfo(type: Any, /) -> Any:
    return _Limits(torch.finfo(getattr(type, "dtype", type)), _FLOAT_FIELDS)


def iinfo(type: Any, /) -> Any:
    return _Limits(torch.iinfo(getattr(type, "dtype", type)), ("bits", "max", "min"))


def _lacks_a_product(x1: Any, x2: Any) -> bool:
    """Return whether these are integers on an accelerator, which PyTorch does not multiply."""
    return bool(not x1.is_cpu and compat.isdtype(compat.result_type(x1, x2), "integral"))


def matmul(x1: Any, x2: Any, /) -> Any:
    if _lacks_a_product(x1, x2):
        return summed_products(x1, x2)
    return (torch.matmul if x1.dtype == x2.dtype else compat.matmul)(x1, x2)


def summed_products(x1: Any, x2: Any) -> Any:
    """Return a matrix product by elementwise ops, on a few of the inner indices at a time."""
    shape, dtype = matmul_shape("matmul", x1.shape, x2.shape), compat.result_type(x1, x2)
    left = (x1 if x1.ndim > 1 else x1[None]).to(dtype)[..., :, None, :]
    right = (x2.mT if x2.ndim > 1 else x2[None]).to(dtype)[..., None, :, :]
    total = torch.zeros(shape, dtype=dtype, device=x1.device)
    step = max(_MOST_PRODUCTS // max(total.numel(), 1), 1)
    for a, b in zip(left.split(step, -1), right.split(step, -1)):
        total += (a * b).sum(-1, dtype=dtype).reshape(shape)
    return total


@may_decline
def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Any:
    return NotImplemented if _lacks_a_product(x1, x2) else compat.tensordot(x1, x2, axes=axes)


@may_decline
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    return NotImplemented if _lacks_a_product(x1, x2) else compat.vecdot(x1, x2, axis=axis)


def searchsorted(x1: Any, x2: Any, /, *, side: str = "left", sorter: Any = None) -> Any:
    # PyTorch would warn that it makes these copies.
    x1, x2, sorter = (x.contiguous() if torch.is_tensor(x) else x for x in (x1, x2, sorter))
    if not x1.is_floating_point():
        return torch.searchsorted(x1, x2, side=side, sorter=sorter)
    # PyTorch sorts NaN last, but its search takes one for smaller than anything.
    is_nan = x1.isnan()
    found = torch.searchsorted(x1.masked_fill(is_nan, math.inf), x2, side=side, sorter=sorter)
    numbers = (~is_nan).sum()
    for_nan = x1.numel() if side == "right" else numbers
    return torch.where(
        torch.as_tensor(x2, device=x1.device).isnan(), for_nan, found.clamp(max=numbers)
    )


def _wide(indices: Any) -> Any:
    """Return integers as int64, which is all that PyTorch's indexing ops take."""
    return indices.long() if getattr(indices, "dtype", None) in _OTHER_INTEGERS else indices


def take(x: Any, indices: Any, /, *, axis: int | None = None) -> Any:
    return compat.take(x, _wide(indices), axis=axis)


def take_along_axis(x: Any, indices: Any, /, *, axis: int = -1) -> Any:
    return compat.take_along_axis(x, _wide(indices), axis=axis)


def repeat(x: Any, repeats: Any, /, *, axis: int | None = None) -> Any:
    return compat.repeat(x, _wide(repeats), axis=axis)


def roll(x: Any, /, shift: Any, *, axis: Any = None) -> Any:
    if isinstance(axis, tuple | list) and not isinstance(shift, tuple | list):
        shift = (shift,) * len(axis)
    return x.clone() if axis == () else compat.roll(x, shift, axis=axis)


def diff(x: Any, /, n: int = 1, axis: int = -1, *, prepend: Any = None, append: Any = None) -> Any:
    return compat.diff(x, axis=axis, n=n, prepend=prepend, append=append)


@may_decline
def count_nonzero(x: Any, /, *, axis: Any = None, keepdims: bool = False) -> Any:
    # To PyTorch, no axes means all.
    return NotImplemented if axis == () else compat.count_nonzero(x, axis=axis, keepdims=keepdims)


def std(x: Any, /, *, axis: Any = None, correction: float = 0.0, keepdims: bool = False) -> Any:
    # array-api-compat refuses a fractional correction. To PyTorch, no axes means all.
    if axes := normalize_axes("std", axis, x.ndim):
        return torch.std(x, axes, correction=correction, keepdim=keepdims)
    return torch.std(x[None], 0, correction=correction)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (asarray, can_cast, finfo, from_dlpack, iinfo, searchsorted, std)},
    **{f.__name__: f for f in (count_nonzero, diff, repeat, roll, take, take_along_axis)},
    **{at + f.__name__: f for f in (matmul, tensordot, vecdot) for at in ("", "linalg.")},
}

"""Where an array's chunks are, and moving them."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

import xpdispatch
from xpdispatch.plugin import NARROWER, Device, namespace, requested_device, resolve_device
from xpdispatch_dask import attach

HOST = Device("dask", "numpy", "Dask, with NumPy chunks", "cpu")
OPENCL = Device("dask", "opencl", "Dask, with chunks on each worker's OpenCL device", "accelerator")

_BLIND_TO_MASKS = ("broadcast_to", "where", "fft.", "linalg.")
"""How the names of the ops begin for which NumPy would use the elements under a mask."""
_attached: weakref.WeakSet[Any] = weakref.WeakSet()


def is_opencl(chunk: object) -> bool:
    """Return whether `chunk` is an OpenCL array, without loading that backend."""
    device = getattr(chunk, "device", None)
    return isinstance(device, Device) and device.backend == "opencl"


def device_of(*values: object) -> Device:
    """Return where work on these values runs: on OpenCL if any of them has its chunks there."""
    metas = [x._meta if isinstance(x, da.Array) else x for x in values]
    return OPENCL if any(map(is_opencl, metas)) else HOST


def chosen_device(op_name: str, asked: Any, *like: object) -> Device:
    """Return the device that a `device=` argument means, for an array made from `like`."""
    if asked is None:
        return device_of(*like) if like else requested_device("dask") or HOST
    # These two are what `array_api_compat.device` gives, since Dask's arrays have no `.device`.
    if asked == "cpu":
        return HOST
    if repr(asked) == "DASK_DEVICE":
        return OPENCL
    device = resolve_device(op_name, asked)
    if device.backend != "dask":
        raise ValueError(f"{op_name}: {device} is not a device of Dask. Use {HOST} or {OPENCL}.")
    return device


def opencl_dtypes() -> Sequence[str]:
    """Return the dtypes of this process's device, which stands for the workers'."""
    return list(namespace("opencl").__array_namespace_info__().dtypes())


def fitted(dtype: Any, device: Device) -> Any:
    """Return `dtype`, in single precision if the device has no double."""
    name = np.dtype(dtype).name
    is_missing = device == OPENCL and name in NARROWER and name not in opencl_dtypes()
    return np.dtype(NARROWER[name] if is_missing else dtype)


def meta(dtype: Any, ndim: int, device: Device) -> Any:
    """Return the empty array by which Dask knows the type of the chunks."""
    if device == HOST:
        return np.empty((0,) * ndim, dtype)
    _attach_current_client()
    return namespace("opencl").zeros((0,) * ndim, dtype=dtype)


def moved(x: Any, device: Device) -> Any:
    """Return `x` with a step added to each chunk's task that moves the chunk."""
    if device_of(x) == device:
        return x
    move = functools.partial(xpdispatch.to_device, spec=device.id)
    index, like = tuple(range(x.ndim)), meta(x.dtype, x.ndim, device)
    return da.blockwise(move, index, x, index, meta=like, token=f"to-{device.id}")


def as_dask(op_name: str, x: object) -> Any:
    """Check that `x` is an array. One of NumPy's or OpenCL's is copied into chunks."""
    chunk = getattr(x, "_meta", x)
    if op_name.startswith(_BLIND_TO_MASKS) and isinstance(chunk, np.ma.MaskedArray):
        raise TypeError(
            f"{op_name}: the chunks would lose their mask. Pass dask.array.ma.filled(x, value)."
        )
    if isinstance(x, da.Array):
        return without_empty_chunks(x)
    if isinstance(x, np.ndarray | np.generic):
        return da.from_array(np.asanyarray(x), chunks="auto" if x.size else -1)
    if is_opencl(x):
        _attach_current_client()
        return da.from_array(x, asarray=False)
    raise TypeError(
        f"{op_name}: expected an array, got a {type(x).__name__}. Convert it with xp.asarray."
    )


def without_empty_chunks(x: Any) -> Any:
    """Drop the chunks known to be empty, on which Dask's extremes, variances and scans go wrong."""
    if not (x.size > 0 and any(0 in sizes for sizes in x.chunks)):
        return x
    return x.rechunk(tuple(tuple(filter(None, sizes)) for sizes in x.chunks))


def together(op_name: str, *values: object) -> list[Any]:
    """Return the values as Dask arrays with one type of chunk."""
    device = device_of(*values)
    return [moved(as_dask(op_name, x), device) for x in values]


def _attach_current_client() -> None:
    if "distributed" not in sys.modules:
        return
    from distributed import default_client

    try:
        client = default_client()
    except ValueError:  # There is none.
        return
    if client not in _attached and not client.asynchronous:
        attach(client)
        _attached.add(client)

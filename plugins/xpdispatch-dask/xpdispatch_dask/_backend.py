"""Dask as a `Backend`. A device says what the chunks are."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

import xpdispatch
from xpdispatch.plugin import STANDARD_DTYPES, Backend, Device, resolve_device
from xpdispatch_dask import _along_axes, _creation, _elementwise, _linalg, _numpy_names, _shapes
from xpdispatch_dask._placement import HOST, OPENCL, as_dask, device_of, moved, opencl_dtypes


class DaskBackend(Backend):
    """Lazy arrays in chunks. Each task calls the namespace of its own chunks."""

    name = "dask"
    namespace_name = "dask.array"  # array-api-extra then allows for laziness.
    holds_bfloat16 = True
    may_differentiate = False

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        modules = (_along_axes, _creation, _elementwise, _linalg, _numpy_names, _shapes)
        return {name: f for module in modules for name, f in module.FUNCTIONS.items()}

    def attributes(self) -> Mapping[str, object]:
        return {"__getattr__": _dasks_own}

    def devices(self) -> Sequence[Device]:
        try:
            return [HOST, self.parse_device("opencl")]
        except (ImportError, RuntimeError, ValueError):
            return [HOST]

    def parse_device(self, rest: str) -> Device:
        if rest in ("", "numpy"):
            return HOST
        if rest != "opencl":
            raise ValueError("use 'dask:numpy' or 'dask:opencl'. Each worker picks its own device.")
        resolve_device("dask:opencl", "opencl")
        return OPENCL

    def device_of(self, x: Any) -> Device:
        return device_of(x)

    def dtypes(self, device: Device) -> Sequence[str]:
        return opencl_dtypes() if device == OPENCL else STANDARD_DTYPES

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        # The chunks are joined on the host, where the whole may fit although no device holds it.
        host: np.ndarray[Any, Any] = xpdispatch.to_device(moved(x, HOST).compute(), "numpy")
        if isinstance(host, np.ma.MaskedArray):
            raise TypeError(
                "to_device: the chunks would lose their mask. Pass dask.array.ma.filled(x, value)."
            )
        return np.asarray(host)

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        return moved(as_dask("to_device", x), device)

    def move(self, x: Any, device: Device) -> Any:
        return moved(x, device)

    def evaluate(self, arrays: Sequence[Any]) -> None:
        """Persist the arrays in place, so that later work starts from their chunks."""
        for x, persisted in zip(arrays, dask.persist(*arrays)):
            chunks = list(persisted.dask.values())
            if hasattr(chunks[0], "result"):  # A cluster gives futures.
                _wait_for(chunks)
            else:
                xpdispatch.evaluate(chunks)
            x.dask = persisted.dask


def _dasks_own(name: str) -> Any:
    """Keep names such as `map_blocks` within the namespace's reach, as they are with no plugin."""
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(da, name)


def _wait_for(futures: list[Any]) -> None:
    from distributed import wait

    for future in wait(futures).done:
        if future.status != "finished":
            future.result()  # Raises the task's error.

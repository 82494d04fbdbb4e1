"""Dask as a `Backend`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import array_api_compat.dask.array as compat
import dask
import dask.array as da
import numpy as np

from xpdispatch.backends.dask import lazy
from xpdispatch.plugin import CompatBackend, Device, refuse_masked

_HOST = Device("dask", "numpy", f"Dask {dask.__version__}", "cpu")


class DaskBackend(CompatBackend):
    """`dask.array.Array`, with NumPy's arrays for chunks."""

    name = "dask"
    namespace_name = "dask.array"  # array-api-extra then allows for laziness.
    may_differentiate = False

    def __init__(self) -> None:
        super().__init__(compat)

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        return {**super().implementations(), **lazy.FUNCTIONS}

    def corrections(self) -> Mapping[str, Callable[..., Any] | None]:
        return lazy.CORRECTIONS

    def devices(self) -> Sequence[Device]:
        return [_HOST]

    def parse_device(self, rest: str) -> Device:
        if rest not in ("", "numpy", "cpu"):
            raise ValueError("Dask has one device. The plugin xpdispatch-dask adds 'dask:opencl'.")
        return _HOST

    def device_of(self, x: Any) -> Device:
        return _HOST

    def native_device(self, device: Device) -> object:
        return "cpu"

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        refuse_masked("to_device", host := x.compute())
        return np.asarray(host)

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        return da.from_array(x, chunks="auto" if x.size else -1)

    def evaluate(self, arrays: Sequence[Any]) -> None:
        """Persist the arrays in place, so that later work starts from their chunks."""
        for x, persisted in zip(arrays, dask.persist(*arrays)):
            for chunk in persisted.dask.values():
                if hasattr(chunk, "result"):  # A cluster gives futures.
                    _wait_for(chunk)
            x.dask = persisted.dask


def _wait_for(future: Any) -> None:
    if future.exception() is not None:
        future.result()  # Raises the task's error.

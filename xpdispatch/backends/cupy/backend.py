"""CuPy as a `Backend`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import array_api_compat.cupy as compat
import cupy
import numpy as np

from xpdispatch.plugin import CompatBackend, Device


class CuPyBackend(CompatBackend):
    """`cupy.ndarray`."""

    name = "cupy"
    may_differentiate = False

    def __init__(self) -> None:
        super().__init__(compat)

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        return {
            **super().implementations(),
            "_with_block": _with_block,
            "_with_rows": _with_rows,
            "may_share_memory": _may_share_memory,
            "shares_memory": _shares_memory,
        }

    def parse_device(self, rest: str) -> Device:
        return super().parse_device(rest) if rest else self.describe(cupy.cuda.Device())

    def recognize_device(self, native: object) -> Device | None:
        return self.describe(native) if isinstance(native, cupy.cuda.Device) else None

    def label(self, native: Any) -> tuple[str, str, str]:
        model = cupy.cuda.runtime.getDeviceProperties(native.id)["name"].decode()
        return str(native.id), f"CuPy {cupy.__version__}, {model}", "gpu"

    def as_default(self, device: Device) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = cupy.cuda.Device(int(device.id))
        return context

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        return np.asarray(x.get())

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        with self.as_default(device):
            return cupy.array(np.asarray(x, x.dtype.newbyteorder("=")))

    def move(self, x: Any, device: Device) -> Any:
        with self.as_default(device):
            return x.copy()

    def evaluate(self, arrays: Sequence[Any]) -> None:
        for number in {x.device.id for x in arrays}:
            cupy.cuda.Device(number).synchronize()


# The decompositions of these two ask NumPy, which cannot be given a GPU's addresses.
def _may_share_memory(a: Any, b: Any, /, max_work: int = 0) -> bool:
    if not (isinstance(a, cupy.ndarray) and isinstance(b, cupy.ndarray)):
        return False
    return bool((cupy.shares_memory if max_work else cupy.may_share_memory)(a, b))


def _shares_memory(a: Any, b: Any, /, max_work: int = -1) -> bool:
    return _may_share_memory(a, b, max_work)


def _with_block(x: Any, slices: tuple[slice, ...], values: Any, /) -> Any:
    result = x.copy()
    result[slices] = values
    return result


def _with_rows(x: Any, positions: Any, rows: Any, /) -> Any:
    longer = cupy.concatenate([x, x[:1]])  # The last row takes those that do not win.
    is_last = positions != cupy.concatenate([positions[1:], cupy.full(1, -1, positions.dtype)])
    longer[cupy.where(is_last, positions, len(x))] = rows
    return longer[:-1]

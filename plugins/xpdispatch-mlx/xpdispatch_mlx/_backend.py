"""MLX as a `Backend`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from xpdispatch.plugin import BFLOAT16, CompatBackend, Departure, Device, dtype_named, is_bfloat16
from xpdispatch_mlx._departures import DEPARTURES
from xpdispatch_mlx._functions import DEVICE, FUNCTIONS, LEFT_TO_THE_CORE, asarray
from xpdispatch_mlx._linalg import LINALG


class MLXBackend(CompatBackend):
    """`mlx.core.array`. Memory is unified, so there is one device, whatever stream computes."""

    name = "mlx"

    def __init__(self) -> None:
        super().__init__(mx)

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        own = super().implementations()
        kept = {name: own[name] for name in own.keys() - LEFT_TO_THE_CORE.split()}
        return kept | FUNCTIONS | LINALG

    def attributes(self) -> Mapping[str, object]:
        return {**super().attributes(), "bool": mx.bool_}

    def devices(self) -> Sequence[Device]:
        return [DEVICE]

    def parse_device(self, rest: str) -> Device:
        if rest:
            raise ValueError("MLX has one device, 'mlx'. mlx.core.stream chooses what computes.")
        return DEVICE

    def device_of(self, x: Any) -> Device:
        return DEVICE

    def native_device(self, device: Device) -> object:
        return mx.default_device()

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        if x.dtype == mx.bfloat16:
            return np.array(x.view(mx.uint16)).view(dtype_named(BFLOAT16))
        return np.array(x)

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        if is_bfloat16(x.dtype):
            return asarray(x.view(np.uint16)).view(mx.bfloat16)
        return asarray(x)

    def evaluate(self, arrays: Sequence[Any]) -> None:
        mx.eval(*arrays)

    def is_traced(self, x: Any) -> bool:
        try:
            mx.async_eval(x)  # MLX has no other way to ask.
        except ValueError:
            return True
        return False

    def departures(self) -> Iterable[Departure]:
        return DEPARTURES

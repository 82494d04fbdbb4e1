"""JAX as a `Backend`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xpdispatch.backends.jax import updates
from xpdispatch.backends.jax.recording import operand_for, record
from xpdispatch.plugin import OPS, CompatBackend, Device, Recording, Symbol

_KINDS = {"cpu": "cpu", "gpu": "gpu"}


class JaxBackend(CompatBackend):
    """`jax.Array`, and the tracers that stand for one."""

    name = "jax"
    namespace_name = "jax.numpy"  # array-api-extra then allows for tracing.

    def __init__(self) -> None:
        super().__init__(jnp)

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        return {**super().implementations(), **updates.FUNCTIONS}

    def corrections(self) -> Mapping[str, Callable[..., Any]]:
        return {"asarray": _asarray, "cumulative_prod": _cumulative_prod}

    def devices(self) -> Sequence[Device]:
        natives = dict.fromkeys([*jax.local_devices(), *_host_devices()])
        return [*map(self.describe, natives)]

    def parse_device(self, rest: str) -> Device:
        return super().parse_device(rest) if rest else self.describe(_default_device())

    def device_of(self, x: Any) -> Device:
        return self.describe(_default_device() if self.is_traced(x) else x.device)

    def recognize_device(self, native: object) -> Device | None:
        is_own = isinstance(native, (jax.Device, jax.sharding.Sharding))
        return self.describe(native) if is_own else None

    def label(self, native: Any) -> tuple[str, str, str]:
        if isinstance(native, jax.sharding.Sharding):
            kind = self.describe(next(iter(native.device_set))).kind
            return f"sharding:{hash(native) % 2**64:x}", str(native), kind
        name = f"JAX {jax.__version__}, {native.device_kind}"
        return f"{native.platform}:{native.id}", name, _KINDS.get(native.platform, "accelerator")

    def as_default(self, device: Device) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = jax.default_device(self.native_device(device))
        return context

    def record(
        self, function: Callable[[Sequence[Any]], Sequence[Any]], arrays: Sequence[Any]
    ) -> tuple[Recording | str, Sequence[Any]]:
        return record(function, arrays)

    def is_traced(self, x: Any) -> bool:
        return isinstance(x, jax.core.Tracer)

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        return np.array(x)  # A view of JAX's memory could not be written to.

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        # A copy, since JAX would share memory that a write to `x` could change.
        dtype = jax.dtypes.canonicalize_dtype(x.dtype.newbyteorder("="))
        own = np.array(x, dtype)
        if dtype.kind in "iu" and dtype.itemsize < x.itemsize and (own != x).any():
            raise OverflowError(
                f"to_device: x has {x.dtype} values that JAX's {dtype} cannot hold. "
                "Switch on jax_enable_x64."
            )
        return self.move(own, device)

    def move(self, x: Any, device: Device) -> Any:
        native: Any = self.native_device(device)
        return jax.device_put(x, native)

    def evaluate(self, arrays: Sequence[Any]) -> None:
        for x in arrays:
            if not self.is_traced(x):
                x.block_until_ready()


def _asarray(obj: Any, /, **options: Any) -> Any:
    """Keep a number that `compile` replays an input, where JAX would read its value."""
    return jnp.asarray(operand_for(obj) if type(obj) is Symbol else obj, **options)


def _cumulative_prod(x: Any, /, *, dtype: Any = None, **options: Any) -> Any:
    # JAX's keeps a small integer's dtype, and overflows where `prod` does not.
    if dtype is None and x.dtype.kind in "biu":
        dtype = jax.dtypes.canonicalize_dtype(OPS["prod"].result_dtype(x.dtype))
    return jnp.cumulative_prod(x, dtype=dtype, **options)


def _host_devices() -> list[Any]:
    try:
        return [*jax.local_devices(backend="cpu")]
    except RuntimeError:  # `JAX_PLATFORMS` leaves the processor out.
        return []


def _default_device() -> Any:
    chosen = jax.default_device.value
    is_platform = chosen is None or isinstance(chosen, str)
    return jax.local_devices(backend=chosen)[0] if is_platform else chosen

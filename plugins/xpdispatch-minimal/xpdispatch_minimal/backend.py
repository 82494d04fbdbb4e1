"""An array type and the primitives. NumPy stands in for the library that a backend would drive."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from xpdispatch.plugin import OPS, ArrayMixin, Backend, Device, map_leaves, namespace, refuse_masked

__all__ = ["Array", "MinimalBackend"]

DEVICE = Device("minimal", "", "the tutorial's backend", "cpu")


class Array(ArrayMixin):
    """Elements that no op changes, so that arrays can share them. A write replaces them."""

    def __init__(self, elements: Any) -> None:
        self.elements = np.asarray(elements)
        if self.elements.dtype.kind not in "biufc":
            raise TypeError(f"asarray: {self.elements.dtype} is not a dtype of numbers.")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.elements.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.elements.dtype

    @property
    def device(self) -> Device:
        return DEVICE

    def _assign(self, value: Array, /) -> None:
        self.elements = value.elements

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: Any = None,
    ) -> Any:
        return self.elements.__dlpack__(
            stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.elements.__dlpack_device__()


def primitive(op_name: str) -> Callable[..., Any]:
    """Return an op that unwraps its arrays, computes, and wraps the results."""
    compute = operator.attrgetter(op_name)(namespace("numpy"))
    is_conversion = op_name in ("asarray", "astype")

    def unwrap(value: Any) -> Any:
        refuse_masked(op_name, value)
        return value.elements if isinstance(value, Array) else value

    @functools.wraps(OPS[op_name].declaration)  # Its name, signature and docstring
    def function(*args: Any, **options: Any) -> Any:
        if "device" in options and (device := options.pop("device")) not in (
            None,
            DEVICE,
            "minimal",
        ):
            raise ValueError(f"{op_name}: the device is {device!r}, but the only one is 'minimal'.")
        inputs, options = map_leaves(unwrap, (args, options))
        with np.errstate(all="ignore"):
            result = compute(*inputs, **options)
        if is_conversion and isinstance(args[0], Array) and result is args[0].elements:
            return args[0]  # No copy was wanted, so a write to either must reach both.
        return map_leaves(Array, result)

    return function


class MinimalBackend(Backend):
    """One device, the primitives, and the way to and from NumPy."""

    name = "minimal"

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        return {name: primitive(name) for name, op in OPS.items() if op.is_primitive}

    def devices(self) -> Sequence[Device]:
        return [DEVICE]

    def parse_device(self, rest: str) -> Device:
        if rest:
            raise ValueError("the minimal backend has one device, 'minimal'.")
        return DEVICE

    def device_of(self, x: Array) -> Device:
        return DEVICE

    def to_numpy(self, x: Array) -> np.ndarray[Any, Any]:
        return x.elements.copy()

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Array:
        return Array(x.copy())

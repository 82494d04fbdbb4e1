"""NumPy as a `Backend`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from xpdispatch.backends.numpy.adapters import ADAPTERS
from xpdispatch.backends.numpy.bfloat16 import REDUCTIONS, in_float32
from xpdispatch.backends.numpy.conv import conv, conv_grad_input, conv_grad_weight
from xpdispatch.backends.numpy.philox import philox
from xpdispatch.backends.numpy.scatter_add import scatter_add
from xpdispatch.backends.numpy.updates import updated, with_rows
from xpdispatch.plugin import OPS, SCALAR_TYPES, Backend, Device, refuse_masked

_HOST = Device("numpy", "", f"NumPy {np.__version__}", "cpu")

# NumPy's two take no array, and its finfo holds NumPy scalars where Python floats are due.
# Its isdtype refuses bfloat16.
_DECOMPOSED = ("finfo", "iinfo", "isdtype", "at")
_NOT_NUMPYS: tuple[str, ...] = ("_", "nn.", "random.", "special.", "linalg.solve_triangular")
_NOT_NUMPYS += () if hasattr(np, "matvec") else ("matvec", "vecmat")  # New in NumPy 2.2.


class NumPyBackend(Backend):
    """The reference backend, which also runs every other backend's host fallback."""

    name = "numpy"
    holds_bfloat16 = True
    may_differentiate = False

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        own: dict[str, Any] = {
            name: functools.reduce(getattr, name.split("."), np)
            for name, op in OPS.items()
            if op.is_public
            and not (op.alias_of or name in _DECOMPOSED or name.startswith(_NOT_NUMPYS))
        }
        functions: dict[str, Any] = {
            **own,
            **ADAPTERS,
            **{name: in_float32(name, own[name]) for name in REDUCTIONS if name in own},
            "_updated": updated,
            "_with_rows": with_rows,
            "nn.conv": conv,
            "nn.conv_grad_input": conv_grad_input,
            "nn.conv_grad_weight": conv_grad_weight,
            "nn.scatter_add": scatter_add,
            "random._philox": philox,
        }
        return functions

    def attributes(self) -> Mapping[str, object]:
        return SCALAR_TYPES

    def devices(self) -> Sequence[Device]:
        return [_HOST]

    def parse_device(self, rest: str) -> Device:
        if rest not in ("", "0", "cpu"):
            raise ValueError("the NumPy backend has one device, 'numpy'.")
        return _HOST

    def device_of(self, x: Any) -> Device:
        return _HOST

    def native_device(self, device: Device) -> object:
        return "cpu"

    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        refuse_masked("to_device", x)
        return np.asarray(x)

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        return x

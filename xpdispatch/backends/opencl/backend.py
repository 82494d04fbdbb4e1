"""The OpenCL backend, as the core sees it."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from xpdispatch.backends.opencl import interop, ops, runtime
from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.custom.elementwise import elementwise
from xpdispatch.backends.opencl.custom.kernel import kernel
from xpdispatch.backends.opencl.dtypes import WITHOUT_FP64
from xpdispatch.backends.opencl.interop import conventions
from xpdispatch.backends.opencl.interop.sharing import asnumpy, from_pyopencl, to_pyopencl
from xpdispatch.backends.opencl.ops.arguments import upload
from xpdispatch.backends.opencl.ops.table import IMPLEMENTATIONS
from xpdispatch.backends.opencl.state import transfer
from xpdispatch.backends.opencl.state.handle import Handle
from xpdispatch.plugin import SCALAR_TYPES, STANDARD_DTYPES, Backend, Device, Finding, Op, Recording


class OpenCLBackend(Backend):
    """Lazy arrays on any OpenCL 1.2 device."""

    name = "opencl"
    holds_bfloat16 = True
    may_differentiate = False

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        for module in pkgutil.iter_modules(ops.__path__):
            importlib.import_module(f"{ops.__name__}.{module.name}")
        importlib.import_module(f"{interop.__name__}.layouts")
        return IMPLEMENTATIONS

    def attributes(self) -> Mapping[str, object]:
        return {
            **SCALAR_TYPES,
            "Array": Array,
            "asnumpy": asnumpy,
            "elementwise": elementwise,
            "kernel": kernel,
            "to_pyopencl": to_pyopencl,
            "from_pyopencl": from_pyopencl,
            "memory_info": runtime.memory_info,
            "empty_cache": runtime.empty_cache,
        }

    def present(self, op: Op, function: Callable[..., Any]) -> Callable[..., Any]:
        return conventions.present(op, function, Array)

    def devices(self) -> Sequence[Device]:
        return runtime.list_devices()

    def parse_device(self, rest: str) -> Device:
        return runtime.parse_device(rest)

    def device_of(self, x: Array) -> Device:
        return x.device

    def dtypes(self, device: Device) -> Sequence[str]:
        fp64 = runtime.get_context(device).fp64
        return [name for name in STANDARD_DTYPES if fp64 or np.dtype(name) not in WITHOUT_FP64]

    def to_numpy(self, x: Array) -> np.ndarray[Any, Any]:
        return transfer.to_numpy(x)

    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Handle:
        return upload("to_device", runtime.get_context(device), x)

    def evaluate(self, arrays: Sequence[Array]) -> None:
        transfer.compute(arrays)

    def record(
        self, function: Callable[[Sequence[Handle]], Sequence[Handle]], arrays: Sequence[Handle]
    ) -> tuple[Recording | str, Sequence[Handle]]:
        from xpdispatch.backends.opencl.compiled.recording import record

        return record(function, arrays)

    def diagnose(self) -> Iterable[Finding]:
        return runtime.diagnose()

    def tune(self, device: Device, action: str, progress: Callable[[float, str], None]) -> str:
        from xpdispatch.backends.opencl.tune import tune

        return tune(runtime.get_context(device), action, progress)

    def describe_cache(self) -> str:
        return runtime.describe_cache()

    def clear_cache(self) -> str:
        return runtime.clear_cache()

"""The sliding sums under `convolve` and `correlate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops.arguments import common_context
from xpdispatch.backends.opencl.ops.calls import called, dense
from xpdispatch.backends.opencl.ops.linear_algebra import complex_product
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.state.handle import Array

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.convolve import launcher
else:
    launcher = on_first_use("convolve.launcher")


@implements("_sliding_sums")
def _sliding_sums(signal: Array, taps: Array, before: int, after: int) -> Array:
    context = common_context("convolve", (signal, taps))
    results = before + signal.size - taps.size + 1 + after

    def run(stream: Any, signal: Placed, taps: Placed, out: Any) -> None:
        launcher.slide(context, stream, signal, taps, before, results, out)

    def real(signal: Array, taps: Array) -> Array:
        return called(context, run, (results,), signal.dtype, dense(signal), dense(taps))

    return complex_product(real, signal, taps) if signal.dtype.kind == "c" else real(signal, taps)

"""The sliding sums under `convolve` and `correlate`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Final

from xpdispatch.backends.opencl.dtypes import FLOAT32, FLOAT64
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.kernels.elements import ceil_div
from xpdispatch.backends.opencl.ops.arguments import cast, common_context
from xpdispatch.backends.opencl.ops.calls import called, dense
from xpdispatch.backends.opencl.ops.linear_algebra import complex_product
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.state.handle import Array

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.convolve import launcher
else:
    launcher = on_first_use("convolve.launcher")

_FAST_DOUBLES: Final = (80, 90)
"""The compute capabilities whose float64 has half the speed of their float32."""

_MANY_TAPS: Final = {True: 768, False: 4096}
"""Those from which an FFT in float64 beats sums in float32, by whether doubles are fast."""

_MANY_PRODUCTS: Final = 1 << 33
"""Those that take longer than the FFT's further launches."""

_BYTES_PER_RESULT: Final = 40
"""Of the FFT's temporaries."""

_TRUSTED: Final = 2.0**-24
"""The share of `norm(frame) * norm(taps)` from which an estimate is right to float32's last bit.

An FFT's error in float64 stays under `2 ** -49` of that product.
"""


def _gains_by_fft(signal: Array, taps: int, results: int) -> bool:
    traits = signal._context.traits
    return (
        traits.schedule == "gpu"
        and traits.fp64
        and signal.dtype == FLOAT32
        and min(taps, results) >= _MANY_TAPS[traits.ptx in _FAST_DOUBLES]
        and taps * results >= _MANY_PRODUCTS
        and (taps + results) * _BYTES_PER_RESULT <= traits.memory // 8
    )


def _estimates(signal: Array, taps: Array, before: int, results: int) -> tuple[Array, Array]:
    """Return the sums by FFTs of overlapping frames, and the least that each frame vouches for."""
    overlap = taps.size - 1
    length = 1 << (min(3 * overlap, results + overlap) - 1).bit_length()
    step = length - overlap
    count = ceil_div(results, step)
    padded = xp.pad(signal, (before, count * step + overlap - before - signal.size))
    evaluate(padded._context, [padded._read()])
    frames, taps = padded._view(Layout((count, length), (step, 1), 0)), cast(taps, FLOAT64)
    spectra = xp.fft.rfft(cast(frames, FLOAT64)) * xp.conj(xp.fft.rfft(taps, n=length))
    estimates = xp.fft.irfft(spectra, n=length)
    squares = xp.sum(xp.square(cast(frames, FLOAT64)), axis=1) * xp.sum(xp.square(taps))
    return estimates, _TRUSTED * xp.sqrt(squares)


@implements("_sliding_sums")
def _sliding_sums(signal: Array, taps: Array, before: int, after: int) -> Array:
    context = common_context("convolve", (signal, taps))
    results = before + signal.size - taps.size + 1 + after
    run = partial(launcher.slide, before, results)

    def real(signal: Array, taps: Array) -> Array:
        inputs = [dense(signal), dense(taps)]
        if _gains_by_fft(signal, taps.size, results):
            inputs += map(dense, _estimates(signal, taps, before, results))
        return called(context, run, (results,), signal.dtype, *inputs)

    return complex_product(real, signal, taps) if signal.dtype.kind == "c" else real(signal, taps)

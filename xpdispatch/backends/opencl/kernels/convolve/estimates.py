"""Finds a GPU's long float32 sums by FFT, where that is as accurate as summing them.

Frames of the signal are correlated with the taps in float64, by the overlap-save method. The error
of each result is then a tiny share of `norm(frame) * norm(taps)`, however small the result is.
"""

from __future__ import annotations

import struct
from functools import lru_cache
from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import COMPLEX128, FLOAT32, FLOAT64
from xpdispatch.backends.opencl.graph.family import Placed, Prologue
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, ceil_power_of_two, defines
from xpdispatch.backends.opencl.kernels.fft.tiles import Tiled
from xpdispatch.backends.opencl.kernels.fft.transform import Transform
from xpdispatch.backends.opencl.runtime import Buffer, Context, estimated
from xpdispatch.backends.opencl.runtime.traits import Traits

_LABEL: Final = "convolve"

_FAST_DOUBLES: Final = (80, 90)
"""The compute capabilities whose float64 has half the speed of their float32."""

_MANY_TAPS: Final = {True: 512, False: 4096}
"""Those from which an FFT in float64 beats sums in float32, by whether doubles are fast."""

_MANY_PRODUCTS: Final = 1 << 31
"""Those that take longer than the FFT's further launches."""

_BYTES_PER_RESULT: Final = 48
"""The most that the temporaries take."""

_TRUSTED: Final = "0x1p-24"
"""The share of those norms from which a result is right to float32's last bit.

The error is of the order of `2 ** -49` of them at the worst.
"""

_MOST_DOUBTS: Final = 64
"""A tile with more doubtful results is quicker to sum whole."""

_pack_frames = struct.Struct("4q").pack


def gains(traits: Traits, taps: Placed, results: int) -> bool:
    """Whether some sums should be estimated first."""
    (depth,) = taps.shape
    return (
        traits.schedule == "gpu"
        and traits.fp64
        and taps.dtype == FLOAT32
        and min(depth, results) >= _MANY_TAPS[traits.ptx in _FAST_DOUBLES]
        and depth * results >= _MANY_PRODUCTS
        and (depth + results) * _BYTES_PER_RESULT <= traits.memory // 8
    )


@lru_cache(64)
def _transforms(device: Context, count: int, size: int) -> tuple[Tiled, Tiled]:
    """Return the forward and the inverse transform of so many frames."""
    terms = size // 2 + 1
    forward = Transform("real", "half", FLOAT64, count, size, 1, size, -1, 1)
    inverse = Transform("half", "real", FLOAT64, count, terms, 1, size, 1, 1 / size)
    return (
        Tiled(_LABEL, device, forward, COMPLEX128, (count, terms, 1)),
        Tiled(_LABEL, device, inverse, FLOAT64, (count, size, 1)),
    )


def fill(
    device: Context,
    stream: Any,
    signal: Placed,
    taps: Placed,
    before: int,
    results: int,
    slide: tuple[str, bytes, int],
    out: Buffer,
) -> Buffer:
    """Put in `out` the results that an FFT can vouch for, and return which tiles are left.

    `slide` has the source of the direct kernel, its struct and its tiles.
    """
    (length,), (depth,), (source, sizes, tiles) = signal.shape, taps.shape, slide
    overlap, group, framing = depth - 1, stream.traits.group_size, template("convolve/frames")
    size = ceil_power_of_two(min(3 * overlap, results + overlap))
    count = ceil_div(results, size - overlap)
    frames = _pack_frames(length, before, size, size - overlap)

    def spectra(count: int, frames: bytes, values: Placed) -> Buffer:
        buffer: Buffer = stream.allocate(count * (size // 2 + 1) * COMPLEX128.itemsize)
        prologue = Prologue(defines(XP_READS_FRAMES=1) + framing, [frames, values.buffer])
        _transforms(device, count, size)[0].run(stream, prologue, buffer)
        return buffer

    factors = [
        frames,
        spectra(count, frames, signal),
        spectra(1, _pack_frames(depth, 0, size, 0), taps),
    ]
    estimates = stream.allocate(count * size * FLOAT64.itemsize)
    product = Prologue(defines(XP_MULTIPLIES_SPECTRA=1) + framing, factors)
    _transforms(device, count, size)[1].run(stream, product, estimates)

    macros = defines(TRUSTED=_TRUSTED, MOST_DOUBTS=_MOST_DOUBTS)
    parts = source, framing, macros, template("convolve/estimates")
    squares = stream.allocate((count + 1) * FLOAT64.itemsize)
    doubts: Buffer = stream.allocate(4 * tiles)
    shared = sizes, frames, signal.buffer, taps.buffer, squares
    stream.kernel("sum_squares", *parts, label=_LABEL).launch(
        _LABEL, ((count + 1) * group,), (group,), shared
    )
    at_worst = estimated((tiles * group,), tiles * _MOST_DOUBTS * depth, FLOAT64.itemsize)
    stream.kernel("accept", *parts, label=_LABEL).launch(
        _LABEL, at_worst, (group,), (*shared, estimates, out, doubts)
    )
    return doubts

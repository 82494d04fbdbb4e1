"""VkFFT's compiled transforms, one for each shape."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Collection
from typing import Any

from pyvkfft.opencl import VkFFTApp

from xpdispatch.plugin import active_profiles

_KEPT_PLANS = 32
"""Each holds its programs and tables, and for a long signal a buffer of the signal's size."""


class Plan:
    """An unscaled complex transform, in place."""

    def __init__(self, application: Any) -> None:
        self._application = application
        self._lock = threading.Lock()  # Its kernels hold their arguments.

    def run(self, array: Any, *, inverse: bool) -> None:
        """Transform a dense `pyopencl.array.Array` on its own queue, and wait for it."""
        with self._lock:
            start = time.perf_counter()
            (self._application.ifft if inverse else self._application.fft)(array)
            array.queue.finish()
            seconds = time.perf_counter() - start
        for profile in active_profiles.get():
            profile.record_launch("vkfft", lambda: seconds)


def find_plan(array: Any, axes: Collection[int]) -> Plan | None:
    """Return the plan for some axes of a dense `pyopencl.array.Array`; None if VkFFT has none."""
    # pyvkfft guesses the order of the axes from the strides, wrongly if some have length 1.
    kept = [axis for axis, size in enumerate(array.shape) if size > 1]
    shape = tuple(array.shape[axis] for axis in kept)
    transformed = tuple(new for new, axis in enumerate(kept) if axis in axes)
    return _build(array.queue, shape, array.dtype, transformed)


@functools.lru_cache(_KEPT_PLANS)
def _build(queue: Any, shape: tuple[int, ...], dtype: Any, axes: tuple[int, ...]) -> Plan | None:
    try:
        # Tables, because a GPU's fast sine and cosine would cost several bits.
        application = VkFFTApp(shape, dtype, queue, axes=axes, norm=0, useLUT=1)
    except RuntimeError:  # Too many axes, or a length that the device cannot hold or compile.
        return None
    for profile in active_profiles.get():
        profile.record_build()
    return Plan(application)

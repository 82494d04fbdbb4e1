"""A hash of an array's elements, made on its device, by which Dask names its tasks."""

from __future__ import annotations

from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.dtypes import UINT64
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.graph.node import stored
from xpdispatch.backends.opencl.ops.arguments import cast
from xpdispatch.backends.opencl.ops.calls import dense
from xpdispatch.backends.opencl.ops.creation import iota
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array

_SEEDS: Final = (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03)


def _mixed(word: Array) -> Array:
    """Apply SplitMix64's finaliser: a bijection in which each bit affects all the others."""
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9
    word = (word ^ word >> 27) * 0x94D049BB133111EB
    return word ^ word >> 31


def fingerprint(x: Array) -> tuple[Any, ...]:
    """Return what tells an array from others, with a 128-bit hash of its bits made in place."""
    description = ("xpdispatch.opencl.Array", str(x.device), str(x.dtype), x.shape)
    if not x.size:
        return description
    source, dtype = dense(x), np.dtype(f"u{min(x.itemsize, 8)}")
    shape = (x.nbytes // dtype.itemsize,)
    evaluate(x._context, [source])
    bits = stored(source.base.buffer, shape, dtype, source.faults)
    words = cast(Array._of(x._context, bits), UINT64)
    position = cast(iota(x._context, shape), UINT64) + 1
    halves = [xp.sum(_mixed(words + _mixed(position * seed))) for seed in _SEEDS]
    return *description, *xp.stack(halves).tolist()

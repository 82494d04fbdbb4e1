"""Arrays as text, following NumPy's print options. A large one downloads only its edges."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.dtypes import is_bfloat16
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.transfer import to_numpy


def _edges(x: Array, count: int) -> np.ndarray[Any, Any]:
    """Return an ndarray that NumPy summarises as it would all of `x`."""
    shape, strides, offset = x._where()
    extents: list[int] = []
    steps: list[int] = []
    for extent, stride in zip(shape, strides):
        # A long axis becomes two: which end, and the place in it.
        pairs = [(2, (extent - count) * stride), (count, stride)]
        for n, step in pairs if extent > 2 * count else [(extent, stride)]:
            if n > 1:
                extents.append(n)
                steps.append(step)
    ends = to_numpy(x._view(Layout(tuple(extents), tuple(steps), offset)))
    host = ends.reshape([min(extent, 2 * count) for extent in shape])
    for axis, extent in enumerate(shape):
        if extent > 2 * count:
            host = np.insert(host, count, 0, axis)  # The ellipsis stands for this.
    return host


def _shown(host: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Return bfloat16, which NumPy does not align, as the shortest decimals that round to it."""
    if not is_bfloat16(host.dtype):
        return host

    def shortest(value: Any) -> float:
        decimals = (float(f"{float(value):.{digits}e}") for digits in range(4))
        return next((each for each in decimals if host.dtype.type(each) == value), float(value))

    with np.errstate(all="ignore"):
        return np.reshape([shortest(value) for value in host.flat], host.shape)


def _values(x: Array, **style: Any) -> tuple[str, bool]:
    """Return the elements as text, and whether some are left out."""
    options = np.get_printoptions()
    count = max(options["edgeitems"], 1)
    if x.size > options["threshold"] and max(x._shape, default=0) > 2 * count:
        edges = _shown(_edges(x, count))
        return np.array2string(edges, threshold=0, edgeitems=count, **style), True
    return np.array2string(_shown(to_numpy(x)), threshold=sys.maxsize, **style), False


def to_repr(x: Array) -> str:
    """Return `repr(x)`."""
    text, is_summary = _values(x, separator=", ", prefix="Array(", suffix=",")
    shape = f"shape={x._shape}, " if is_summary or (not x.size and x.ndim > 1) else ""
    head, tail = f"Array({text},", f"{shape}dtype={x._dtype}, device='{x.device}')"
    fits = len(head.rpartition("\n")[2]) + len(tail) < np.get_printoptions()["linewidth"]
    return head + (" " if fits else "\n      ") + tail


def to_str(x: Array) -> str:
    """Return `str(x)`."""
    return _values(x)[0] if x._shape else str(to_numpy(x))


def to_format(x: Array, spec: str) -> str:
    """Return `format(x, spec)`."""
    if not x._shape:
        return format(to_numpy(x), spec)
    if spec:
        raise TypeError(
            f"format: {spec!r} suits one number, not an array of shape {x._shape}. "
            "Index it, or set numpy.printoptions."
        )
    return to_str(x)

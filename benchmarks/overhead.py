"""The cost of a call, on arrays so small that nothing else counts."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import array_api_compat
import array_api_compat.numpy
import numpy as np

import xpdispatch
import xpdispatch.numpy
from benchmarks.harness.bare import SIZE, Bare
from benchmarks.harness.timing import Pace, Row, side_by_side

_BRIEF_PACE = Pace(0.05, 0, 3)

_START_UP = """
from time import perf_counter as now
start = now(); import numpy
numpy_done = now(); import xpdispatch
imported = now(); x = numpy.ones(3); xpdispatch.get_namespace(x).add(x, x)
print(numpy_done - start, imported - numpy_done, now() - imported)
"""


def _start_up() -> Iterator[Row]:
    runs = [subprocess.check_output([sys.executable, "-c", _START_UP]).split() for _ in range(9)]
    numpy, ours, first_op = np.median(np.array(runs, float), axis=0)
    yield Row("import xpdispatch, after NumPy", ours, "import numpy", numpy, None, "limit 50 ms")
    yield Row("then the first NumPy op", first_op, "import numpy", numpy)


def _dispatch(x: np.ndarray) -> Iterator[Row]:
    ours, theirs = side_by_side(
        lambda: xpdispatch.get_namespace(x), lambda: array_api_compat.array_namespace(x), calls=100
    )
    yield Row("get_namespace", ours, "array_namespace", theirs, 1)
    for name, args in {
        "add": (x, x),
        "asarray": (x,),
        "var": (x,),
        "sort": (x,),
        "clip": (x, 0, 1),
    }.items():
        a, b = getattr(xpdispatch.numpy, name), getattr(array_api_compat.numpy, name)
        ours, theirs = side_by_side(
            lambda a=a, args=args: a(*args), lambda b=b, args=args: b(*args), calls=100
        )
        note = "the same function" if a is b else ""
        yield Row(f"NumPy backend, {name}", ours, "compat", theirs, None if note else 1, note)


def _library(name: str) -> Iterator[Row]:
    """Time a library's backend, or the plugin that replaces it, beside array-api-compat."""
    xp = xpdispatch.get_namespace(backend=name)
    x = xpdispatch.to_device(np.ones((4, 4), np.float32), name)
    indices, compat = xp.asarray([0, 1]), array_api_compat.array_namespace(x)
    ours, theirs = side_by_side(
        lambda: xpdispatch.get_namespace(x), lambda: array_api_compat.array_namespace(x), calls=100
    )
    yield Row(f"{name}, get_namespace", ours, "array_namespace", theirs, 1)
    for op, (args, options) in {
        "add": ((x, x), {}),
        "sum": ((x,), {"axis": 0}),
        "matmul": ((x, x), {}),
        "take": ((x, indices), {"axis": 0}),
        "asarray": ((x,), {}),
        "zeros": ((4,), {}),
        "nonzero": ((x,), {}),
    }.items():
        a, b = (partial(getattr(each, op), *args, **options) for each in (xp, compat))
        is_same = a.func is b.func
        ours, theirs = side_by_side(a, b, calls=10, pace=_BRIEF_PACE)
        note = "the same function" if is_same else ""
        yield Row(f"{name}, {op}", ours, "compat", theirs, None if is_same else 1, note)


def libraries() -> Iterator[Row]:
    """Yield the rows of each library that is installed."""
    usable = {device.backend for device in xpdispatch.devices()}
    for name in ("jax", "torch", "cupy", "dask", "array_api_strict"):
        if name in usable:
            yield from _library(name)


def _ten_ops(a: Any, b: Any) -> Any:
    return ((((a + b) * a - b) * b + a) * a - b) * b + a - b


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    yield from _start_up()
    x, y = np.random.default_rng(0).random((2, SIZE), np.float32)
    yield from _dispatch(x)
    a, b = xp.asarray(x), xp.asarray(y)
    ours, theirs = side_by_side(lambda: a + b, lambda: x + y, calls=100)
    yield Row("record a + b", ours, "NumPy computes it", theirs, 1 / 5)

    np.testing.assert_array_equal(_ten_ops(a, b), _ten_ops(x, y))
    bare = Bare(device)
    kernel = bare.build()
    ours, theirs = side_by_side(lambda: np.asarray(_ten_ops(a, b)), lambda: bare.call(kernel))
    yield Row("ten ops, read back", ours, "one pyopencl call and copy", theirs, 1 / 3)
    yield from libraries()  # Last, since their threads and memory would disturb the others.

"""Reading and writing one element, beside pyopencl's own array."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.harness.timing import Row, side_by_side

SIZE = 100_000


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    ours, theirs = xp.asarray(np.zeros(SIZE, np.float32)), xp.asarray(np.zeros(SIZE, np.float32))
    theirs = xp.to_pyopencl(theirs)
    at = partial(next, itertools.cycle(range(SIZE)))
    write = [lambda x=x: operator.setitem(x, at(), 1.0) for x in (ours, theirs)]
    read = [lambda: float(ours[at()]), lambda: float(theirs[at()].get())]
    for work, rivals in (("float(x[i])", read), ("x[i] = 1.0", write)):
        mine, peers = side_by_side(*rivals, calls=100)
        yield Row(work, mine, "pyopencl.array", peers)

"""Many different small expressions, as a library's test suite would compute them."""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from xpdispatch.plugin import OPS

ELEMENTWISE = [name for name, op in OPS.items() if op.is_elementwise]
REDUCTIONS = ["sum", "prod", "max", "min", "mean", "var", "any", "all", "argmax"]


class _Source:
    """Deals out every op and dtype in turn, so that none is left to chance."""

    def __init__(self, xp: Any, seed: int) -> None:
        self.xp = xp
        self.random = random.Random(seed)
        self.dtypes = [*xp.__array_namespace_info__().dtypes(), "float16"]
        self.unused: list[str] = []

    def shape(self) -> list[int]:
        rank = self.random.randint(0, 5)
        longest = round(2 * 1000 ** (1 / max(rank, 1)))
        shape = [self.random.randint(1, longest) for _ in range(rank)]
        return shape if math.prod(shape) <= 1000 else self.shape()

    def array(self, shape: list[int], dtype: str) -> Any:
        values = np.random.default_rng(self.random.randrange(2**32)).uniform(0, 9, shape)
        return self.xp.asarray(np.asarray(values).astype(dtype))

    def apply(self, x: Any, dtype: str) -> Any:
        """Apply the next op that takes `x` and other arrays of `dtype`."""
        self.unused += self.random.sample(ELEMENTWISE, len(ELEMENTWISE) * (len(self.unused) < 20))
        for name in [*self.unused, "add"]:
            shapes = [
                [self.random.choice([1, n, n]) for n in x.shape] for _ in range(OPS[name].arity - 1)
            ]
            try:
                OPS[name].loop_dtypes(x.dtype, *[np.dtype(dtype)] * len(shapes))
            except TypeError:
                continue
            if name in self.unused:
                self.unused.remove(name)
            x = operator.attrgetter(name)(self.xp)(
                x, *(self.array(shape, dtype) for shape in shapes)
            )
            break
        return x


def expressions(xp: Any, count: int = 500, seed: int = 0) -> Iterator[Any]:
    """Yield pending arrays of rank 0 to 5 and up to 1,000 elements. A fifth end in a reduction."""
    source = _Source(xp, seed)
    for i in range(count):
        dtype = source.dtypes[i // 5 % len(source.dtypes)]
        x = source.array(source.shape(), dtype)
        for _ in range(source.random.randint(2, 6)):
            x = source.apply(x, dtype)
        if i % 5 == 0:
            unordered = ("max", "min", "argmax") if x.dtype.kind == "c" else ()
            name = source.random.choice([name for name in REDUCTIONS if name not in unordered])
            x = getattr(xp, name)(x, axis=source.random.choice([None, *range(x.ndim)]))
        yield x

"""Fused kernels at awkward shapes, each beside a plain copy of as many bytes.

The ratio is the fraction of the copy's bandwidth, counting each input and result once. A
reduction only reads, and can pass 1.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import xpdispatch
from benchmarks.harness.timing import Row, side_by_side
from benchmarks.workloads import gelu, layer_norm, softmax


class Case(NamedTuple):
    """A function of a namespace and of arrays of these shapes."""

    name: str
    function: Callable[..., Any]
    shapes: list[tuple[int, ...]]
    dtype: str = "float32"

    def __str__(self) -> str:
        return f"{self.name}, {'x'.join(map(str, self.shapes[0]))} {self.dtype}"

    def arrays(self, xp: Any) -> list[Any]:
        """Return the arguments, made on the device."""
        random = xp.random.default_rng(0)
        drawn = [random.random(shape, dtype=xp.float32) for shape in self.shapes]
        arrays = [xp.astype(2 * x - 1, getattr(xp, self.dtype)) for x in drawn]
        xpdispatch.evaluate(*arrays)
        return arrays

    def run(self, xp: Any, arrays: list[Any]) -> tuple[Any, ...]:
        """Return the finished results."""
        results = self.function(xp, *arrays)
        results = results if isinstance(results, tuple) else (results,)
        xpdispatch.evaluate(*results)
        return results


def _reduction(name: str, axis: Any, shape: tuple[int, ...], dtype: str = "float32") -> Case:
    return Case(
        f"{name} over {axis}", lambda xp, x: getattr(xp, name)(x, axis=axis), [shape], dtype
    )


def _add(xp: Any, a: Any, b: Any) -> Any:
    return a + b


def _add_transposed(xp: Any, a: Any, b: Any) -> Any:
    return a + b.mT


def _channels_last(xp: Any, x: Any) -> Any:
    return xp.permute_dims(x, (0, 2, 3, 1)) * 2


def _batch_norm(xp: Any, x: Any, weight: Any, bias: Any) -> Any:
    return xp.maximum(xp.nn.batch_norm(x, None, None, weight, bias, True), 0)


def _batch_norm_grad(xp: Any, grad: Any, x: Any, weight: Any, bias: Any) -> Any:
    return xp.nn.batch_norm_grad(grad, x, None, None, weight, bias, True)


def cases(size: int) -> Iterator[Case]:
    """Yield the sweep, on arrays of about `size` elements."""

    def table(columns: int) -> tuple[int, int]:
        return size // columns, columns

    yield Case("shifted difference", lambda xp, x: x[1:] - x[:-1], [(size,)])
    yield Case("inner columns", lambda xp, x: x[:, 1:-1] * 2, [table(1001)])
    for columns in (3, 49, 4099):
        yield Case("add a row", _add, [table(columns), (columns,)])
        yield Case("add a column", _add, [table(columns), (size // columns, 1)])
    for columns in (3, 10, 49, 128, 1000, 4096, 4099, 16384, 50257):
        yield Case("softmax", softmax, [table(columns)])
    for columns in (197, 768, 4096, 4099):
        yield Case("layer norm", layer_norm, [table(columns), (columns,)])
    yield _reduction("sum", None, (size,))
    yield _reduction("var", None, (size,))
    for columns in (3, 49, 4096, 4099, size // 7):
        yield from (_reduction("sum", axis, table(columns)) for axis in (0, 1))
        yield _reduction("var", 0, table(columns))
    yield from (_reduction(name, 1, table(1000)) for name in ("var", "max", "argmax"))
    yield _reduction("sum", 1, (size // 3737, 101, 37))
    for columns in (3, 49, 4096, 4099):
        yield Case("add transposed", _add_transposed, [table(columns), table(columns)[::-1]])
    for side in (7, 14, 56):
        images, channels = (max(size // (512 * side * side), 2), 512, side, side), (512,)
        yield Case("add to channels", _add, [images, (512, 1, 1)])
        yield Case("channels last", _channels_last, [images])
        yield _reduction("sum", (2, 3), images)
        yield _reduction("var", (0, 2, 3), images)
        yield Case("batch norm", _batch_norm, [images, channels, channels])
        yield Case("batch norm's gradient", _batch_norm_grad, [images, images, channels, channels])
    yield Case("softmax of a transpose", lambda xp, x: softmax(xp, x.T), [(37, size // 37)])
    for shape in ((37, size // 37), table(4099)):
        yield Case("centre columns", lambda xp, x: x - xp.mean(x, axis=0), [shape])
    yield Case("every other element", lambda xp, x: x[::2] + x[1::2], [(size // 2 * 2,)])
    for shape in ((7, 5), (64, 1000), (8, 16001), (1021, 1031)):
        yield Case("softmax", softmax, [shape])
        yield _reduction("var", 0, shape)
    for dtype in ("float16", "float64"):
        yield Case("add", _add, [(size,)] * 2, dtype)
        yield Case("gelu", gelu, [(size,)], dtype)
        yield Case("softmax", softmax, [table(4096)], dtype)
        yield _reduction("var", 0, table(4096), dtype)
        yield Case("add transposed", _add_transposed, [table(4096), table(4096)[::-1]], dtype)


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    dtypes = {"float16", *xp.__array_namespace_info__().dtypes()}
    for case in cases(6 * 10**6 if device.kind == "cpu" else 9 * 10**7):
        if case.dtype in dtypes:
            arrays = case.arrays(xp)
            nbytes = sum(x.size * x.dtype.itemsize for x in (*arrays, *case.run(xp, arrays)))
            copy = Case("copy", lambda xp, x: -x, [(nbytes // 8,)])
            ours, theirs = side_by_side(
                partial(case.run, xp, arrays), partial(copy.run, xp, copy.arrays(xp))
            )
            yield Row(str(case), ours, "a copy", theirs)

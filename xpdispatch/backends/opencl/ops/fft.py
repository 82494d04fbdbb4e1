"""The Fourier transforms along one axis. The core builds the rest of `fft` from them."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.dtypes import COMPLEX64, COMPLEX128, DType, dtype_kind, part_dtype
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.layout import Shape, contiguous_strides
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import CALL_WITH_PROLOGUE, PRODUCT, VIEW
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops.arguments import as_arrays, available, cast
from xpdispatch.backends.opencl.ops.calls import called, dense, deserves_build, record_product
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import as_integer, normalize_axis

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.fft import passes, tiles
    from xpdispatch.backends.opencl.kernels.fft import transform as family
else:
    family, passes, tiles = (on_first_use(f"fft.{x}") for x in ("transform", "passes", "tiles"))

_TRANSFORMS: Final[dict[str, tuple[family.Domain, family.Domain, int]]] = {
    "fft": ("complex", "complex", -1),
    "ifft": ("complex", "complex", 1),
    "rfft": ("real", "half", -1),
    "ihfft": ("real", "half", 1),
    "hfft": ("half", "real", -1),
    "irfft": ("half", "real", 1),
}
"""What each one takes and gives, and the sign of its exponent."""

_NORMS: Final = ("backward", "ortho", "forward")


def _scale(name: str, norm: str | None, n: int, sign: int) -> float:
    if norm is not None and norm not in _NORMS:
        listed = ", ".join(map(repr, _NORMS))
        raise ValueError(f"{name}: norm is {norm!r}, but must be one of {listed}.")
    if norm == "ortho":
        return float(n**-0.5)
    return 1 / n if (norm == "forward") == (sign < 0) else 1.0


class _Call(NamedTuple):
    """The family that follows from a transform's arguments, but for the elements."""

    name: str
    context: Context
    transform: family.Transform
    taken: DType
    result: tuple[Shape, DType]

    def by_passes(self, stream: Any, signal: Placed, out: Any) -> None:
        passes.run(self.transform, stream, self.context, self.name, signal.buffer, out)


@lru_cache(256)
def _tiled(own: _Call) -> tiles.Tiled:
    (_, dtype), transform = own.result, own.transform
    wanted = transform.n // 2 + 1 if transform.target == "half" else transform.n
    grid = transform.outer, wanted, transform.inner
    return tiles.Tiled(own.name, own.context, transform, dtype, grid)


@lru_cache(256)
def _call(
    name: str, context: Context, shape: Shape, dtype: DType, n: int, axis: int, scale: float
) -> _Call:
    source, target, sign = _TRANSFORMS[name.removeprefix("fft.")]
    whole = np.promote_types(dtype, COMPLEX64) if dtype_kind(dtype) in "fc" else COMPLEX128
    whole = available(context, whole)
    part = part_dtype(whole)
    taken = "real" if source == "complex" and dtype.kind != "c" else source
    given = min(shape[axis], n // 2 + 1 if source == "half" else n)
    before, after = shape[:axis], shape[axis + 1 :]
    return _Call(
        name,
        context,
        family.Transform(taken, target, part, prod(before), given, prod(after), n, sign, scale),
        part if taken == "real" else whole,
        (
            (*before, n // 2 + 1 if target == "half" else n, *after),
            part if target == "real" else whole,
        ),
    )


def _is_tiled(context: Context, transform: family.Transform, size: int) -> bool:
    traits = context.traits
    if traits.schedule == "cpu" or transform.points < 2 or not (size and transform.given):
        return False
    # A CPU takes several times as long to build, whatever its schedule.
    if context.tier != "auto" or traits.is_cpu:
        return deserves_build(context, size)
    return tiles.is_worth_building(transform, traits)


def _is_plain(node: Node) -> bool:
    """Whether a prologue would have nothing to do but read the node."""
    if node.op is VIEW and node.buffer is None:
        is_whole = node.offset == 0 and node.geometry == contiguous_strides(node.shape)
        return is_whole and _is_plain(node.args[0])
    return node.buffer is not None or node.op is PRODUCT


def _by_tiles(x: Array, own: _Call) -> Array:
    """Fuse the work before a large transform, or if there is none, wait for the work after it."""
    context, transform, tiled = own.context, own.transform, _tiled(own)
    if not deserves_build(context, x.size):
        return called(context, tiled.run, *own.result, dense(x))
    node = x._read()
    if _is_plain(node) and tiled.has_epilogue:
        evaluate(context, [node.args[0] if node.op is VIEW and node.buffer is None else node])
        return record_product(context, tiled, own.result[0], (dense(x),))
    grid = transform.outer, transform.given, transform.inner
    (result,) = call(context, tiled.run, [node], [own.result], CALL_WITH_PROLOGUE, grid=grid)
    return Array._of(context, result)


def _transform(name: str, source: family.Domain, sign: int) -> Callable[..., Array]:
    def function(
        x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Array:
        if not isinstance(x, Array):
            (x,) = as_arrays(name, x)
        context, shape = x._context, x._shape
        axis = normalize_axis(name, axis, len(shape))
        if source == "real" and x._dtype.kind == "c":
            raise TypeError(f"{name}: x is {x.dtype}, but must be real. Take xp.real(x) first.")
        if n is None:
            n = 2 * (shape[axis] - 1) if source == "half" else shape[axis]
        n = as_integer(name, "n", n)
        if n < 1:
            raise ValueError(f"{name}: the signal's length is {n}, but must be at least 1.")
        own = _call(name, context, shape, x._dtype, n, axis, _scale(name, norm, n, sign))
        transform = own.transform
        if transform.given < shape[axis]:
            x = x[(*[slice(None)] * axis, slice(transform.given))]
        x, size = cast(x, own.taken), transform.outer * n * transform.inner
        if not _is_tiled(context, transform, size):
            return called(context, own.by_passes, *own.result, dense(x))
        return _by_tiles(x, own)

    function.__name__ = function.__qualname__ = name.removeprefix("fft.")
    function.__module__ = "xpdispatch.opencl.fft"
    return function


for _name, (_source, _, _sign) in _TRANSFORMS.items():
    implements(f"fft.{_name}")(_transform(f"fft.{_name}", _source, _sign))

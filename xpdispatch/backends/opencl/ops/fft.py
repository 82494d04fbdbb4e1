"""The Fourier transforms along one axis. The core builds the rest of `fft` from them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.dtypes import COMPLEX64, COMPLEX128, DType, dtype_kind, part_dtype
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.graph.family import Family, Placed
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


def _scale(norm: str | None, n: int, sign: int) -> float:
    if norm == "ortho":
        return float(n**-0.5)
    return 1 / n if (norm == "forward") == (sign < 0) else 1.0


class _Call(NamedTuple):
    """What follows from a transform's arguments, but for the elements."""

    kept: tuple[slice, ...]
    """The key that cuts the signal to its length, if it is longer."""
    taken: DType
    result: tuple[Shape, DType]
    family: Family
    fusing: tiles.Tiled | None = None
    """The same family, if it should take on the work around it."""


@lru_cache(256)
def _call(
    name: str,
    context: Context,
    _settings: Hashable,
    shape: Shape,
    dtype: DType,
    n: int | None,
    axis: int,
    norm: str | None,
) -> _Call:
    (source, target, sign), kind = _TRANSFORMS[name.removeprefix("fft.")], dtype_kind(dtype)
    if source == "real" and kind == "c":
        raise TypeError(f"{name}: x is {dtype}, but must be real. Take xp.real(x) first.")
    if n is None:
        n = 2 * (shape[axis] - 1) if source == "half" else shape[axis]
    if n < 1:
        raise ValueError(f"{name}: the signal's length is {n}, but must be at least 1.")

    whole = available(context, np.promote_types(dtype, COMPLEX64) if kind in "fc" else COMPLEX128)
    part, before, after = part_dtype(whole), shape[:axis], shape[axis + 1 :]
    outer, inner, scale = prod(before), prod(after), _scale(norm, n, sign)
    given = min(shape[axis], family.stored_length(source, n))
    taken = "real" if source == "complex" and kind != "c" else source
    transform = family.Transform(taken, target, part, outer, given, inner, n, sign, scale)

    def by_passes(stream: Any, signal: Placed, out: Any) -> None:
        passes.run(transform, stream, context, name, signal.buffer, out)

    kept = (*[slice(None)] * axis, slice(given)) if given < shape[axis] else ()
    result = (*before, transform.wanted, *after), part if target == "real" else whole
    own = _Call(kept, part if taken == "real" else whole, result, by_passes)
    if not _is_tiled(context, transform):
        return own
    tiled = tiles.Tiled(name, context, transform, result[1], (outer, transform.wanted, inner))
    fuses = deserves_build(context, outer * given * inner)
    return own._replace(family=tiled.run, fusing=tiled if fuses else None)


def _is_tiled(context: Context, transform: family.Transform) -> bool:
    traits, size = context.traits, transform.outer * transform.n * transform.inner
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


def _fused(x: Array, tiled: tiles.Tiled, result: tuple[Shape, DType]) -> Array:
    """Fuse the work before a transform, or if there is none, wait for the work after it."""
    context, transform, node = x._context, tiled.transform, x._read()
    if tiled.has_epilogue and _is_plain(node):
        if node.buffer is None:
            evaluate(context, [node.args[0] if node.op is VIEW else node])
        return record_product(context, tiled, result[0], (dense(x),))
    grid = transform.outer, transform.given, transform.inner
    (node,) = call(context, tiled.run, [node], [result], CALL_WITH_PROLOGUE, grid=grid)
    return Array._of(context, node)


def _transform(name: str) -> Callable[..., Array]:
    def function(
        x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Array:
        if not isinstance(x, Array):
            (x,) = as_arrays(name, x)
        context, shape = x._context, x._shape
        axis = normalize_axis(name, axis, len(shape))
        n = n if n is None else as_integer(name, "n", n)
        if norm is not None and norm not in _NORMS:
            listed = ", ".join(map(repr, _NORMS))
            raise ValueError(f"{name}: norm is {norm!r}, but must be one of {listed}.")
        own = _call(name, context, (context.traits, context.tier), shape, x._dtype, n, axis, norm)
        x = cast(x[own.kept] if own.kept else x, own.taken)
        if own.fusing:
            return _fused(x, own.fusing, own.result)
        return called(context, own.family, *own.result, dense(x))

    function.__name__ = function.__qualname__ = name.removeprefix("fft.")
    function.__module__ = "xpdispatch.opencl.fft"
    return function


for _name in _TRANSFORMS:
    implements(f"fft.{_name}")(_transform(f"fft.{_name}"))

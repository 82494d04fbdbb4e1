"""Gradients of the ops that move, gather and replace elements."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.checks import normalize_axis
from xpdispatch.ops.declaration import Function
from xpdispatch.ops.decompositions.support import along, device_of, flattened, replaced, widened
from xpdispatch.ops.geometry import scatter_geometry
from xpdispatch.ops.rules.table import GETITEM, Placed, gradient, indexed, is_basic, unchanged
from xpdispatch.ops.types import Array, Namespace


def _zeros(xp: Namespace, shape: Sequence[int], g: Array) -> Array:
    return xp.zeros(tuple(shape), dtype=g.dtype, device=device_of(g))


@gradient("broadcast_to")
def broadcast_to(y: Array, x: Array, shape: Any) -> Any:
    return (unchanged,)


@gradient("reshape")
def reshape(y: Array, x: Array, shape: Any, *, copy: bool | None = None) -> Any:
    before = tuple(x.shape)
    return (lambda xp, g: xp.reshape(g, before),)


@gradient("permute_dims")
def permute_dims(y: Array, x: Array, axes: Sequence[int]) -> Any:
    inverse = inverse_permutation(axes)
    return (lambda xp, g: xp.permute_dims(g, inverse),)


def inverse_permutation(axes: Sequence[int]) -> tuple[int, ...]:
    """Return the axes with which `permute_dims` undoes itself."""
    return tuple(sorted(range(len(axes)), key=lambda place: axes[place] % len(axes)))


@gradient("concat", reads_operands=False)
def concat(y: Array, arrays: Sequence[Array], *, axis: int | None = 0) -> Any:
    def piece(end: int, length: int, shape: tuple[int, ...]) -> Function:
        part = slice(end - length, end)
        if axis is None:
            return lambda xp, g: xp.reshape(g[part], shape)
        return lambda xp, g: along(g, axis % len(shape), part)

    shapes = [tuple(x.shape) for x in arrays]
    lengths = [math.prod(shape) if axis is None else shape[axis] for shape in shapes]
    return ([*map(piece, itertools.accumulate(lengths), lengths, shapes)],)


@gradient("stack", reads_operands=False)
def stack(y: Array, arrays: Sequence[Array], *, axis: int = 0) -> Any:
    def piece(index: int) -> Function:
        return lambda xp, g: along(g, axis % g.ndim, index)

    return ([*map(piece, range(len(arrays)))],)


@gradient("roll")
def roll(y: Array, x: Array, shift: Any, *, axis: Any = None) -> Any:
    back = tuple(-each for each in shift) if isinstance(shift, list | tuple) else -shift
    return (lambda xp, g: xp.roll(g, back, axis=axis),)


@gradient(GETITEM)
def getitem(y: Array, x: Array, key: tuple[Any, ...]) -> Any:
    if is_basic(key):
        return (lambda xp, g: Placed(key, g),)
    shape = x.shape

    def pullback(xp: Namespace, g: Array) -> Array:
        g = widened(xp, g)  # An update rounds after each term, and an index may repeat often.
        return xp._updated(_zeros(xp, shape, g), key, g, "add")

    return (pullback,)


@gradient("take")
def take(y: Array, x: Array, indices: Array, *, axis: int | None = None) -> Any:
    shape = tuple(x.shape)
    table, place = ((math.prod(shape),), 0) if axis is None else (shape, axis % len(shape))

    def pullback(xp: Namespace, g: Array) -> Array:
        rows = flattened(xp, xp.asarray(indices, device=device_of(g)))
        g = xp.reshape(g, replaced(table, place, rows.shape[0]))
        return xp.reshape(xp.nn.scatter_add(_zeros(xp, table, g), place, rows, g), shape)

    return (pullback,)


def _has_own_lanes(x: Array, indices: Array, *, axis: int = -1) -> bool:
    axis = normalize_axis("take_along_axis", axis, x.ndim)
    return replaced(x.shape, axis) == replaced(indices.shape, axis)


@gradient("take_along_axis", applies=_has_own_lanes)
def take_along_axis(y: Array, x: Array, indices: Array, *, axis: int = -1) -> Any:
    shape, axis = tuple(x.shape), axis % x.ndim

    def pullback(xp: Namespace, g: Array) -> Array:
        if indices.shape[axis] != 1:
            return xp.nn.scatter_add(_zeros(xp, shape, g), axis, indices, g)
        # One pick from each lane, as of a label's score, is a mask that fuses.
        size = shape[axis]
        places = xp.reshape(
            xp.arange(size, device=device_of(g)), (size, *[1] * (g.ndim - axis - 1))
        )
        return xp.where(places == xp._positions(indices, size, "take_along_axis", axis), g, 0.0)

    return (pullback,)


def adds_slices(x: Any, axis: int, index: Any, source: Any) -> bool:
    """Return whether a call of `scatter_add` places whole slices, and not elements."""
    return scatter_geometry("nn.scatter_add", x.shape, axis, index.shape, source.shape)[1]


@gradient("nn.scatter_add", applies=adds_slices)
def scatter_add(y: Array, x: Array, axis: int, index: Array, source: Array) -> Any:
    shape = tuple(source.shape)

    def of_source(xp: Namespace, g: Array) -> Array:
        return xp.reshape(xp.take(g, flattened(xp, index), axis=axis), shape)

    return unchanged, None, None, of_source


def _is_direct(x: Array, key: Any, values: Any, how: str) -> bool:
    is_sequence = isinstance(values, list | tuple)  # The decomposition stacks it.
    return not is_sequence and (how == "add" or (how == "set" and is_basic(key)))


@gradient("_updated", applies=_is_direct)
def updated(y: Array, x: Array, key: Any, values: Any, how: str) -> Any:
    of_x = unchanged if how == "add" else lambda xp, g: xp._updated(g, key, 0.0, "set")
    return of_x, None, lambda xp, g: indexed(xp, g, key)


@gradient("_with_block", reads_operands=False)
def with_block(y: Array, x: Array, slices: tuple[slice, ...], values: Array) -> Any:
    return lambda xp, g: xp._updated(g, slices, 0.0, "set"), None, lambda xp, g: g[slices]


@gradient("_with_rows")
def with_rows(y: Array, x: Array, positions: Array, rows: Array) -> Any:
    shape = tuple(rows.shape)

    def of_rows(xp: Namespace, g: Array) -> Array:
        following = xp.concat([positions[1:], positions[:1] * 0 - 1])
        is_last = xp.reshape(positions != following, (shape[0], *[1] * (len(shape) - 1)))
        return xp.where(is_last, xp.take(g, positions, axis=0), 0.0)

    return lambda xp, g: xp._with_rows(g, positions, _zeros(xp, shape, g)), None, of_rows

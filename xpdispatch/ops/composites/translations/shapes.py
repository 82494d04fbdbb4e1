"""Rearranging and picking elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.checks import as_integers, normalize_axis
from xpdispatch.ops.composites.arguments import as_indices, for_joining
from xpdispatch.ops.composites.indices import within
from xpdispatch.ops.composites.memory import is_fortran, order_letter
from xpdispatch.ops.composites.translations.table import translates, translates_each
from xpdispatch.ops.decompositions.support import check_choice, flattened, replaced
from xpdispatch.ops.types import Array, Namespace


def with_axis(xp: Namespace, a: Array, axis: int | None) -> tuple[Array, int]:
    """Return an array and an axis of it, where None means the only one of the flattened array."""
    return (flattened(xp, a), 0) if axis is None else (a, axis)


@translates("squeeze")
def squeeze(xp: Namespace, a: Array, axis: Any = None) -> Array:
    return xp.squeeze(a, axis)


@translates("reshape")
def reshape(xp: Namespace, a: Array, shape: Any, order: Any = "C", copy: Any = None) -> Array:
    check_choice("reshape", "order", order := order_letter("reshape", order), ("C", "F", "A"))
    if not is_fortran(a, order):
        return xp.reshape(a, shape, copy=copy)
    backwards = as_integers("reshape", "each size", shape)[::-1]
    return xp.transpose(xp.reshape(xp.transpose(a), backwards, copy=copy))


@translates("tile")
def tile(xp: Namespace, a: Array, reps: Any) -> Array:
    return xp.tile(a, as_integers("tile", "each count", reps))


@translates("stack")
def stack(
    xp: Namespace,
    arrays: Sequence[Array],
    axis: int = 0,
    dtype: Any = None,
    casting: str = "same_kind",
) -> Array:
    return xp.stack(for_joining(xp, "stack", arrays, dtype, casting), axis=axis)


@translates_each("tril", "triu")
def triangle(name: str, xp: Namespace, m: Array, k: int = 0) -> Array:
    return getattr(xp, name)(xp.broadcast_to(m, 2 * m.shape) if m.ndim == 1 else m, k=k)


@translates("take")
def take(
    xp: Namespace, a: Array, indices: Array, axis: int | None = None, mode: str = "raise"
) -> Array:
    a, axis = with_axis(xp, a, axis)
    axis = normalize_axis("take", axis, a.ndim)
    if mode != "raise" or indices.dtype.kind == "b" or 0 in indices.shape:
        indices = as_indices(xp, "take", indices)
        indices = within(xp, "take", indices, max(a.shape[axis], 1), mode)
    taken = xp.take(a, flattened(xp, indices), axis=axis)
    return xp.reshape(taken, replaced(a.shape, axis, *indices.shape))


@translates("take_along_axis")
def take_along_axis(xp: Namespace, a: Array, indices: Array, axis: int | None = -1) -> Array:
    a, axis = with_axis(xp, a, axis)
    return xp.take_along_axis(a, indices, axis=axis)


@translates("diff")
def diff(
    xp: Namespace,
    a: Array,
    n: int = 1,
    axis: int = -1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    edge = replaced(a.shape, normalize_axis("diff", axis, a.ndim), 1)
    first, last = (
        x if x is None or x.ndim else xp.broadcast_to(x, edge) for x in (prepend, append)
    )
    return xp.diff(a, n=n, axis=axis, prepend=first, append=last) if n else a

"""Partitions. NaN is the greatest value, as in a sort."""

from __future__ import annotations

from xpdispatch.ops.checks import as_integers, normalize_axis
from xpdispatch.ops.composites.arguments import array_of
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import check_choice, flattened
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite()
def partition(
    xp: Namespace, a: ArrayLike, kth: ArrayLike, axis: int | None = -1, kind: str = "introselect"
) -> Array:
    """Put each `kth` element where sorting would, with none greater before it or lesser after."""
    return xp._partitioned(*_checked(xp, "partition", array_of(xp, a), kth, axis, kind), False)


@composite()
def argpartition(
    xp: Namespace, a: ArrayLike, kth: ArrayLike, axis: int | None = -1, kind: str = "introselect"
) -> Array:
    """Return indices that would `partition` the array."""
    a = array_of(xp, a)
    a = a if a.ndim else a[None]
    return xp._partitioned(*_checked(xp, "argpartition", a, kth, axis, kind), True)


@composite()
def _partitioned(
    xp: Namespace, a: Array, ranks: tuple[int, ...], axis: int, gives_indices: bool
) -> Array:
    """Return a partition at distinct ranks that ascend, or its indices. A sort is one."""
    if gives_indices:
        return xp.argsort(a, axis=axis, stable=True)
    return xp.sort(a, axis=axis, stable=False)


def _checked(
    xp: Namespace, op_name: str, a: Array, kth: ArrayLike, axis: int | None, method: str
) -> tuple[Array, tuple[int, ...], int]:
    """Return the array, the ranks and the axis."""
    check_choice(op_name, "kind", method, ("introselect",))
    a, axis = (flattened(xp, a), 0) if axis is None else (a, normalize_axis(op_name, axis, a.ndim))
    ranks, length = as_integers(op_name, "kth", kth), a.shape[axis]
    if 0 in a.shape:
        return a, (), axis
    for rank in ranks:
        if not -length <= rank < length:
            raise ValueError(f"{op_name}: kth is {rank}, but the axis has {length} elements.")
    return a, tuple(sorted({rank % length for rank in ranks})), axis

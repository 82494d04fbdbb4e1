"""Sorting, partitioning, and searching what is sorted."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Final

from xpdispatch.backends.opencl.dtypes import BOOL, INT64
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.layout import Layout, contiguous_strides
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.kernels.indexing.scatter import Scatter
from xpdispatch.backends.opencl.ops.arguments import (
    PYTHON_SCALARS,
    as_arrays,
    cast,
    common_context,
    example_of,
    promote,
)
from xpdispatch.backends.opencl.ops.calls import called, dense, strided
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import may_decline, normalize_axis

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.search import launcher as searching
    from xpdispatch.backends.opencl.kernels.search import members
    from xpdispatch.backends.opencl.kernels.sort import launcher, partition
else:
    searching = on_first_use("search.launcher")
    members = on_first_use("search.members")
    launcher = on_first_use("sort.launcher")
    partition = on_first_use("sort.partition")

_CACHED_BYTES: Final = 32 << 20


def _sort(name: str, x: Array, axis: int, descending: bool) -> Array:
    (x,) = as_arrays(name, x)
    axis, gives_indices = normalize_axis(name, axis, x.ndim), name == "argsort"
    length = x._shape[axis]
    if length > launcher.MAX_LENGTH:
        raise ValueError(
            f"{name}: the axis has {length} elements, but may have {launcher.MAX_LENGTH}."
        )
    if x._dtype.kind == "c":
        order = _complex_order(x, axis, descending)
        return order if gives_indices else xp.take_along_axis(x, order, axis=axis)
    rows = x.size // max(length, 1)
    return _along(x, axis, launcher.Sort(x._dtype, rows, length, bool(descending), gives_indices))


def _along(x: Array, axis: int, job: launcher.Sort | partition.Partition) -> Array:
    """Do a job for rows along any axis."""
    is_last = all(size == 1 for size in x._shape[axis + 1 :])
    source = dense(x if is_last else xp.moveaxis(x, axis, -1))

    def run(stream: Any, source: Placed, out: Any) -> None:
        job.run(stream, source.buffer, out)

    result = called(x._context, run, source.shape, INT64 if job.gives_indices else x._dtype, source)
    return result if is_last else xp.moveaxis(result, -1, axis).copy()


def _complex_order(x: Array, axis: int, descending: bool) -> Array:
    """Return NumPy's order: by which parts are NaN, then by real part, then by imaginary part."""
    real, imag = xp.real(x), xp.imag(x)
    nan_parts = xp.astype(xp.isnan(real), xp.uint8) * 2 + xp.isnan(imag)
    order = _sort("argsort", imag, axis, descending)
    for key in (real, nan_parts):
        step = _sort("argsort", xp.take_along_axis(key, order, axis=axis), axis, descending)
        order = xp.take_along_axis(order, step, axis=axis)
    return order


@implements("sort")
def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return _sort("sort", x, axis, descending)


@implements("argsort")
def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return _sort("argsort", x, axis, descending)


@implements("_sorted_with_order")
@may_decline
def _sorted_with_order(x: Array) -> Any:
    context, job = x._context, launcher.Sort(x._dtype, 1, x.size, False, gives_indices=True)
    if x._dtype.kind == "c" or x.size > launcher.MAX_LENGTH or not job.takes_passes(context.traits):
        return NotImplemented

    def run(stream: Any, source: Placed, out: Any, places: Any) -> None:
        job.run_passes(stream, source.buffer, out, places)

    nodes = call(context, run, [dense(x)], [(x._shape, x._dtype), (x._shape, INT64)])
    return tuple(Array._of(context, node) for node in nodes)


@implements("_unsorted")
def _unsorted(x: Array, order: Array) -> Array:
    # A GPU settles repeats by inverting the order in its cache, and then writes in sequence.
    inverts = x._context.traits.schedule == "gpu" and x.nbytes > _CACHED_BYTES
    family = Scatter(Layout(x._shape, (0,), 0), contiguous_strides(x._shape), x.size, 1, inverts)

    def run(stream: Any, indices: Placed, values: Placed, out: Any) -> None:
        family.run(stream, Placed(out, x._shape, (1,), 0, values.dtype), indices, values)

    return called(x._context, run, x._shape, x._dtype, dense(cast(order, INT64)), strided(x))


@implements("_is_member")
@may_decline
def _is_member(keys: Array, among: Array) -> Any:
    if among.size > members.MAX_MEMBERS:
        return NotImplemented
    context = common_context("isin", (keys, among))
    return called(context, members.find, keys._shape, BOOL, dense(among), dense(keys))


@implements("_partitioned")
@may_decline
def _partitioned(a: Array, ranks: tuple[int, ...], axis: int, gives_indices: bool) -> Any:
    length = a._shape[axis]
    job = partition.Partition(a._dtype, a.size // max(length, 1), length, ranks, gives_indices)
    if a._dtype.kind == "c" or not job.beats_sorting(a._context.traits):
        return NotImplemented
    return _along(a, axis, job)


@implements("searchsorted")
@may_decline
def searchsorted(x1: Array, x2: Any, /, *, side: str = "left", sorter: Any = None) -> Any:
    name = "searchsorted"
    if side not in ("left", "right"):
        raise ValueError(f"{name}: side is {side!r}, but must be 'left' or 'right'.")
    if type(example_of(x2)) in PYTHON_SCALARS:
        return NotImplemented  # The decomposition comes back with an array that has its place.
    x1, values = as_arrays(name, x1, x2)
    context = x1._context
    order = None if sorter is None else as_arrays(name, x1, sorter)[1]
    if x1.ndim != 1 or (order is not None and order._shape != x1._shape):
        raise ValueError(
            f"{name}: x1 has shape {x1._shape}, but must be 1-d and of any sorter's shape."
        )
    if order is not None:
        x1 = xp.take(x1, order)
    dtype = promote(name, x1, values)
    if dtype.kind == "c":
        raise TypeError(f"{name}: {dtype} has no order. Take xp.abs or xp.real.")
    run = partial(searching.search, is_right=side == "right")
    inputs = strided(cast(x1, dtype)), dense(cast(values, dtype))
    return called(context, run, values.shape, INT64, *inputs)

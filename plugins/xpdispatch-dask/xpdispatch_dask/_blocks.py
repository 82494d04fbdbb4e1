"""Running an op on each block of its operands, in the namespace of the chunks."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import warnings
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import dask.array as da
import numpy as np

import xpdispatch
from xpdispatch_dask._placement import (
    HOST,
    device_of,
    fitted,
    is_opencl,
    meta,
    without_empty_chunks,
)

Axes: TypeAlias = Sequence[str | None]
"""An operand's axes. Those with one name are cut alike, and None is an axis that is not cut."""

Shape: TypeAlias = Sequence[str | int]
"""A result's axes: each the name of an operand's, or the length of one that is not cut."""

_SMALLEST_LIMIT = 2**20
"""Bytes under which a chunk is not worth cutting further."""


def names(ndim: int, whole: Collection[int] = ()) -> list[Any]:
    """Name axes by their distance from the last, as broadcasting pairs them."""
    return [None if axis in whole else f"axis{ndim - axis}" for axis in range(ndim)]


def call(name: str, /, *operands: Any, **options: Any) -> Any:
    """Compute an op on chunks. NumPy's are uploaded if they meet an OpenCL one."""
    chunks = [_only_chunk(x) for x in operands]
    arrays = [x for x in chunks if hasattr(x, "dtype")]
    if (leader := next(filter(is_opencl, arrays), None)) is not None:
        chunks, arrays = xpdispatch.to_device(chunks, leader.device), [leader]
    return operator.attrgetter(name)(xpdispatch.get_namespace(*arrays))(*chunks, **options)


def _only_chunk(x: Any) -> Any:
    # Dask wraps a chunk in one list for each of its axes that the result lacks.
    while isinstance(x, list):
        (x,) = x
    return x


def trial(name: str, /, *operands: Any, **options: Any) -> Any:
    """Compute an op on one element of each array, which checks its options and gives its dtype."""
    small = [np.ones((1,) * x.ndim, x.dtype) if isinstance(x, da.Array) else x for x in operands]
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return call(name, *small, **options)
    except (TypeError, ValueError) as error:
        if str(error).startswith(f"{name}: "):
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name}: {error}") from None


def blockwise(
    name: str,
    operands: Sequence[tuple[Any, Axes | None]],
    shape: Shape,
    dtype: Any,
    /,
    **options: Any,
) -> Any:
    """Return the op `name` of the operands, each an array with its axes or a literal with None."""
    (result,) = blockwise_many(name, operands, [(shape, dtype)], options)
    return result


def blockwise_many(
    name: str,
    operands: Sequence[tuple[Any, Axes | None]],
    results: Sequence[tuple[Shape, Any]],
    options: dict[str, Any],
) -> list[Any]:
    """Do as `blockwise` for an op that may have several results, each with a shape and a dtype."""
    fresh = (f"whole{count}" for count in itertools.count())
    arguments: list[Any] = []
    for x, axes in operands:
        if axes is None:
            arguments += [x, None]
        else:
            whole = [axis for axis, label in enumerate(axes) if label is None]
            arguments += [uncut(x, whole), tuple(label or next(fresh) for label in axes)]
    values = [x for x, _ in operands]
    device = device_of(*values)
    metas = (x._meta for x in values if isinstance(x, da.Array))
    unusual = next((each for each in metas if type(each) is not np.ndarray), None)

    def layer(function: Any, shape: Shape, dtype: Any, *inputs: Any) -> Any:
        index = tuple(size if isinstance(size, str) else next(fresh) for size in shape)
        new = {label: size for label, size in zip(index, shape) if not isinstance(size, str)}
        like = meta(fitted(dtype, device), len(shape), device)
        if device == HOST and unusual is not None:  # Masked or sparse, say.
            like = da.utils.meta_from_array(unusual, len(shape), dtype)
        return da.blockwise(function, index, *inputs, new_axes=new, meta=like, token=name)

    function = functools.partial(call, name, **options)
    if len(results) == 1:
        return [layer(function, *results[0], *arguments)]
    batch = tuple(label for label in results[0][0] if isinstance(label, str))
    tuples = layer(function, batch, bool, *arguments)
    return [layer(operator.itemgetter(i), *each, tuples, batch) for i, each in enumerate(results)]


def measured(x: Any) -> Any:
    """Return `x` with chunks of known sizes. After a mask, finding them computes `x`."""
    return without_empty_chunks(x.copy().compute_chunk_sizes()) if math.isnan(x.size) else x


def is_cut(x: Any, axes: Collection[int]) -> bool:
    """Return whether `x` has several chunks along any of these axes."""
    return any(x.numblocks[axis] > 1 for axis in axes)


def uncut(x: Any, axes: Collection[int]) -> Any:
    """Return `x` with one chunk along `axes`, and the others cut to keep the chunks' size."""
    if not is_cut(x, axes):
        return x
    if not x.size > 0:  # Empty, or of unknown size on other axes: Dask cannot balance these.
        return x.rechunk(dict.fromkeys(axes, -1))
    limit = max(math.prod(x.chunksize) * x.itemsize, _SMALLEST_LIMIT)
    chunks = {axis: -1 if axis in axes else "auto" for axis in range(x.ndim)}
    return x.rechunk(chunks, block_size_limit=limit)

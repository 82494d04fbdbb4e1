"""Short paths for the commonest keys with arrays, where Python would be the whole cost."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.dtypes import BOOL, INT32, INT64, is_half
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.faults import failure, remembered
from xpdispatch.backends.opencl.engine.steps.program import download
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.faults import Check, Refusal, merged
from xpdispatch.backends.opencl.graph.node import Node, stored
from xpdispatch.backends.opencl.graph.ops import GATHER, Indexing, Lookup
from xpdispatch.backends.opencl.kernels.indexing.few import MAX_AXES, MAX_INDICES, Few
from xpdispatch.backends.opencl.ops.arguments import QUICK_NUMBERS, packed, quick_packer
from xpdispatch.backends.opencl.ops.calls import dense, strided
from xpdispatch.backends.opencl.ops.indexing.nonzero import true_positions
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.storage import Storage
from xpdispatch.plugin import out_of_range


def masked_vector(x: Array, mask: Any) -> Array | None:
    """Return `x[mask]` if both are vectors and it has two elements or more, or else None."""
    shape, context = x._shape, x._context
    if not (isinstance(mask, Array) and mask._dtype is BOOL and mask._context is context):
        return None
    if len(shape) != 1 or mask._shape != shape or (positions := true_positions(mask)).shape[0] < 2:
        return None
    geometry = Indexing((0,), (Lookup((1,), shape[0], 1),))
    node = record(context, GATHER, (x._read(), positions), positions.shape, x._dtype, geometry)
    return Array._of(context, node)


def assigns_few(x: Array, storage: Storage, key: tuple[Any, ...], value: Any) -> bool:
    """Do `x[key] = value` if the key is a short vector for each axis. Hold the engine's lock."""
    context, shape = x._context, x._shape
    if not (0 < len(key) == len(shape) <= MAX_AXES and isinstance(key[0], Array)) or 0 in shape:
        return False
    count = key[0]._shape
    if len(count) != 1 or not 0 < count[0] <= MAX_INDICES or recording() is not None:
        return False
    if not all(_is_vector(item, context, count) and item._dtype in (INT64, INT32) for item in key):
        return False
    is_number = type(value) in QUICK_NUMBERS and not is_half(x._dtype)  # Halves pack as floats.
    scalar = packed(quick_packer(x._dtype), value) if is_number else None
    if scalar is None and not (_is_vector(value, context, count) and value._dtype is x._dtype):
        return False

    inputs = [*map(dense, key), *([strided(value)] if scalar is None else [])]
    failed, faults = failure(context, reduce(merged, [node.faults for node in inputs]))
    inputs += [] if failed is None else [failed]
    # First, so that work which reads the target no longer makes a copy of it necessary.
    evaluate(context, [node.base for node in inputs])
    storage.use(by_place=True)
    base = storage.exclusive()
    report, bad_axis = (stored(context.allocate(8), (), INT64) for _ in range(2))
    family = Few(x._where(), scalar)
    base.faults = merged(base.faults, faults)
    call(context, family.run, [base, report, bad_axis, *inputs], [], changes=[base])
    check = remembered(context, Check(report, partial(_error, context, shape, bad_axis)))
    base.faults = merged(base.faults, Refusal((check,)))
    if storage.is_exported:
        context.finish()
    return True


def _is_vector(item: Any, context: Context, shape: tuple[int, ...]) -> bool:
    return isinstance(item, Array) and item._shape == shape and item._context is context


def _error(context: Context, shape: tuple[int, ...], bad_axis: Node, index: int) -> Exception:
    download(context, bad_axis.buffer, axis := np.empty((), np.int64))
    return out_of_range("assignment", int(axis), shape[int(axis)], index)

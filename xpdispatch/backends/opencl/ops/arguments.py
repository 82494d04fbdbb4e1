"""Turns what callers pass into arrays, dtypes and scalars, or says why it cannot."""

from __future__ import annotations

import struct
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.codegen.ir import PACKING
from xpdispatch.backends.opencl.dtypes import CANONICAL, COMPUTED, WITHOUT_FP64, DType, dtype_kind
from xpdispatch.backends.opencl.engine.budget import record, relieve
from xpdispatch.backends.opencl.engine.steps.eager import applied
from xpdispatch.backends.opencl.engine.streams import recording, stream_to
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import stored
from xpdispatch.backends.opencl.graph.ops import FILL, map_op
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.runtime import Context, get_context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.mirror import MAX_MIRRORED, Mirror
from xpdispatch.plugin import (
    Bfloat16Scalar,
    Symbol,
    caller_level,
    dtype_named,
    promoted_dtype,
    refuse_masked,
    value_of,
)

PYTHON_SCALARS: Final = (bool, int, float, complex)

QUICK_NUMBERS: Final = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})
"""The scalars that a `quick_packer` takes."""

_BY_TYPE: Final[dict[Any, DType]] = {dtype.type: dtype for dtype in CANONICAL}

HOST_DATA: Final = (
    *PYTHON_SCALARS,
    np.number,
    np.bool_,
    np.ndarray,
    list,
    tuple,
    range,
    Bfloat16Scalar,
)
"""What `as_array` makes an array of."""


def context_for(op_name: str, device: Any) -> Context:
    """Return the context that a `device=` argument names."""
    try:
        return get_context(device)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{op_name}: {error}") from None


def available(context: Context, dtype: DType) -> DType:
    """Return the dtype that a default or a promotion gives on a device."""
    dtype = CANONICAL[dtype]
    return dtype if context.fp64 else WITHOUT_FP64.get(dtype, dtype)


def example_of(value: Any) -> Any:
    """Return what `numpy.result_type` should see of a value: it does not know symbols."""
    return value_of(value)


def as_dtype(op_name: str, dtype: Any, context: Context) -> DType:
    """Return a dtype that was asked for, which the device must have."""
    try:
        if (found := _BY_TYPE.get(dtype if type(dtype) is type else None)) is None:
            given = dtype_named(dtype) if isinstance(dtype, str) else np.dtype(dtype)
            found = CANONICAL[given if given.isnative else given.newbyteorder()]
    except (TypeError, KeyError):
        raise TypeError(
            f"{op_name}: {dtype!r} is not a dtype of OpenCL arrays. They hold bool, integers of "
            "8 to 64 bits, float16, bfloat16, float32, float64, complex64 or complex128."
        ) from None
    if not context.fp64 and found in WITHOUT_FP64:
        raise TypeError(
            f"{op_name}: got {found}, but device {context.device} has no double precision. "
            f"Pass dtype=xp.{WITHOUT_FP64[found]}, or convert the data to it first."
        )
    return found


def upload(op_name: str, context: Context, values: Any, dtype: DType | None = None) -> Array:
    """Return a copy on the device of an ndarray, a buffer or nested sequences."""
    is_python = isinstance(values, list | tuple | range)
    refuse_masked(op_name, values)
    try:
        host = np.asarray(values, dtype if is_python else None)
    except (ValueError, TypeError, OverflowError) as error:
        raise type(error)(f"{op_name}: ragged input, or not numbers that fit: {error}") from None
    if dtype_kind(host.dtype) not in "biufc":
        raise TypeError(
            f"{op_name}: got a {type(values).__name__} of {host.dtype.name} elements. "
            "OpenCL arrays hold numbers; move another backend's array with xpdispatch.to_device."
        )
    if dtype is None and is_python and host.dtype in CANONICAL:
        dtype = available(context, host.dtype)
    dtype = dtype or as_dtype(op_name, host.dtype, context)
    if host.dtype.kind == "b":
        host = host.view(np.uint8) != 0  # Kernels rely on 0 and 1; a view may hold any byte.
    host = np.require(host, dtype, ("C", "A", "E"))
    relieve(context)
    node = stored(stream_to(context).upload(host), host.shape, dtype)
    x = Array._of(context, node)._as_array()
    if dtype.kind in "iu" and 0 < host.size <= MAX_MIRRORED:
        x._mirror = Mirror(node, host.flatten())
    return x


def common_context(op_name: str, values: Any) -> Context:
    """Return the context of the arrays among `values`."""
    context = None
    for value in values:
        if isinstance(value, Array) and value._context is not context:
            if context is not None:
                raise ValueError(
                    f"{op_name}: the arrays are on {context.device} and {value.device}. "
                    "Bring them together with xpdispatch.to_device."
                )
            context = value._context
    if context is None:
        names = " and ".join(sorted({type(value).__name__ for value in values})) or "nothing"
        _refuse_traced(op_name, values)
        raise TypeError(
            f"{op_name}: expected an OpenCL array, and got {names}. "
            "Make one with xp.asarray or xpdispatch.to_device."
        )
    return context


def _refuse_traced(op_name: str, values: Any) -> None:
    """Raise if a value is an array of `grad` or `vmap`, which no conversion would mend."""
    if any(hasattr(type(value), "_tracer") for value in values):
        raise TypeError(
            f"{op_name}: got an array that grad or vmap traces, which xpdispatch.opencl cannot "
            "follow. Use the functions of xp = xpdispatch.get_namespace(x), for this array x, or "
            "give your own OpenCL C a gradient with xpdispatch.custom_vjp."
        )


def holds_arrays(values: Any) -> bool:
    """Return whether a value is an array, or nested lists or tuples with one in them."""
    if not isinstance(values, list | tuple):
        return isinstance(values, Array)
    return not {*map(type, values)} <= {*PYTHON_SCALARS} and any(map(holds_arrays, values))


def as_array(op_name: str, context: Context, value: Any) -> Array:
    """Return an operand beside an array on `context` as an array."""
    if isinstance(value, Array):
        return value
    if isinstance(value, (*PYTHON_SCALARS, np.number, np.bool_, Bfloat16Scalar)):
        return filled(
            op_name, context, (), value, available(context, np.result_type(example_of(value)))
        )
    if holds_arrays(value):
        stacked: Array = xp.asarray(value, device=context.device)
        return stacked
    if isinstance(value, np.ndarray | list | tuple | range):
        return upload(op_name, context, value)
    _refuse_traced(op_name, (value,))
    raise TypeError(
        f"{op_name}: cannot use a {type(value).__module__}.{type(value).__name__} beside an "
        "OpenCL array. Pass a number, or convert it with xpdispatch.to_device."
    )


def as_arrays(op_name: str, *values: Any) -> tuple[Array, ...]:
    """Return operands as arrays on one device. At least one must be there already."""
    context = common_context(op_name, values)
    return tuple([v if isinstance(v, Array) else as_array(op_name, context, v) for v in values])


def promote(op_name: str, *arrays: Array) -> DType:
    """Return the arrays' common dtype."""
    dtypes = {x._dtype for x in arrays}
    if len(dtypes) == 1:
        return dtypes.pop()
    return available(common_context(op_name, arrays), promoted_dtype(*dtypes))


def cast(x: Array, dtype: DType) -> Array:
    """Return `x` as `dtype`: itself if it is already."""
    if x._dtype == dtype:
        return x
    if x._dtype.kind == "c" and dtype.kind not in "bc":
        warnings.warn(
            f"Casting {x._dtype} to {dtype} discards the imaginary parts. Take xp.real first.",
            np.exceptions.ComplexWarning,
            stacklevel=caller_level(),
        )
    op, context = map_op("astype", (dtype,), dtype), x._context
    return Array._of(context, applied(context, op, (x._read(),), x._shape, CANONICAL[dtype]))


@cache
def quick_packer(dtype: DType) -> Callable[[Any], bytes] | None:
    """Return what packs a Python number for a node, if `struct` rounds and checks as we must."""
    if dtype.kind not in "iuf":
        return None
    pack = struct.Struct(f"<{PACKING[COMPUTED[dtype]]}{8 - max(dtype.itemsize, 4)}x").pack
    if dtype.itemsize >= 4:
        return pack
    narrow = struct.Struct(f"<{dtype.char}")
    return lambda number: pack(*narrow.unpack(narrow.pack(number)))


def packed(pack: Callable[[Any], bytes] | None, number: Any) -> bytes | None:
    """Return a number by way of a `quick_packer`, or None if it needs the general way."""
    try:
        return pack(number) if pack else None
    except (struct.error, OverflowError):
        return None


def as_number(op_name: str, value: Any, dtype: DType) -> np.ndarray[Any, Any]:
    """Return a Python or NumPy scalar as a 0-d ndarray of `dtype`."""
    if type(value) is complex and dtype.kind not in "bc":  # For one of its own, NumPy warns.
        raise TypeError(f"{op_name}: {value!r} does not fit in {dtype}. Take its real part.")
    try:
        with np.errstate(all="ignore"):
            return np.asarray(value, dtype)
    except (OverflowError, ValueError) as error:
        raise type(error)(
            f"{op_name}: {value!r} does not fit in {dtype}. Convert to a wider dtype first."
        ) from None


def scalar_bytes(op_name: str, value: Any, dtype: DType) -> bytes:
    """Return a Python or NumPy scalar, converted to `dtype`, as a node's argument."""
    if type(value) is Symbol and (log := recording()):
        data: bytes = log.scalar(value, dtype, lambda plain: scalar_bytes(op_name, plain, dtype))
        return data
    if type(value) in QUICK_NUMBERS and (quick := packed(quick_packer(dtype), value)):
        return quick
    number = as_number(op_name, value, dtype).item()
    parts = (number.real, number.imag) if dtype.kind == "c" else (number,)
    return b"".join(struct.pack("<" + PACKING[COMPUTED[dtype]], p).ljust(8, b"\0") for p in parts)


def filled(op_name: str, context: Context, shape: Shape, value: Any, dtype: DType) -> Array:
    """Return a pending array of one scalar."""
    scalar = scalar_bytes(op_name, value, dtype)
    return Array._of(context, record(context, FILL, (scalar,), shape, dtype))

"""Reading and writing DLPack's capsules.

NumPy makes each capsule, and we then fill in its tensor. A deleter may be called on any thread,
while an exception is being raised, or as Python exits, which only one written in C survives.
"""

from __future__ import annotations

import ctypes
from typing import Any, Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.graph.layout import contiguous_strides
from xpdispatch.backends.opencl.runtime.sharing import Strided
from xpdispatch.plugin import BFLOAT16, dtype_named, is_bfloat16

CPU: Final = 1
OPENCL: Final = 4

VERSION: Final = (1, 0)

_READ_ONLY, _IS_COPIED = 1, 2
_UINT, _BFLOAT = 1, 4
_KINDS: Final = {0: "int", _UINT: "uint", 2: "float", _BFLOAT: "bfloat", 5: "complex"}
_BOOL: Final = (6, 8)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


def _python_function(name: str, result: Any) -> Any:
    # A prototype of our own, because `ctypes.pythonapi`'s attributes are the whole process's.
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


_is_valid = _python_function("PyCapsule_IsValid", ctypes.c_int)
_get_pointer = _python_function("PyCapsule_GetPointer", ctypes.c_void_p)


def _open(capsule: object) -> tuple[_Tensor, _Versioned | None]:
    if _is_valid(capsule, b"dltensor"):
        return _Tensor.from_address(_get_pointer(capsule, b"dltensor")), None
    if not _is_valid(capsule, b"dltensor_versioned"):
        raise BufferError(f"its __dlpack__ gave {capsule!r}, not an unused DLPack capsule")
    header = _Versioned.from_address(_get_pointer(capsule, b"dltensor_versioned"))
    if header.major != VERSION[0]:
        raise BufferError(f"it uses DLPack {header.major}, not {VERSION[0]}")
    return header.tensor, header


def _wrap(array: Any, is_versioned: bool, is_copy: bool) -> tuple[object, _Tensor]:
    is_bfloat = is_bfloat16(array.dtype)  # NumPy exports only its own dtypes.
    exported = array.view(np.uint16) if is_bfloat else array
    capsule = exported.__dlpack__(max_version=VERSION if is_versioned else None)
    tensor, header = _open(capsule)
    if is_bfloat:
        tensor.code = _BFLOAT
    if header is not None and is_copy:
        header.flags |= _IS_COPIED
    return capsule, tensor


def host_capsule(copy: np.ndarray[Any, Any], *, is_versioned: bool) -> object:
    """Return a capsule for an ndarray that was made for the consumer alone."""
    return _wrap(copy, is_versioned, is_copy=True)[0]


class _Relabelled:
    """A producer whose bfloat16 passes for uint16, which NumPy can take."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.is_bfloat = False

    def __dlpack__(self, **options: Any) -> object:
        capsule = self._producer.__dlpack__(**options)
        tensor = _open(capsule)[0]
        self.is_bfloat = (tensor.code, tensor.bits) == (_BFLOAT, 16)
        if self.is_bfloat:
            tensor.code = _UINT
        return capsule


def to_host(producer: Any, **options: Any) -> np.ndarray[Any, Any]:
    """Do `numpy.from_dlpack`, for bfloat16 too."""
    relabelled = _Relabelled(producer)
    host = np.from_dlpack(relabelled, **options)  # type: ignore[arg-type]
    return host.view(dtype_named(BFLOAT16)) if relabelled.is_bfloat else host


class _StandIn:
    """Gives NumPy an array to describe and keep alive, whose elements nothing ever reads."""

    def __init__(self, shared: Shared, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (id(self), shared.is_read_only),
            "shape": shared.where.shape,
            "strides": shared.where.strides,
            "typestr": shared.where.dtype.str,
        }


class Shared(NamedTuple):
    """A tensor on an OpenCL device."""

    pointer: int
    """Its `cl_mem`."""
    device_id: int
    where: Strided
    is_read_only: bool


def device_capsule(shared: Shared, owner: object, *, is_versioned: bool, is_copy: bool) -> object:
    """Return a capsule that keeps `owner` alive until its consumer has finished."""
    described = np.asarray(_StandIn(shared, owner)).view(shared.where.dtype)
    capsule, tensor = _wrap(described, is_versioned, is_copy)
    tensor.data, tensor.byte_offset = shared.pointer, shared.where.offset
    tensor.device_type, tensor.device_id = OPENCL, shared.device_id
    return capsule


def read(capsule: object) -> Shared:
    """Describe an OpenCL tensor. It stays the capsule's, and is deleted with it."""
    tensor, header = _open(capsule)
    if tensor.device_type != OPENCL or not tensor.data:
        raise BufferError("its capsule holds no OpenCL buffer")
    name = "bool" if (tensor.code, tensor.bits) == _BOOL else None
    name = name or f"{_KINDS.get(tensor.code)}{tensor.bits}"
    if tensor.lanes != 1 or (name != BFLOAT16 and name not in np.sctypeDict):
        raise BufferError(f"DLPack's type {tensor.code, tensor.bits, tensor.lanes} is no dtype")
    dtype, shape = dtype_named(name), tuple(tensor.shape[: tensor.ndim])
    steps = tensor.strides[: tensor.ndim] if tensor.strides else contiguous_strides(shape)
    where = Strided(shape, dtype, tuple(s * dtype.itemsize for s in steps), tensor.byte_offset)
    return Shared(tensor.data, tensor.device_id, where, bool(header and header.flags & _READ_ONLY))

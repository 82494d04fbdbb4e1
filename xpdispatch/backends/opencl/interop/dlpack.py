"""DLPack, in both directions."""

from __future__ import annotations

import sys
from typing import Any

from xpdispatch.backends.opencl.interop import capsules
from xpdispatch.backends.opencl.interop.sharing import adopt, export
from xpdispatch.backends.opencl.ops.arguments import context_for, upload
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Context, get_context
from xpdispatch.backends.opencl.runtime.sharing import borrow, pointer_of
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.transfer import to_numpy
from xpdispatch.plugin import caller_level


def device_of(x: Array) -> tuple[int, int]:
    """Return an array's device as DLPack names it."""
    return capsules.OPENCL, int(x.device.id)


def _needs_copy(op_name: str, reason: str) -> BufferError:
    return BufferError(f"{op_name}: copy=False, but {reason}, which takes a copy. Pass copy=None.")


def _consumer_context(dl_device: tuple[int, int]) -> Context:
    try:
        if dl_device[0] == capsules.OPENCL:
            return get_context(f"opencl:{dl_device[1]}")
    except ValueError:
        pass
    raise BufferError(
        f"__dlpack__: cannot export to dl_device={dl_device}. "
        "Ask for the host, (1, 0), or for an OpenCL device, (4, its number)."
    )


def _is_called_by_torch() -> bool:
    """PyTorch frees an OpenCL capsule twice as it refuses it, which ends the process."""
    caller = sys._getframe(caller_level() - 1)
    return bool(caller.f_globals.get("__name__") == "torch.utils.dlpack")


def to_capsule(x: Array, stream: Any, max_version: Any, dl_device: Any, copy: Any) -> object:
    """Do `x.__dlpack__`."""
    if stream is not None:
        raise ValueError(f"__dlpack__: got stream={stream!r}, but OpenCL has none. Pass None.")
    is_versioned = max_version is not None and max_version[0] >= capsules.VERSION[0]
    may_copy = copy is None or bool(copy)
    wanted = device_of(x)
    if dl_device is not None:
        kind, number = dl_device
        wanted = int(getattr(kind, "value", kind)), int(number)
    if wanted[0] == capsules.OPENCL and _is_called_by_torch():
        raise BufferError(
            f"__dlpack__: PyTorch cannot take memory on {x.device}. Copy the array with "
            "xpdispatch.to_device(x, 'torch'), or torch.from_numpy(x.to_numpy())."
        )
    if wanted != device_of(x):
        context = None if wanted == (capsules.CPU, 0) else _consumer_context(wanted)
        if not may_copy:
            raise _needs_copy("__dlpack__", f"the array must go from {x.device} to {wanted}")
        if context is None:
            return capsules.host_capsule(to_numpy(x), is_versioned=is_versioned)
        x, copy = xp.asarray(x, device=context.device), True
    elif copy or (x._is_read_only() and not is_versioned):
        if not may_copy:
            raise _needs_copy("__dlpack__", "a capsule before DLPack 1.0 cannot be read-only")
        x, copy = x.copy(), True
    buffer, where = export(x)
    shared = capsules.Shared(pointer_of(buffer), wanted[1], where, x._is_read_only())
    return capsules.device_capsule(shared, buffer, is_versioned=is_versioned, is_copy=bool(copy))


def _share(producer: Any, may_copy: bool) -> Array:
    """Return another library's OpenCL array where it lies."""
    try:
        capsule = producer.__dlpack__(max_version=capsules.VERSION)
    except TypeError:  # It is older than that keyword.
        capsule = producer.__dlpack__()
    shared = capsules.read(capsule)
    x = adopt("from_dlpack", *borrow(shared.pointer, capsule), shared.where)
    if not shared.is_read_only or x._is_broadcast():
        return x
    if not may_copy:
        raise BufferError("it is read-only, which an OpenCL array cannot be")
    return x.copy()


@implements("from_dlpack")
def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    if not (hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__")):
        raise AttributeError(
            f"from_dlpack: a {type(x).__name__} has no __dlpack__ and __dlpack_device__. "
            "Convert it with xp.asarray."
        )
    may_copy = copy is None or bool(copy)
    kind = x.__dlpack_device__()[0]
    kind = getattr(kind, "value", kind)
    if kind == capsules.OPENCL and not isinstance(x, Array):
        try:
            x = _share(x, may_copy)
        except BufferError as error:
            if not may_copy:
                raise BufferError(f"from_dlpack: copy=False, but {error}.") from None
    is_ours = isinstance(x, Array)
    context = x._context if is_ours and device is None else context_for("from_dlpack", device)
    if is_ours and context is x._context:
        # Between two of our own arrays nothing is exported, so both stay lazy.
        result: Array = xp.asarray(x, copy=copy) if copy or x._is_scalar else x._view(x._where())
        return result
    if not may_copy:
        raise _needs_copy("from_dlpack", f"this {type(x).__name__} must move to {context.device}")
    host = capsules.to_host(x) if kind == capsules.CPU else capsules.to_host(x, device="cpu")
    return upload("from_dlpack", context, host)

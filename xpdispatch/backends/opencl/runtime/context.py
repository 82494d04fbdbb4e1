"""An open device: its kernels, its transfers and its traits."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

from xpdispatch.backends.opencl.runtime import staging
from xpdispatch.backends.opencl.runtime.connection import Connection
from xpdispatch.backends.opencl.runtime.discovery import listed_hardware, parse_device
from xpdispatch.backends.opencl.runtime.driver import is_forked
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.memory import Buffer, Memory, MemoryInfo
from xpdispatch.backends.opencl.runtime.programs.compiler import Compiler
from xpdispatch.backends.opencl.runtime.programs.kernel import Kernel
from xpdispatch.backends.opencl.runtime.programs.limits import check_local_memory
from xpdispatch.backends.opencl.runtime.quirks import watchdog
from xpdispatch.backends.opencl.runtime.quirks.loop_limit import WatchedKernel, watched
from xpdispatch.backends.opencl.runtime.settings import (
    TIER,
    Tier,
    disabled_features,
    schedule_setting,
)
from xpdispatch.backends.opencl.runtime.traits import Traits
from xpdispatch.backends.opencl.runtime.tuning import saved_choices
from xpdispatch.plugin import Device, active_profiles, requested_device

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SET_ASIDE_BYTES = 64 * 1024
"""Up to this size, copying an upload aside is cheaper than waiting for the queue."""

_UNOPTIMISED = (
    "The driver of {} miscompiles a test kernel, so kernels are built without optimisation and "
    "will be slow. Update the driver, and send us what `xpdispatch doctor --report` writes."
)


class Context(Connection):
    """Everything that the backend does to one device."""

    def __init__(self, device: Device, hardware: Hardware) -> None:
        disabled = disabled_features()
        super().__init__(device, hardware)
        self.fp64 = hardware.fp64 and "fp64" not in disabled
        self.staging = staging.Staging(self) if hardware.has_own_memory else None
        self.compiler = Compiler(hardware, self._label, fp64=self.fp64)
        is_cut = hardware.may_have_watchdog and "slices" not in disabled | hardware.avoided
        self.watchdog = watchdog.Watchdog(hardware) if is_cut else None
        if "optimiser" in hardware.avoided:
            warnings.warn(_UNOPTIMISED.format(self._label), RuntimeWarning, stacklevel=2)
        self._kernels: dict[tuple[str, tuple[str, ...]], Kernel] = {}
        ptx = 0 if "ptx" in disabled else hardware.ptx
        self._tuning = saved_choices(hardware)
        cpu, gpu = self._describe("cpu", ptx), self._describe("gpu", ptx)
        self._traits = schedule_setting(cpu, gpu, auto=cpu if hardware.has_long_loops else gpu)
        self.note_new_traits: Callable[[], None] = lambda: None
        """Tells the layers above, which otherwise watch only the environment."""

    @property
    def traits(self) -> Traits:
        """The device's limits, with the schedule that the environment asks for now."""
        return self._traits.current()

    @contextmanager
    def assuming(self, traits: Traits) -> Iterator[None]:
        """Plan all work by `traits` for a while, in every thread. Only tuning does this."""
        usual, self._traits = self._traits, schedule_setting(traits, traits, auto=traits)
        try:
            self.note_new_traits()
            yield
        finally:
            self._traits = usual
            self.note_new_traits()

    def narrow(self, items: int) -> None:
        """Plan all further work in groups of at most so many work-items."""
        self._traits = self._traits.changed(lambda traits: traits.narrowed(items))
        self.note_new_traits()

    @property
    def tier(self) -> Tier:
        """The tier that the environment asks for now."""
        return TIER.current()

    def kernel(self, name: str, *source_parts: str, label: str = "") -> Kernel:
        """Return the kernel `name` of the program whose source is the parts, one after another.

        An error names the ops in `label`, as `Kernel.launch` does.
        """
        kernel = self._kernels.get((name, source_parts))
        if kernel is None:
            try:
                kernel = self._kernel_of(
                    self.compiler.program(name, self._source(source_parts)), name
                )
                check_local_memory(self.device, self.hardware, name, kernel._handle)
            except RuntimeError as error:
                if label:
                    error.args = (f"{label}: {error}",)
                raise
            kernel = self._kernels.setdefault((name, source_parts), kernel)
        return kernel

    def is_built(self, *source_parts: str) -> bool:
        """Return whether the program can be had without compiling it."""
        return self.compiler.has(self._source(source_parts))

    def _kernel_of(self, program: Any, name: str) -> Kernel:
        if self.watchdog:
            return watchdog.SlicedKernel(self, program, name, self.watchdog)
        return (WatchedKernel if self.hardware.limits_loops else Kernel)(self, program, name)

    def _source(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        if self.watchdog:
            return (watchdog.definitions(), *parts)
        return watched(self.device, self.traits, parts) if self.hardware.limits_loops else parts

    def upload(self, array: NDArray[Any]) -> Buffer:
        """Return a copy of a C-contiguous array, which the caller may change straight away."""
        buffer = self._copy_in(_bytes_of(array))
        if buffer.nbytes:
            for profile in active_profiles.get():
                profile.record_upload(buffer.nbytes)
        return buffer

    def constant(self, data: bytes) -> Buffer:
        """Return a buffer that holds a table of our own. Profiles do not count it."""
        return self._copy_in(memoryview(data))

    def download(self, buffer: Memory, out: NDArray[Any], byte_offset: int = 0) -> None:
        """Fill the C-contiguous array `out` from the buffer, once the queue has got that far."""
        nbytes = out.nbytes
        if not nbytes:
            return
        end = byte_offset + nbytes
        if byte_offset < 0 or end > buffer.nbytes:
            raise ValueError(f"download: bytes {byte_offset}:{end} of only {buffer.nbytes}.")
        host = buffer.host
        try:
            if host is None:
                self._read(buffer.handle, byte_offset, _bytes_of(out))
                self.queue.finish()
            else:
                self.queue.finish()
                _bytes_of(out)[:] = host[byte_offset:end]
        except self._cl.Error as error:
            raise self.explain("Reading a result", error, buffer.nbytes) from None
        for profile in active_profiles.get():
            profile.record_download(nbytes)

    def patch(self, buffer: Buffer, byte_offset: int, data: bytes) -> None:
        """Overwrite a few bytes, in order with queued work. Profiles do not count it."""
        if buffer.host is None or self.queue.is_busy:
            write, size = self._cl._enqueue_write_buffer, buffer.nbytes
            self.enqueue("Writing", size, write, buffer.handle, data, byte_offset, None, False)
        else:
            self.wait()
            buffer.host[byte_offset : byte_offset + len(data)] = data

    def copy(self, dst: Buffer, src: Buffer, nbytes: int) -> None:
        """Enqueue a copy of the first `nbytes` of `src` to the start of `dst`."""
        if not 0 <= nbytes <= min(dst.nbytes, src.nbytes):
            raise ValueError(f"copy: {nbytes} bytes from only {src.nbytes} to {dst.nbytes}.")
        if nbytes and dst is not src:
            copy = self._cl._enqueue_copy_buffer
            self.enqueue("Copying an array", nbytes, copy, src.handle, dst.handle, nbytes)

    def _copy_in(self, data: memoryview) -> Buffer:
        nbytes = len(data)
        buffer = self.allocate(nbytes)
        if not nbytes:
            return buffer
        write = self._cl._enqueue_write_buffer
        if nbytes <= _SET_ASIDE_BYTES and (buffer.host is None or self.queue.is_busy):
            self.enqueue("Uploading", nbytes, write, buffer.handle, bytes(data), 0, None, False)
        elif buffer.host is None:
            self._write(buffer.handle, data)
        else:
            self.wait()  # A queued kernel may still use the block's last contents.
            buffer.host[:nbytes] = data
        return buffer

    def _write(self, handle: Any, data: memoryview) -> None:
        nbytes = len(data)
        try:
            if self.staging and nbytes >= staging.MIN_BYTES and self.staging.upload(handle, data):
                return
        except self._cl.Error as error:
            raise self.explain("Uploading", error, nbytes) from None
        self.enqueue("Uploading", nbytes, self._cl._enqueue_write_buffer, handle, data)
        self.wait()  # Lets go of the event, and with it of the caller's array.

    def _read(self, handle: Any, offset: int, out: memoryview) -> None:
        is_large = len(out) >= staging.MIN_BYTES
        if is_large and self.staging and self.staging.download(handle, offset, out):
            return
        read = self._cl._enqueue_read_buffer
        try:
            read(self.queue.handle, handle, out, offset)
        except self._cl.Error as error:
            self.pool.make_room_after(error)
            read(self.queue.handle, handle, out, offset)

    def _describe(self, schedule: Literal["cpu", "gpu"], ptx: int) -> Traits:
        handle = self.hardware.handle
        return Traits(
            schedule=schedule,
            is_cpu=self.hardware.kind == "cpu",
            fp64=self.fp64,
            ptx=ptx,
            compute_units=handle.max_compute_units,
            max_work_group=self.hardware.max_work_group,
            local_memory=handle.local_mem_size,
            max_parameter_bytes=handle.max_parameter_size,
            native_float_width=handle.native_vector_width_float,
            memory=self.pool.limit,
            tuning=self._tuning,
            shares_launches=not (self.hardware.limits_loops or "steps" in self.hardware.avoided),
            has_watchdog=self.watchdog is not None,
        )


def _bytes_of(array: NDArray[Any]) -> memoryview:
    """Return a C-contiguous array's own memory as bytes."""
    if array.dtype.kind == "V":  # The buffer protocol has no format for bfloat16.
        array = array.view("uint16")
    return array.data.cast("B") if array.size else memoryview(b"")


_lock = threading.Lock()
_by_id: dict[str, Context] = {}
_by_spec: dict[str, Context] = {}


def get_context(device: Device | str | None = None) -> Context:
    """Return the one context of a device; for None, of the requested device or else the best."""
    if isinstance(device, Device):
        if device.backend != "opencl":
            raise _not_opencl(device)
        return _by_id.get(device.id) or _open(str(device))
    if device is None:
        requested = requested_device("opencl")
        return get_context(requested) if requested else _by_spec.get("opencl") or _open("opencl")
    if not isinstance(device, str):
        raise TypeError(f"A device is a Device or a spec such as 'opencl:0', not {device!r}.")
    spec = device.strip().lower()
    if spec == "opencl":
        return get_context(None)
    return _by_spec.get(spec) or _open(spec)


def open_contexts() -> list[Context]:
    """Return the context of each device that has been used."""
    return list(_by_id.values())


def memory_info(device: Device | str | None = None) -> MemoryInfo:
    """Return the bytes in use, pooled, in use at the peak, and allowed on a device."""
    context = get_context(device)
    context.enqueue_held_back()
    return context.pool.info()


def empty_cache(device: Device | str | None = None) -> None:
    """Hand the idle memory of one device, or of every open one, back to the driver."""
    for context in open_contexts() if device is None else [get_context(device)]:
        if not is_forked():
            context.pool.release_hoarded()
        context.pool.release_idle()


def _open(spec: str) -> Context:
    backend, colon, rest = spec.partition(":")
    if backend != "opencl" or (colon and not rest):
        raise _not_opencl(spec)
    try:
        device = parse_device(rest)
    except ValueError as error:
        raise ValueError(f"bad device {spec!r}: {error}") from None
    with _lock:
        if device.id not in _by_id:
            _by_id[device.id] = Context(device, listed_hardware()[int(device.id)])
        context = _by_spec[spec] = _by_id[device.id]
    return context


def _not_opencl(device: Device | str) -> ValueError:
    return ValueError(
        f"{str(device)!r} is not an OpenCL device. Give a spec such as 'opencl', 'opencl:0' or "
        "'opencl:gpu', or move arrays to another backend with xpdispatch.to_device."
    )

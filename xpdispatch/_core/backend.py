"""What a backend gives to the core."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from xpdispatch._core.device import Device
from xpdispatch.ops.declaration import Op
from xpdispatch.ops.dtypes import STANDARD_DTYPES


class Finding(NamedTuple):
    """One item of `xpdispatch doctor`'s report. When not `ok`, `text` says how to mend it."""

    ok: bool
    text: str


class Departure(NamedTuple):
    """A way in which a backend's library differs from NumPy, which `xpdispatch check` only lists.

    Attributes:
        ops: Patterns as for `--ops`, with spaces between them.
        reason: What the library does, in a sentence.
        when: Regular expressions. Each must match a tag of the failing call: its dtype, a note
            that the report puts in brackets, or a keyword with its `=`.
        symptom: A regular expression to be found in the report's words for what went wrong.
    """

    ops: str
    reason: str
    when: tuple[str, ...] = ()
    symptom: str = ""


class Recording(ABC):
    """One call's work on arrays, which `Backend.record` made and `xpdispatch.compile` repeats."""

    fingerprint: object = None
    """Equal for two recordings that did the same work with the same constants."""

    @abstractmethod
    def unsuitable(self, arrays: Sequence[Any]) -> int | None:
        """Return the index of an input that differs too much from the recorded one, if any does."""

    @abstractmethod
    def replay(self, arrays: Sequence[Any], numbers: Sequence[Any]) -> Sequence[Any]:
        """Repeat the work, in-place updates included, and return the outputs.

        `numbers[symbol.position]` is the value that a `Symbol` has in this call. Convert them
        all before any work starts: an `OverflowError` is taken to mean that nothing ran.
        """

    def copies(self, arrays: Sequence[Any]) -> dict[int, Any]:
        """Return by index any copies of unsuitable inputs that would spare further recordings."""
        return {}


class Backend(ABC):
    """An array type, its devices and the ops it implements. One instance serves a process.

    The core calls `implementations` and `attributes` to check the backend and build its
    namespace. Neither they nor the constructor may ask for that namespace, and none should open
    a device: `xpdispatch ops` works without a driver.
    """

    name: str
    """The name in device specs: that of the `Plugin`."""

    max_dimensions: int = 64
    """The highest rank of an array, for the inspection API."""

    namespace_name: str | None = None
    """A `__name__` for the namespace, if other libraries must know whose arrays it has."""

    take_checks_indices: bool = True
    """Whether its `take` refuses an index that is out of range. If not, our checks read them."""

    holds_bfloat16: bool = False
    """Whether its dtypes are NumPy's, and its arrays can be of ml_dtypes' bfloat16."""

    may_differentiate: bool = True
    """Whether an autograd may follow its ops. If not, a few decompositions take a quicker form."""

    meets_dynamo: bool = False
    """Whether its arrays are PyTorch's, so that `torch.compile` may trace its namespace."""

    wraps: Backend | None = None
    """The backend whose arrays this one's stand for under `grad` and `vmap`, and mix with."""

    guards_state: bool = False
    """Whether its `compile` itself follows, and repeats, changes to the Python state."""

    @abstractmethod
    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        """Return the backend's own functions by op name, such as `"add"` or `"linalg.solve"`.

        Each takes the op's declared signature and is put in the namespace as it is, unless it
        is marked with `may_decline`. Every primitive is needed, but for those of `linalg` and
        `fft`, which can run on the host. Any other op that is left out gets its decomposition.
        `linalg.matmul` and the other aliases follow the op they stand for.
        """

    def corrections(self) -> Mapping[str, Callable[..., Any] | None]:
        """Return what decompositions call in place of those implementations that are faulty.

        Users still get the library's own, with no wrapper to pay for. None stands for the op's
        decomposition, or else the host.
        """
        return {}

    @abstractmethod
    def devices(self) -> Sequence[Device]:
        """Return the usable devices; none if there is no driver."""

    @abstractmethod
    def parse_device(self, rest: str) -> Device:
        """Return the device that the spec `name:rest` means, or raise `ValueError`.

        `rest` is in lower case. Empty means the best device, whatever `use_device` asks for.
        """

    @abstractmethod
    def device_of(self, x: Any) -> Device:
        """Return the device that holds one of this backend's arrays."""

    @abstractmethod
    def to_numpy(self, x: Any) -> np.ndarray[Any, Any]:
        """Return the values of one of this backend's arrays, on the host."""

    @abstractmethod
    def from_numpy(self, x: np.ndarray[Any, Any], device: Device) -> Any:
        """Return an array on `device` with the values of `x`, which may have any strides."""

    def move(self, x: Any, device: Device) -> Any:
        """Copy one of this backend's arrays to another of its devices."""
        return self.from_numpy(self.to_numpy(x), device)

    def evaluate(self, arrays: Sequence[Any]) -> None:
        """Compute these arrays, which may be on several devices, and wait for them."""
        return None

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return what `xpdispatch.compile(function)` calls, if the backend has no `record`.

        The core asks again when the Python state that `function` reaches has changed.
        """
        return function

    def record(
        self, function: Callable[[Sequence[Any]], Sequence[Any]], arrays: Sequence[Any]
    ) -> tuple[Recording | str, Sequence[Any]]:
        """Call `function` once, on `arrays` or stand-ins for them, and return its outputs too.

        The arrays are all that the user's function can reach, and the outputs are all the new ones
        that outlive it. A number that changes between calls reaches the ops as a `Symbol`. In place
        of a recording, a string says what the function does that prevents one, and the cure.
        """
        raise NotImplementedError

    def attributes(self) -> Mapping[str, object]:
        """Return further public names for the namespace, such as `Array`.

        They also replace the core's: by default `xp.float32` and the rest are NumPy dtypes.
        None takes a name away.
        """
        return {}

    def present(self, op: Op, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return what users call for an op, which may take more calls than the op declares.

        Decompositions go on calling `function`, and `declared_view` finds it too.
        """
        return function

    def dtypes(self, device: Device) -> Sequence[str]:
        """Return the names of those standard dtypes that `device` supports.

        The default dtypes are the widest of each kind among them.
        """
        return STANDARD_DTYPES

    def native_device(self, device: Device) -> object:
        """Return what `x.device` is for an array on `device`, if that is not the `Device`."""
        return device

    def recognize_device(self, native: object) -> Device | None:
        """Undo `native_device`. None is for anything that is no device of this backend."""
        if type(self).native_device is Backend.native_device:
            return None
        natives = ((device, self.native_device(device)) for device in self.devices())
        return next((d for d, own in natives if type(own) is type(native) and own == native), None)

    def as_default(self, device: Device) -> AbstractContextManager[object]:
        """Return what `use_device` enters, if the library keeps a default device of its own."""
        return nullcontext()

    def is_traced(self, x: Any) -> bool:
        """Return whether the library is tracing `x`, whose values no check can then read."""
        return False

    def diagnose(self) -> Iterable[Finding]:
        """Test the installation, for `xpdispatch doctor`."""
        return [Finding(True, f"{device}: {device.name}") for device in self.devices()]

    def departures(self) -> Iterable[Departure]:
        """Return the differences from NumPy that are the library's own, for `xpdispatch check`."""
        return ()

    def tune(
        self, device: Device, action: str, progress: Callable[[float, str], None]
    ) -> str | None:
        """Carry out `xpdispatch tune` and return its report; None if there is nothing to tune.

        `action` is "search", "show" or "reset". `progress` takes the share done and a caption.
        """
        return None

    def describe_cache(self) -> str | None:
        """Say where the disk cache is and what it holds; None if the backend keeps none."""
        return None

    def clear_cache(self) -> str | None:
        """Empty the disk cache and say what was removed; None if the backend keeps none."""
        return None

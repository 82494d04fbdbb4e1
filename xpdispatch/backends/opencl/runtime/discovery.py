"""Which devices there are, and which one a spec names."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Sequence
from functools import cache

from xpdispatch.backends.opencl.runtime.advice import driver_advice
from xpdispatch.backends.opencl.runtime.driver import (
    api,
    check_not_forked,
    load_platforms,
    unloadable_drivers,
)
from xpdispatch.backends.opencl.runtime.hardware import KINDS, Hardware
from xpdispatch.backends.opencl.runtime.probe import find_fault
from xpdispatch.backends.opencl.runtime.quirks import affinity, lifetime
from xpdispatch.plugin import Device

_lock = threading.RLock()


class NoDeviceError(RuntimeError):
    """No driver lists a device that works."""


def listed_hardware() -> Sequence[Hardware]:
    """Return every device that a driver lists, best first. Its position is its number."""
    check_not_forked()
    with _lock:
        return _list_once()


def device_at(index: int) -> Device:
    """Return the public description of a listed device."""
    hardware = listed_hardware()[index]
    return Device("opencl", str(index), hardware.name, hardware.kind)


def list_devices() -> list[Device]:
    """Return the devices that can build and run a kernel, best first."""
    return [device_at(i) for i in range(len(listed_hardware())) if _fault(i) is None]


def parse_device(rest: str) -> Device:
    """Return the device that the spec `opencl:<rest>` names; "" names the best one."""
    listed = listed_hardware()
    word = rest.strip().lower()
    if not word or word in KINDS:
        named = [i for i, hardware in enumerate(listed) if word in ("", hardware.kind)]
    else:
        named = [i for i in range(len(listed)) if word == str(i)]
    for index in named:
        if _fault(index) is None:
            return device_at(index)

    faults = "".join(f"opencl:{i} ({listed[i].name}) is unusable: {_fault(i)}. " for i in named)
    usable = ", ".join(f"{d} ({d.kind}, {d.name})" for d in list_devices())
    if not usable:
        cause = faults or "No driver lists one that works. "
        cause += "".join(f"{sentence} " for sentence in unloadable_drivers())
        raise NoDeviceError(f"There is no usable OpenCL device. {cause}{driver_advice()}")
    raise ValueError(
        f"it names no usable device. {faults}"
        f"Give 'opencl', or add the number or the kind of one of these: {usable}."
    )


def _fault(index: int) -> str | None:
    with _lock:
        return _probe_once(index)


@cache
def _probe_once(index: int) -> str | None:
    return find_fault(_list_once()[index], index)


@cache
def _list_once() -> tuple[Hardware, ...]:
    # A driver registered twice repeats its devices, while twin cards differ in position.
    found: dict[tuple[str, int], Hardware] = {}
    threads = affinity.native_threads()
    for platform in load_platforms():
        handles = []
        with contextlib.suppress(api().Error):  # That is how a driver says that it has none.
            handles = platform.get_devices()
        for position, handle in enumerate(handles):
            with contextlib.suppress(api().Error):
                hardware = Hardware(handle)
                found.setdefault((hardware.identity, position), hardware)
    lifetime.keep(found)
    affinity.spread(affinity.native_threads() - threads, found.values())
    return tuple(sorted(found.values(), key=lambda hardware: hardware.rank))

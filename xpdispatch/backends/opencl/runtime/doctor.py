"""What `xpdispatch doctor` says about OpenCL."""

from __future__ import annotations

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator

from xpdispatch.backends.opencl.runtime.advice import driver_advice
from xpdispatch.backends.opencl.runtime.discovery import listed_hardware
from xpdispatch.backends.opencl.runtime.driver import unloadable_drivers
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.probe import last_words, run_python, try_in_child
from xpdispatch.backends.opencl.runtime.programs.cache import describe_cache
from xpdispatch.backends.opencl.runtime.quirks.idioms import PRECAUTIONS, take_precautions
from xpdispatch.backends.opencl.runtime.settings import (
    TIER,
    disabled_features,
    format_size,
    memory_limit,
    schedule_setting,
)
from xpdispatch.plugin import Finding

_SELF_TEST = ("-m", "xpdispatch.backends.opencl.runtime.self_test")
_TIMEOUT_SECONDS = 300


def diagnose() -> list[Finding]:
    """Check the settings, and on each listed device run a test kernel and then real ops."""
    listed, bad_settings = listed_hardware(), list(_bad_settings())
    faults = [
        hardware.unsupported or try_in_child(index) or take_precautions(hardware)
        for index, hardware in enumerate(listed)
    ]
    usable = None in faults
    findings = [Finding(usable, text) for text in unloadable_drivers()]
    for index, (hardware, fault) in enumerate(zip(listed, faults)):
        # A broken device beside a working one is passed over, and needs no mending.
        ok = usable
        if fault is None:
            verdict = "built and ran a test kernel"
            verdict += "; the best device" if index == faults.index(None) else ""
            for name in sorted(hardware.avoided):
                verdict += f"\nthe driver failed a self-check, so {PRECAUTIONS[name]}"
            if not bad_settings:  # They would fail every op.
                ok, outcome = _try_ops(index)
                verdict += f"\n{outcome}"
        else:
            verdict = f"{'unsupported' if hardware.unsupported else 'unusable'}: {fault}"
        text = f"opencl:{index}  {hardware.name}\n{_summary(hardware)}\n{verdict}"
        findings.append(Finding(ok, text))
    if not usable:
        cause = "No OpenCL device works." if listed else "No OpenCL driver lists a device."
        findings.append(Finding(False, f"{cause}\n{driver_advice()}"))
    return [*findings, *bad_settings, Finding(True, f"cache: {describe_cache()}")]


def _bad_settings() -> Iterator[Finding]:
    schedule = schedule_setting("cpu", "gpu", auto="auto")
    for read_setting in (disabled_features, memory_limit, TIER.current, schedule.current):
        try:
            read_setting()
        except ValueError as error:
            yield Finding(False, str(error))


def _try_ops(index: int) -> Finding:
    """Say which kernel families agree with NumPy on a device, and why the others do not."""
    families_by_fault = defaultdict(list)
    for family, fault in _run_self_test(index).items():
        families_by_fault[fault].append(family)
    lines = [
        f"FAILED {', '.join(families)}: {fault}"
        if fault
        else f"agrees with NumPy on {', '.join(families)}"
        for fault, families in families_by_fault.items()
    ]
    ok = not any(families_by_fault)
    if not ok:
        lines.append(
            "Update the driver and pyopencl, or choose another device with XPDISPATCH_DEVICE. "
            f"`xpdispatch check opencl:{index}` tries every op."
        )
    return Finding(ok, "\n".join(lines))


def _run_self_test(index: int) -> dict[str, str | None]:
    """Return the fault, or None, of each family that was reached."""
    variables = {
        "XPDISPATCH_DEVICE": f"opencl:{index}",
        "XPDISPATCH_FALLBACK": "error",
        "XPDISPATCH_PLUGINS": "",
    }
    try:
        child = run_python(*_SELF_TEST, timeout=_TIMEOUT_SECONDS, **variables)
    except subprocess.TimeoutExpired as timeout:
        output, ending = timeout.stdout or b"", f"it was still running after {_TIMEOUT_SECONDS} s"
    else:
        crash = f"the process ended with status {child.returncode}. {last_words(child)}".strip()
        output, ending = child.stdout, crash if child.returncode else ""
    # A driver may print lines of its own.
    records = [json.loads(line) for line in output.splitlines() if line.startswith(b'{"family"')]
    faults = {record["family"]: record["fault"] for record in records}
    if ending:
        faults[records[-1]["family"] if records else "starting"] = ending
    return faults


def _summary(hardware: Hardware) -> str:
    handle = hardware.handle
    return (
        f"{hardware.kind}, compute units: {handle.max_compute_units}, "
        f"{format_size(handle.global_mem_size)}{'' if hardware.has_own_memory else ' shared'}, "
        f"{'' if hardware.fp64 else 'no '}float64; "
        f"{hardware.platform}, driver {hardware.driver_version}\n"
        f"at most {hardware.max_work_group} work-items and {format_size(handle.local_mem_size)} "
        f"to a group, and {format_size(handle.max_mem_alloc_size)} to a buffer"
        f"{'; may have a watchdog' if hardware.may_have_watchdog else ''}"
    )

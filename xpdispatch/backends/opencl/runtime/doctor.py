"""What `xpdispatch doctor` says about OpenCL."""

from __future__ import annotations

from xpdispatch.plugin import Finding

from .advice import driver_advice
from .cache import describe_cache
from .discovery import listed_hardware
from .hardware import Hardware
from .probe import try_in_child
from .settings import TIER, disabled_features, format_size, memory_limit, schedule_choice


def diagnose() -> list[Finding]:
    """Build and run a test kernel on each listed device, whatever the cache remembers."""
    listed = listed_hardware()
    faults = [hardware.unsupported or try_in_child(i) for i, hardware in enumerate(listed)]
    usable = None in faults
    findings = []
    for index, (hardware, fault) in enumerate(zip(listed, faults)):
        if fault is None:
            verdict = "built and ran a test kernel"
            verdict += "; the best device" if index == faults.index(None) else ""
        else:
            verdict = f"{'unsupported' if hardware.unsupported else 'unusable'}: {fault}"
        # A broken device beside a working one is passed over, and needs no mending.
        text = f"opencl:{index}  {hardware.name}\n{_summary(hardware)}\n{verdict}"
        findings.append(Finding(usable, text))
    if not usable:
        cause = "No OpenCL device works." if listed else "No OpenCL driver lists a device."
        findings.append(Finding(False, f"{cause}\n{driver_advice()}"))
    schedule = schedule_choice("cpu", "gpu", auto="auto")
    for read_setting in (disabled_features, memory_limit, TIER.current, schedule.current):
        try:
            read_setting()
        except ValueError as error:
            findings.append(Finding(False, str(error)))
    return [*findings, Finding(True, f"cache: {describe_cache()}")]


def _summary(hardware: Hardware) -> str:
    return (
        f"{hardware.kind}, compute units: {hardware.handle.max_compute_units}, "
        f"{format_size(hardware.handle.global_mem_size)}, {'' if hardware.fp64 else 'no '}float64; "
        f"{hardware.platform}, driver {hardware.driver_version}"
    )

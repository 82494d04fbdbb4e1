"""Compile a sample of every family's kernels for GPUs that this machine lacks: `make offline`.

Each vendor's offline compiler gets the source that its GPU would. The run fails on an error, or on
a kernel that spills many registers. NVIDIA's front end is part of its driver, so Clang stands in.
"""

from __future__ import annotations

import argparse
import copy
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from tests.opencl.families import FAMILIES, UNRUN, plan
from tools.ensure_compilers import AMD_LIBRARIES, CLANG, NVIDIA_LIBRARY, OCLOC, PTXAS
from xpdispatch.backends.opencl.runtime import get_context
from xpdispatch.backends.opencl.runtime.programs.compiler import Compiler
from xpdispatch.backends.opencl.runtime.quirks import idioms, watchdog

MAX_SPILL = 256
"""Bytes for each work-item."""

_MISSING_FROM_LIBCLC = """
__attribute__((overloadable)) size_t get_global_offset(uint axis) {
    uint offset;
    if (axis == 0) asm("mov.u32 %0, %%envreg3;" : "=r"(offset));
    else asm("mov.u32 %0, %%envreg5;" : "=r"(offset));
    return offset;
}
"""


def _run(*command: object, **variables: str) -> str:
    arguments, environment = [*map(str, command)], os.environ | variables
    return subprocess.check_output(arguments, stderr=subprocess.STDOUT, text=True, env=environment)


def _most(pattern: str, text: str) -> int:
    return max(map(int, re.findall(pattern, text)), default=0)


def for_intel(path: Path, options: list[str]) -> int:
    """Compile for Iris Xe, and return the bytes that a work-item spills."""
    log = _run(
        *(OCLOC, "compile", "-device", "tgllp", "-file", path, "-out_dir", path.parent),
        *("-options", " ".join(option for option in options if option != "-w")),
        LD_LIBRARY_PATH=str(next(OCLOC.parents[1].rglob("libocloc.so")).parent),
    )
    spills = re.findall(r"SIMD(\d+) .* spilled around (\d+)", log)
    return max((32 * int(registers) // int(lanes) for lanes, registers in spills), default=0)


def for_amd(path: Path, options: list[str]) -> int:
    """The same for the Radeon in a Ryzen."""
    target = "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90c"
    libraries = f"--rocm-device-lib-path={AMD_LIBRARIES}"
    assembly = _run(CLANG, *options, *target, libraries, "-O3", "-S", path, "-o", "-")
    return 4 * _most(r"\.vgpr_spill_count:\s+(\d+)", assembly)


def for_nvidia(path: Path, options: list[str]) -> int:
    """The same for a GeForce of the Ampere generation."""
    ptx = path.with_suffix(".ptx")
    path.write_text(_MISSING_FROM_LIBCLC + path.read_text())
    target = "-target", "nvptx64-nvidia-nvcl", "-march=sm_86"
    front = "-target-feature", "+ptx75", "-mlink-builtin-bitcode", NVIDIA_LIBRARY
    passed_on = [word for option in front for word in ("-Xclang", option)]
    _run(CLANG, *options, *target, *passed_on, "-Dasm=__asm__", "-O3", "-S", path, "-o", ptx)
    return _most(
        r"(\d+) bytes spill stores", _run(PTXAS, "-v", "-arch=sm_86", ptx, "-o", os.devnull)
    )


class Gpu(NamedTuple):
    """A device, as far as it decides the source."""

    compile: Callable[[Path, list[str]], int]
    rounds_division: bool
    traits: dict[str, Any]


def _traits(units: int, group: int, local_kib: int, *, fp64: bool, ptx: int = 0) -> dict[str, Any]:
    limits = {"compute_units": units, "max_work_group": group, "local_memory": local_kib << 10}
    kind = {"schedule": "gpu", "is_cpu": False, "has_watchdog": True, "shares_launches": True}
    return limits | kind | {"fp64": fp64, "ptx": ptx, "native_float_width": 1, "tuning": {}}


GPUS = {
    "intel": Gpu(for_intel, False, _traits(96, 512, 64, fp64=False)),
    "amd": Gpu(for_amd, True, _traits(8, 256, 64, fp64=True)),
    "nvidia": Gpu(for_nvidia, True, _traits(30, 1024, 48, fp64=True, ptx=86)),
}


def sources_for(gpu: Gpu, families: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return each program's source with a name for it, and the build options. Nothing is run."""
    hardware = copy.copy(get_context(None).hardware)
    hardware.offers_rounded_division = hardware.rounds_division = gpu.rounds_division
    compiler, found = Compiler(hardware, "", fp64=gpu.traits["fp64"]), {}

    def note(name: str, *parts: str, label: str = "") -> Any:
        source, _ = compiler._assemble((watchdog.definitions(), *parts))
        found.setdefault(source, f"{family}: {name}")
        return SimpleNamespace(name=name, launch=lambda *_: None)

    family = "self-check"
    note("idioms", idioms.source())
    for family in families:
        plan(family, gpu.traits, note)
    return found, compiler._options.split()


def verdict(gpu: Gpu, source: str, options: list[str]) -> tuple[bool, str]:
    """Return whether a program passes, and what there is to say of it."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "program.cl")).write_text(source)
        try:
            spill = gpu.compile(path, options)
        except subprocess.CalledProcessError as error:
            return False, "\n".join(error.output.splitlines()[:20]) or str(error)
    return spill <= MAX_SPILL, f"spills {spill} bytes" if spill else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vendors", nargs="+", choices=GPUS, default=[*GPUS])
    parser.add_argument(
        "--families", nargs="+", choices=FAMILIES | UNRUN, default=[*FAMILIES, *UNRUN]
    )
    arguments, failures = parser.parse_args(), 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {}
        for vendor in arguments.vendors:
            sources, options = sources_for(GPUS[vendor], arguments.families)
            for source, name in sources.items():
                jobs[pool.submit(verdict, GPUS[vendor], source, options)] = f"{vendor}, {name}"
        for job, name in jobs.items():
            passes, remark = job.result()
            failures += not passes
            if remark:
                print(f"{'' if passes else 'FAILED '}{name}: {remark}", flush=True)
    print(f"{len(jobs)} programs compiled, {failures} failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()

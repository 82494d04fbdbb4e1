"""Finding out whether a listed device can build and run a kernel."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

import numpy as np

from xpdispatch.backends.opencl.runtime.driver import api, create_kernel, error_name
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.programs import cache
from xpdispatch.backends.opencl.runtime.programs.compiler import BuildError, Compiler
from xpdispatch.backends.opencl.runtime.quirks.idioms import take_precautions

_SOURCE = "kernel void probe(global int *out) { out[get_global_id(0)] = 3 * get_global_id(0) + 1; }"
_TIMEOUT_SECONDS = 120
_CHILD = """
import sys
from {package}.discovery import listed_hardware
from {package}.probe import try_here
print(try_here(listed_hardware()[int(sys.argv[1])]) or "")
"""


def find_fault(hardware: Hardware, index: int) -> str | None:
    """Return why the device is of no use, or None. A success is remembered on disk."""
    if hardware.unsupported:
        return hardware.unsupported
    key = cache.make_key(hardware.identity, _SOURCE)
    if cache.load(key) is None:
        # Some builds of PoCL abort the whole process when they find no linker.
        may_abort = hardware.is_pocl and shutil.which("ld") is None
        if fault := try_in_child(index) if may_abort else try_here(hardware):
            return fault
        cache.store(key, b"")
    return take_precautions(hardware)


def try_here(hardware: Hardware) -> str | None:
    """Build and run a small kernel, and return what went wrong, or None."""
    cl = api()
    result = np.zeros(4, np.int32)
    try:
        program = Compiler(hardware, hardware.name, fp64=False).compile("probe", (_SOURCE,))
        queue = cl.CommandQueue(hardware.context)
        buffer = cl.Buffer(hardware.context, cl.mem_flags.READ_WRITE, result.nbytes)
        kernel = create_kernel(program, "probe")
        kernel.set_arg(0, buffer)
        cl.enqueue_nd_range_kernel(queue, kernel, result.shape, (1,))
        cl._enqueue_read_buffer(queue, buffer, result)
    except BuildError as error:
        return f"it cannot build a kernel ({error.log.splitlines()[0]})"
    except cl.Error as error:
        return f"it cannot run a kernel ({error.routine} gave {error_name(error)})"
    return None if result.tolist() == [1, 4, 7, 10] else "a test kernel gave wrong values on it"


def run_python(
    *arguments: str, timeout: float, **variables: str
) -> subprocess.CompletedProcess[bytes]:
    """Run Python in another process, which a faulty driver is free to crash."""
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.run(
        [sys.executable, "-P", *arguments],
        env={**os.environ, "PYTHONPATH": path, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=timeout,
    )


def last_words(child: subprocess.CompletedProcess[bytes]) -> str:
    """Return the last line that a process wrote to its standard error."""
    return child.stderr.decode(errors="replace").strip().rpartition("\n")[2]


def try_in_child(index: int) -> str | None:
    """Do as `try_here` does, in another process."""
    program = _CHILD.format(package=__package__)
    try:
        child = run_python("-c", program, str(index), timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"a test kernel did not finish in {_TIMEOUT_SECONDS} s"
    if child.returncode != 0:
        said = last_words(child) or f"status {child.returncode}"
        return f"its driver crashed on a test kernel ({said})"
    # The verdict is the last line, after anything that the driver printed.
    return child.stdout.decode(errors="replace").splitlines()[-1] or None

import dataclasses
import os
import shutil
import subprocess
import sys

import pytest

from tests.needs import need
from xpdispatch.backends.opencl.runtime import get_context
from xpdispatch.backends.opencl.runtime.quirks.watchdog import Watchdog


@pytest.fixture
def growth():
    """Call a function, and return by how many bytes the device memory in use peaked."""

    def measure(function):
        pool = get_context(None).pool
        pool.peak = start = pool.in_use
        function()
        return pool.peak - start

    return measure


@pytest.fixture
def watchdog(monkeypatch):
    """Treat the default device as a laptop's GPU, and return what says how its launches are cut."""
    context = get_context(None)
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")
    monkeypatch.setattr(context, "watchdog", Watchdog(context.hardware))
    monkeypatch.setattr(context, "_kernels", {})
    with context.assuming(dataclasses.replace(context.traits, has_watchdog=True)):
        yield context.watchdog


@pytest.fixture
def oclgrind():
    """The command that runs another on a simulated device, and reports races and stray access."""
    need(shutil.which("oclgrind"), "Oclgrind is not installed")
    return ["oclgrind", "--data-races", "--uniform-writes"]


@pytest.fixture
def under_oclgrind(oclgrind, pytestconfig):
    """Run a program on a simulated small GPU, which must report no race and no stray access.

    It must launch every kernel of the `.cl` files that are named after it, as in `"sort/*"`.
    """

    def run(program, *templates, group=64):
        options = ["--max-wgsize", str(group), "--local-mem-size", "16384"]
        command = [sys.executable, "-m", "tests.opencl.small_gpu", program, *templates]
        result = subprocess.run(
            [*oclgrind, *options, *command],
            cwd=pytestconfig.rootpath,
            env={**os.environ, "XPDISPATCH_OPENCL_SCHEDULE": "gpu", "XPDISPATCH_DEVICE": "opencl"},
            capture_output=True,
            text=True,
            timeout=600,
        )
        # The compiler prints a count of its warnings there too.
        reports = [line for line in result.stderr.splitlines() if not line.endswith(" generated.")]
        assert (result.returncode, reports) == (0, []), "\n".join(reports[:60])

    return run

"""Fixtures for every path of the OpenCL backend and for new processes, and a cache for the run."""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap

import pytest

from tests.needs import need

pytest_plugins = ["tests.rusticl"]


def pytest_configure(config):
    # Workers and subprocesses inherit the folder, so each program is built once per run.
    if not os.environ.get("XPDISPATCH_CACHE_DIR"):
        folder = tempfile.mkdtemp(prefix="xpdispatch-tests-")
        os.environ["XPDISPATCH_CACHE_DIR"] = folder
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture(autouse=True)
def no_waiting_steps():
    """Launch the small steps that an earlier test left, or this one would count that launch."""
    if module := sys.modules.get("xpdispatch.backends.opencl.engine.steps.program"):
        for program in module.PROGRAMS.values():
            program.launch()


@pytest.fixture(autouse=True)
def no_lock_left_held():
    """Fail the test that leaves the engine locked, or a later one with threads would hang."""
    yield
    if module := sys.modules.get("xpdispatch.backends.opencl.engine.lock"):
        assert not module.LOCK._is_owned()


@pytest.fixture
def xp():
    """The OpenCL namespace, with any trip through NumPy an error."""
    import xpdispatch
    import xpdispatch.opencl

    with xpdispatch.fallback("error"):
        yield xpdispatch.opencl


@pytest.fixture(params=["cpu", "gpu"])
def schedule(request, monkeypatch):
    """Run the test under each schedule, or on a GPU under its own."""
    from xpdispatch.backends.opencl.runtime import get_context

    if request.param == "cpu" and get_context(None).device.kind == "gpu":
        pytest.skip("the CPU schedule is tested on CPUs")
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", request.param)
    return request.param


@pytest.fixture(params=["generic", "specialised"])
def tier(request, monkeypatch):
    """Run the test under each tier."""
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", request.param)
    return request.param


@pytest.fixture
def specialised(monkeypatch):
    """Give all work a specialised kernel, however small it is."""
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "specialised")


@pytest.fixture
def refusal():
    """Make the error by which pyopencl reports a status code."""
    from xpdispatch.backends.opencl.runtime import get_context

    cl = get_context(None)._cl
    return lambda status: cl.MemoryError(cl._ErrorRecord("cl", getattr(cl.status_code, status), ""))


@pytest.fixture(scope="session")
def resnet_files():
    """The paths of ResNet-18's weights and of its class names, which may need a download."""
    from examples import resnet

    try:
        return [
            resnet.find_model_file(*source, None) for source in (resnet.WEIGHTS, resnet.CLASS_NAMES)
        ]
    except OSError as error:
        need(False, str(error))


@pytest.fixture
def run_python(tmp_path):
    """Run Python in a new process and an empty folder. Keywords set variables; None unsets one.

    The first argument is a program's text, or a list of the interpreter's arguments.
    `launcher` is a command to put before the interpreter.
    """

    def run(program, *, status=0, launcher=(), timeout=300, **variables):
        arguments = ["-c", textwrap.dedent(program)] if isinstance(program, str) else program
        merged = {**os.environ, **variables}
        result = subprocess.run(
            [*launcher, sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env={name: str(value) for name, value in merged.items() if value is not None},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run

"""Fixtures that reach every path of the OpenCL backend, and a program cache for the run."""

import os
import shutil
import tempfile

import pytest


def pytest_configure(config):
    # Workers and subprocesses inherit the folder, so each program is built once per run.
    if not os.environ.get("XPDISPATCH_CACHE_DIR"):
        folder = tempfile.mkdtemp(prefix="xpdispatch-tests-")
        os.environ["XPDISPATCH_CACHE_DIR"] = folder
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture
def xp():
    """The OpenCL namespace, with any trip through NumPy an error."""
    import xpdispatch
    import xpdispatch.opencl

    with xpdispatch.fallback("error"):
        yield xpdispatch.opencl


@pytest.fixture(params=["cpu", "gpu"])
def schedule(request, monkeypatch):
    """Run the test under each schedule."""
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

import textwrap

import pytest

from xpdispatch.backends.opencl.runtime import Context, get_context

AXPY = """
kernel void axpy(global int *out, global const int *x, global const int *y, int a) {
    size_t i = get_global_id(0);
    out[i] = a * x[i] + (y ? y[i] : 0);
}
"""

PRELUDE = f"""
import numpy as np
import xpdispatch
from xpdispatch.backends.opencl.runtime import *

def triple(context, n=4):
    x, out = context.upload(np.arange(n, dtype="i4")), context.allocate(4 * n)
    kernel = context.kernel("axpy", {AXPY!r})
    kernel.launch("axpy", (n,), None, (out, x, None, np.int32(3).tobytes()))
    result = np.empty(n, "i4")
    context.download(out, result)
    assert (result == 3 * np.arange(n)).all()
"""


@pytest.fixture
def open_context():
    """Open the default device afresh, with an empty pool and no program in memory."""
    shared = get_context(None)
    return lambda: Context(shared.device, shared.hardware)


@pytest.fixture(params=["own choice", "driver's memory"])
def context(request, open_context):
    """A fresh context, also with buffers that only the driver can reach, as on a GPU."""
    context = open_context()
    if request.param == "driver's memory":
        context.pool._in_host_memory = False
    return context


@pytest.fixture
def axpy_source():
    return AXPY


@pytest.fixture
def axpy(context):
    return context.kernel("axpy", AXPY)


@pytest.fixture
def run_runtime(run_python):
    """Run a program that has the runtime's names, and `triple(context)` to check a device."""
    return lambda program, **options: run_python(PRELUDE + textwrap.dedent(program), **options)

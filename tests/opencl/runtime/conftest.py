import textwrap

import pytest

from xpdispatch.backends.opencl.runtime import Context, get_context, staging

AXPY = """
kernel void axpy(global int *out, global const int *x, global const int *y, int a) {
    size_t i = get_global_id(0);
    out[i] = a * x[i] + (y ? y[i] : 0);
}
"""

PRELUDE = f"""
import numpy as np
import xpdispatch
import xpdispatch.opencl as xp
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


@pytest.fixture
def card(open_context, monkeypatch):
    """A fresh context that works as a GPU's does, with slabs so small that most data needs many."""
    for name, value in {"MIN_BYTES": 2**17, "SLAB_BYTES": 2**18, "PIECE_BYTES": 2**14}.items():
        monkeypatch.setattr(staging, name, value)
    monkeypatch.setattr(staging, "_count_cores", lambda: 4)
    context = open_context()
    context.pool._in_host_memory = False
    context.staging = staging.Staging(context)
    return context


@pytest.fixture(params=["own choice", "as a card"])
def context(request, open_context):
    """A fresh context, also with buffers that only the driver can reach."""
    return request.getfixturevalue("card") if request.param == "as a card" else open_context()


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

import pytest

from xpdispatch.backends.opencl.runtime import get_context


@pytest.fixture
def growth():
    """Call a function, and return by how many bytes the device memory in use peaked."""

    def measure(function):
        pool = get_context(None).pool
        pool.peak = start = pool.in_use
        function()
        return pool.peak - start

    return measure

"""The kernels avoid what PoCL accepts but other drivers refuse."""

from pathlib import Path

import xpdispatch.backends.opencl


def test_no_variadic_macros():
    # OpenCL C 1.2 has none, and NVIDIA's compiler holds to that.
    folder = Path(xpdispatch.backends.opencl.__file__).parent
    sources = [*folder.rglob("*.cl"), *folder.rglob("*.py")]
    assert sources
    assert not [path.name for path in sources if "__VA_ARGS__" in path.read_text()]

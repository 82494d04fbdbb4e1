"""Division and square root on an emulated device whose own are a few ulp off."""

import re

import pytest

from xpdispatch.backends.opencl.runtime import get_context

START = "from tests.opencl.codegen.rough_device import *; pretend(); "


@pytest.fixture
def rough(run_python, pytestconfig):
    start = f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r}); {START}"
    return lambda calls, **options: run_python(start + calls, **options)


def test_results_are_numpys(rough):
    rough("check_long_variance(); check_elements(100_000)", XPDISPATCH_OPENCL_SCHEDULE="gpu")


@pytest.mark.usefixtures("oclgrind")
def test_no_family_uses_the_devices_own(rough):
    counts = rough(
        "check_families()",
        launcher=["oclgrind", "--inst-counts", "--max-wgsize", "16"],
        XPDISPATCH_DEVICE="opencl",
        XPDISPATCH_OPENCL_SCHEDULE="gpu",
        XPDISPATCH_OPENCL_DISABLE="fp64",
    ).stdout
    assert "native_recip" in counts and "native_sqrt" in counts
    assert not re.findall(r"\bfdiv\b|_Z4sqrt", counts)


def test_a_device_that_rounds_them_gets_no_correction():
    context = get_context(None)
    if not context.hardware.rounds_division:
        pytest.skip("this device needs it")
    assert "xp_quotient" not in context.compiler._assemble(("XP_DIVIDE(a, b)",))[0]

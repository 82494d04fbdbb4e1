"""`pytest --rusticl` runs the core tests on Mesa's rusticl: a second compiler, with no fp64."""

import os
import re

from tools.ensure_rusticl import VARIABLES

CORE = (
    "tests/opencl/kernels/gemm/test_conv.py",
    "tests/opencl/ops/test_every_op.py",
    "tests/opencl/kernels/test_fft.py",
    "tests/opencl/kernels/test_fft_tiles.py::test_padding",
    "tests/opencl/kernels/test_fft_tiles.py::test_work_on",
    "tests/opencl/planner/test_fusion.py",
    "tests/opencl/ops/test_gather.py",
    "tests/opencl/kernels/gemm/test_matmul.py",
    "tests/opencl/kernels/test_pooling.py",
    "tests/opencl/kernels/gemm/test_sums.py",
    "tests/opencl/kernels/gemm/test_tiles.py::test_the_tiles_for_small_devices",
    "tests/opencl/test_random_programs.py::test_generic_tier_matches_numpy[gpu-0]",
    "tests/opencl/test_random_programs.py::test_specialised",
    "tests/opencl/kernels/test_bins.py::test_special_terms",
    "tests/opencl/kernels/test_bins.py::test_sums_by_index",
    "tests/opencl/kernels/test_convolve.py::test_lengths",
    "tests/opencl/kernels/test_partition.py::test_ties_and_order",
    "tests/opencl/kernels/test_scans.py",
    "tests/opencl/kernels/test_sorting.py",
    "tests/opencl/runtime/",
)
"""How the ids of the tests that run begin."""

UNFIT = {
    r"\b(float64|complex128|double)\b": "there are no doubles",
    r"\bcpu\b|a_cpu_takes|too_long_for_the_network|avx-512|small cache": (
        "llvmpipe cannot run the CPU schedule"
    ),
    r"a_large_window": "its loops are too long, which test_loop_limit.py covers",
    r"no_race": "Oclgrind is the driver",
    r"over_every_exponent": "subnormals are flushed to zero",
    r"test_sets|hardly_grow|large_pending|long_sums|across_tiles": "large arrays take too long",
    r"layout\[(\S*tensordot|linalg.matmul|random.(?!default_rng))|changing_sizes": (
        "they take minutes to build kernels that other tests here run"
    ),
    r"the_devices_largest_group": "rusticl reports 32 work-items for every kernel",
}
"""Patterns for the names of those among them that are left out, and why."""


def is_composite(item):
    """Whether a test is of one of the functions that are made of other ops."""
    from xpdispatch.plugin import OPS

    return item.originalname.endswith("every_layout") and OPS[item.callspec.id].is_composite


def pytest_addoption(parser):
    parser.addoption("--rusticl", action="store_true", help="run the core tests on Mesa's rusticl")


def pytest_configure(config):
    if config.option.rusticl:
        os.environ.update(VARIABLES)


def pytest_collection_modifyitems(config, items):
    if config.option.rusticl:
        unfit = re.compile("|".join(UNFIT))
        items[:] = [
            item
            for item in items
            if item.nodeid.startswith(CORE) and not (unfit.search(item.name) or is_composite(item))
        ]

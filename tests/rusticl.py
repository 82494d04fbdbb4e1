"""`pytest --rusticl` runs the core tests on Mesa's rusticl: a second compiler, with no fp64."""

import os
import re

from tools.ensure_rusticl import VARIABLES

CORE = ("opencl/",)

# The device has no doubles, and the CPU schedule's loops are too long for it.
UNFIT = re.compile(r"\b(float64|complex128|double|cpu)\b")


def pytest_addoption(parser):
    parser.addoption("--rusticl", action="store_true", help=__doc__)


def pytest_configure(config):
    if config.option.rusticl:
        os.environ.update(VARIABLES)


def pytest_collection_modifyitems(config, items):
    if config.option.rusticl:
        items[:] = [item for item in items if not UNFIT.search(item.name)]

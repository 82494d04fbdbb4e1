"""First use, in new processes whose caches are all empty, the driver's too."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xpdispatch
from benchmarks.harness.timing import Row

ROOT = Path(__file__).parent.parent

_EXPRESSIONS = """
import numpy, xpdispatch, xpdispatch.opencl
from benchmarks.expressions import expressions
with xpdispatch.profile() as profile:
    for x in expressions(xpdispatch.opencl):
        numpy.asarray(x)
print(profile.builds)
"""

# The device is found in another process, so that none of our driver settings reach this one.
_TRIVIAL_BUILDS = """
import sys, xpdispatch
from benchmarks.harness.bare import Bare
bare = Bare(xpdispatch.Device("opencl", "", sys.argv[1], ""))
for constant in range(150):
    bare.call(bare.build(constant))
"""


def _run(caches: str, *arguments: str) -> tuple[float, str]:
    names = ("XPDISPATCH_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR")
    variables = {name: os.path.join(caches, name) for name in names}
    environment = {**os.environ, **variables, "PYOPENCL_NO_CACHE": "1"}
    environment.pop("POCL_WORK_GROUP_SPECIALIZATION", None)
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, *arguments], cwd=ROOT, env=environment)
    return time.perf_counter() - start, output.decode().strip()


def _run_cold(*arguments: str) -> float:
    with tempfile.TemporaryDirectory() as caches:
        return _run(caches, *arguments)[0]


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    def mark(value: float) -> float | None:
        return value if device.kind == "cpu" else None

    trivial = _run_cold("-c", _TRIVIAL_BUILDS, device.name)
    with tempfile.TemporaryDirectory() as caches:
        for work in ("500 expressions", "the same in a second process"):
            seconds, builds = _run(caches, "-c", _EXPRESSIONS)
            yield Row(work, seconds, "150 trivial builds", trivial, mark(1), f"{builds} builds")

    example = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
    yield Row("the README's example", _run_cold("-c", example), "the limit", 10, mark(1))
    demo = ["examples/classify.py", *(["--weights", options.weights] if options.weights else [])]
    if not options.weights:
        _run_cold(*demo, "--device", "numpy")  # Downloads what is missing.
    yield Row("examples/classify.py", _run_cold(*demo), "the limit", 30, mark(1))

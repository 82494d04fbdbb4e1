"""Runs the benchmarks and prints a table for each: `python -m benchmarks [NAME...]`."""

from __future__ import annotations

import argparse
import importlib
import itertools
import math
import os
import secrets
import time
from pathlib import Path

FAMILIES = (
    "products",
    "factorisations",
    "eigen",
    "fft",
    "ordering",
    "kernels",
    "attention",
    "training_ops",
)

SUITES = (
    "throughput",
    *FAMILIES,
    "survey",
    "resnet",
    "overhead",
    "elements",
    "cold_start",
    "scaling",
    "growing",
    "small_steps",
    "npbench",
    "estimators",
    "training",
    "transformer",
    "generation",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="NAME", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--device", default="opencl", help="an OpenCL device spec")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("build/benchmarks"),
        help="the folder for the tables, figures and chart (default: %(default)s)",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        default=(),
        metavar="WORK",
        help="rows of a benchmark that has many, such as 'matmul*', or a family of `survey`",
    )
    parser.add_argument(
        "--nearby", type=int, default=3, help="how many more shapes `throughput` tries (default: 3)"
    )
    parser.add_argument(
        "--seed", type=int, help="of those shapes (default: 0), or of `survey` (default: a new one)"
    )
    parser.add_argument(
        "--variants", type=int, default=1, help="of each op and size in `survey` (default: 1)"
    )
    sizes = ("large", "small")
    parser.add_argument("--sizes", nargs="+", choices=sizes, default=sizes, help="of `survey`")
    parser.add_argument(
        "--processes", type=int, default=0, help="that build for `survey` (default: one a core)"
    )
    parser.add_argument(
        "--seconds", type=float, help="the time in which `survey` ends, with what it has by then"
    )
    parser.add_argument("--weights", help="a folder that holds ResNet-18's model.safetensors")
    parser.add_argument("--npbench", metavar="CHECKOUT", help="a checkout of spcl/npbench")
    parser.add_argument(
        "--presets",
        nargs="+",
        choices=("S", "M", "L"),
        help="NPBench's sizes, of which the first that the peer finishes in 4 s is used "
        "(default: L S on a GPU, S on a CPU)",
    )
    parser.add_argument("--cold", action="store_true", help="time NPBench with empty caches too")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    options.survey_seed = secrets.randbelow(10**6) if options.seed is None else options.seed
    options.seed = options.seed or 0
    if min(options.nearby, options.seed, options.processes) < 0:
        parser.error("--nearby, --seed and --processes must not be negative")
    if options.variants < 1:
        parser.error("--variants must be at least 1")
    if options.seconds is not None and not options.seconds > 0:
        parser.error("--seconds must be positive")
    options.deadline = time.monotonic() + (options.seconds or math.inf)
    try:
        options.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"--output: {error}")
    # These pin OpenBLAS to an old kernel, which would flatter us. NumPy is not imported yet.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ["SCIPY_ARRAY_API"] = "1"

    import xpdispatch
    from benchmarks.harness.timing import table

    with xpdispatch.use_device(options.device) as xp, xpdispatch.fallback("error"):
        device = xp.__array_namespace_info__().default_device()
        os.environ["XPDISPATCH_DEVICE"] = str(device)
        print(f"{device}: {device.name}")
        possible = [name for name in SUITES if name != "npbench" or options.npbench]
        for name in options.suites or possible:
            package = "benchmarks.families" if name in FAMILIES else "benchmarks"
            suite = importlib.import_module(f"{package}.{name}")
            if hasattr(suite, "lines"):
                lines = suite.lines(xp, device, options)
            else:
                lines = table(name, suite.rows(xp, device, options))
            first = next(lines)  # So that a suite which cannot start keeps its last table.
            with (options.output / f"{name}.md").open("w", encoding="utf-8") as file:
                for line in itertools.chain([first], lines):
                    print(line, flush=True)
                    print(line, file=file, flush=True)


if __name__ == "__main__":
    main()

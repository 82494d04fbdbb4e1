"""Runs the benchmarks and prints a table for each: `python -m benchmarks [NAME...]`."""

from __future__ import annotations

import argparse
import importlib
import os

SUITES = (
    "throughput",
    "resnet",
    "overhead",
    "elements",
    "cold_start",
    "scaling",
    "estimators",
    "training",
    "training_ops",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="NAME", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--device", default="opencl", help="an OpenCL device spec")
    parser.add_argument("--only", nargs="+", default=(), help="the workloads of `throughput`")
    parser.add_argument("--weights", help="a folder that holds ResNet-18's model.safetensors")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    # These pin OpenBLAS to an old kernel, which would flatter us. NumPy is not imported yet.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ["SCIPY_ARRAY_API"] = "1"

    import xpdispatch
    from benchmarks.timing import print_table

    with xpdispatch.use_device(options.device) as xp, xpdispatch.fallback("error"):
        device = xp.__array_namespace_info__().default_device()
        os.environ["XPDISPATCH_DEVICE"] = str(device)
        print(f"{device}: {device.name}")
        for name in options.suites or SUITES:
            suite = importlib.import_module(f"benchmarks.{name}")
            print_table(name, suite.rows(xp, device, options))


if __name__ == "__main__":
    main()

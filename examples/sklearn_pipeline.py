"""Recognise handwritten digits with one scikit-learn pipeline, on NumPy and on OpenCL."""

from __future__ import annotations

import argparse
import os
import sys
import time

import xpdispatch
from xpdispatch.plugin import resolve_device

# SciPy reads this when it is first imported, which scikit-learn does.
os.environ["SCIPY_ARRAY_API"] = "1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device",
        action="append",
        metavar="SPEC",
        help="such as numpy, opencl or opencl:gpu; may be repeated (default: numpy and opencl)",
    )
    specs = parser.parse_args().device or ["numpy", "opencl"]
    try:
        for device in [resolve_device("--device", spec) for spec in specs]:
            recognise(device)
    except ModuleNotFoundError as error:
        sys.exit(f"{parser.prog}: {error.name} is missing. Run: pip install '.[opencl,examples]'")
    except (RuntimeError, ValueError) as error:
        sys.exit(f"{parser.prog}: " + " ".join(str(error).split()))


def recognise(device: xpdispatch.Device) -> None:
    """Fit and score the pipeline on a device, and print what came back to the host."""
    import sklearn
    from sklearn.datasets import load_digits
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    images, digits = load_digits(return_X_y=True)
    split = train_test_split(images.astype("float32"), digits, random_state=0)
    x_train, x_test, y_train, y_test = xpdispatch.to_device(split, device)
    pipeline = make_pipeline(
        StandardScaler(), PCA(30, svd_solver="covariance_eigh"), LogisticRegression()
    )

    start = time.perf_counter()
    with sklearn.config_context(array_api_dispatch=True), xpdispatch.profile() as counts:
        accuracy = pipeline.fit(x_train, y_train).score(x_test, y_test)
    seconds = time.perf_counter() - start
    print(f"{device} ({device.name})")
    print(f"  accuracy {accuracy:.1%} on {len(y_test)} digits, in {seconds:.2f} s")
    print(
        f"  {counts.launches} kernels launched, {counts.builds} built, "
        f"{counts.bytes_downloaded:,} bytes downloaded, {counts.fallbacks.total()} host fallbacks"
    )


if __name__ == "__main__":
    main()

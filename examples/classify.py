"""Classify photographs with pretrained ResNet-18, on NumPy and on OpenCL.

The model, in resnet.py, is written once and names no backend.
"""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import xpdispatch
from xpdispatch.plugin import resolve_device

BATCH = 16
WARM_RUNS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "images", nargs="*", type=Path, metavar="IMAGE", help="by default, one of scikit-learn's"
    )
    parser.add_argument(
        "--device",
        action="append",
        metavar="SPEC",
        help="such as numpy, opencl or opencl:gpu; may be repeated (default: numpy and opencl)",
    )
    parser.add_argument(
        "--weights",
        type=Path,
        metavar="FOLDER",
        help="download nothing, and read model.safetensors (of timm/resnet18.a1_in1k) and "
        "config.json (of microsoft/resnet-50) from this folder",
    )
    arguments = parser.parse_intermixed_args()
    try:
        classify(arguments.images, arguments.device or ["numpy", "opencl"], arguments.weights)
    except ModuleNotFoundError as error:
        sys.exit(f"classify: {error.name} is missing. Run: pip install '.[opencl,examples]'")
    except (MemoryError, OSError, RuntimeError, ValueError) as error:
        sys.exit("classify: " + " ".join(line.strip() for line in str(error).splitlines()))


def classify(paths: list[Path], specs: list[str], weights: Path | None) -> None:
    """Print each device's five best guesses for each image, and how long it took."""
    import photographs
    import resnet

    # Bad arguments are reported before anything is downloaded.
    devices = [resolve_device("--device", spec) for spec in specs]
    paths = paths or [photographs.sample_photograph()]
    images = np.stack([photographs.load_photograph(path) for path in paths])
    names = resnet.load_class_names(weights)
    model = resnet.load_model(weights)

    def run(model: Any, batch: np.ndarray, device: xpdispatch.Device) -> tuple[np.ndarray, float]:
        start = time.perf_counter()
        logits = resnet.resnet18(model, xpdispatch.to_device(batch, device))
        return xpdispatch.to_device(softmax(logits), "numpy"), time.perf_counter() - start

    batches = [images[start : start + BATCH] for start in range(0, len(images), BATCH)]
    for device in devices:
        print(f"{device} ({device.name})", flush=True)
        on_device = xpdispatch.to_device(model, device)
        results, seconds = zip(*(run(on_device, batch, device) for batch in batches))
        for path, chances in zip(paths, np.concatenate(results)):
            print(f"  {path if len(paths) > 1 else path.name}")
            for index in np.argsort(-chances)[:5]:
                print(f"    {chances[index]:6.1%}  {names[index]}", flush=True)
        warm = min(run(on_device, batches[0], device)[1] for _ in range(WARM_RUNS))
        print(
            f"  first run {seconds[0] * 1e3:,.0f} ms, warm run {warm * 1e3:,.1f} ms "
            f"(batch of {len(batches[0])}, best of {WARM_RUNS})\n"
        )


def softmax(x: Any) -> Any:
    """Turn rows of logits into probabilities."""
    xp = xpdispatch.get_namespace(x)
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


if __name__ == "__main__":
    main()

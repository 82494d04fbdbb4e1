"""A warm ResNet-18 on one image, against the same model on the NumPy backend."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.harness.timing import Row, side_by_side
from examples.photographs import load_photograph, sample_photograph
from examples.resnet import load_model, resnet18


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    model = load_model(options.weights and Path(options.weights))
    image = load_photograph(sample_photograph())[None]
    moved = xpdispatch.to_device((model, image), device)
    want = resnet18(model, image)
    error = np.max(np.abs(np.asarray(resnet18(*moved)) - want)) / np.max(np.abs(want))
    if not error <= 1e-4:
        raise AssertionError(f"the logits differ from NumPy's by {error:.1e} of the largest")
    ours, theirs = side_by_side(
        lambda: np.asarray(resnet18(*moved)), lambda: resnet18(model, image)
    )
    yield Row("ResNet-18", ours, "NumPy", theirs, 1, f"logits differ by {error:.1e} of the largest")

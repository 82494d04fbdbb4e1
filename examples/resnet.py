"""Pretrained ResNet-18, written once for every backend."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

import xpdispatch

WEIGHTS = ("timm/resnet18.a1_in1k", "model.safetensors")
CLASS_NAMES = ("microsoft/resnet-50", "config.json")

_BATCH_NORM_EPSILON = 1e-5


def resnet18(model: dict[str, Any], x: Any) -> Any:
    """Return the (N, 1000) logits of (N, 3, H, W) images. `model` is on the same device."""
    xp = xpdispatch.get_namespace(x)
    x = xp.maximum(conv_norm(model["stem"], x, stride=2), 0)
    x = xp.nn.max_pool(x, 3, stride=2, padding=1)
    for block in model["blocks"]:
        x = residual_block(block, x)
    return xp.mean(x, axis=(2, 3)) @ model["weight"] + model["bias"]


def residual_block(block: dict[str, Any], x: Any) -> Any:
    """Add two convolutions to `x`. A block with a shortcut halves the height and the width."""
    xp = xpdispatch.get_namespace(x)
    stride = 2 if "shortcut" in block else 1
    shortcut = conv_norm(block["shortcut"], x, stride) if "shortcut" in block else x
    y = xp.maximum(conv_norm(block["first"], x, stride), 0)
    return xp.maximum(conv_norm(block["second"], y) + shortcut, 0)


def conv_norm(layer: dict[str, Any], x: Any, stride: int = 1) -> Any:
    """Apply a convolution and then its batch norm."""
    xp = xpdispatch.get_namespace(x)
    weight = layer["weight"]
    y = xp.nn.conv(x, weight, stride=stride, padding=weight.shape[-1] // 2)
    return y * layer["scale"] + layer["shift"]


def load_model(folder: Path | None = None) -> dict[str, Any]:
    """Return the model as NumPy arrays, from `folder` or else from Hugging Face."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    path = find_model_file(*WEIGHTS, folder)
    try:
        return from_state_dict(load_file(path))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise OSError(f"{path} does not hold the weights of {WEIGHTS[0]} ({error})") from None


def load_class_names(folder: Path | None = None) -> list[str]:
    """Return the 1,000 ImageNet class names, from `folder` or else from Hugging Face."""
    path = find_model_file(*CLASS_NAMES, folder)
    try:
        names = json.loads(path.read_bytes())["id2label"]
        return [names[str(index)].partition(",")[0] for index in range(1000)]
    except (KeyError, TypeError, ValueError):
        raise OSError(f"{path} has no class names; take it from {CLASS_NAMES[0]}") from None


def from_state_dict(state: dict[str, np.ndarray]) -> dict[str, Any]:
    """Arrange PyTorch's named tensors, folding each batch norm into a scale and a shift."""

    def layer(conv: str, norm: str) -> dict[str, np.ndarray]:
        gain, bias, mean, variance = (
            state[f"{norm}.{name}"].astype(np.float64)[:, None, None]
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        arrays = {"weight": state[f"{conv}.weight"], "scale": scale, "shift": bias - mean * scale}
        return {name: array.astype(np.float32, copy=False) for name, array in arrays.items()}

    if state["fc.weight"].shape != (1000, 512) or "layer1.2.conv1.weight" in state:
        raise ValueError("they are another network's")
    blocks = []
    for name in (f"layer{stage}.{index}" for stage in (1, 2, 3, 4) for index in (0, 1)):
        block = {
            "first": layer(f"{name}.conv1", f"{name}.bn1"),
            "second": layer(f"{name}.conv2", f"{name}.bn2"),
        }
        if f"{name}.downsample.0.weight" in state:
            block["shortcut"] = layer(f"{name}.downsample.0", f"{name}.downsample.1")
        blocks.append(block)
    return {
        "stem": layer("conv1", "bn1"),
        "blocks": blocks,
        "weight": np.ascontiguousarray(state["fc.weight"].T, np.float32),
        "bias": state["fc.bias"].astype(np.float32),
    }


def find_model_file(repository: str, filename: str, folder: Path | None) -> Path:
    """Return a file of a pretrained model, from `folder` or else from Hugging Face."""
    if folder is not None:
        if not (folder / filename).is_file():
            raise OSError(f"{folder / filename} is missing; take it from {repository}")
        return folder / filename

    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, filename)
    if isinstance(cached, str):
        return Path(cached)
    huggingface_hub.logging.set_verbosity_error()  # Or each retry gets a paragraph.
    try:
        return Path(huggingface_hub.hf_hub_download(repository, filename))
    except Exception as error:  # The client passes on the errors of whichever transport it uses.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].partition(". ")[0]
        raise OSError(
            f"cannot download {filename} of {repository} from Hugging Face ({cause}). "
            "Check the network, or pass --weights with a folder that holds the file."
        ) from None

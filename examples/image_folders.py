"""Batches of labelled photographs, from a folder that has one subfolder for each class."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from photographs import load_photograph
from PIL import Image


def list_images(folder: Path) -> tuple[list[Path], np.ndarray]:
    """Return every image, and its label: the place of its subfolder among the sorted names."""
    if not folder.is_dir():
        raise OSError(f"{folder} is not a folder; name one that has a subfolder for each class")
    suffixes = {end for end, kind in Image.registered_extensions().items() if kind in Image.OPEN}

    def is_image(path: Path) -> bool:
        # Hidden files, such as the ._ companions that macOS leaves, are not what they are named.
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        return path.suffix.lower() in suffixes and not hidden and not path.is_dir()

    classes = [sorted(filter(is_image, child.rglob("*"))) for child in sorted(folder.iterdir())]
    classes = [paths for paths in classes if paths]
    if len(classes) < 2:
        raise OSError(
            f"{folder} has images in {len(classes)} of its subfolders, and needs two or more: "
            "one for each class, as in cats/1.jpg and dogs/1.jpg"
        )
    labels = np.repeat(np.arange(len(classes)), [len(paths) for paths in classes])
    return list(itertools.chain(*classes)), labels


def batches(
    paths: list[Path], labels: np.ndarray, size: int, side: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield shuffled batches without end. Threads decode the next while this one is in use."""
    rng = np.random.default_rng(seed)
    order = itertools.chain.from_iterable(rng.permutation(len(paths)) for _ in itertools.count())
    with ThreadPoolExecutor() as pool:

        def start() -> tuple[Iterator[np.ndarray], np.ndarray]:
            chosen = list(itertools.islice(order, size))
            return pool.map(lambda i: load_photograph(paths[i], side), chosen), labels[chosen]

        ahead = start()
        while True:
            (images, answers), ahead = ahead, start()
            yield np.stack(list(images)), answers

"""The tile sizes that `xpdispatch tune` tries, which are the only ones a tuning file can select."""

from __future__ import annotations

from collections import ChainMap
from itertools import product

from xpdispatch.backends.opencl.runtime.traits import Choice


def _options(names: str, *values: tuple[int, ...]) -> list[Choice]:
    return [dict(zip(names.split(), each, strict=True)) for each in values]


STAGES = {
    "cpu": (
        _options("rows vectors", (4, 1), (6, 1), (6, 2), (8, 2), (12, 2), (6, 4)),
        _options("depth_bytes", (512,), (1024,), (2048,)),
        _options("scratch_kib", (200,), (400,), (800,)),
    ),
    # `gpu.cl` needs a multiple of 4 x 8 work-items, and no fewer than the tile's longer side.
    "gpu": (
        _options(
            "tile_m tile_n rows columns",
            (32, 32, 4, 4),
            (32, 64, 4, 4),
            (32, 128, 4, 4),
            (64, 64, 4, 4),
            (64, 64, 8, 4),
            (64, 64, 8, 8),
            (64, 128, 8, 4),
            (64, 128, 8, 8),
            (128, 64, 8, 8),
            (128, 128, 8, 8),
            (128, 128, 16, 8),
        ),
        _options("depth", (8,), (16,), (32,)),
    ),
}
"""For each schedule. The search settles the sizes of one stage before it goes on to the next."""

ALL_CHOICES = {
    name: [dict(ChainMap(*map(dict, options))) for options in product(*stages)]
    for name, stages in STAGES.items()
}

"""What every schedule of a product is made of, and the splitting of long sums."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.runtime.traits import Traits


class Shape(NamedTuple):
    """`batches` products of (m x k) by (k x n), summed in elements of `itemsize` bytes.

    A conv has one batch for each image and group, and its weight gradient one for each group.
    `groups` is 0 for a plain GEMM.
    """

    batches: int
    m: int
    n: int
    k: int
    itemsize: int
    groups: int


class Cut(NamedTuple):
    """The last fields of `Geometry` in `common.cl`."""

    tile_m: int
    tile_n: int
    tiles_m: int
    tiles_n: int
    parts: int
    part_depth: int
    depth: int


class Schedule(NamedTuple):
    """A kernel template, the macros that it needs, and how to launch it."""

    template: str
    macros: Mapping[str, object]
    cut: Cut
    work_groups: int
    group_size: int
    fixes_layout: bool = False
    """Whether the work is large enough to repay a build for each layout of the inputs."""
    instructions: tuple[str, ...] = ()
    """For a kernel on tensor cores, the templates that go in front of it."""


MAX_PART_DEPTH = 1 << 15
"""Longer sums are split for accuracy, as far as `MAX_PARTIAL_BYTES` allows."""

MAX_PARTIAL_BYTES = 64 << 20
MAX_PARTS = 1024


def split_depth(shape: Shape, traits: Traits, wanted: int, min_depth: int) -> tuple[int, int]:
    """Return how many parts to cut k into, and their depth, given `wanted` for parallelism."""
    parts = max(min(wanted, shape.k // min_depth), ceil_div(shape.k, MAX_PART_DEPTH))
    part_bytes = shape.batches * shape.m * round_up(shape.n, traits.width) * shape.itemsize
    parts = min(parts, MAX_PARTS, min(MAX_PARTIAL_BYTES, traits.memory // 16) // part_bytes)
    if parts <= 1:
        return 1, shape.k
    depth = round_up(ceil_div(shape.k, parts), 32)
    return ceil_div(shape.k, depth), depth

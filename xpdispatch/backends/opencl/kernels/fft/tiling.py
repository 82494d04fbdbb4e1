"""Fits transforms to a GPU's work-groups: the passes, and each one's radices and local memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from math import isqrt, prod
from typing import Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.runtime.traits import Traits

_WARP: Final = 32

_SECTOR: Final = 32
"""The fewest neighbouring bytes that use memory well."""

_CACHE_LINE: Final = 128
"""Also the bytes of local memory's banks together."""

_USUAL_RADIX: Final = 16

_HELD_BYTES: Final = 256
"""The most that a work-item holds. Its butterflies need as many registers again."""

_USUAL_TILE_BYTES: Final = 16 << 10
_WIDE_TILE_BYTES: Final = 40 << 10
"""Up to this size a tile takes whole cache lines of a strided axis. A larger one takes halves."""

_SHARING_TILE_BYTES: Final = 64 << 10
"""Two such tiles fit in a compute unit's registers, so one computes while the other waits."""

_NVIDIA_TILE_BYTES: Final = {80: 128 << 10, 90: 128 << 10}
"""By compute capability. These cards have more local memory than their driver reports."""

_SPARE: Final = 8
"""Gaps may add one part in this many to a tile's local memory."""


class Room(NamedTuple):
    """What a work-group may use. Sizes count complex numbers."""

    itemsize: int
    group: int
    tile: int

    @property
    def largest_radix(self) -> int:
        """Also the most points that a work-item holds."""
        return max(_HELD_BYTES // self.itemsize, _USUAL_RADIX + 4)


@lru_cache(16)
def room_on(traits: Traits, itemsize: int) -> Room:
    """Return a device's room for complex numbers of some size."""
    reported = traits.local_memory * _SPARE // (_SPARE + 1)
    nbytes = _NVIDIA_TILE_BYTES.get(traits.ptx, min(reported, 32 << 10))
    # A pending transform keeps its tiles if the schedule is changed.
    group = traits.max_work_group if traits.ptx else replace(traits, schedule="gpu").group_size
    return Room(itemsize, group, min(nbytes, group * _HELD_BYTES) // itemsize)


def has_radices(n: int, room: Room) -> bool:
    """Whether each prime factor of a length fits a work-item's registers."""
    for factor in range(2, room.largest_radix + 1):
        while n % factor == 0:
            n //= factor
    return n == 1


@lru_cache(256)
def split(n: int, inner: int, room: Room) -> tuple[int, ...]:
    """Return the length of each pass of a transform that `has_radices`."""
    low = [d for d in range(1, isqrt(n) + 1) if n % d == 0]
    divisors = sorted({*low, *(n // d for d in low)} - {1})
    fewest = _SECTOR // room.itemsize
    if inner == 1 and n <= room.tile:
        return (n,)
    costs = {d: _pass_cost(d, room) for d in divisors if d * fewest <= room.tile}
    best: dict[int, tuple[float, tuple[int, ...]]] = {1: (0, ())}
    for whole in divisors:
        ways = ((best[whole // d], d) for d in costs if whole % d == 0)
        best[whole] = min((cost + costs[d], (*rest, d)) for (cost, rest), d in ways)
    return tuple(sorted(best[n][1], reverse=True))


def _pass_cost(length: int, room: Room) -> float:
    """Return the time of a pass across lines, where that of a copy is 1."""
    run = _lines_across(length, room) * room.itemsize
    is_alone = length * run > _SHARING_TILE_BYTES
    stages = len(min(_factorings(length, _USUAL_RADIX, room.largest_radix), key=len))
    # The last term prefers passes of like lengths.
    return 1 + 0.2 * is_alone + 16 / run + 0.03 * stages + 0.2 * length / room.tile


def _lines_across(length: int, room: Room) -> int:
    most = room.tile * room.itemsize // length
    run = _CACHE_LINE if length * _CACHE_LINE <= _WIDE_TILE_BYTES else _CACHE_LINE // 2
    lines = min(max(run, _USUAL_TILE_BYTES // length), most) // room.itemsize
    return 1 << (lines.bit_length() - 1)


class Layout(NamedTuple):
    """Where local memory has a tile between two stages. `SLOT` in `tile.cl` reads it."""

    line_pitch: int
    pitch: int
    block: int
    gap: int


class Stage(NamedTuple):
    """Butterflies of `radix` points, each from a run of `done` that are transformed already."""

    radix: int
    done: int
    is_across: bool
    """Whether neighbouring work-items take neighbouring lines, rather than neighbouring points."""
    weighs: bool = False
    """Whether it ends a convolution's forward transform, and also begins the inverse."""

    @property
    def run(self) -> int:
        """The distance between the results of one butterfly."""
        return 1 if self.weighs else self.done


class Tiling(NamedTuple):
    """How a work-group transforms `lines` lines."""

    length: int
    lines: int
    group: int
    stages: tuple[Stage, ...]
    layouts: tuple[Layout, ...]
    """After each stage that writes to local memory."""
    slots: int


@lru_cache(256)
def tiling(
    length: int,
    room: Room,
    *,
    reads_across: bool,
    writes_across: bool,
    convolves: bool,
    untangles: bool,
) -> Tiling:
    """Return the tiling of one pass."""
    if reads_across:
        lines = _lines_across(length, room)
        # Each half of a tile that is untangled lies apart.
        if untangles and 2 * lines * length <= min(room.tile, _SHARING_TILE_BYTES // room.itemsize):
            lines *= 2
    else:
        lines = max(min(room.tile, _USUAL_TILE_BYTES // room.itemsize) // length, 1)
    radices, group = _radices(length, lines, room)
    stages = _chain(radices, reads_across)
    if convolves:
        stages[-1:] = [stages[-1]._replace(weighs=True), *_chain(radices[::-1], reads_across)[1:]]

    # A stage of radix 1 only moves elements, for a butterfly that would scatter its accesses.
    def scatters(stage: Stage) -> bool:
        return length // stage.radix * room.itemsize < _SECTOR

    if not reads_across and scatters(stages[0]):
        stages.insert(0, Stage(1, 1, False))
    if not (untangles or writes_across) and scatters(stages[-1]):
        stages.append(Stage(1, length, False))
    if not untangles:
        stages[-1] = stages[-1]._replace(is_across=writes_across)
    readers = [*stages, *[Stage(1, length, writes_across)] * untangles]
    found = [_layout(length, lines, room, *pair) for pair in pairwise(readers)]
    slots = max((slots for _, slots in found), default=1)
    return Tiling(length, lines, group, tuple(stages), tuple(each for each, _ in found), slots)


def _chain(radices: tuple[int, ...], is_across: bool) -> list[Stage]:
    return [Stage(radix, prod(radices[:i]), is_across) for i, radix in enumerate(radices)]


def _factorings(n: int, largest: int, largest_prime: int) -> Iterator[tuple[int, ...]]:
    """Yield the ways to make `n` of radices that do not grow. Only primes may pass `largest`."""
    if n == 1:
        yield ()
    for radix in range(min(n, max(largest, largest_prime)), 1, -1):
        if n % radix == 0 and (radix <= largest or all(radix % d for d in range(2, radix))):
            rests = _factorings(n // radix, min(largest, radix), min(largest_prime, radix))
            yield from ((radix, *rest) for rest in rests)


def _radices(length: int, lines: int, room: Room) -> tuple[tuple[int, ...], int]:
    """Return the radices and group that best balance stages, idle work-items and registers."""
    ways = list(_factorings(length, room.largest_radix, room.largest_radix))
    fewest, points = min(map(len, ways)), length * lines

    def cost(choice: tuple[tuple[int, ...], int]) -> float:
        radices, group = choice
        held = [ceil_div(points // radix, group) * radix for radix in radices]
        idle = sum(each * group / points - 1 for each in held)
        crowding = max(max(held) / _USUAL_RADIX - 1, 0) + max(max(held) - room.largest_radix, 0)
        too_few = max(1 - points / group / _USUAL_RADIX, 0)
        return len(radices) + idle + 1.2 * crowding + too_few + radices[0] / radices[-1] / 100

    choices = (
        (radices, min(round_up(ceil_div(points // radix, rounds), _WARP), room.group))
        for radices in ways
        if len(radices) <= fewest + 1
        for radix in set(radices)
        for rounds in range(1, room.largest_radix // radix + 1)
    )
    return min(choices, key=cost)


def _layout(
    length: int, lines: int, room: Room, writer: Stage, reader: Stage
) -> tuple[Layout, int]:
    """Return the layout in which two stages meet the fewest bank conflicts, and its size."""
    banks, block = _CACHE_LINE // room.itemsize, writer.run * writer.radix
    most = max(room.tile + room.tile // _SPARE, length * lines)
    choices = []
    for gap in range(min(banks, block // 4 + 1)):
        span = length + (length // block - 1) * gap
        choices.append((Layout(1, lines, block, gap), span * lines))
        pitches = range(span, span + (banks if lines > 1 else 1))
        choices += [(Layout(pitch, 1, block, gap), pitch * (lines - 1) + span) for pitch in pitches]
    choices = sorted((each for each in choices if each[1] <= most), key=lambda each: each[1])
    line_pitch, pitch, _, gap = np.array([each for each, _ in choices]).T[..., None, None]

    conflicts = 0
    for stage, run, step in ((writer, writer.run, block), (reader, 1, 1)):
        count, piece = length // stage.radix, np.arange(8 * banks).reshape(-1, banks)
        c, j = (piece % lines, piece // lines) if stage.is_across else divmod(piece, count)
        e = j // run * step + j % run
        bank = (c * line_pitch + (e + e // block * gap) * pitch) % banks
        conflicts += (bank[..., None] == np.arange(banks)).sum(-2).max(-1).sum(-1)
    return choices[np.argmin(conflicts)]

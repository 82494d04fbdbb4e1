"""A transform on a GPU as one to three passes, each with a kernel that is built for its length."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import lru_cache
from math import factorial, pi, prod
from string import Template
from typing import Any, Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.family import Placed, Product, Prologue, RunProduct
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import MAX_INT_INDEX, ceil_div, defines, unrolling
from xpdispatch.backends.opencl.kernels.fft import passes
from xpdispatch.backends.opencl.kernels.fft.codelets import codelet, literal
from xpdispatch.backends.opencl.kernels.fft.tiling import (
    Room,
    Stage,
    Tiling,
    has_radices,
    room_on,
    split,
    tiling,
)
from xpdispatch.backends.opencl.kernels.fft.transform import (
    HEADROOM,
    Map,
    Transform,
    complex_source,
    convolution_length,
    edges,
    roots,
    stored_length,
)
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.traits import Traits

_ODD_PARTS: Final = (1, 3, 5, 7)
"""Of a convolution's length. They are few, so that many lengths share a kernel."""

_WORTH_A_BUILD: Final = 1 << 14
"""The points in all from which any length gets kernels of its own."""

_SHORTEST_SHARED: Final = 128
"""The length from which a kernel that many transforms need is built for a single signal."""


def is_worth_building(transform: Transform, traits: Traits) -> bool:
    """Whether a transform should have tiles, in place of the passes that serve every length."""
    points = transform.points
    is_power_of_two = points & (points - 1) == 0
    is_shared = is_power_of_two or not has_radices(
        points, room_on(traits, 2 * transform.part.itemsize)
    )
    size = transform.outer * transform.n * transform.inner
    return size >= _WORTH_A_BUILD or (is_shared and points >= _SHORTEST_SHARED)


class Tiled:
    """A transform by tiles, as a `Product` or as a plain family. `device` keeps the tables."""

    takes_single_elements = True

    def __init__(
        self,
        label: str,
        device: Context,
        transform: Transform,
        dtype: DType,
        grid: tuple[int, int, int],
    ) -> None:
        self.label, self.transform, self.dtype, self.grid = label, transform, dtype, grid
        self._device = device
        self._plans: dict[tuple[Traits, bool, bool], _Plan] = {}
        room, (_, after) = room_on(device.traits, 2 * transform.part.itemsize), edges(transform)
        self.has_epilogue = after is not Map.UNTANGLE or has_radices(transform.points, room)
        """Whether a tile's kernel is sure to store the results."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tiled):
            return False
        return self.label == other.label and self.transform == other.transform

    def __hash__(self) -> int:
        return hash(self.transform)

    def source(self, traits: Traits) -> str:
        """Return the last kernel, as it is with an epilogue."""
        return self._plan(traits, False, True).launches[-1].source

    def summed_with(self, other: Product, traits: Traits, *, is_subtracted: bool) -> None:
        """Decline: transforms are not joined."""

    def build(self, stream: Any, traits: Traits, epilogue: str) -> RunProduct:
        """Return what transforms a dense signal through an epilogue."""

        def run(inputs: Sequence[tuple[Any, int]], arguments: Sequence[Any]) -> None:
            ((signal, _),) = inputs
            self._run(stream, "", [signal], epilogue, arguments if epilogue else arguments[:1])

        return run

    def run(self, stream: Any, signal: Placed | Prologue, out: Buffer) -> None:
        """Transform a dense signal, or what a prologue computes, into `out`."""
        prologue, inputs = signal if isinstance(signal, Prologue) else ("", [signal.buffer])
        self._run(stream, prologue, inputs, "", [out])

    def _plan(self, *key: Any) -> _Plan:
        if key not in self._plans:
            self._plans[key] = _plan(self.transform, self._device, *key)
        return self._plans[key]

    def _run(
        self,
        stream: Any,
        prologue: str,
        inputs: Sequence[Any],
        epilogue: str,
        outputs: Sequence[Any],
    ) -> None:
        launches, filter, is_tangled = self._plan(stream.traits, bool(prologue), bool(epilogue))
        label, last = self.label, None if is_tangled else launches[-1]
        tables = (filter.taps(label), filter.weights(label)) if filter else (None, None)
        for launch in launches:
            tail, written = (
                (epilogue, outputs) if launch is last else ("", [stream.allocate(launch.nbytes)])
            )
            arguments = launch.job, launch.twiddles, *tables, *inputs, *written
            kernel = stream.kernel("fft_tile", prologue, tail, launch.source, label=label)
            kernel.launch(label, *launch.sizes, arguments)
            prologue, inputs = "", written
        if is_tangled:
            passes.untangle(self.transform, stream, self._device, label, inputs[0], outputs[0])


class _Launch(NamedTuple):
    source: str
    sizes: tuple[tuple[int], tuple[int]]
    job: bytes
    twiddles: Buffer | None
    nbytes: int
    """Of its result, if that is not the last."""


class _Plan(NamedTuple):
    launches: list[_Launch]
    filter: passes.Filter | None
    """For Bluestein's method."""
    is_tangled: bool
    """Whether one more launch must untangle the result."""


class _Pass(NamedTuple):
    """A pass over (outer, length, spread, inner)."""

    length: int
    spread: int
    inner: int
    convolves: bool = False


class _Form(NamedTuple):
    """What a kernel is built for, beside its tiling. These are the macros of `tile.cl`."""

    load: Map
    store: Map
    is_padded: bool
    is_spread: bool
    has_inner: bool
    chirps_in: bool
    chirps_out: bool
    turns: bool
    """Whether a further pass follows, for which the results are twiddled and transposed."""
    index_type: str


def _passes(lengths: Sequence[int], inner: int) -> list[_Pass]:
    """Return Stockham's passes. The last has all that is done as its spread, to see whole terms."""
    *early, last = lengths
    found = [
        _Pass(length, prod(lengths[i + 1 :]), inner * prod(lengths[:i]))
        for i, length in enumerate(early)
    ]
    return [*found, _Pass(last, prod(early), inner)]


def _plan(
    transform: Transform, device: Context, traits: Traits, has_prologue: bool, has_epilogue: bool
) -> _Plan:
    source, target, part, outer, given, inner, n, sign, scale = transform
    room, points = room_on(traits, 2 * part.itemsize), transform.points
    convolution = 0 if has_radices(points, room) else convolution_length(points, _ODD_PARTS)
    size = convolution or points
    lengths = split(size, inner, room)
    chain = _passes(lengths, inner)
    if convolution:
        # The inverse begins with the lines that the forward transform ends with.
        chain[-1:] = [chain[-1]._replace(convolves=True), *_passes(lengths[::-1], inner)[1:]]

    before, after = edges(transform)
    wanted, is_padded = transform.wanted, given < stored_length(source, n)
    flip = -sign if source != "real" else 1
    factors = scale, (scale if target == "real" else -sign * scale)
    # Along the last axis, reals are packed as they lie.
    if before is Map.PACK and inner == 1 and given % 2 == 0 and not has_prologue:
        before, given = Map.RESIZE, given // 2
    is_tangled = after is Map.UNTANGLE and bool(convolution) and len(chain) > 1
    if is_tangled:
        flip, factors = -sign, (1, -sign)
    if is_tangled or (after is Map.UNPACK and inner == 1 and not has_epilogue):
        after, wanted = Map.RESIZE, points

    restored = HEADROOM if convolution else 1
    launches, elements = [], outer * size * inner
    index = "int" if outer * max(size, n) * inner < MAX_INT_INDEX else "long"
    for each in chain:
        is_first, is_last = each is chain[0], each is chain[-1]
        form = _Form(
            before if is_first else Map.RESIZE,
            after if is_last else Map.RESIZE,
            is_padded and is_first,
            each.spread > 1,
            each.inner > 1,
            bool(convolution) and is_first,
            bool(convolution) and is_last,
            not is_last,
            index,
        )
        tile = _tiling(each, form, room)
        is_paired = form.store is Map.UNTANGLE and form.is_spread
        lines = outer * (each.spread // 2 + 1 if is_paired else each.spread) * each.inner
        groups = ceil_div(lines, tile.lines // 2 if is_paired else tile.lines)
        order = each.length * each.spread
        job = struct.pack(
            f"<6q12{part.char}",
            *(lines, each.spread, each.inner, given if is_first else order, wanted, points),
            *(*_angle(order, part), *_angle(2 * points, part)),
            *(flip if is_first else 1, 0, *(factor * restored for factor in factors)),
        )
        text = _source(part, tile, form, unrolling(traits))
        sizes = (groups * tile.group,), (tile.group,)
        twiddles = _twiddles(device, part, tile.stages)
        launches.append(_Launch(text, sizes, job, twiddles, elements * room.itemsize))
    filter = passes.Filter(device, part, points, size, -1) if convolution else None
    return _Plan(launches, filter, is_tangled)


def _tiling(each: _Pass, form: _Form, room: Room) -> Tiling:
    reads_across = form.is_spread or form.has_inner
    return tiling(
        each.length,
        room,
        reads_across=reads_across,
        writes_across=form.has_inner if form.turns else reads_across,
        convolves=each.convolves,
        untangles=form.store is Map.UNTANGLE,
    )


def _angle(order: int, part: DType) -> tuple[float, ...]:
    """Return the struct `Angle`."""
    step = pi / 2 / order
    high = float(part.type(step))
    return 4 / order, high, step - high, 0


def _exponents(stage: Stage) -> list[int]:
    """Return the powers of each root that a stage loads. It finds the rest by multiplying."""
    return [q for q in range(1, stage.radix) if q < 4 or q % 4 == 0] if stage.done > 1 else []


@lru_cache(256)
def _twiddles(device: Context, part: DType, stages: tuple[Stage, ...]) -> Buffer | None:
    rows = [
        roots(q * np.arange(stage.done), stage.done * stage.radix).conj()
        for stage in stages
        for q in _exponents(stage)
    ]
    if not rows:
        return None
    return device.constant(np.concatenate(rows).view(np.float64).astype(part).tobytes())


def _series(first: int, part: DType) -> str:
    """Return, in z = x * x, the terms of the sine or cosine from power `first` on, over that."""
    powers = range(first, 11 if part.itemsize == 4 else 18, 2)
    *others, text = (literal((-1) ** (k // 2) / factorial(k), part) for k in powers)
    for coefficient in reversed(others):
        text = f"fma({text}, z, {coefficient})"
    return text


@lru_cache(256)
def _source(part: DType, tile: Tiling, form: _Form, unroll: str) -> str:
    layouts = [", ".join(map(str, layout)) for layout in tile.layouts]
    stages, twiddles = "", 0
    for i, stage in enumerate(tile.stages):
        own = {name.upper(): value for name, value in stage._asdict().items()}
        own.update(TRANSFORM=f"transform{stage.radix}", TWIDDLES=twiddles)
        own.update(IS_LAST=i == len(tile.stages) - 1)
        own.update({"FROM": layouts[i - 1]} if i else {})
        own.update({"TO": layouts[i]} if i < len(layouts) else {})
        stages += defines(**own) + template("fft/stage") + "".join(f"#undef {x}\n" for x in own)
        twiddles += len(_exponents(stage)) * stage.done
    macros = {name.upper(): value for name, value in form._asdict().items()}
    macros.update(LOAD=form.load.name, STORE=form.store.name, UNSIGNED=f"u{form.index_type}")
    macros.update(GIVEN_TYPE="REAL" if form.load in (Map.WIDEN, Map.PACK) else "PAIR")
    macros.update(WANTED_TYPE="REAL" if form.store in (Map.REAL_PART, Map.UNPACK) else "PAIR")
    macros.update(LENGTH=tile.length, LINES=tile.lines, GROUP=tile.group, SLOTS=tile.slots)
    macros.update(LAST_LAYOUT=layouts[-1] if layouts else "", UNROLL=unroll)
    macros.update({"COSINE_TAIL(z)": _series(2, part), "SINE_TAIL(z)": _series(3, part)})
    return (
        complex_source(part)
        + defines(**macros)
        + "".join(codelet(radix, part) for radix in sorted({each.radix for each in tile.stages}))
        + Template(template("fft/tile")).substitute(stages=stages)
    )

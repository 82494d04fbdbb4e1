"""A transform as a chain of passes, on kernels that serve every length."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.dtypes import COMPUTED, DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.kernels.fft.filters import kept
from xpdispatch.backends.opencl.kernels.fft.transform import (
    HEADROOM,
    Map,
    Transform,
    complex_source,
    convolution_length,
    edges,
    roots,
)
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.traits import Traits

_RADICES: Final = (8, 4, 2, 7, 5, 3, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61)
"""In the order of their passes: after a radix of 8, butterflies fill whole vectors."""

_LARGEST_RADIX: Final = {"cpu": 61, "gpu": 13}
"""A large butterfly's arrays are on the stack, which a GPU reserves for all its work-items."""

_ODD_PARTS: Final = (1, 3, 5, 7, 15, 25, 35, 49, 245)
"""The length of a convolution is one of these times a power of two."""

_CPU_BATCH: Final = 2048
"""The items that one of a CPU's work-items takes: a whole number of vectors."""

_LONGEST_ROW: Final = 8192
"""The longest step of which a CPU's cache holds a vector of rows twice over, in 1 MiB."""

_DIRECT_BITS: Final = 10
"""A table of up to `2 ** _DIRECT_BITS` roots holds every one of them."""


def run(
    transform: Transform, stream: Any, device: Context, label: str, x: Buffer, out: Buffer
) -> None:
    """Transform buffer `x` into buffer `out`, which is not empty. `device` keeps the tables."""
    plan = _plan(transform, device, device.traits)
    if isinstance(plan, _Rows):
        plan.run(stream, label, x, out)
    else:
        _run(stream, label, plan, x, out)


def untangle(
    transform: Transform, stream: Any, device: Context, label: str, x: Buffer, out: Buffer
) -> None:
    """Take only the last step of a transform of packed reals."""
    last = _steps(transform, device.traits)[-1:]
    _run(stream, label, _launches(device, transform.part, last, transform.scale), x, out)


class Filter(NamedTuple):
    """What Bluestein's method convolves with, over `size` points, to transform `n`."""

    device: Context
    part: DType
    n: int
    size: int
    sign: int

    def taps(self, label: str) -> Buffer:
        """Return the conjugate chirp, in a table that begins with its `n` terms."""
        return self._table(label, "taps", lambda: [self._wrapped(self.n + self.n)], 1)

    def weights(self, label: str) -> Buffer:
        """Return its transform, over `size`."""

        def steps() -> list[_Step]:
            return [self._wrapped(self.size), *_complex_steps(1, self.size, 1, -1)]

        return self._table(label, "weights", steps, 1 / self.size)

    def _wrapped(self, length: int) -> _Step:
        return _Step(Map.FILTER, self.n, length, 1, 1, self.sign, 2 * self.n)

    def _table(
        self, label: str, name: str, steps: Callable[[], list[_Step]], scale: float
    ) -> Buffer:
        device = self.device

        def make() -> Buffer:
            launches = _launches(device, self.part, steps(), scale)
            table = device.allocate(launches[-1].nbytes)
            _run(device, label, launches, None, table)
            return table

        return kept(device, (name, self, device.traits), make)


class _Launch(NamedTuple):
    kernel: tuple[str, str]
    """Its name and source."""
    sizes: tuple[tuple[int], tuple[int]]
    step: bytes
    nbytes: int
    table: Buffer | Filter | None
    """Roots of unity, or the filter to weigh by."""


def _run(stream: Any, label: str, launches: list[_Launch], x: Buffer | None, out: Buffer) -> None:
    for launch in launches:
        table = launch.table.weights(label) if isinstance(launch.table, Filter) else launch.table
        y = out if launch is launches[-1] else stream.allocate(launch.nbytes)
        kernel = stream.kernel(*launch.kernel, label="fft")
        kernel.launch(label, *launch.sizes, (launch.step, x, y, table))
        x = y


class _Rows(NamedTuple):
    """The one launch of `rows_cpu.cl`."""

    source: str
    work_items: int
    job: bytes
    scratch_bytes: int
    tables: tuple[Buffer | None, ...]
    """The steps, and the roots for passes, for a real signal and for chirps."""
    filter: Filter | None

    def run(self, context: Context, label: str, x: Buffer, out: Buffer) -> None:
        weights = self.filter and self.filter.weights(label)
        arguments = self.job, x, out, context.allocate(self.scratch_bytes), *self.tables, weights
        kernel = context.kernel("fft_rows", self.source, label="fft")
        kernel.launch(label, (self.work_items,), (1,), arguments)


class _Step(NamedTuple):
    """A launch whose scale is still open. `common.cl` describes the fields."""

    how: int
    """A `Map`, or else a radix."""
    source: int
    to: int
    inner: int
    outer: int
    sign: int
    turn: int = 0
    spacing: int = 0
    factor: float = 1

    @property
    def radix(self) -> int:
        """It is 1 for a map."""
        return 1 if isinstance(self.how, Map) else self.how

    @property
    def needs_turned_rows(self) -> bool:
        """Whether `rows_cpu.cl` can do it only between its own buffers."""
        return self.radix > 1 or self.how in (Map.CHIRP, Map.TANGLE, Map.UNTANGLE)

    def packed(self, part: DType, batch: int, scale: float) -> bytes:
        """Return the struct `Step`."""
        own = roots(np.arange(7) % self.radix, self.radix)
        return struct.pack(
            f"<9q16{part.char}",
            *(self.outer * self.to * self.inner, batch, self.how, self.source, self.to, self.inner),
            *(self.turn, _fine_bits(self.turn), self.spacing),
            *(self.sign, self.factor * scale, *own.real, *own.imag),
        )


@lru_cache(256)
def _plan(transform: Transform, context: Context, traits: Traits) -> list[_Launch] | _Rows:
    steps, lanes = _steps(transform, traits), _lanes(transform.part)
    # Turning the rows repays itself if the inner axis is too short to fill the passes' vectors,
    # and over steps that they take one element at a time.
    gains = transform.inner < lanes or any(step.radix == 1 for step in steps)
    has_rows = transform.outer * transform.inner >= lanes
    fits = max(step.to * step.radix for step in steps) <= _LONGEST_ROW
    is_one_quick_step = len(steps) == 1 and steps[0].radix <= 8
    if traits.schedule == "cpu" and gains and has_rows and fits and not is_one_quick_step:
        return _by_rows(context, traits, transform, steps)
    return _launches(context, transform.part, steps, transform.scale)


def _by_rows(context: Context, traits: Traits, transform: Transform, steps: list[_Step]) -> _Rows:
    part, rows, lanes = transform.part, transform.outer * transform.inner, _lanes(transform.part)

    def copy(given: int, length: int) -> _Step:
        return _Step(Map.RESIZE, given, length, transform.inner, transform.outer, transform.sign)

    def table(*kinds: Map) -> Buffer | None:
        """Return the table of these maps, or with none that of the passes."""
        users = (x for x in steps if (x.radix == 1 and x.how in kinds if kinds else x.radix > 1))
        return next((_root_table(context, part, step.turn) for step in users), None)

    first, last = steps[0], steps[-1]
    if first.needs_turned_rows:
        wanted = first.to + 1 if first.how is Map.TANGLE else first.source
        steps = [copy(first.source, wanted), first._replace(source=wanted), *steps[1:]]
    if last.needs_turned_rows:
        wanted = last.to if last.radix == 1 else transform.points
        steps = [*steps, copy(wanted, wanted)]
    length = max(step.to * step.radix for step in steps)
    scales = [1.0] * (len(steps) - 1) + [transform.scale]
    packed = b"".join(step.packed(part, 0, scale) for step, scale in zip(steps, scales))
    share = round_up(ceil_div(rows, 4 * traits.compute_units), lanes)
    work_items = ceil_div(rows, share)
    filters = (_filter(context, part, step) for step in steps if step.how is Map.WEIGH)
    return _Rows(
        _source(part, is_cpu=True, by_rows=True),
        work_items,
        struct.pack("<5q", rows, transform.inner, len(steps), share, length * lanes),
        work_items * 2 * length * lanes * 2 * part.itemsize,
        (context.constant(packed), table(), table(Map.TANGLE, Map.UNTANGLE), table(Map.CHIRP)),
        next(filters, None),
    )


def _filter(context: Context, part: DType, weighing: _Step) -> Filter:
    return Filter(context, part, weighing.turn // 2, weighing.to, weighing.sign)


def _lanes(part: DType) -> int:
    """Return the complex numbers in a CPU's vector, which is one cache line."""
    return 32 // part.itemsize


def _steps(transform: Transform, traits: Traits) -> list[_Step]:
    _, _, _, outer, given, inner, n, sign, _ = transform
    (before, after), points = edges(transform), transform.points
    turn = n if transform.is_packed else 0
    core = _complex_steps(outer, points, inner, sign, _LARGEST_RADIX[traits.schedule])
    # Along the last axis, reals are packed as they lie.
    is_as_given = given == n and (before is Map.RESIZE or (before is Map.PACK and inner == 1))
    if not is_as_given or (before is Map.RESIZE and not core):
        core.insert(0, _Step(before, given, points, inner, outer, sign, turn))
    if not (after is Map.RESIZE or (after is Map.UNPACK and inner == 1)):
        core.append(_Step(after, points, transform.wanted, inner, outer, sign, turn))
    return core


def _complex_steps(outer: int, n: int, inner: int, sign: int, largest: int = 8) -> list[_Step]:
    steps, rest = [], n
    for radix in _RADICES:
        while rest % radix == 0 and radix <= largest:
            done = n // rest
            steps.append(_Step(radix, rest, rest // radix, inner * done, outer, sign, n, done))
            rest //= radix
    return steps if rest == 1 else _bluestein(outer, n, inner, sign)


def _bluestein(outer: int, n: int, inner: int, sign: int) -> list[_Step]:
    """Return a transform of any length, as a convolution of a length that has passes."""
    size = convolution_length(n, _ODD_PARTS)
    return [
        _Step(Map.CHIRP, n, size, inner, outer, sign, 2 * n, factor=1 / HEADROOM),
        *_complex_steps(outer, size, inner, -1),
        _Step(Map.WEIGH, size, size, inner, outer, sign, 2 * n),
        *_complex_steps(outer, size, inner, 1),
        _Step(Map.CHIRP, size, n, inner, outer, sign, 2 * n, factor=HEADROOM),
    ]


def _launches(context: Context, part: DType, steps: list[_Step], scale: float) -> list[_Launch]:
    """Return the launches of some steps, the last of which multiplies by `scale`."""
    traits = context.traits
    source, group = _source(part, traits.schedule == "cpu"), traits.group_size
    batch = _CPU_BATCH if traits.schedule == "cpu" else 1
    launches = []
    for step in steps:
        radix, items = step.radix, step.outer * step.to * step.inner
        packed = step.packed(part, batch, scale if step is steps[-1] else 1)
        table: Buffer | Filter | None = None
        if step.how is Map.WEIGH:
            table = _filter(context, part, step)
        elif step.turn:
            table = _root_table(context, part, step.turn)
        kernel = ("fft_map" if radix == 1 else "fft_pass", source)
        sizes = (round_up(ceil_div(items, batch), group),), (group,)
        launches.append(_Launch(kernel, sizes, packed, 2 * part.itemsize * items * radix, table))
    return launches


def _fine_bits(turn: int) -> int:
    bits = (turn - 1).bit_length()
    return max(0, min(bits // 2, bits - _DIRECT_BITS))


@lru_cache(256)
def _root_table(context: Context, part: DType, turn: int) -> Buffer:
    """Return the table that `root` in `common.cl` reads: about `2 * sqrt(turn)` entries."""
    count = 1 << _fine_bits(turn)
    angle = np.arange(count) * (2 * np.pi / turn)
    fine = -2 * np.sin(angle / 2) ** 2 + 1j * np.sin(angle)
    table = np.concatenate([fine, roots(np.arange(0, turn, count), turn)])
    return context.constant(table.view(np.float64).astype(part).tobytes())


@cache
def _source(part: DType, is_cpu: bool, by_rows: bool = False) -> str:
    """Return a program. The kernel for rows has its own, as PoCL builds all of one at once."""
    real = COMPUTED[part]
    lanes = _lanes(part) if is_cpu else 1

    def butterflies(name: str, count: int) -> str:
        vector = f"{real}{2 * count}"
        return (
            defines(
                V=vector,
                SWAPPED="s" + "".join(f"{lane ^ 1:x}" for lane in range(2 * count)),
                SIGNS=f"(({vector})({', '.join(['-1, 1'] * count)}))",
            )
            + f"#define NAMED(name) name##_{name}\n"
            + template("fft/butterflies")
        )

    return "".join(
        [
            complex_source(part),
            defines(WIDE=f"{real}{2 * lanes}", LANES=lanes, BY_ROWS=by_rows),
            defines(LARGEST_RADIX=_LARGEST_RADIX["cpu" if is_cpu else "gpu"]),
            defines(CONJUGATING=f"((WIDE)({', '.join(['1, -1'] * lanes)}))"),
            defines(ROOT_HALF="M_SQRT1_2_F" if real == "float" else "M_SQRT1_2"),
            template("fft/common"),
            butterflies("single", 1),
            butterflies("wide", lanes) if is_cpu else "",
            template("fft/map"),
            template("fft/rows_cpu" if by_rows else "fft/pass"),
        ]
    )

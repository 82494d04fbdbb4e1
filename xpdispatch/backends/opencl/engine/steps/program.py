"""The steps that wait for a device's next shared launch.

To the rest of the backend a step is enqueued as soon as it is added. See `scratch` for how.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import compress, starmap
from operator import call, itemgetter, setitem
from struct import Struct
from typing import Any, Final

from xpdispatch.backends.opencl.codegen.bytecode import assembler
from xpdispatch.backends.opencl.codegen.bytecode.assembler import Needs
from xpdispatch.backends.opencl.codegen.bytecode.steps import (
    OWN,
    PARTIALS,
    SLOT_SHIFT,
    map_form,
)
from xpdispatch.backends.opencl.engine.interpreters import interpreter
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.scratch import (
    HIGH,
    PROGRAM_OF,
    SCRATCH_BYTES,
    Scratch,
    Spot,
    Used,
    handle_of,
    stand_in,
)
from xpdispatch.backends.opencl.engine.streams import recording, stream_to
from xpdispatch.backends.opencl.graph.ownership import are_held
from xpdispatch.backends.opencl.planner.group import MAX_BUFFERS
from xpdispatch.backends.opencl.runtime import Buffer, Context, GroupTooLargeError
from xpdispatch.backends.opencl.runtime.memory import Memory
from xpdispatch.backends.opencl.runtime.settings import SCHEDULE_KEY, TIER, read_raw
from xpdispatch.backends.opencl.runtime.traits import Traits

_FULL: Final = PARTIALS - (64 << 10)
"""The bytes of steps that are launched without being asked for. No one step passes the rest."""

_FULL_UNDER_WATCHDOG: Final = 24 << 10
"""About 250 steps, which at their largest take a slow GPU about a tenth of a second."""

_EARLY: Final = 3 << 10
"""About 32 plain steps. A GPU takes 1 µs or more over each, so it starts on so many while Python
goes on. Each further launch in a row holds so many more, and a quarter more, which balances the
cost of the launches against the wait for the last one."""

_MOST_OPERANDS: Final = 4
"""The arrays that a step with no plan may have."""

_LARGE: Final = 1 << 20

ADDING: Final = "adding a step"
_LAUNCHING: Final = "launching steps"

plain_operands: Final = Struct("<3q8x").pack

_LABEL: Final = "small steps"
_NULLS: Final = (None,) * MAX_BUFFERS
_ONE_WORD: Final = map_form("copy", "long", 1, 1, (0,) * 6, 1)

_second: Final = itemgetter(1)
_length: Final = Struct("<q").pack
_TIER_KEY: Final = TIER.key


class Program:
    """One device's waiting steps.

    To add one, hold the engine's lock and see that the program `is_open`. Then `prepare`, and ask
    for addresses only `while_doing` the `ADDING`.
    """

    __slots__ = (
        "_kernels",
        "_memory",
        "_used",
        "changed",
        "code",
        "context",
        "doing",
        "due",
        "forms",
        "has_large_buffers",
        "log",
        "needs",
        "originals",
        "pool",
        "scalars",
        "scratch",
        "settings",
        "traits",
    )

    def __init__(self, context: Context) -> None:
        self.context = context
        self.pool = context.pool
        self.traits: Traits = context.traits
        """The schedule that the steps are laid out for."""
        self.settings: Any = None
        """The raw settings, and no recording, under which it was last found open."""
        self.log: Any = None
        """The recording that has the steps to itself, if any."""
        self.doing: str | None = None
        """What the lock's holder is part-way through. Only a signal handler or a finaliser that
        has interrupted it can both hold the lock and find this set."""
        self.scalars: list[tuple[int, bytes, int]] = []
        """For a recording, where in the code each part of a node's scalar is."""
        self.forms: dict[Any, Any] = {}
        """The `Forms` of each op, which another schedule empties."""
        self.code = bytearray()
        self.due = self._due_after(0)
        """The length of the code at which the steps are launched."""
        self.needs = assembler.LEAST
        """They only grow, since a larger interpreter serves for a smaller."""
        self.scratch = Scratch(self.pool)
        self.has_large_buffers = False
        self.originals: dict[int, tuple[Any, int]] = {}
        """For the address of a spot that a waiting step copies an element to, where that is."""
        self.changed: set[Any] = set()
        """The buffers and spots that the waiting steps write into. New spots need not be here."""
        self._used: list[tuple[Any, Memory]] = []
        """The buffers that the steps use, each with what stands for it in the launch."""
        self._memory: Buffer | None = None
        self._kernels: dict[tuple[Needs, Traits], tuple[Any, tuple[int], int]] = {}
        context.enqueue_held_back = self._launch_if_idle
        context.note_new_traits = lambda: setattr(self, "settings", None)
        self.pool.hoarders.add(self._launch_if_idle)

    def is_open(self) -> bool:
        """Whether this thread's small work should be steps now."""
        if self.doing:
            with LOCK:
                if self.doing:
                    return False
        settings = read_raw(_TIER_KEY), read_raw(SCHEDULE_KEY), recording()
        if settings == self.settings:
            return True
        traits, log = self.context.traits, settings[2]
        if TIER.current() != "auto" or not traits.shares_launches:
            return False
        with LOCK:
            is_new = log is not self.log or traits is not self.traits
            if log is not self.log:
                if self.log is not None or not log.takes_steps:
                    return False
                self.clear()  # A replay has all the scratch memory, and so must its recording.
                self.settings, self.log = None, log
                log.programs.append(self)
            if traits is not self.traits:
                self.launch()
                for forms in self.forms.values():
                    forms.clear()
            self.traits, self.settings = traits, settings if log is None else None
            if is_new:
                self.due = self._due_after(0)
        return True

    def end_recording(self) -> None:
        """Give the log its last steps, which leave all results in buffers."""
        with LOCK:
            try:
                self.clear()
            finally:
                self.log = None

    def note_scalars(self, start: int, parts: Iterable[tuple[bytes, int]]) -> None:
        """Tell any recording of the scalars in the last step, from so many bytes before its end."""
        if self.log is not None:
            first = len(self.code) - start
            self.scalars += [(first + 8 * i, *part) for i, part in enumerate(parts)]

    def while_doing(self, doing: str, work: Callable[..., None], *args: Any) -> None:
        """Do work that leaves the program in order only once it ends. Hold the lock."""
        if (outer := self.doing) and (outer is not ADDING or self.log or work != self._flush):
            raise RuntimeError(
                "A signal handler or finaliser needs an array that the code it interrupted was "
                f"using, while {outer}. Have it set a flag, and use the array after it returns."
            )
        try:
            self.doing = doing
            work(*args)
            self.doing = outer
        except BaseException:  # Ctrl-C could cut a `finally` short.
            self.doing = outer
            raise

    def prepare(self, buffers: int = _MOST_OPERANDS) -> None:
        """Make room for a step of so many arrays."""
        is_full = len(self.code) >= self.due or len(self._used) + buffers > MAX_BUFFERS
        if is_full or self.scratch.top > HIGH:
            self.make_room()

    def make_room(self) -> None:
        """Launch the steps, and empty the scratch memory if it is nearly full."""
        launched = len(self.code)
        self.launch()
        if self.scratch.top > HIGH:
            self.clear()
        if not self._used:  # A flush keeps its buffers, and with them any `due` of 0.
            self.due = self._due_after(launched)

    def _due_after(self, launched: int) -> int:
        """Return the bytes of steps to launch next, after so many that nothing waited for."""
        full = _FULL_UNDER_WATCHDOG if self.traits.has_watchdog else _FULL
        starts_early = self.traits.schedule == "gpu" and self.log is None
        return min(launched * 5 // 4 + _EARLY, full) if starts_early else full

    def allocate(self, nbytes: int) -> Any:
        """Return a spot."""
        if self.scratch.top + nbytes > SCRATCH_BYTES:
            self.clear()
        return self.scratch.allocate(nbytes)

    def constant(self, data: bytes) -> Any:
        """Return a spot that holds a few bytes."""
        self.prepare()
        spot = self.allocate(len(data))
        self.while_doing(ADDING, self._fill, spot, data.ljust(16, b"\0"))
        return spot

    def _fill(self, spot: Any, data: bytes) -> None:
        for start in range(0, spot.nbytes, 8):
            operands = plain_operands(self.address(spot) + start, OWN + 24, OWN + 24)[:24]
            self.code += _ONE_WORD + operands + data[start : start + 8]

    def address(self, buffer: Any) -> int:
        """Return where a step finds a buffer or a spot."""
        if not buffer.address:
            self._used.append((buffer, stand_in(buffer)))
            buffer.__class__ = Used
            buffer.address = len(self._used) << SLOT_SHIFT
            self.has_large_buffers |= buffer.nbytes >= _LARGE
            if len(self._used) > MAX_BUFFERS - _MOST_OPERANDS:
                self.due = 0
        address: int = buffer.address
        return address

    def launch(self) -> None:
        """Enqueue the waiting steps."""
        if self.code or self._used:
            with LOCK:
                self.while_doing(_LAUNCHING, self._flush if self.doing else self._launch)

    def _launch_if_idle(self) -> None:
        """Launch the steps for work that does not depend on them."""
        if self.code or self._used:
            with LOCK:
                if not self.doing:
                    self.while_doing(_LAUNCHING, self._launch)

    def _launch(self) -> None:
        self._enqueue_then(self._forget)

    def _flush(self) -> None:
        """Enqueue the steps, but keep every address good for one that is being added."""
        self.originals.clear()
        self._enqueue_then(self.code.clear)

    def _enqueue_then(self, forget: Callable[[], None]) -> None:
        receipts: list[Any] = []
        try:
            if self.code:
                self._enqueue(receipts)
            forget()
        except BaseException:
            if receipts:
                forget()
            raise

    def _enqueue(self, receipts: list[Any]) -> None:
        context, code, traits = self.context, self.code, self.traits
        kernel, size, room = self._kernels.get((self.needs, traits)) or self._build()
        if (memory := self._memory) is None:
            memory = self._memory = self.pool.set_aside(SCRATCH_BYTES)
        words, upload = _length(len(code) // 8), None
        if len(code) < room:
            words += code
        else:
            context.patch(memory, 0, upload := bytes(code))
        words = words.ljust(room, b"\0")
        rest = (*_NULLS[len(self._used) :], words, memory, None)
        try:
            kernel.launch(_LABEL, size, size, [*map(_second, self._used), *rest], receipts)
        except GroupTooLargeError as refusal:  # Steps are the same for a group of any size.
            context.narrow(refusal.allowed)
            self.traits = traits.narrowed(refusal.allowed)
            self._enqueue(receipts)
            return
        if (log := self.log) is not None:
            buffers = [buffer for buffer, _ in self._used]
            for buffer in self.changed.intersection(buffers):
                log.will_change(buffer)
            log.has_steps = True
            log.packed_at(upload or words, self.scalars, 0 if upload else 8)
            if upload:
                log.add_fill(context, memory, upload)
            log.add_launch(kernel, (_LABEL, size, size), [*buffers, *rest])

    def _build(self) -> tuple[Any, tuple[int], int]:
        """Return the interpreter, its group, and the bytes of its argument."""
        needs, traits = self.needs, self.traits
        source = interpreter(self.context, needs, traits)
        kernel = self.context.kernel("interpret", source, label=_LABEL)
        group, words = assembler.interpreter_group(traits), assembler.interpreter_words(traits)
        return self._kernels.setdefault((needs, traits), (kernel, (group,), 8 * words))

    def _forget(self) -> None:
        """Note that no step waits. Noting it twice does no harm."""
        self.originals.clear()
        self.code.clear()
        self.changed.clear()
        self.scalars.clear()
        for buffer, _ in self._used:
            buffer.address, buffer.__class__ = 0, Buffer
        self._used, self.has_large_buffers = [], False
        self.due = self._due_after(0)
        self.scratch.reclaim()

    def release(self, buffer: Memory) -> None:
        """Let other work use a buffer."""
        self.launch()

    def release_dead(self) -> None:
        """Let go of any large buffers that only the waiting steps still need."""
        with LOCK:
            large = [buffer for buffer, _ in self._used if buffer.nbytes >= _LARGE]
            if not all(self._are_wanted(large)):
                self._launch_if_idle()

    def _are_wanted(self, listed: list[Any]) -> tuple[bool, ...]:
        """Return, for buffers or spots that are each listed once here, which have other holders."""
        self.originals.clear()
        return are_held(listed, [1 + (each in self.changed) for each in listed])

    def evict(self, *spots: Any) -> None:
        """Give spots buffers of their own, and launch the steps."""
        with LOCK:
            if Spot in map(type, spots):
                self.while_doing(_LAUNCHING, self._evict, spots)
            else:
                self.launch()

    def _evict(self, spots: Iterable[Any]) -> None:
        for spot in spots:
            if type(spot) is Spot:
                self._move(spot)
        self._launch()

    def hand_over(self, buffers: Iterable[Any]) -> None:
        """Let other work use some buffers and spots, for the price of one launch."""
        if used := [buffer for buffer in buffers if buffer is not None and buffer.address]:
            self.evict(*used)

    def clear(self) -> None:
        """Launch the steps, and leave nothing in the scratch memory."""
        with LOCK:
            if self._used or not self.scratch.is_empty:
                self.while_doing(_LAUNCHING, self._clear)

    def _clear(self) -> None:
        spots = [*self.scratch.survivors.values(), *self.scratch.spots]
        self._evict(compress(spots, self._are_wanted(spots)))
        self.scratch.empty()

    def _move(self, spot: Any) -> None:
        words = (spot.nbytes + 3) // 4
        is_short = self.pool.in_use + 2 * spot.nbytes > self.pool.limit
        if is_short or len(self.code) >= _FULL or len(self._used) == MAX_BUFFERS:
            self._launch()
        home = self.pool.allocate(4 * words)
        target, source = self.address(home), spot.address
        self.changed.add(spot)
        form = map_form("copy", "int", 1, words, (0, 1) * 3, assembler.width_of(self.traits))
        self.code += form + plain_operands(target, source, source)
        spot.prepare_to_become(home)
        spots = self.scratch.spots
        changes = (
            (setattr, spot, "__class__", Used),
            (setattr, spot, "address", target),
            (setattr, home, "__class__", Memory),
            (setitem, self._used, -1, (spot, self._used[-1][1])),
            (self.scratch.survivors.pop, source, None),
            (spots.remove if spot in spots else id, spot),
        )
        # In one call of C, so that Ctrl-C leaves the elements and the block with one owner.
        [*starmap(call, changes)]
        self.pool.adopt(spot, handle_of(spot))
        if self.log is not None:
            self.log.add_fresh(self.context, spot, 4 * words)

    def download(self, spot: Any, out: Any, byte_offset: int) -> None:
        """Read from a spot where it lies, or from what it will be a copy of."""
        with LOCK:
            original, start = self.originals.get(spot.address, (spot, 0))
            is_a_copy = type(spot) is Spot and type(original) is Used
            if is_a_copy and self.changed.isdisjoint((original, spot)):
                _, memory = self._used[(original.address >> SLOT_SHIFT) - 1]
                self.context.download(memory, out, start)
                return
        self.launch()
        address = spot.address
        if type(spot) is Spot and self._memory is not None:
            self.context.download(self._memory, out, address + byte_offset)
        if type(spot) is not Spot:  # Another thread has moved it.
            self.context.download(spot, out, byte_offset)


class _Programs(dict[Context, Program]):
    def __missing__(self, context: Context) -> Program:
        with LOCK:
            if context not in self:
                self[context] = PROGRAM_OF[context.pool] = Program(context)
            return self[context]


PROGRAMS: Final = _Programs()
"""Each device's."""


def download(context: Context, buffer: Any, out: Any, byte_offset: int = 0) -> None:
    """Fill an ndarray from a buffer or a spot."""
    is_in_scratch = type(buffer) is Spot and recording() is None
    (PROGRAMS[context] if is_in_scratch else stream_to(context)).download(buffer, out, byte_offset)

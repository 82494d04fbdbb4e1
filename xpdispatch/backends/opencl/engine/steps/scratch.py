"""The memory that steps use: the scratch memory of their results, and other buffers on loan.

Whatever reaches for the `handle` of either has the waiting steps launched first. So other work
keeps its order with them, and need not know of them.
"""

from __future__ import annotations

from itertools import compress, repeat
from typing import Any, Final

from xpdispatch.backends.opencl.codegen.bytecode.steps import ARRAYS
from xpdispatch.backends.opencl.graph.ownership import are_held
from xpdispatch.backends.opencl.runtime import Buffer
from xpdispatch.backends.opencl.runtime.memory import Memory, Pool

SCRATCH_BYTES: Final = 8 << 20

HIGH: Final = SCRATCH_BYTES - (256 << 10)
"""Up to this `top`, there is room for the result of any step that needs no plan."""

_FEW: Final = 128
"""So many spots are not worth looking through, in a loop that reads after every few steps."""

PROGRAM_OF: Final[dict[Pool, Any]] = {}
"""What launches the steps that use a pool's memory."""

_new = object.__new__

_SLOTS: Final = vars(Memory)

handle_of: Final = _SLOTS["handle"].__get__
"""Returns a buffer's handle, and launches nothing."""


def _after(action: str, name: str) -> Any:
    """Return a property that gives one of a buffer's own attributes, once its program has acted."""

    def get(buffer: Memory) -> Any:
        getattr(PROGRAM_OF[buffer._pool], action)(buffer)
        return _SLOTS[name].__get__(buffer)

    return property(get)


class Used(Buffer):
    """What a buffer is while a waiting step uses it."""

    __slots__ = ()

    handle, host = _after("release", "handle"), _after("release", "host")


class Spot(Memory):
    """A step's result, in the scratch memory. It becomes a `Buffer` if anything else needs it."""

    __slots__ = ()

    handle, host = _after("evict", "handle"), _after("evict", "host")

    def detach(self) -> None:
        """As a buffer's."""
        PROGRAM_OF[self._pool].evict(self)
        self.detach()

    def prepare_to_become(self, home: Buffer) -> None:
        """Take a buffer's attributes, which a spot hides."""
        for name in ("handle", "host", "_size", "_idle"):
            _SLOTS[name].__set__(self, _SLOTS[name].__get__(home))


def stand_in(buffer: Buffer) -> Memory:
    """Return the same memory, as an argument that owns nothing and launches nothing."""
    memory = _new(Memory)
    memory.handle, memory.nbytes = handle_of(buffer), buffer.nbytes
    memory.host = _SLOTS["host"].__get__(buffer)
    return memory


def _padded(nbytes: int) -> int:
    return (nbytes + 63) & ~63


class Scratch:
    """Hands out spots in the order of their addresses."""

    __slots__ = ("_pool", "spots", "survivors", "top")

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.top = ARRAYS
        self.spots: list[Any] = []
        """Those that have not been looked through yet."""
        self.survivors: dict[int, Any] = {}
        """By address, the others that were alive when they were."""

    @property
    def is_empty(self) -> bool:
        """Whether the next spot will be the first. Those that have moved out leave their room."""
        return self.top == ARRAYS and not self.spots

    def allocate(self, nbytes: int) -> Spot:
        """Return a spot, for which there must be room."""
        spot = _new(Spot)
        spot.address, spot.nbytes, spot._pool = self.top, nbytes, self._pool
        self.top += _padded(nbytes)
        self.spots.append(spot)
        return spot

    def reclaim(self) -> None:
        """Now and then, reuse what lies after the last live spot. No step may be waiting."""
        spots, survivors = self.spots, self.survivors
        if len(spots) <= _FEW and self.top <= HIGH:
            return
        while survivors and not are_held([next(reversed(survivors.values()))], (1,))[0]:
            survivors.popitem()
        for spot in compress(spots, are_held(spots, repeat(0))):
            if type(spot) is Spot:
                survivors[spot.address] = spot
        spots.clear()
        last = next(reversed(survivors.values()), None)
        self.top = ARRAYS if last is None else last.address + _padded(last.nbytes)

    def empty(self) -> None:
        """Start again, once every spot is dead or has moved."""
        self.spots.clear()
        self.survivors.clear()
        self.top = ARRAYS

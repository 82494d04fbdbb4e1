"""The `random` extension: one counter-based generator, alike on every backend."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, DeviceLike

if TYPE_CHECKING:
    from xpdispatch.ops.decompositions.random.draws import Generator


@op
def default_rng(
    seed: int | Sequence[int] | Generator | None = None, *, device: DeviceLike | None = None
) -> Generator:
    """Return a generator with NumPy's method names, whose draws are computed on `device`.

    One seed gives the same numbers on every backend. None takes a seed from the system.
    """


@op
def _philox(counter: Array, key: int, shape: tuple[int, ...], /) -> Array:
    """Return random int64 words: the only part of the generator that a backend may replace.

    Elements `2 * i` and `2 * i + 1` in C order are the low and the high half of the Philox4x32-10
    block whose counter is `i + 2**64 * counter`. `counter` is 0-d int64, and `key` is unsigned.
    """


@op
def _refused_where(is_bad: Array, x: Array, message: str, /) -> Array:
    """Return `x`, with `ValueError(message)` if any of `is_bad` holds, and read neither.

    A lazy backend raises it when the result is read.
    """

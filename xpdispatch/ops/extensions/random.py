"""The `random` extension: one counter-based generator, alike on every backend."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, DeviceLike, DType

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
def seed(seed: int | Sequence[int] | None = None) -> None:
    """Restart the default device's shared generator, from which the functions here draw."""


@op
def random(size: int | Sequence[int] | None = None) -> Array:
    """Return floats that are uniform in [0, 1)."""


@op
def rand(*shape: int) -> Array:
    """Return floats that are uniform in [0, 1), given the size of each axis."""


@op
def randn(*shape: int) -> Array:
    """Return standard normal floats, given the size of each axis."""


@op
def randint(
    low: Array | int,
    high: Array | int | None = None,
    size: int | Sequence[int] | None = None,
    dtype: DType | None = None,
) -> Array:
    """Return integers in [`low`, `high`), or in [0, `low`); int64 by default."""


@op
def normal(
    loc: Array | float = 0.0, scale: Array | float = 1.0, size: int | Sequence[int] | None = None
) -> Array:
    """Return normal floats of mean `loc` and standard deviation `scale`."""


@op
def uniform(
    low: Array | float = 0.0, high: Array | float = 1.0, size: int | Sequence[int] | None = None
) -> Array:
    """Return floats that are uniform between `low` and `high`, whichever is greater."""


@op
def choice(
    a: Array | Sequence[float] | int,
    size: int | Sequence[int] | None = None,
    replace: bool = True,
    p: Array | Sequence[float] | None = None,
) -> Array:
    """Return a sample of a vector, or of `arange(a)`, whose probabilities `p` holds."""


@op
def permutation(x: Array | Sequence[float] | int) -> Array:
    """Return a copy of `x` shuffled along its first axis; for an integer, `arange(x)` shuffled."""


@op
def shuffle(x: Array | list[Any]) -> None:
    """Shuffle an array along its first axis, or a list, in place."""


@op
def _philox(counter: Array, key: int, shape: tuple[int, ...], /) -> Array:
    """Return random int64 words, from which every draw is made.

    Elements `2 * i` and `2 * i + 1` in C order are the low and the high half of the Philox4x32-10
    block whose counter is `i + 2**64 * counter`. `counter` is 0-d int64, and `key` is unsigned.
    """


@op
def _philox_at(counters: Array, key: int, places: Array, /) -> Array:
    """Return the words of `_philox` for counters and flat places, which broadcast together."""


@op
def _refused_where(is_bad: Array, x: Array, message: str, error: type[Exception], /) -> Array:
    """Return `x`, with `error(message)` if any of `is_bad` holds, and read neither.

    A lazy backend raises it when the result is read.
    """

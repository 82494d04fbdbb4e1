# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

from collections.abc import Sequence
from typing import Literal
from typing import TypeAlias
from xpdispatch.ops.decompositions.random.draws import Generator

_DeviceLike: TypeAlias = Literal["cpu"]

__all__ = [
    "default_rng",
]

def default_rng(
    seed: int | Sequence[int] | Generator | None = None, *, device: _DeviceLike | None = None
) -> Generator:
    """Return a generator with NumPy's method names, whose draws are computed on `device`.

    One seed gives the same numbers on every backend. None takes a seed from the system.
    """

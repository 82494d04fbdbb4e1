"""The programs of this family, and how their work is cut into units."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from functools import cache
from struct import Struct
from typing import Final

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.kernels.linalg.blocks import Block, arguments, prelude, weighed
from xpdispatch.backends.opencl.runtime import Buffer
from xpdispatch.backends.opencl.runtime.traits import Traits

JACOBI_ORDER: Final = 16
"""The largest order that is solved by rotations."""

SMALL_GROUP: Final = 64
"""The work-items that share a small matrix."""

STRIP: Final = 4
"""The rows that a team works on at once."""

GROUPS_PER_COMPUTE_UNIT: Final = 4
"""As many as keep a GPU's memory busy."""

JACOBI: Final = ("jacobi",)
REDUCE: Final = ("scale", "reduce", "reflect")
DIVIDE: Final = ("secular", "values", "divide")

_pack_long = Struct("q").pack


class Layout(IntEnum):
    """What a scaled copy holds."""

    PLAIN = 0
    HERMITIAN = 1
    """The whole matrix, from its lower triangle."""
    ADJOINT_AND_PLAIN = 2


Field = IntEnum(
    "Field",
    "DIAGONAL OFF_DIAGONAL VALUE FIRST LAST OUTER SCALE Z POLE CLUSTER LEADER WEIGHT ORIGIN OFFSET "
    "FITTED SORTED",
    start=0,
)
"""The rows of the state of divide and conquer. The reduction writes the first two."""


def launcher(files: tuple[str, ...], name: str, like: Block, group: int) -> Callable[..., None]:
    """Return what runs a kernel on a count of units and its other arguments.

    `group` work-items share a unit. The launch has that many for each, or else `items` in all.
    `work` is its multiply-adds, if it does more than a few passes over its buffers.
    """
    traits, label = like.context.traits, f"linalg {name}"
    kernel = like.context.kernel(name, _source(files, like.dtype, traits, group), label=label)
    size = group if group > 1 else traits.group_size

    def launch(
        units: int, *args: Block | Buffer | bytes | int | None, items: int = 0, work: int = 0
    ) -> None:
        total: tuple[int, ...] = (round_up(items or units * group, size),)
        total = weighed(total, work, like.dtype) if work else total
        kernel.launch(label, total, (size,), [_pack_long(units), *arguments(*args)])

    return launch


def small_group(traits: Traits) -> int:
    """Return the size of a group that has no more than SMALL_GROUP rows to share."""
    return min(SMALL_GROUP, traits.group_size)


def units_to_fill(x: Block) -> int:
    """Return the units for each matrix that give the whole device work."""
    traits = x.context.traits
    groups = traits.compute_units * (1 if traits.schedule == "cpu" else GROUPS_PER_COMPUTE_UNIT)
    return ceil_div(groups, x.matrices)


def line_vectors(traits: Traits) -> int:
    """Return the vectors that work-items should read together. A CPU's reads alone."""
    return 8 if traits.schedule == "gpu" else 1


@cache
def _source(files: tuple[str, ...], dtype: DType, traits: Traits, group: int) -> str:
    macros = defines(
        HAS_SHUFFLE=traits.ptx > 0 and group >= 32,
        LINE=line_vectors(traits),
        BUNDLE=8 if traits.schedule == "cpu" else 1,
        JACOBI_ORDER=JACOBI_ORDER,
        FIELDS=len(Field),
        **{each.name: each.value for each in (*Layout, *Field)},
    )
    texts = (template(f"eigen/{name}") for name in ("common", *files))
    return prelude(dtype, traits, group) + macros + "".join(texts)

"""The tables of rules, and the forms that rules take.

A gradient rule gets an op's result and then its arguments. It returns a *pullback* for each
positional argument, or one for all of them: a function of `(xp, g)` that turns the result's
cotangent `g` into the argument's. A pullback keeps alive only the arrays that it names. The caller
sums over broadcast axes and restores the dtype. As in JAX, a holomorphic op multiplies `g` by its
derivative, with no conjugate. For an op with several results `g` is a list, with None for zero.
The pullback for all may give a function of no arguments for a cotangent that is seldom needed.

A batching rule gets `xp` and the op's arguments, of which some are a `Batch`. It returns the
results with the batch on their first axis, or NotImplemented to use the decomposition.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, NamedTuple, TypeVar

import numpy as np

from xpdispatch.ops.declaration import Function
from xpdispatch.ops.types import Array

F = TypeVar("F", bound=Function)

GETITEM: Final = "index"
"""The name under which `x[key]` has its rules. The key is a tuple."""

_BASIC: Final = frozenset(
    [
        int,
        slice,
        type(None),
        type(...),
        *[np.dtype(code).type for code in np.typecodes["AllInteger"]],
    ]
)


class Gradient(NamedTuple):
    """An op's gradient rule.

    Attributes:
        applies: Given the op's arguments, says whether to prefer the rule to the decomposition.
        reads_operands: Whether a pullback uses arguments, which must be kept from later writes.
    """

    rule: Function
    applies: Callable[..., bool] | None
    reads_operands: bool


class Placed(NamedTuple):
    """A cotangent that is zero but for `values` at a key with no arrays."""

    key: tuple[Any, ...]
    values: Array


class Factored(NamedTuple):
    """The cotangent `left.T @ right`, of two matrices."""

    left: Array
    right: Array


class Batch:
    """The examples along the first axis of `array`. The other attributes are those of one."""

    __slots__ = ("array", "count", "dtype", "ndim", "shape")

    def __init__(self, array: Array) -> None:
        self.array, self.dtype = array, array.dtype
        self.count, self.shape, self.ndim = array.shape[0], tuple(array.shape[1:]), array.ndim - 1


GRADIENTS: Final[dict[str, Gradient]] = {}
BATCHING: Final[dict[str, Function]] = {}

STEPWISE: Final = frozenset(
    """all any argmax argmin argpartition argsort argwhere ceil count_nonzero digitize equal fix
    flatnonzero floor floor_divide greater greater_equal isclose isfinite isin isinf isnan less
    less_equal lexsort linalg.matrix_rank logical_and logical_not logical_or logical_xor nanargmax
    nanargmin nonzero not_equal rint round searchsorted signbit trunc""".split()  # noqa: SIM905
)
"""The ops that are constant between their jumps, so that their results carry no gradient."""

REWRITES: Final[dict[str, Function]] = {}
"""Functions of `(xp, ...)` that `grad` follows in place of an op, or that decline."""


def gradient(
    names: str, *, applies: Callable[..., bool] | None = None, reads_operands: bool = True
) -> Callable[[F], F]:
    """Register the gradient rule of some ops."""

    def register(rule: F) -> F:
        GRADIENTS.update(dict.fromkeys(names.split(), Gradient(rule, applies, reads_operands)))
        return rule

    return register


def batching(names: str) -> Callable[[F], F]:
    """Register a function of `(op, xp, ...)` as the batching rule of some ops.

    `op` is the function in `xp` that has the op's name.
    """

    def register(rule: F) -> F:
        BATCHING.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def unchanged(xp: Any, g: Array) -> Array:
    """The pullback of an argument that passes straight to the result."""
    return g


def zero(xp: Any, g: Array) -> None:
    """The pullback of an argument that the result does not vary with."""


def is_basic(key: Any) -> bool:
    """Return whether an index key has no arrays."""
    items = key if isinstance(key, tuple) else (key,)
    return _BASIC.issuperset(map(type, items))


def indexed(xp: Any, x: Array, key: Any) -> Array:
    """Return `x[key]`, even if only the key's arrays are traced."""
    return sliced(xp, xp.asarray(x), key)


def sliced(xp: Any, x: Array, key: Any) -> Array:
    """Return `x[key]`, even where slices cannot descend, as in PyTorch. `flip` relies on that."""
    try:
        return x[key]
    except ValueError:
        items = key if isinstance(key, tuple) else (key,)
        if not (is_basic(items) and any(map(_descends, items))):
            raise
    axis, flipped, mirrored = 0, [], []
    named = sum(item is not None and item is not ... for item in items)
    for item in items:
        if _descends(item):
            last, (start, stop, step) = x.shape[axis] - 1, item.indices(x.shape[axis])
            item = slice(last - start, last - stop, -step)
            flipped.append(axis)
        mirrored.append(item)
        axis += x.ndim - named if item is ... else item is not None
    return xp.flip(x, axis=tuple(flipped))[tuple(mirrored)]


def _descends(item: Any) -> bool:
    return type(item) is slice and item.step is not None and item.step < 0

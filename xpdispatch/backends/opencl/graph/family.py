"""The contracts between a call in the graph and a family of hand-written kernels.

A family enqueues its work on the `stream` that it is given, which has the methods and attributes of
a `runtime.Context`. It reads nothing back to the host, since `compile` may be keeping its commands.
It takes group sizes from `stream.traits`, and is run again from its start if a group is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.layout import Shape, Strides
from xpdispatch.backends.opencl.runtime.traits import Traits


class Placed(NamedTuple):
    """An input where it lies. Strides and offset count elements."""

    buffer: Any
    shape: Shape
    strides: Strides
    offset: int
    dtype: DType


class Prologue(NamedTuple):
    """An input that the family's kernel computes as it reads it.

    The source goes in front of that kernel, keeps to names that begin with `xp_` or `XP_`, and
    defines two macros:

    - `PROLOGUE_PARAMS`, the end of the kernel's parameter list, which takes `arguments`;
    - `PROLOGUE(i, n)`, a vector of `traits.width` lanes of the dtype's computed type, whose first
      `n` are the elements from position `i` on, in C order.

    A call whose geometry regroups the input into three axes gets single elements, which may be
    complex: `PROLOGUE(i0, i1, i2)` is the one at that index, as a scalar or a vector of two.

    The values are those that any other kernel would store, so the bits are the same without it.
    """

    source: str
    arguments: list[Any]


Family: TypeAlias = Callable[..., None]
"""Takes a stream, a `Placed` for each input, and a new buffer for each result.

If the call's op fuses a prologue, the one input may be a `Prologue` instead.
"""

RunProduct: TypeAlias = Callable[[Sequence[tuple[Any, int]], Sequence[Any]], None]
"""Launches a product, given each input's buffer and offset, and the epilogue's arguments."""


class Product(Protocol):
    """A GEMM, conv or FFT of fixed shapes and strides, which can carry an elementwise tail.

    It is hashable by value, as part of a plan's key, and holds no buffer or offset.

    Its last kernel is named `product` and never stores a result itself. The source that is
    put in front of it defines two macros:

    - `EPILOGUE_PARAMS`, the end of the kernel's parameter list;
    - `EPILOGUE(i0, i1, i2, n, value)`, to be called once for each run of `n` results that
      starts at that index of `grid` and goes along its last axis. `value` is a vector of
      `traits.width` lanes of the dtype's computed type, and `1 <= n <= traits.width`.

    That source turns `FP_CONTRACT` off, enables fp64 where there is one, and keeps to names
    that begin with `xp_` or `XP_`. In the generic tier the tail is a plain store, so both
    tiers run the same inner loop and give the same bits.

    A family whose `takes_single_elements` is true has no generic tier, and may be complex. It
    calls `EPILOGUE(i0, i1, i2, value)` for each result, a scalar or a vector of two. If the tail
    is a plain store the source is empty instead, and the first argument is the result's buffer.
    """

    @property
    def label(self) -> str:
        """The op's name, for profiles and errors."""

    @property
    def dtype(self) -> DType:
        """The dtype of the result."""

    @property
    def grid(self) -> tuple[int, int, int]:
        """The result's shape, regrouped into three axes in C order. None is zero."""

    def source(self, traits: Traits) -> str:
        """Return the source of the kernel `product`. It holds no size or stride."""

    def summed_with(self, other: Product, traits: Traits, *, is_subtracted: bool) -> Product | None:
        """Return a product that takes the inputs of both and adds or subtracts them, or None."""

    def build(self, stream: Any, traits: Traits, epilogue: str) -> RunProduct:
        """Build its kernels, with the source `epilogue` in front of the last."""

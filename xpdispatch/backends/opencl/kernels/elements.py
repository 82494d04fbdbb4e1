"""The macros that `elements.cl` needs, and other small helpers of the kernels that use it."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from xpdispatch.backends.opencl.dtypes import (
    COMPUTED,
    STORED,
    DType,
    dtype_kind,
    is_bfloat16,
    is_half,
)
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.runtime.traits import Traits

# Kernels look a little past the last index that they use, so half the range is kept spare.
MAX_INT_INDEX = 1 << 30


def ceil_div(a: int, b: int) -> int:
    """Return `a / b`, rounded up."""
    return -(-a // b)


def round_up(a: int, b: int) -> int:
    """Return the least multiple of `b` that is at least `a`."""
    return ceil_div(a, b) * b


def ceil_power_of_two(n: int) -> int:
    """Return the least power of two that is at least `n`."""
    return 1 << max(n - 1, 0).bit_length()


def three_axes(values: Sequence[int], fill: int) -> tuple[int, ...]:
    """Return `values` with `fill` in front, so that one kernel serves every rank."""
    return (fill,) * (3 - len(values)) + tuple(values)


def extent(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """Return the half-open range of a view's offsets, relative to its first element."""
    if 0 in shape:
        return 0, 0
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0) + 1


def pack_indices(values: Sequence[int], wide: bool) -> bytes:
    """Return `values` as the `index_t` fields that end a struct which starts with a `long`."""
    assert len(values) % 2 == 0, "Mesa gets a struct's size wrong if it ends in padding."
    return struct.pack(f"{len(values)}{'q' if wide else 'i'}", *values)


def defines(**macros: object) -> str:
    """Return one `#define` line for each keyword."""
    return "".join(
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n"
        for name, value in macros.items()
    )


def unrolling(traits: Traits) -> str:
    """Return the pragma for a GPU schedule's loops over private arrays.

    A GPU needs them unrolled to keep the arrays in registers. PoCL takes far longer to build that.
    """
    return '_Pragma("nounroll")' if traits.is_cpu else '_Pragma("unroll")'


def sum_type(dtype: DType) -> str:
    """Return the type that sums build up in: for integers unsigned, where overflow wraps."""
    return (
        COMPUTED[dtype] if dtype_kind(dtype) == "f" else "ulong" if dtype.itemsize == 8 else "uint"
    )


def halves_source(dtype: DType) -> str:
    """Return `halves.cl`, with its flags, for arrays of any dtype."""
    flags = defines(IS_HALF=is_half(dtype), IS_BFLOAT=is_bfloat16(dtype))
    return flags + template("halves") if is_half(dtype) else flags


def elements_source(dtype: DType, working: str, *, width: int, wide_index: bool) -> str:
    """Return `elements.cl` for arrays of `dtype` whose results build up in type `working`."""
    macros = defines(
        STORED=STORED[dtype],
        COMPUTED=COMPUTED[dtype],
        WORKING=working,
        MASK="long" if dtype.itemsize == 8 else "int",
        INDEX="long" if wide_index else "int",
        WIDTH=width,
        IS_BOOL=dtype.kind == "b",
        IS_INTEGER=dtype.kind in "iu",
    )
    return macros + halves_source(dtype) + template("elements")

"""Picking elements by conditions and by indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.checks import normalize_axis
from xpdispatch.ops.composites.arguments import (
    array_of,
    arrays_of,
    as_indices,
    device_among,
    is_array,
    of_common_dtype,
    stored,
    with_rank,
)
from xpdispatch.ops.composites.indices import within
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.fixed_size import Chosen
from xpdispatch.ops.decompositions.support import (
    along,
    cast,
    check_choice,
    device_of,
    flattened,
    padded,
    refused_where,
    replaced,
)
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite()
def compress(
    xp: Namespace,
    condition: ArrayLike,
    a: ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
    *,
    size: int | None = None,
    fill_value: Any = 0,
) -> Array:
    """Return the slices along an axis at which a vector is true. `axis=None` flattens first."""
    mask, x = arrays_of(xp, condition, a)
    if mask.ndim != 1:
        raise ValueError(f"compress: condition has shape {tuple(mask.shape)}. Pass a vector.")
    x, axis = (flattened(xp, x), 0) if axis is None else (with_rank(xp, x, 1), axis)
    axis = normalize_axis("compress", axis, x.ndim)
    chosen = Chosen(xp, "compress", mask, size)
    if mask.shape[0] > x.shape[axis]:
        chosen.positions = xp._positions(chosen.positions, x.shape[axis], "compress", axis)
    return stored(xp, "compress", chosen.of(x, fill_value, axis), out)


@composite()
def extract(
    xp: Namespace,
    condition: ArrayLike,
    arr: ArrayLike,
    *,
    size: int | None = None,
    fill_value: Any = 0,
) -> Array:
    """Return the elements at whose flat index a condition is true."""
    mask, x = arrays_of(xp, condition, arr)
    return xp.compress(flattened(xp, mask), x, size=size, fill_value=fill_value)


@composite(scalars=True)
def choose(
    xp: Namespace,
    a: ArrayLike,
    choices: Sequence[ArrayLike],
    out: Array | None = None,
    mode: str = "raise",
) -> Array:
    """Return, at each place, the element of the choice that `a` names there."""
    choices = xp.unstack(choices) if is_array(choices) else choices
    if not (count := len(choices)):
        raise ValueError("choose: got no choices. Pass one or more.")
    index = as_indices(xp, "choose", array_of(xp, a, device_among(choices)))
    index = within(xp, "choose", index, count, mode)
    options = of_common_dtype(xp, [*choices], device_of(index))
    result = options[0]
    for number, option in enumerate(options):
        result = xp.where(index == number, option, result)
    if mode == "raise":
        problem = f"choose: an index is negative, or not less than {count}."
        result = refused_where(xp, (index < 0) | (index >= count), result, problem)
    return stored(xp, "choose", result, out, "unsafe")


@composite()
def select(
    xp: Namespace,
    condlist: Sequence[ArrayLike],
    choicelist: Sequence[ArrayLike],
    default: ArrayLike = 0,
) -> Array:
    """Return, at each place, the choice of the first condition that is true there."""
    if not 0 < len(condlist) == len(choicelist):
        raise ValueError(
            f"select: got {len(condlist)} conditions and {len(choicelist)} choices. "
            "Pass as many of each, and one or more."
        )
    masks = arrays_of(xp, *condlist, device=device_among(choicelist))
    *options, result = of_common_dtype(xp, [*choicelist, default], device_of(masks[0]))
    for mask, option in zip(masks[::-1], options[::-1]):
        if mask.dtype != xp.bool:
            raise TypeError(f"select: a condition is {mask.dtype}. Pass bools.")
        result = xp.where(mask, option, result)
    return result


@composite()
def packbits(
    xp: Namespace, a: ArrayLike, /, axis: int | None = None, bitorder: str = "big"
) -> Array:
    """Pack each eight truth values along an axis into a uint8. `axis=None` flattens first."""
    x = array_of(xp, a)
    if not xp.isdtype(x.dtype, ("integral", "bool")):
        raise TypeError(f"packbits: not defined for {x.dtype}. Pass integers or bools.")
    x, axis, weights = _bit_axis(xp, "packbits", x, axis, bitorder)
    bits = padded(xp, cast(xp, cast(xp, x, xp.bool), xp.uint8), axis, 0, -x.shape[axis] % 8)
    octets = xp.reshape(bits, replaced(bits.shape, axis, bits.shape[axis] // 8, 8))
    return xp.sum(octets * weights, axis=axis + 1, dtype=xp.uint8)


@composite()
def unpackbits(
    xp: Namespace,
    a: ArrayLike,
    /,
    axis: int | None = None,
    count: int | None = None,
    bitorder: str = "big",
) -> Array:
    """Return the bits of uint8 elements along an axis. `axis=None` flattens first."""
    x = array_of(xp, a)
    if x.dtype != xp.uint8:
        raise TypeError(f"unpackbits: not defined for {x.dtype}. Pass uint8.")
    x, axis, weights = _bit_axis(xp, "unpackbits", x, axis, bitorder)
    size = 8 * x.shape[axis]
    is_set = (xp.expand_dims(x, axis=axis + 1) & weights) != 0
    bits = xp.reshape(xp.astype(is_set, xp.uint8), replaced(x.shape, axis, size))
    if count is None:
        return bits
    if count < -size:
        raise ValueError(f"unpackbits: count is {count}, but there are only {size} bits.")
    return along(padded(xp, bits, axis, 0, count - size), axis, slice(count))


def _bit_axis(
    xp: Namespace, op_name: str, x: Array, axis: int | None, bitorder: str
) -> tuple[Array, int, Array]:
    """Return an array, an axis, and the worth of each bit along a new axis after that."""
    check_choice(op_name, "bitorder", bitorder, ("big", "little"))
    x = flattened(xp, x) if axis is None else with_rank(xp, x, 1)
    axis = normalize_axis(op_name, axis or 0, x.ndim)
    bits = xp.arange(8, dtype=xp.uint8, device=device_of(x))
    weights = xp.bitwise_left_shift(xp.ones_like(bits), 7 - bits if bitorder == "big" else bits)
    return x, axis, xp.reshape(weights, (8,) + (1,) * (x.ndim - axis - 1))

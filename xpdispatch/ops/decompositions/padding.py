"""`pad`, which joins a border to each axis in turn, so that corners come from earlier borders."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_integer, normalize_axis
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    along,
    as_array,
    cast,
    check_choice,
    device_of,
    fresh,
    replaced,
    working_float,
)
from xpdispatch.ops.types import Array, Namespace

_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}

# Each mode's one option, and its default.
_OPTIONS: dict[str, tuple[str | None, Any]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(("edge", "wrap", "empty"), (None, 0)),
    **dict.fromkeys(("reflect", "symmetric"), ("reflect_type", "even")),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
}


@decomposition("pad")
def pad(
    xp: Namespace, x: Array, /, pad_width: Any, mode: str = "constant", **options: Any
) -> Array:
    x = as_array(xp, "pad", x)
    check_choice("pad", "mode", mode, tuple(_OPTIONS))
    name, default = _OPTIONS[mode]
    if unknown := sorted(options.keys() - {name}):
        raise ValueError(f"pad: the mode {mode!r} takes no {unknown[0]}. Leave it out.")
    option = options.get(name or "", default)
    if name == "reflect_type":
        check_choice("pad", name, option, ("even", "odd"))
    settings = _pairs(name or "", option, x.ndim)

    result = x
    for axis, widths in enumerate(_widths(pad_width, x.ndim)):
        if not any(widths):
            continue
        if x.shape[axis] == 0 and mode not in ("constant", "empty"):
            raise ValueError(
                f"pad: axis {axis} of the shape {tuple(x.shape)} has no element for the mode "
                f"{mode!r} to extend. Use the mode 'constant'."
            )
        parts = [result]
        if widths[0]:
            # What comes before an array is what comes after its mirror image, mirrored.
            border = _after(
                xp, xp.flip(result, axis=axis), axis, widths[0], mode, settings[axis][0]
            )
            parts.insert(0, xp.flip(border, axis=axis))
        if widths[1]:
            parts.append(_after(xp, result, axis, widths[1], mode, settings[axis][1]))
        result = xp.concat(parts, axis=axis)
    return fresh(xp, x[...]) if result is x else result


def _pairs(what: str, value: Any, ndim: int) -> list[list[Any]]:
    """Return a value, a `(before, after)` pair, or one for each axis, as one for each axis."""
    if hasattr(value, "shape") and not isinstance(value, np.ndarray | np.generic):
        # Another backend's array is taken apart where it is.
        cells = np.empty(tuple(value.shape), object)
        for index in np.ndindex(cells.shape):
            cells[index] = value[(*index, ...)]
        value = cells
    try:
        pairs: list[list[Any]] = np.broadcast_to(np.asarray(value, object), (ndim, 2)).tolist()
    except ValueError:
        raise ValueError(
            f"pad: {what} is {value!r}, but must be one value, a (before, after) pair, or such a "
            f"pair for each of the {ndim} axes."
        ) from None
    return pairs


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        given = {normalize_axis("pad", a, ndim): width for a, width in pad_width.items()}
        pad_width = [_pairs("pad_width", given.get(axis, 0), 1)[0] for axis in range(ndim)]
    return [
        [_length("pad_width", n, 0) for n in pair] for pair in _pairs("pad_width", pad_width, ndim)
    ]


def _length(what: str, value: Any, least: int) -> int:
    if (length := as_integer("pad", what, value)) < least:
        raise ValueError(f"pad: {what} holds {length}, but must be at least {least}.")
    return length


def _after(xp: Namespace, x: Array, axis: int, width: int, mode: str, setting: Any) -> Array:
    """Return the `width` elements that follow `x` along an axis."""
    size, device = x.shape[axis], device_of(x)
    if mode in ("wrap", "reflect", "symmetric") and size > 1:
        return _continued(xp, x, axis, width, mode, is_odd=setting == "odd")
    if mode in ("constant", "empty"):
        border = _number(xp, setting, x.dtype, device)
    elif mode in _STATISTICS:
        start = 0 if setting is None else max(size - _length("stat_length", setting, 1), 0)
        statistic = getattr(xp, _STATISTICS[mode])
        border = statistic(along(x, axis, slice(start, size)), axis=axis, keepdims=True)
        border = xp.round(border) if xp.isdtype(x.dtype, "integral") else border
    else:
        border = along(x, axis, slice(size - 1, size))
    if mode == "linear_ramp":
        real = working_float(xp, x)
        dtype = xp.result_type(x.dtype, real)
        end = _number(xp, setting, dtype, device)
        steps = xp.arange(width - 1, -1, -1, dtype=real, device=device)
        steps = xp.reshape(steps, replaced((1,) * x.ndim, axis, width))
        border = steps * ((cast(xp, border, dtype) - end) / width) + end
        border = xp.floor(border) if xp.isdtype(x.dtype, "integral") else border
    return xp.broadcast_to(cast(xp, border, x.dtype), replaced(x.shape, axis, width))


def _number(xp: Namespace, value: Any, dtype: Any, device: Any) -> Array:
    if hasattr(value, "shape") and not isinstance(value, np.generic):
        return cast(xp, as_array(xp, "pad", value, device), dtype)
    return xp.full((), value, dtype=dtype, device=device)


def _continued(xp: Namespace, x: Array, axis: int, width: int, mode: str, is_odd: bool) -> Array:
    """Return what follows `x` when it repeats, as it is or mirrored. Each round doubles it."""
    start, skipped = x.shape[axis], int(mode == "reflect")
    while True:
        size = x.shape[axis]
        count = min(start + width - size, size - skipped)
        if mode == "wrap":
            more = along(x, axis, slice(0, count))
        else:
            more = xp.flip(along(x, axis, slice(size - skipped - count, size - skipped)), axis=axis)
        if is_odd:
            more = cast(xp, 2 * along(x, axis, slice(size - 1, size)) - more, x.dtype)
        if count == width:
            return more
        x = xp.concat([x, more], axis=axis)
        if size + count == start + width:
            return along(x, axis, slice(start, start + width))

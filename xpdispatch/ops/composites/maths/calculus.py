"""Differences, integrals, interpolation and logarithmic grids."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_count, normalize_axes, normalize_axis
from xpdispatch.ops.composites.arguments import (
    array_of,
    arrays_of,
    check_cast,
    host_dtype,
    is_array,
)
from xpdispatch.ops.composites.maths.promotion import (
    common,
    common_dtype,
    converted,
    gathered,
    inexact,
    kind,
    operands,
)
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.elementwise import from_parts
from xpdispatch.ops.decompositions.support import (
    along,
    cast,
    check_choice,
    device_of,
    flattened,
    is_complex,
    is_scalar,
    padded,
    refused_where,
    replaced,
)
from xpdispatch.ops.dtypes import promoted_dtype
from xpdispatch.ops.types import Array, ArrayLike, DType, Namespace


@composite()
def gradient(
    xp: Namespace,
    f: ArrayLike,
    *varargs: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    edge_order: int = 1,
) -> Any:
    """Return central differences along each axis: a tuple, or one array for one axis.

    `varargs` are the spacings: one number for all axes, or a number or coordinates for each.
    """
    f = inexact(xp, arrays_of(xp, f, *filter(is_array, varargs))[0])
    axes = normalize_axes("gradient", axis, f.ndim)
    check_choice("gradient", "edge_order", edge_order, (1, 2))
    spacings = [h if is_scalar(h) else array_of(xp, h, device_of(f)) for h in varargs or (1.0,)]
    if len(spacings) == 1 and not getattr(spacings[0], "ndim", 0):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: got {len(spacings)} spacings for {len(axes)} axes.")
    slopes = tuple(_slope(xp, f, i, h, edge_order) for i, h in zip(axes, spacings))
    return slopes[0] if len(slopes) == 1 else slopes


def _slope(xp: Namespace, f: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    def part(x: Array, start: int | None, stop: int | None) -> Array:
        return along(x, axis, slice(start, stop))

    if (size := f.shape[axis]) <= edge_order:
        raise ValueError(f"gradient: axis {axis} has {size} elements, but needs {edge_order + 1}.")
    if not getattr(spacing, "ndim", 0):
        h = spacing if is_scalar(spacing) else cast(xp, spacing, f.dtype)
        slopes = (part(f, 1, None) - part(f, None, -1)) / h
        middle = (part(f, 2, None) - part(f, None, -2)) / (2.0 * h)
        first_share = last_share = 0.5
    elif tuple(spacing.shape) != (size,):
        raise ValueError(
            f"gradient: the coordinates have shape {tuple(spacing.shape)}, but axis {axis} has "
            f"{size} elements. Give one for each, or one number."
        )
    else:
        h = cast(xp, xp.diff(inexact(xp, spacing)), f.dtype)
        h = xp.reshape(h, replaced((1,) * f.ndim, axis, size - 1))
        slopes = (part(f, 1, None) - part(f, None, -1)) / h
        before, after = part(h, None, -1), part(h, 1, None)
        share = before / (before + after)
        # Even steps leave out the element itself, so that a NaN spreads no further than it must.
        even = (part(f, 2, None) - part(f, None, -2)) / (before + after)
        uneven = (1 - share) * part(slopes, None, -1) + share * part(slopes, 1, None)
        middle = xp.where(xp.all(before == after), even, uneven)
        first_share, last_share = part(share, None, 1), 1 - part(share, -1, None)
    first, last = part(slopes, None, 1), part(slopes, -1, None)
    if edge_order == 2:
        first = first + first_share * (first - part(slopes, 1, 2))
        last = last + last_share * (last - part(slopes, -2, -1))
    return xp.concat([first, middle, last], axis=axis)


@composite(scalars=True)
def trapezoid(
    xp: Namespace, y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1
) -> Array:
    """Integrate by the trapezoidal rule, over the points `x` or in steps of `dx`."""
    y = arrays_of(xp, y, *filter(is_array, (x, dx)))[0]
    axis = normalize_axis("trapezoid", axis, y.ndim) - y.ndim
    if x is not None:
        x = array_of(xp, x, device_of(y))
        dx = xp.diff(x, axis=-1 if x.ndim == 1 else axis)
        if x.ndim == 1:
            dx = xp.reshape(dx, replaced((1,) * y.ndim, y.ndim + axis, dx.shape[0]))
    left, right = (along(y, y.ndim + axis, part) for part in (slice(None, -1), slice(1, None)))
    widths, heights = operands(xp, dx, left + right)
    return xp.sum(inexact(xp, widths * heights) / 2.0, axis=axis)


@composite()
def ediff1d(
    xp: Namespace,
    ary: ArrayLike,
    to_end: ArrayLike | None = None,
    to_begin: ArrayLike | None = None,
) -> Array:
    """Return the differences of the flattened array, between `to_begin` and `to_end`."""
    x = flattened(xp, array_of(xp, ary))

    def end(values: ArrayLike | None) -> list[Array]:
        if values is None:
            return []
        values = array_of(xp, values, device_of(x))
        check_cast(xp, "ediff1d", values.dtype, x.dtype, "same_kind")
        return [flattened(xp, cast(xp, values, x.dtype))]

    return xp.concat([*end(to_begin), x[1:] - x[:-1], *end(to_end)])


@composite()
def unwrap(
    xp: Namespace,
    p: ArrayLike,
    discont: float | None = None,
    axis: int = -1,
    *,
    period: float = 6.283185307179586,
) -> Array:
    """Add whole periods, so that no step exceeds `discont` or half a period."""
    p = array_of(xp, p)
    axis = normalize_axis("unwrap", axis, p.ndim)
    steps = converted(xp, xp.diff(p, axis=axis), common_dtype(xp, p, period))
    period = period if is_scalar(period) else period.item()  # type: ignore[attr-defined]
    p = cast(xp, p, steps.dtype)
    half = period / 2 if kind(xp, p) == "f" else period // 2
    wrapped = (steps + half) % period - half
    if 2 * half == period:  # A step of just half a period keeps its sign.
        wrapped = xp.where((wrapped == -half) & (steps > 0), half, wrapped)
    is_small = inexact(xp, xp.abs(steps)) < (period / 2 if discont is None else discont)
    shifts = xp.cumulative_sum(xp.where(is_small, 0, wrapped - steps), axis=axis, dtype=p.dtype)
    return p + padded(xp, shifts, axis, min(p.shape[axis], 1), 0)


@composite(scalars=True)
def interp(
    ns: Namespace,
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: float | None = None,
) -> Array:
    """Interpolate linearly between the points `(xp, fp)`, of which `xp` ascends.

    Beyond the ends the result is `left` and `right`, by default the end values.
    """
    x, knots, values = arrays_of(ns, x, xp, fp)
    if is_complex(ns, x) or is_complex(ns, knots):
        raise TypeError(f"interp: x is {x.dtype} and xp {knots.dtype}, but both must be real.")
    knots = converted(ns, knots, np.float64)
    (values,) = common(ns, values, least=np.float64)
    if knots.ndim != 1 or knots.shape != values.shape or not knots.shape[0]:
        raise ValueError(
            f"interp: xp has shape {tuple(knots.shape)} and fp {tuple(values.shape)}, but they "
            "must be 1-d, of one length and not empty."
        )
    if period is not None:
        if (period := abs(float(period))) == 0:
            raise ValueError("interp: period is 0. Pass None for no period.")
        x, order = cast(ns, x, knots.dtype) % period, ns.argsort(knots % period)
        knots, values = ns.take(knots % period, order), ns.take(values, order)
        knots = ns.concat([knots[-1:] - period, knots, knots[:1] + period])
        values, left, right = ns.concat([values[-1:], values, values[:1]]), None, None
    ends = [
        None if end is None else cast(ns, array_of(ns, end, device_of(x)), values.dtype)
        for end in (left, right)
    ]
    if not is_complex(ns, values):
        return ns._interpolated(x, knots, values, *ends)
    real, imag = (
        ns._interpolated(x, knots, *(None if y is None else part(y) for y in (values, *ends)))
        for part in (ns.real, ns.imag)
    )
    return from_parts(ns, real, imag, values.dtype)


@composite()
def _interpolated(
    xp: Namespace, x: Array, knots: Array, values: Array, left: Array | None, right: Array | None
) -> Array:
    """Return `interp` of real values. All but `x` are in the widest float."""
    x = cast(xp, x, knots.dtype)
    result = values[0] if knots.shape[0] == 1 else _linear(xp, x, knots, values)
    for is_outside, given, end in ((x < knots[0], left, 0), (x > knots[-1], right, -1)):
        result = xp.where(is_outside, values[end] if given is None else given, result)
    return result


def _linear(xp: Namespace, x: Array, knots: Array, values: Array) -> Array:
    segment = xp.searchsorted(knots[1:-1], x, side="right")
    x0, x1, y0, y1 = (gathered(xp, t, segment) for v in (knots, values) for t in (v[:-1], v[1:]))
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    # From an infinite end the line is NaN, so it is drawn from the other, or taken as level.
    y = xp.where(xp.isnan(y), slope * (x - x1) + y1, y)
    y = xp.where(xp.isnan(y) & (y0 == y1) & ~xp.isnan(x), y0, y)
    return xp.where(x == x1, y1, xp.where(x == x0, y0, y))


@composite()
def logspace(
    xp: Namespace,
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DType | None = None,
    axis: int = 0,
) -> Array:
    """Return `base ** linspace(start, stop, num)`. The new axis comes at `axis`."""
    start, stop = operands(xp, start, stop)
    if not is_scalar(base):
        start, stop, base = xp.broadcast_arrays(*arrays_of(xp, start, stop, base))
    powers = xp.pow(*operands(xp, base, ramp(xp, "logspace", start, stop, num, endpoint)))
    return converted(xp, xp.moveaxis(powers, 0, axis), dtype)


@composite()
def geomspace(
    xp: Namespace,
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DType | None = None,
    axis: int = 0,
) -> Array:
    """Return `num` numbers in geometric progression. The new axis comes at `axis`."""
    message = "geomspace: a geometric progression cannot include zero."
    if any(is_scalar(end) and end == 0 for end in (start, stop)):
        raise ValueError(message)
    least = np.float64 if dtype is None else promoted_dtype(host_dtype(xp, dtype), 1.0)
    start, stop = xp.broadcast_arrays(*common(xp, start, stop, least=least))
    start = refused_where(xp, (start == 0) | (stop == 0), start, message)
    sign = xp.sign(start)
    exponents = ramp(xp, "geomspace", xp.log10(start / sign), xp.log10(stop / sign), num, endpoint)
    terms = sign * 10.0**exponents
    if num > 1 and endpoint:  # The ends are exact.
        terms = xp.concat([terms[:-1, ...], stop[None, ...]])
    if num > 0:
        terms = xp.concat([start[None, ...], terms[1:, ...]])
    return converted(xp, xp.moveaxis(terms, 0, axis), dtype)


def ramp(xp: Namespace, op_name: str, start: Array, stop: Array, num: int, endpoint: bool) -> Array:
    """Return `linspace` between arrays, along a new first axis."""
    num = as_count(op_name, "num", num)
    start, stop = xp.broadcast_arrays(*common(xp, start, stop, least=1.0))
    place = xp.reshape(xp.arange(num, device=device_of(start)), (num, *(1,) * start.ndim))
    steps = max(num - bool(endpoint), 1)
    return xp.where(
        place == steps, stop, cast(xp, place, start.dtype) * ((stop - start) / steps) + start
    )

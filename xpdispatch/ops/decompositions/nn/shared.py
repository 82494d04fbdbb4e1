"""Operand checks, and windows along one axis, for all of `nn`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

from xpdispatch.ops.decompositions.support import (
    as_array,
    between,
    device_of,
    floating,
    is_complex,
    padded,
    replaced,
    widened,
)
from xpdispatch.ops.geometry import check_grad_shape
from xpdispatch.ops.types import Array, Namespace


def real_input(xp: Namespace, op_name: str, x: object) -> Array:
    """Check that `x` is a real array, and return it as floats."""
    array = as_array(xp, op_name, x)
    if getattr(array.dtype, "kind", None) == "f":
        return array
    array = floating(xp, array)
    if is_complex(xp, array):
        raise TypeError(f"{op_name}: not defined for {array.dtype}. It takes real numbers.")
    return array


def gradient(xp: Namespace, op_name: str, grad: object, x: Array, shape: Sequence[int]) -> Array:
    """Check the real gradient of a result of `shape`, and return it widened, beside `x`."""
    array = real_input(xp, op_name, as_array(xp, op_name, grad, device_of(x)))
    check_grad_shape(op_name, array.shape, shape)
    return widened(xp, array)


def check_probability(op_name: str, what: str, value: float) -> None:
    """Check that an option is from 0 to 1."""
    if not 0 <= value <= 1:
        raise ValueError(f"{op_name}: {what} is {value!r}, but must be from 0 to 1.")


def total(terms: Sequence[Array]) -> Array:
    """Add arrays in order."""
    return functools.reduce(operator.add, terms)


class Sliding(NamedTuple):
    """`windows` windows of `size` taps along an axis. The first starts at `-before`."""

    axis: int
    length: int
    windows: int
    size: int
    step: int
    before: int
    gap: int = 1

    def taps(self, xp: Namespace, x: Array, border: complex = 0) -> list[Array]:
        """Return, for each tap, what it sees of `x` in every window."""
        axis, length, windows, size, step, before, gap = self
        reach = (windows - 1) * step + 1
        x = padded(xp, x, axis, before, reach + (size - 1) * gap - before - length, border)
        return [between(x, axis, k * gap, k * gap + reach, step) for k in range(size)]

    def overlap_add(self, xp: Namespace, taps: Sequence[Array]) -> Array:
        """Add each tap's values at the places that it reads: the transpose of `taps`.

        Places that are equal modulo the step are summed apart, and then interleaved.
        """
        axis, length, windows, size, step, before, gap = self
        rows = max(windows + (size - 1) * gap // step, -(-(before + length) // step))
        terms: list[list[Array]] = [[] for _ in range(step)]
        for k, tap in enumerate(taps):
            shift, phase = divmod(k * gap, step)
            terms[phase].append(padded(xp, tap, axis, shift, rows - windows - shift))
        phases = [total(each) if each else xp.zeros_like(terms[0][0]) for each in terms]
        whole = xp.stack(phases, axis=axis + 1) if step > 1 else phases[0]
        whole = xp.reshape(whole, replaced(taps[0].shape, axis, rows * step))
        return between(whole, axis, before, before + length)

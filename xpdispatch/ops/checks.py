"""Argument checks shared by backends and decompositions. Each error names the op."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

_ONLY_INT = frozenset([int])


def refuse_masked(op_name: str, values: Any) -> None:
    """Check that a value is no masked array, nor a sequence that holds one."""
    for cls in {*map(type, values)} if isinstance(values, list | tuple) else (type(values),):
        # NumPy imports `ma` at its first use, which only a subclass is worth.
        is_subclass = cls is not np.ndarray and issubclass(cls, np.ndarray)
        if is_subclass and issubclass(cls, np.ma.MaskedArray):
            raise TypeError(f"{op_name}: a masked array would lose its mask. Pass x.filled(value).")


def as_integer(op_name: str, what: str, value: Any) -> int:
    """Return `value`, which may be a NumPy integer or a 0-d integer array, as an int."""
    if not isinstance(value, bool):
        try:
            return operator.index(value)
        except TypeError:
            pass
    raise TypeError(f"{op_name}: {what} must be an integer, not {value!r}.")


def as_count(op_name: str, what: str, value: Any) -> int:
    """Return an integer that must not be negative, as an int."""
    if (count := as_integer(op_name, what, value)) < 0:
        raise ValueError(f"{op_name}: {what} is {count}, but must not be negative.")
    return count


def as_integers(op_name: str, what: str, value: Any) -> tuple[int, ...]:
    """Return an integer, or a sequence of them, as a tuple of ints."""
    if type(value) is tuple and _ONLY_INT.issuperset(map(type, value)):
        return value
    is_sequence = isinstance(value, tuple | list | range) or getattr(value, "ndim", 0) == 1
    items = value if is_sequence else (value,)
    return tuple([n if type(n) is int else as_integer(op_name, what, n) for n in items])


def normalize_axis(op_name: str, axis: Any, ndim: int) -> int:
    """Return `axis` counted from the front.

    Raises:
        numpy.exceptions.AxisError: It is out of range. This is a ValueError and an IndexError.
    """
    index = axis if type(axis) is int else as_integer(op_name, "axis", axis)
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(index, ndim, op_name)
    return index + ndim if index < 0 else index


def normalize_axes(op_name: str, axis: Any, ndim: int) -> tuple[int, ...]:
    """Return an axis, a sequence of distinct axes or None (all) as a tuple, in the order given."""
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is int:
        return (normalize_axis(op_name, axis, ndim),)
    axes = tuple([normalize_axis(op_name, a, ndim) for a in as_integers(op_name, "axis", axis)])
    if len(set(axes)) != len(axes):
        raise ValueError(f"{op_name}: {axis} names an axis twice, in an array of rank {ndim}.")
    return axes


def normalize_shape(op_name: str, shape: Any) -> tuple[int, ...]:
    """Return a size, or a sequence of sizes, as a tuple of ints. None may be negative."""
    sizes = as_integers(op_name, "each size in the shape", shape)
    if sizes and min(sizes) < 0:
        raise ValueError(f"{op_name}: the shape {sizes} has a negative size.")
    return sizes


def broadcast_shapes(op_name: str, *shapes: Sequence[int]) -> tuple[int, ...]:
    """Return the shape that all of `shapes` broadcast to."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = size
            elif size not in (1, result[axis]):
                listed = " and ".join(str(tuple(shape)) for shape in shapes)
                raise ValueError(
                    f"{op_name}: the shapes {listed} cannot be broadcast together. "
                    "Counted from the end, each pair of sizes must be equal or include a 1."
                )
    return tuple(result)


def matmul_shape(op_name: str, shape1: Sequence[int], shape2: Sequence[int]) -> tuple[int, ...]:
    """Return the shape of a matrix product, without the axis that a 1-d operand lacks."""
    problem = None
    if not shape1 or not shape2:
        problem = "Each operand needs an axis; use multiply for scalars"
    elif shape1[-1] != (inner := shape2[-2 if len(shape2) > 1 else 0]):
        problem = f"The inner sizes {shape1[-1]} and {inner} must be equal"
    else:
        try:
            batch = broadcast_shapes(op_name, shape1[:-2], shape2[:-2])
        except ValueError:
            problem = "The axes before the last two must broadcast"
    if problem is not None:
        raise ValueError(
            f"{op_name}: cannot multiply the shapes {tuple(shape1)} and {tuple(shape2)}. {problem}."
        )
    return (*batch, *shape1[-2:-1], *(shape2[-1:] if len(shape2) > 1 else ()))

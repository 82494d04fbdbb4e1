"""The methods that NumPy's arrays have. Each means what it does there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from xpdispatch.backends.opencl.interop.order import laid_out
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array

Axes: TypeAlias = int | tuple[int, ...] | None
Order: TypeAlias = Literal["C", "F", "A", "K"]


def _call(function: Callable[..., Any], *args: Any, **options: Any) -> Array:
    """Call an op, or a NumPy function, which `__array_function__` brings back to the device."""
    result: Array = function(*args, **options)
    return result


def _itself(x: Array) -> Array:
    """Return an array as it is, and a scalar as a copy."""
    return x.copy() if x._is_scalar else x


def _packed(values: tuple[Any, ...]) -> Any:
    """Return what was given as several arguments or as one."""
    return values[0] if len(values) == 1 else values


class Methods:
    """A base of `Array`, which each `self` is."""

    __slots__ = ()

    @property
    def real(self: Any) -> Array:
        """The array itself if it is real, and otherwise a view of its real parts."""
        return _call(xp.real, self)

    @real.setter
    def real(self: Any, value: Any) -> None:
        self._set_part("real", value)

    @property
    def imag(self: Any) -> Array:
        """A view of the imaginary parts, which for a real array are new zeros."""
        return _call(xp.imag, self)

    @imag.setter
    def imag(self: Any, value: Any) -> None:
        if self._dtype.kind != "c":
            raise TypeError(f"imag: an array of {self._dtype} has none to set.")
        self._set_part("imag", value)

    def _set_part(self: Any, name: str, value: Any) -> None:
        if self._is_scalar:
            raise AttributeError(f"{name}: that of a scalar cannot be set. Use xp.asarray(s).")
        getattr(self, name)[...] = value

    def item(self: Any, *index: Any) -> Any:
        """Return the only element, or the one at a flat index or at indices, as a Python number."""
        if index:
            key = _packed(index)
            if not isinstance(key, tuple):
                if not -self.size <= key < self.size:
                    raise IndexError(f"item: index {key} is out of range for size {self.size}.")
                key = np.unravel_index(range(self.size)[key], self._shape)
            self = self[key]
        return self._number("item")

    def tolist(self) -> Any:
        """Download the array as nested lists of Python numbers."""
        return np.asarray(self).tolist()

    def tobytes(self, order: Order = "C") -> bytes:
        """Download the array's elements as bytes."""
        return np.asarray(self if order in ("C", "K", "k") else self.ravel(order)).tobytes()

    def astype(
        self: Any,
        dtype: Any,
        order: Order | None = None,
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        """Return the array as `dtype`."""
        if casting != "unsafe" and not np.can_cast(self._dtype, dtype, casting):
            raise TypeError(
                f"astype: {self._dtype} to {np.dtype(dtype)} is not a {casting!r} cast."
            )
        result = _call(xp.astype, self, dtype, copy=copy)
        return result if order is None else laid_out("astype", result, order, self)

    def fill(self: Any, value: Any) -> None:
        """Set every element to one value."""
        self[...] = value

    def reshape(
        self, *shape: int | Sequence[int], order: Order = "C", copy: bool | None = None
    ) -> Array:
        """Return the elements in another shape: a view, where strides allow."""
        if order == "C":
            return _call(xp.reshape, self, _packed(shape), copy=copy)
        return _call(np.reshape, self, _packed(shape), order=order, copy=copy)

    def flatten(self, order: Order = "C") -> Array:
        """Return a copy of the elements along one axis."""
        return self.ravel(order).copy()

    def transpose(self, *axes: int | Sequence[int] | None) -> Array:
        """Return a view with the axes in another order, by default reversed."""
        return _call(np.transpose, self, _packed(axes) if axes else None)

    def conj(self: Any) -> Array:
        """Return the complex conjugates."""
        return _call(xp.conj, self) if self._dtype.kind == "c" else _itself(self)

    conjugate = conj

    def sort(self: Any, axis: int = -1, kind: str | None = None, *, stable: Any = None) -> None:
        """Sort in place."""
        self[...] = xp.sort(self, axis=axis)

    def nonzero(self) -> tuple[Array, ...]:
        """Return, for each axis, the indices of the elements that are not zero."""
        return tuple(xp.nonzero(self))

    def ravel(self, order: Order = "C") -> Array:
        """Return the elements along one axis: a view, if they are contiguous."""
        return _call(np.ravel, self, order)

    def squeeze(self, axis: Axes = None) -> Array:
        """Return a view without axes of length 1."""
        return _call(np.squeeze, self, axis)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """Return a view with two axes exchanged."""
        return _call(np.swapaxes, self, axis1, axis2)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """Return a view of the diagonals between two axes."""
        return _call(np.diagonal, self, offset, axis1, axis2)

    def repeat(self, repeats: Any, axis: int | None = None) -> Array:
        """Repeat each element."""
        return _call(np.repeat, self, repeats, axis)

    def take(self, indices: Any, axis: int | None = None, out: Any = None, **options: Any) -> Array:
        """Return the elements at some indices."""
        return _call(np.take, self, indices, axis, out, **options)

    def argsort(self, axis: int | None = -1, kind: str | None = None, **options: Any) -> Array:
        """Return the indices that sort the array."""
        return _call(np.argsort, self, axis, kind, **options)

    def searchsorted(self, v: Any, side: str = "left", sorter: Any = None) -> Array:
        """Return where values would go in this sorted array."""
        return _call(np.searchsorted, self, v, side, sorter)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Array:
        """Limit the elements to a range."""
        return _call(np.clip, self, min, max, out)

    def round(self, decimals: int = 0, out: Any = None) -> Array:
        """Round to a number of decimal places."""
        return _call(np.round, self, decimals, out)

    def dot(self, b: Any, out: Any = None) -> Array:
        """Return the product with another array."""
        return _call(np.dot, self, b, out)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1, **options: Any) -> Array:
        """Return the sums of the diagonals."""
        return _call(np.trace, self, offset, axis1, axis2, **options)

    def sum(self, axis: Axes = None, dtype: Any = None, out: Any = None, **options: Any) -> Array:
        """Return the sums over some axes."""
        return _call(np.sum, self, axis, dtype, out, **options)

    def prod(self, axis: Axes = None, dtype: Any = None, out: Any = None, **options: Any) -> Array:
        """Return the products over some axes."""
        return _call(np.prod, self, axis, dtype, out, **options)

    def mean(self, axis: Axes = None, dtype: Any = None, out: Any = None, **options: Any) -> Array:
        """Return the means over some axes."""
        return _call(np.mean, self, axis, dtype, out, **options)

    def var(
        self, axis: Axes = None, dtype: Any = None, out: Any = None, ddof: float = 0, **options: Any
    ) -> Array:
        """Return the variances over some axes."""
        return _call(np.var, self, axis, dtype, out, ddof, **options)

    def std(
        self, axis: Axes = None, dtype: Any = None, out: Any = None, ddof: float = 0, **options: Any
    ) -> Array:
        """Return the standard deviations over some axes."""
        return _call(np.std, self, axis, dtype, out, ddof, **options)

    def max(self, axis: Axes = None, out: Any = None, **options: Any) -> Array:
        """Return the largest elements over some axes."""
        return _call(np.max, self, axis, out, **options)

    def min(self, axis: Axes = None, out: Any = None, **options: Any) -> Array:
        """Return the smallest elements over some axes."""
        return _call(np.min, self, axis, out, **options)

    def all(self, axis: Axes = None, out: Any = None, **options: Any) -> Array:
        """Return whether every element is true."""
        return _call(np.all, self, axis, out, **options)

    def any(self, axis: Axes = None, out: Any = None, **options: Any) -> Array:
        """Return whether any element is true."""
        return _call(np.any, self, axis, out, **options)

    def argmax(self, axis: int | None = None, out: Any = None, **options: Any) -> Array:
        """Return where the first largest element is."""
        return _call(np.argmax, self, axis, out, **options)

    def argmin(self, axis: int | None = None, out: Any = None, **options: Any) -> Array:
        """Return where the first smallest element is."""
        return _call(np.argmin, self, axis, out, **options)

    def cumsum(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
        """Return the running sums."""
        return _call(np.cumsum, self, axis, dtype, out)

    def cumprod(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
        """Return the running products."""
        return _call(np.cumprod, self, axis, dtype, out)

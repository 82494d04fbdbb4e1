"""The methods that NumPy's arrays have. Each means what it does there."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from xpdispatch.backends.opencl.interop import memory
from xpdispatch.backends.opencl.interop.calls import store
from xpdispatch.backends.opencl.interop.flat import Flat
from xpdispatch.backends.opencl.interop.order import checked_order, is_fortran, laid_out
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Handle

Axes: TypeAlias = int | tuple[int, ...] | None
Order: TypeAlias = Literal["C", "F", "A", "K"]


def _packed(values: tuple[Any, ...]) -> Any:
    """Return what was given as several arguments or as one."""
    return values[0] if len(values) == 1 else values


class Methods(Handle):
    """A base of `Array`, which each `self` is."""

    __slots__ = ()

    def _apply(self, function: Callable[..., Any], *args: Any, **options: Any) -> Self:
        """Call an op, or a NumPy function, which `__array_function__` brings back to the device."""
        result: Self = function(self, *args, **options)
        return result

    def _itself(self) -> Self:
        """Return an array as it is, and a scalar as a copy."""
        return self.copy() if self._is_scalar else self

    @property
    def real(self) -> Self:
        """The array itself if it is real, and otherwise a view of its real parts."""
        return self._apply(xp.real)

    @real.setter
    def real(self, value: Any) -> None:
        self._set_part("real", value)

    @property
    def imag(self) -> Self:
        """A view of the imaginary parts, which for a real array are new zeros."""
        return self._apply(xp.imag)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self._dtype.kind != "c":
            raise TypeError(f"imag: an array of {self._dtype} has none to set.")
        self._set_part("imag", value)

    def _set_part(self, name: str, value: Any) -> None:
        if self._is_scalar:
            raise AttributeError(f"{name}: that of a scalar cannot be set. Use xp.asarray(s).")
        getattr(self, name)[...] = value

    def item(self, *index: Any) -> Any:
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

    def get(self, stream: None = None, order: Order = "C", out: Any = None) -> Any:
        """Download the array, as CuPy's method does: into a new ndarray, or into `out`."""
        if stream is not None:
            raise ValueError(f"get: got stream={stream!r}, but a device has one queue.")
        if out is not None:
            return store("get", self, out, "no")
        return np.asarray(self, order="F" if is_fortran(self, checked_order("get", order)) else "C")

    def tofile(self, file: Any, sep: str = "", format: str = "%s") -> None:
        """Download the array, and write its elements to a file."""
        np.asarray(self).tofile(file, sep, format)

    def dumps(self) -> bytes:
        """Return the array's pickle."""
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        """Write the array's pickle to an open file or a path."""
        (file.write if hasattr(file, "write") else Path(file).write_bytes)(self.dumps())

    def view(self, dtype: Any = None) -> Self:
        """Return an array that shares this one's memory, and may see it as another dtype.

        After a view of another dtype, ops on that memory run at once, as after `to_pyopencl`.
        """
        if dtype is None or np.dtype(dtype) == self._dtype:
            return self._view(self._where())
        return self._apply(memory.reinterpreted, dtype)

    @property
    def flat(self) -> Flat:
        """The elements in C order, to iterate over, index and assign to."""
        return Flat(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        Flat(self)[:] = values

    @property
    def flags(self) -> memory.Flags:
        """How the array lies in memory, and whether it can be written."""
        return memory.Flags(self)

    def setflags(self, write: bool | None = None, align: Any = None, uic: Any = None) -> None:
        """Make the array, and later views of it, writable or read-only."""
        if uic or (align is not None and not align):
            raise ValueError(f"setflags: got {align=} and {uic=}, but only `write` can be set.")
        if write is not None:
            memory.set_writeable(self, write)

    @property
    def base(self) -> Self | None:
        """The array whose memory a view shares; None if this array owns its memory."""
        return memory.base_of(self)  # type: ignore[return-value]

    shape = Handle.shape.setter(memory.set_shape)  # type: ignore[attr-defined]

    def astype(
        self,
        dtype: Any,
        order: Order | None = None,
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Self:
        """Return the array as `dtype`."""
        if casting != "unsafe" and not np.can_cast(self._dtype, dtype, casting):
            raise TypeError(
                f"astype: {self._dtype} to {np.dtype(dtype)} is not a {casting!r} cast."
            )
        result = self._apply(xp.astype, dtype, copy=copy)
        return result if order is None else laid_out("astype", result, order, self)

    def byteswap(self, inplace: bool = False) -> Self:
        """Reverse the bytes of each element, in a new array or in this one."""
        swapped = self._apply(memory.byteswapped)
        if not inplace:
            return swapped
        self[...] = swapped
        return self

    def resize(self, *shape: int | Sequence[int], refcheck: bool = True) -> None:
        """Change the size in place, cutting elements off or adding zeros at the end."""
        if shape and shape[0] is not None:
            memory.resize(self, _packed(shape))

    def fill(self, value: Any) -> None:
        """Set every element to one value."""
        if np.ndim(value):
            raise ValueError(
                f"fill: the value has shape {np.shape(value)}, but must be one number. "
                "To fill from an array, write x[...] = value."
            )
        self[...] = value

    def reshape(
        self, *shape: int | Sequence[int], order: Order = "C", copy: bool | None = None
    ) -> Self:
        """Return the elements in another shape: a view, where strides allow."""
        if order == "C":
            return self._apply(xp.reshape, _packed(shape), copy=copy)
        return self._apply(np.reshape, _packed(shape), order=order, copy=copy)

    def flatten(self, order: Order = "C") -> Self:
        """Return a copy of the elements along one axis."""
        return self.ravel(order).copy()

    def transpose(self, *axes: int | Sequence[int] | None) -> Self:
        """Return a view with the axes in another order, by default reversed."""
        return self._apply(xp.transpose, _packed(axes) if axes else None)

    def conj(self) -> Self:
        """Return the complex conjugates."""
        return self._apply(xp.conj) if self._dtype.kind == "c" else self._itself()

    conjugate = conj

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: Any = None) -> None:
        """Sort in place."""
        self[...] = xp.sort(self, axis=axis)

    def partition(self, kth: Any, axis: int = -1, kind: str = "introselect") -> None:
        """Put the `kth` elements in their sorted places, with none larger before them."""
        self[...] = self._apply(np.partition, kth, axis, kind)

    def argpartition(self, kth: Any, axis: int | None = -1, kind: str = "introselect") -> Self:
        """Return the indices that partition the array."""
        return self._apply(np.argpartition, kth, axis, kind)

    def choose(self, *choices: Any, out: Any = None, mode: str = "raise") -> Self:
        """Return for each element that of the choice which it numbers."""
        return self._apply(np.choose, _packed(choices), out, mode)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Self:
        """Return the slices along an axis for which a condition holds."""
        result: Self = np.compress(condition, self, axis, out)
        return result

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """Set the elements at some flat indices."""
        self._apply(np.put, indices, values, mode)

    def nonzero(self) -> tuple[Self, ...]:
        """Return, for each axis, the indices of the elements that are not zero."""
        return tuple(xp.nonzero(self))

    def ravel(self, order: Order = "C") -> Self:
        """Return the elements along one axis: a view, if they are contiguous."""
        return self._apply(xp.ravel, order)

    def squeeze(self, axis: Axes = None) -> Self:
        """Return a view without axes of length 1."""
        return self._apply(np.squeeze, axis)

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        """Return a view with two axes exchanged."""
        return self._apply(xp.swapaxes, axis1, axis2)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """Return a view of the diagonals between two axes."""
        return self._apply(xp.diagonal, offset, axis1, axis2)

    def repeat(self, repeats: Any, axis: int | None = None) -> Self:
        """Repeat each element."""
        return self._apply(np.repeat, repeats, axis)

    def take(
        self, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
    ) -> Self:
        """Return the elements at some indices."""
        return self._apply(np.take, indices, axis, out, mode)

    def argsort(self, axis: int | None = -1, *rest: Any, **options: Any) -> Self:
        """Return the indices that sort the array."""
        return self._apply(np.argsort, axis, *rest, **options)

    def searchsorted(self, v: Any, side: str = "left", sorter: Any = None) -> Self:
        """Return where values would go in this sorted array."""
        return self._apply(np.searchsorted, v, side, sorter)

    def clip(self, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Self:
        """Limit the elements to a range."""
        return self._apply(np.clip, min, max, out, **options)

    def round(self, decimals: int = 0, out: Any = None) -> Self:
        """Round to a number of decimal places."""
        return self._apply(np.round, decimals, out)

    def dot(self, b: Any, out: Any = None) -> Self:
        """Return the product with another array."""
        return self._apply(xp.dot, b) if out is None else self._apply(np.dot, b, out)

    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
    ) -> Self:
        """Return the sums of the diagonals."""
        return self._apply(np.trace, offset, axis1, axis2, dtype, out)

    def _reduce(self, name: str, axis: Any, rest: tuple[Any, ...], options: dict[str, Any]) -> Self:
        """Call NumPy's reduction, or for a call that the standard has, its op: that is quicker."""
        is_plain = not rest and options.keys() <= {"keepdims"}
        if is_plain and self.ndim and self._dtype.kind != "c":
            result: Self = getattr(xp, name)(self, axis=axis, **options)
            return result
        return self._apply(getattr(np, name), axis, *rest, **options)

    def sum(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return the sums over some axes. The options are `numpy.sum`'s."""
        return self._reduce("sum", axis, rest, options)

    def prod(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return the products over some axes. The options are `numpy.prod`'s."""
        return self._reduce("prod", axis, rest, options)

    def mean(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return the means over some axes. The options are `numpy.mean`'s."""
        return self._reduce("mean", axis, rest, options)

    def var(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return the variances over some axes. The options are `numpy.var`'s."""
        return self._reduce("var", axis, rest, options)

    def std(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return the standard deviations over some axes. The options are `numpy.std`'s."""
        return self._reduce("std", axis, rest, options)

    def max(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return the largest elements over some axes. The options are `numpy.max`'s."""
        return self._reduce("max", axis, rest, options)

    def min(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return the smallest elements over some axes. The options are `numpy.min`'s."""
        return self._reduce("min", axis, rest, options)

    def all(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return whether every element is true. The options are `numpy.all`'s."""
        return self._reduce("all", axis, rest, options)

    def any(self, axis: Axes = None, *rest: Any, **options: Any) -> Self:
        """Return whether any element is true. The options are `numpy.any`'s."""
        return self._reduce("any", axis, rest, options)

    def argmax(self, axis: int | None = None, *rest: Any, **options: Any) -> Self:
        """Return where the first largest element is. The options are `numpy.argmax`'s."""
        return self._reduce("argmax", axis, rest, options)

    def argmin(self, axis: int | None = None, *rest: Any, **options: Any) -> Self:
        """Return where the first smallest element is. The options are `numpy.argmin`'s."""
        return self._reduce("argmin", axis, rest, options)

    def cumsum(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> Self:
        """Return the running sums."""
        return self._apply(np.cumsum, axis, dtype, out)

    def cumprod(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> Self:
        """Return the running products."""
        return self._apply(np.cumprod, axis, dtype, out)

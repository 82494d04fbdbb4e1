"""The special methods beyond `ArrayProtocol`'s, by which other libraries reach an array."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

import numpy as np

from xpdispatch.backends.opencl import pickled
from xpdispatch.backends.opencl.interop import (
    dlpack,
    functions,
    hashing,
    pickling,
    printing,
    ufuncs,
)
from xpdispatch.backends.opencl.state.handle import Array

F = TypeVar("F", bound=Callable[..., Any])


def _refusing_old_numpy(export: F) -> F:
    """Make `numpy.from_dlpack(x)` raise `BufferError`, as it does by itself from NumPy 2.5.

    Before that it meets a device's capsule with a `RuntimeError`, which callers that would
    otherwise try `numpy.asarray` do not expect. Its call is known by its keywords' order.
    """
    if np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        return export

    @functools.wraps(export)
    def checked(self: Array, /, **options: Any) -> Any:
        if list(options) == ["dl_device", "copy", "max_version"] and options["dl_device"] is None:
            raise BufferError(
                f"numpy.from_dlpack: the array is on {self.device}, which NumPy cannot share. "
                "Pass device='cpu' for a copy."
            )
        return export(self, **options)

    return cast(F, checked)


class Protocols:
    """A base of `Array`, which each `self` is. The package `interop` does the work."""

    __slots__ = ()

    # Libraries that ask this, and not `__array_ufunc__`, then leave an operator to us.
    __array_priority__ = 100.0

    # A NumPy scalar on an operator's left comes this way, so no call comes in between.
    __array_ufunc__: Any = ufuncs.apply

    def __array_function__(
        self: Any, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
    ) -> Any:
        """Compute a NumPy function on the device, or else through the host fallback."""
        return functions.call(self, function, types, args, kwargs)

    @_refusing_old_numpy
    def __dlpack__(
        self: Any,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Return a DLPack capsule: of the buffer itself, or of a copy for `dl_device=(1, 0)`."""
        return dlpack.to_capsule(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self: Any, /) -> tuple[int, int]:
        """Return 4, which is DLPack's code for OpenCL, and the device's number."""
        return dlpack.device_of(self)

    def __dask_tokenize__(self: Any) -> object:
        """Name the values for Dask, which would otherwise download them all to hash them."""
        return hashing.fingerprint(self)

    def __reduce__(self: Any) -> Any:
        if self._is_scalar:
            return operator.getitem, (self[...], ())
        return pickled.load, (pickled.FORMAT, *pickling.saved(self))

    def __copy__(self: Any) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Any:
        return self.__copy__()

    def __repr__(self: Any) -> str:
        return printing.to_repr(self)

    def __str__(self: Any) -> str:
        return printing.to_str(self)

    def __format__(self: Any, spec: str, /) -> str:
        return printing.to_format(self, spec)

    def __round__(self: Any, ndigits: int | None = None, /) -> Any:
        return round(self.item()) if ndigits is None else self.round(ndigits)

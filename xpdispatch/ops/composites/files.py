"""Files and printing, which NumPy does on the host under the fallback policy."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from typing import Any

from xpdispatch.ops.declaration import on_host
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@on_host
def load(xp: Namespace, file: Any, *args: Any, **options: Any) -> Any:
    """Read the array of a .npy file. The arrays of a .npz file stay NumPy's."""


@on_host
def loadtxt(xp: Namespace, fname: Any, *args: Any, **options: Any) -> Any:
    """Read an array from rows of text."""


@on_host
def fromfile(xp: Namespace, file: Any, *args: Any, **options: Any) -> Any:
    """Read a vector from raw bytes or text."""


@on_host
def save(xp: Namespace, file: Any, arr: ArrayLike, *args: Any, **options: Any) -> None:
    """Write an array to a .npy file."""


@on_host
def savetxt(xp: Namespace, fname: Any, X: ArrayLike, *args: Any, **options: Any) -> None:
    """Write an array as rows of text."""


@on_host
def savez(xp: Namespace, file: Any, *args: ArrayLike, **kwds: Any) -> None:
    """Write arrays to a .npz file."""


@on_host
def savez_compressed(xp: Namespace, file: Any, *args: ArrayLike, **kwds: Any) -> None:
    """Write arrays to a compressed .npz file."""


@on_host
def array_repr(xp: Namespace, arr: Array, *args: Any, **options: Any) -> Any:
    """Return NumPy's `repr` of the values."""


@on_host
def array_str(xp: Namespace, a: Array, *args: Any, **options: Any) -> Any:
    """Return NumPy's `str` of the values."""

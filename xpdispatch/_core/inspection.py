"""The standard's inspection API, answered from a `Backend`."""

from __future__ import annotations

from typing import Any

from xpdispatch._core.backend import Backend
from xpdispatch._core.placement import default_device, own_device


class _Devices(tuple[Any, ...]):
    """A tuple that can be joined to a list, as the list of the standard before 2025.12 could."""

    __slots__ = ()

    def __add__(self, other: Any) -> Any:
        return [*self, *other] if isinstance(other, list) else tuple(self) + other

    def __radd__(self, other: list[Any]) -> list[Any]:
        return [*other, *self] if isinstance(other, list) else NotImplemented


class NamespaceInfo:
    """What `xp.__array_namespace_info__()` returns."""

    def __init__(self, backend: Backend, xp: Any) -> None:
        self._backend = backend
        self._xp = xp

    def capabilities(self) -> dict[str, Any]:
        """Return which optional parts of the standard the backend has."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": self._backend.max_dimensions,
        }

    def default_device(self) -> Any:
        """Return the device on which arrays are made when none is named."""
        return self._backend.native_device(default_device(self._backend))

    def devices(self) -> tuple[Any, ...]:
        """Return the backend's usable devices."""
        return _Devices(map(self._backend.native_device, self._backend.devices()))

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        """Return the dtype of each kind that ops choose on `device` when none is named."""
        names = self._backend.dtypes(own_device("default_dtypes", self._backend, device))
        xp = self._xp
        integer = xp.int64 if "int64" in names else xp.int32
        return {
            "real floating": xp.float64 if "float64" in names else xp.float32,
            "complex floating": xp.complex128 if "complex128" in names else xp.complex64,
            "integral": integer,
            "indexing": integer,
        }

    def dtypes(
        self, *, device: Any = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, Any]:
        """Return, by name, the standard's dtypes of that kind which `device` supports."""
        names = self._backend.dtypes(own_device("dtypes", self._backend, device))
        dtypes = {name: getattr(self._xp, name) for name in names}
        return {n: d for n, d in dtypes.items() if kind is None or self._xp.isdtype(d, kind)}

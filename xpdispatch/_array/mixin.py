"""The standard's array object, made from a backend's ops."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from xpdispatch._array import views
from xpdispatch._array.protocol import ArrayProtocol, check_in_place
from xpdispatch._array.results import adapt_op
from xpdispatch._core.device import Device
from xpdispatch._core.dispatch import get_namespace
from xpdispatch._core.owners import backend_of
from xpdispatch._core.transfer import to_device
from xpdispatch._plugins.discovery import owner_of
from xpdispatch.ops.dtypes import Bfloat16Scalar
from xpdispatch.ops.indexing.cells import assigned_value, read, selected_cells
from xpdispatch.ops.indexing.keys import Layout, parse_key


class ArrayMixin(ArrayProtocol, ABC):
    """Gives an array type its operators, indexing and conversions, from its backend's ops.

    A subclass has `shape`, `dtype` and `device`, implements `_assign`, and is among its plugin's
    `array_types`. DLPack is left to it. Indexing is NumPy's, with its views and scalars, but shares
    no memory: it gathers with `take`, and a write computes the array and its views anew.
    """

    __array_ufunc__ = None  # NumPy's operators then leave the operation to ours.

    _is_scalar = False
    _adapt_op = staticmethod(adapt_op)  # The core passes the backend's own ops through this.

    @abstractmethod
    def _assign(self, value: Self, /) -> None:
        """Take the elements of `value`, which has this array's shape, dtype and device."""

    @property
    def _op_table(self) -> Any:
        return get_namespace(self)

    def _host_copy(self) -> np.ndarray[Any, Any]:
        return np.array(to_device(self, "numpy"))

    def _place_in_memory(self) -> tuple[Any, Layout]:
        return views.place_of(self)

    def _operate(
        self, op_name: str, other: Any, /, *, is_reflected: bool = False, in_place: bool = False
    ) -> Any:
        xp = get_namespace(self)
        if isinstance(other, np.number | np.bool_ | Bfloat16Scalar):
            other = xp.asarray(other, device=self.device)
        elif not isinstance(other, int | float | complex):
            if isinstance(other, np.ndarray | np.generic) or backend_of(other) is None:
                return super()._operate(
                    op_name, other, is_reflected=is_reflected, in_place=in_place
                )
            xp = get_namespace(self, other)  # Refuses another backend's array, as `==` would not.
        return getattr(xp, op_name)(*((other, self) if is_reflected else (self, other)))

    def _store_result(self, op_name: str, result: Any, /) -> Any:
        check_in_place(op_name, self, result)
        xp = get_namespace(self)
        views.write(xp, *views.place_of(self), xp.astype(result, self.dtype, copy=False))
        return self

    def to_device(self, device: Device | str, /, *, stream: None = None) -> Any:
        """Return the array on a device of any backend."""
        if stream is not None:
            raise ValueError(f"to_device: got stream={stream!r}, but this array has no streams.")
        return to_device(self, device)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        """Return the backend's namespace."""
        # Without this, `get_namespace` would take it for a foreign array and ask again.
        if owner_of(type(self)) is None:
            raise TypeError(
                f"{type(self).__name__} belongs to no backend. Install a plugin that lists it in "
                "array_types; `xpdispatch doctor` reports broken ones."
            )
        return super().__array_namespace__(api_version=api_version)

    def __getstate__(self) -> Any:
        state: Any = super().__getstate__()
        own, slots = state if type(state) is tuple else (state, None)
        own = {name: value for name, value in (own or {}).items() if name not in views.LINKS}
        return own if slots is None else (own, slots)

    def __repr__(self) -> str:
        name = type(self).__name__
        values = np.array2string(np.asarray(self), separator=", ", prefix=f"{name}(")
        return f"{name}({values}, dtype={self.dtype}, device={str(self.device)!r})"

    def __getitem__(self, key: Any, /) -> Any:
        xp, (root, layout) = get_namespace(self), views.place_of(self)
        items = key if isinstance(key, tuple) else (key,)
        parsed = parse_key("index", layout, items, type(self))
        if parsed.picks:
            cells = selected_cells(xp, "index", parsed, self.device)
            result = views.detached(read(xp, root, cells))
        elif parsed.rest == layout:
            result = xp.astype(self, self.dtype, copy=True)
        else:
            result = views.detached(views.read_view(xp, root, parsed.rest))
        is_element = not result.shape and not any(item is ... for item in items)
        result.__dict__["_is_scalar"] = is_element
        if not is_element and parsed.has_only_scalars:
            moved = sum(int(pick.values) % pick.sizes[0] * pick.strides[0] for pick in parsed.picks)
            views.link(result, root, parsed.rest._replace(offset=parsed.rest.offset + moved))
        return result

    def __setitem__(self, key: Any, value: Any, /) -> None:
        xp, (root, layout) = get_namespace(self), views.place_of(self)
        parsed = parse_key("index", layout, key if isinstance(key, tuple) else (key,), type(self))
        where = selected_cells(xp, "index", parsed, self.device) if parsed.picks else parsed.rest
        views.write(xp, root, where, assigned_value(xp, self, value, where.shape))

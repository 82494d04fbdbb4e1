"""What NumPy's arrays tell and change about their memory: `base`, `flags`, `view` and `shape`."""

from __future__ import annotations

import contextlib
import math
from typing import Any
from weakref import ref

import numpy as np

from xpdispatch.backends.opencl.dtypes import is_half
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.layout import contiguous
from xpdispatch.backends.opencl.interop.order import flags_of, stand_in
from xpdispatch.backends.opencl.interop.sharing import adopt, export
from xpdispatch.backends.opencl.ops.arguments import as_dtype
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.runtime.sharing import Strided
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.indirect import reaching
from xpdispatch.plugin import normalize_shape


def base_of(x: Array) -> Array | None:
    """Return the array that owns a view's memory. If that is gone, another takes its place."""
    if x._node is not None:
        return None
    root = x._storage.root
    owner: Array | None = root.owner() if root.owner else None
    if owner is None or owner._node is not None or owner._storage.root is not root:
        if x._is_scalar:
            return None
        owner = x._view(contiguous(root.node.shape))
        owner._storage, owner._dtype = root, root.node.dtype
        root.owner = ref(owner)
    return None if owner is x else owner


class Flags:
    """NumPy's `flags`, as attributes and by key. Only `writeable` can be set."""

    __slots__ = ("_array", "_flags", "_own")

    def __init__(self, x: Array) -> None:
        self._array, self._flags = x, flags_of(x)
        self._own = {"owndata": base_of(x) is None, "writeable": not x._is_read_only()}

    @property
    def writeable(self) -> bool:
        """Whether the array, and the views that are made of it from now on, take writes."""
        return self._own["writeable"]

    @writeable.setter
    def writeable(self, value: bool) -> None:
        set_writeable(self._array, value)
        self._own["writeable"] = bool(value)

    def __setitem__(self, key: str, value: bool) -> None:
        if key not in ("W", "WRITEABLE"):
            raise KeyError(f"flags: cannot set {key!r}. Only 'WRITEABLE' can be set.")
        self.writeable = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("behaved", "carray", "farray") and not self._own["writeable"]:
            return False
        return self._own[name] if name in self._own else getattr(self._flags, name)

    def __getitem__(self, key: str) -> Any:
        name = {"O": "owndata", "W": "writeable"}.get(key, key.lower())
        return self._own[name] if name in self._own else self._flags[key]

    def __repr__(self) -> str:
        names = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED")
        return "".join(f"  {name} : {self[name]}\n" for name in names)


def set_read_only(x: Array, is_read_only: bool) -> None:
    """Make an array, and its later views, refuse or take writes. An empty one has none."""
    if x.size:
        storage = x._shared()
        x._storage = reaching(storage.root, storage.indices, storage.has_parts, is_read_only)


def set_writeable(x: Array, is_writeable: bool) -> None:
    """Set the flag, as far as NumPy lets a user."""
    if x._is_scalar:
        raise ValueError("setflags: those of a scalar cannot be set. Use xp.asarray(s).")
    if bool(is_writeable) != x._is_read_only():
        return
    if log := recording():
        raise log.refuse("sets an array's flags", "Set them outside the function")
    if is_writeable and (base := base_of(x)) is not None and base._is_read_only():
        raise ValueError("setflags: this view's base is read-only. Write to a copy of it.")
    if is_writeable and _overlaps_itself(x):
        raise ValueError("setflags: this view's elements share memory. Write to a copy of it.")
    set_read_only(x, not is_writeable)


def _overlaps_itself(x: Array) -> bool:
    """Return whether some axis steps into the span of those with shorter strides."""
    shape, strides, _ = x._where()
    span = 0
    for step, size in sorted((abs(step), size) for step, size in zip(strides, shape) if size > 1):
        if step <= span:
            return True
        span += step * (size - 1)
    return False


def set_shape(x: Array, shape: Any) -> None:
    """Reshape an array in place."""
    if x._is_scalar:
        raise AttributeError("shape: that of a scalar cannot be set. Use xp.reshape.")
    if log := recording():
        raise log.refuse("changes an array's shape in place", "Use x = x.reshape(shape)")
    view = xp.reshape(x, shape)
    if not x.size:
        x._node = view._read()
    elif view._shared() is x._shared():
        x._layout = view._layout
    else:
        raise AttributeError(
            f"shape: this view of shape {x.shape} must be copied to take the shape "
            f"{view.shape}. Use x = x.reshape(shape)."
        )
    x._shape = view._shape


def resize(x: Array, shape: Any) -> None:
    """Give an array another size in place: its first elements, and then zeros."""
    size = math.prod(shape := normalize_shape("resize", shape))
    if not flags_of(x).c_contiguous or x._is_scalar or (size != x.size and base_of(x) is not None):
        raise ValueError(
            f"resize: this array of shape {x.shape} does not own contiguous memory. "
            "Resize a copy, or use xp.resize."
        )
    if size == x.size:
        set_shape(x, shape)
        return
    if log := recording():
        raise log.refuse("resizes an array in place", "Use xp.resize or xp.pad")
    x._check_writable("resize")
    kept = xp.reshape(x, (x.size,))[:size]
    node = xp.reshape(xp.pad(kept, (0, size - kept.size)), shape)._value()._read()
    x._node, x._shape = node, shape
    with contextlib.suppress(AttributeError):
        del x._storage  # It would keep the old memory.


def byteswapped(x: Array) -> Array:
    """Return an array with the bytes of each real number in reverse order."""
    width = x.itemsize // (2 if x.dtype.kind == "c" else 1)
    if width == 1 or not x.size:
        return x.copy()
    if is_half(x.dtype):  # Kernels copy it as float32, which changes the bits of some NaNs.
        raise TypeError(f"byteswap: {x.dtype} would lose bits. Use x.view(xp.uint16).byteswap().")
    octets = reinterpreted(xp.reshape(x._value(), (-1,)), np.uint8)
    swapped = xp.reshape(xp.reshape(octets, (-1, width))[:, ::-1], (-1,), copy=True)
    result: Array = xp.reshape(reinterpreted(swapped, x.dtype), x.shape, copy=True)
    return result._value() if x._is_scalar else result


def reinterpreted(x: Array, dtype: Any) -> Array:
    """Return a view of an array's bytes as another dtype."""
    dtype = as_dtype("view", dtype, x._context)
    if dtype.kind == "b":  # Kernels rely on 0 and 1.
        raise TypeError(f"view: the bytes of {x.dtype} may be no bools. Use x != 0.")
    try:
        model = stand_in(x.dtype, x.shape, x.strides).view(dtype)
        if x._is_scalar:
            return reinterpreted(xp.asarray(x), dtype)._value()
        buffer, where = export(x)
        layout = Strided(model.shape, dtype, model.strides, where.offset)
        view = adopt("view", x._context, buffer, layout)
    except (ValueError, BufferError) as error:
        raise ValueError(
            f"view: cannot see this {x.dtype} array of shape {x.shape} as {dtype}: {error}"
        ) from None
    set_read_only(view, x._is_read_only())
    return view

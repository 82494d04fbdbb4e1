"""What NumPy's arrays tell and change about their memory: `base`, `flags`, `view` and `shape`."""

from __future__ import annotations

from typing import Any
from weakref import ref

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.layout import contiguous
from xpdispatch.backends.opencl.interop.order import flags_of
from xpdispatch.backends.opencl.interop.sharing import adopt, export
from xpdispatch.backends.opencl.ops.arguments import as_dtype
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.runtime.sharing import Strided
from xpdispatch.backends.opencl.state.handle import Array


def base_of(x: Array) -> Array | None:
    """Return the array that owns a view's memory. If that is gone, another takes its place."""
    if x._node is not None:
        return None
    root = x._storage.root
    owner: Array | None = root.owner() if root.owner else None
    if owner is None or owner._node is not None or owner._storage is not root:
        if x._is_scalar:
            return None
        owner = x._view(contiguous(root.node.shape))
        owner._storage, owner._dtype = root, root.node.dtype
        root.owner = ref(owner)
    return None if owner is x else owner


class Flags:
    """NumPy's `flags`, as attributes and by key. None of them can be set."""

    __slots__ = ("_flags", "_own")

    def __init__(self, x: Array) -> None:
        self._flags = flags_of(x)
        self._own = {"owndata": base_of(x) is None, "writeable": not x._is_broadcast()}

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


def set_shape(x: Array, shape: Any) -> None:
    """Reshape an array in place."""
    if x._is_scalar:
        raise AttributeError("shape: that of a scalar cannot be set. Use xp.reshape.")
    if log := recording():
        raise log.refuse_read()  # A replay would leave the caller's array as it was.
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


def reinterpreted(x: Array, dtype: Any) -> Array:
    """Return a view of an array's bytes as another dtype."""
    dtype = as_dtype("view", dtype, x._context)
    if dtype.kind == "b":  # Kernels rely on 0 and 1.
        raise TypeError(f"view: the bytes of {x.dtype} may be no bools. Use x != 0.")
    try:
        model = as_strided(np.empty(1, x.dtype), x.shape, x.strides).view(dtype)
        if x._is_scalar:
            return reinterpreted(xp.asarray(x), dtype)._value()
        buffer, where = export(x)
        layout = Strided(model.shape, dtype, model.strides, where.offset)
        return adopt("view", x._context, buffer, layout)
    except (ValueError, BufferError) as error:
        raise ValueError(
            f"view: cannot see this {x.dtype} array of shape {x.shape} as {dtype}: {error}"
        ) from None

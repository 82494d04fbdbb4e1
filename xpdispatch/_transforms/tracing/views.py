"""NumPy's views, for traced arrays. A write makes a new value, from which views are read again."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xpdispatch.ops.indexing.keys import in_c_order
from xpdispatch.ops.rules.shapes import inverse_permutation
from xpdispatch.ops.rules.table import GETITEM

VIEW_OPS = frozenset({GETITEM, "broadcast_to", "imag", "permute_dims", "real", "reshape"})
"""All other views are made of these."""


class View:
    """How an array comes from its parent, and how many writes to their root it has seen."""

    __slots__ = ("arguments", "op_name", "parent", "root", "version")

    def __init__(self, parent: Any, op_name: str, arguments: tuple[Any, ...]) -> None:
        self.parent, self.op_name, self.arguments = parent, op_name, arguments
        self.root: Any = parent if parent._view is None else parent._view.root
        self.version: int = self.root._version

    def read(self) -> Any:
        """Return the view's elements as they are now."""
        self.version = self.root._version
        return self.parent._tracer.bind(self.op_name, (self.parent, *self.arguments), {})

    def with_elements(self, values: Any) -> Any:
        """Return what the parent is after a write of the whole view."""
        parent, bind = self.parent, self.parent._tracer.bind
        if self.op_name == GETITEM:
            return bind("_updated", (parent, self.arguments[0], values, "set"), {})
        if self.op_name == "reshape":
            return bind("reshape", (values, parent.shape), {})
        if self.op_name == "permute_dims":
            return bind("permute_dims", (values, inverse_permutation(self.arguments[0])), {})
        raise ValueError(
            f"assignment: under grad and vmap the result of {self.op_name} is read-only. "
            "Write to a copy, from xp.asarray(x, copy=True)."
        )


def stand_in(x: Any) -> np.ndarray[Any, Any]:
    """Return bytes that lie as a traced array would in NumPy, with no memory behind them."""
    steps = []
    while x._view is not None:
        steps.append(x._view)
        x = x._view.parent
    ghost: Any = as_strided(np.empty(1, np.int8), x.shape, in_c_order(x.shape).strides)
    for step in reversed(steps):
        if step.op_name == GETITEM:  # Which element an integer picks changes no stride.
            key = [0 if hasattr(item, "dtype") else item for item in step.arguments[0]]
            ghost = ghost[(*key,) if ... in key else (*key, ...)]
        elif step.arguments:
            ghost = getattr(np, step.op_name)(ghost, step.arguments[0])
    result: np.ndarray[Any, Any] = ghost
    return result


def can_reshape_in_place(x: Any, shape: tuple[int, ...]) -> bool:
    """Return whether NumPy's `reshape` would give a view."""
    if x._view is not None:
        try:
            stand_in(x).reshape(shape, copy=False)
        except ValueError:
            return False
    return True

"""What `x[mask]` gives before anything has asked how long it is.

Counting a mask's Trues waits for the device. In `y[mask] = f(x[mask])` and `sum(x[mask])` the
count is never needed: `f` can run on all of `x`, and the mask then picks among the results.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Final, NamedTuple
from weakref import ref

import numpy as np

from xpdispatch.backends.opencl.dtypes import BOOL
from xpdispatch.backends.opencl.engine.budget import MEMORY_SHARE, store_if_affordable
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.streams import RECORDING, recording
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import VIEW, Map
from xpdispatch.backends.opencl.ops.arguments import cast
from xpdispatch.backends.opencl.ops.indexing.gather import gather
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.storage import set_together

_MAX_OPS: Final = 12
"""The ops that may run on elements that are not selected, of which there may be far more."""

_MAX_OPEN: Final = 8
"""The selections that may go uncounted at once. Each keeps a whole array alive."""

_COMPARED_DEPTH: Final = 4

_NUMBERS: Final = (int, float, complex, np.number, np.bool_)

_open: Final[list[ref[Selection]]] = []
"""The oldest comes first."""


class Selected(NamedTuple):
    """The elements of `values` at which `mask` is true. The two have one shape."""

    values: Node
    mask: Node
    given_mask: Array
    """The array that had the mask, by which its positions are remembered."""
    ops: int


class Selection(Array):
    """A vector with no shape and no node yet. It becomes an ordinary array when either is read."""

    __slots__ = ()

    public: ClassVar[type[Selection]]
    """The subclass that also has the public type, `counted`, as a base."""
    counted: ClassVar[type[Array]]

    def __init_subclass__(cls) -> None:
        Selection.public, Selection.counted = cls, cls.__bases__[-1]

    def __getattr__(self, name: str) -> Any:
        if name not in ("_node", "_shape"):
            raise AttributeError(f"'Array' object has no attribute {name!r}", name=name, obj=self)
        _count(self)
        return getattr(self, name)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return 1


def selection(x: Array, mask: Any) -> Array | None:
    """Return `x[mask]` uncounted, or None if that is another kind of key or must be counted now."""
    if not _is_mask_of(x, mask) or recording() is not None:
        return None
    node = mask._read()
    if node.faults is not None or x.nbytes > x._context.pool.limit // MEMORY_SHARE:
        return None
    return _opened(x._context, Selected(x._read(), node, mask, 0))


def _is_mask_of(x: Array, mask: Any) -> bool:
    is_mask = isinstance(mask, Array) and mask._dtype is BOOL and mask._context is x._context
    return is_mask and mask._shape == x._shape != () and 0 not in x._shape


def _opened(context: Any, selected: Selected) -> Array:
    result = object.__new__(Selection.public)
    result._context, result._dtype, result._is_scalar = context, selected.values.dtype, False
    result._selected = selected
    with LOCK:
        others = _still_open()
        if len(others) >= _MAX_OPEN or _held_bytes(others) > context.pool.limit // MEMORY_SHARE:
            _count(others[0])
        _open[:] = map(ref, (*others, result))
    return result


def _still_open() -> list[Selection]:
    return [each for reference in _open if isinstance(each := reference(), Selection)]


def _held_bytes(selections: list[Selection]) -> int:
    return sum(each._selected.values.nbytes for each in selections)


def _count(x: Selection) -> None:
    """Make an ordinary array of a selection, and of those others that its mask's count serves."""
    with LOCK:
        if not isinstance(x, Selection):  # Another thread was first.
            return
        context, (_, node, mask, _) = x._context, x._selected
        if mask._read() is not node:
            mask = Array._of(context, node)
        alike = [each for each in _still_open() if each is not x and each._selected.mask is node]
        outside = RECORDING.set(None)  # It was selected before any recording began.
        try:
            for each in (x, *alike):
                found = gather(Array._of(context, each._selected.values), (mask,))._read()
                fields = {"_node": found, "_shape": found.shape, "_selected": None}
                set_together(each, **fields, __class__=Selection.counted)
        finally:
            RECORDING.reset(outside)


def _is_same(a: Any, b: Any, depth: int = _COMPARED_DEPTH) -> bool:
    """Whether two arguments are sure to be equal, as when a program writes `x > 0` twice."""
    if a is b or type(a) is bytes or type(b) is bytes:
        return bool(a == b)
    is_alike = a.op is b.op and (type(a.op) is Map or (a.op is VIEW and a.layout == b.layout))
    pairs = [*zip(a.args, b.args)] if depth and is_alike else []
    return bool(pairs) and all(_is_same(*pair, depth - 1) for pair in pairs)


def uncounted(x: Any) -> Selected | None:
    """Return what an open selection is made of, if work on that may stand for work on it."""
    return x._selected if isinstance(x, Selection) and recording() is None else None


def mapped(name: str, operands: Sequence[Any]) -> Array | None:
    """Return an elementwise op's result uncounted, or None if its operands do not allow that."""
    wholes, first, ops = [], None, 1
    for operand in operands:
        if (selected := uncounted(operand)) is not None:
            first, context, ops = first or selected, operand._context, ops + selected.ops
            if not _is_same(selected.mask, first.mask):
                return None
            operand = Array._of(context, selected.values)
        elif operand._shape if isinstance(operand, Array) else not isinstance(operand, _NUMBERS):
            return None
        wholes.append(operand)
    if first is None or ops > _MAX_OPS or _checks_elements(name, wholes):
        return None
    values = getattr(xp, name)(*wholes)._read()
    return _opened(context, Selected(values, first.mask, first.given_mask, ops))


def _checks_elements(name: str, operands: Sequence[Any]) -> bool:
    """Whether an op could raise for an element that is not selected, as for `2 ** -1`."""
    exponent = operands[-1]
    return name == "pow" and isinstance(exponent, Array) and exponent._dtype.kind == "i"


def updated(name: str, x: Array, other: Any) -> bool:
    """Do an in-place operator on an open selection, and return True, if it can stay open."""
    with LOCK:
        if (old := uncounted(x)) is None or (new := uncounted(mapped(name, (x, other)))) is None:
            return False
        if not isinstance(x, Selection) or new.values.dtype.kind != old.values.dtype.kind:
            return False
        values = cast(Array._of(x._context, new.values), x._dtype)._read()
        x._selected = new._replace(values=values)
        return True


def assigned(x: Array, mask: Any, value: Any) -> bool:
    """Do `x[mask] = value`, and return True, if the value is an open selection by that mask."""
    selected = uncounted(value)
    if selected is None or value._context is not x._context or not _is_mask_of(x, mask):
        return False
    context, (values, node, _, _) = x._context, selected
    if values.faults is not None or not _is_same(mask._read(), node):
        return False
    x._check_writable("assignment")
    with LOCK:  # It reads the array and writes it all, which must not undo another thread's write.
        x._write(xp.where(mask, cast(Array._of(context, values), x._dtype), x)._read())
        # Cut here, a time loop has the same plan at each step.
        store_if_affordable(context, x._node or x._storage.root.node, mask._read())
    return True


def zero_filled(x: Array, selected: Selected) -> tuple[Array, Array]:
    """Return an open selection's mask, and its values with zeros where that is false."""
    mask, values = Array._of(x._context, selected.mask), Array._of(x._context, selected.values)
    return mask, xp.where(mask, values, x._dtype.type(0))

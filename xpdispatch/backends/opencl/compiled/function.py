"""Finds the recording for a call's signature, or makes one."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import fields, is_dataclass
from functools import lru_cache, partial
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.compiled.recording import Recording, record, storage_of
from xpdispatch.backends.opencl.eager import new_array
from xpdispatch.backends.opencl.graph.layout import (
    Layout,
    Shape,
    Strides,
    contiguous_strides,
    reach,
)
from xpdispatch.backends.opencl.runtime.tape import TAPE
from xpdispatch.plugin import flatten, map_leaves, requested_precision

MAX_RECORDINGS: Final = 16
"""For each function. The one that was used longest ago makes way."""


def _exactly(value: Any) -> Any:
    """Return what tells a hashable value from the equal ones that compute differently."""
    if isinstance(value, np.generic | float | complex):
        return type(value), np.asarray(value).tobytes()  # Zeros differ, and NaN equals itself.
    if isinstance(value, tuple | frozenset):
        return type(value), [*map(_exactly, value)]
    if is_dataclass(value) and type(value).__eq__ is not object.__eq__:
        compared = [getattr(value, field.name, None) for field in fields(value) if field.compare]
        return type(value), value, [*map(_exactly, compared)]
    return type(value), value


def _describe(leaf: Any, seen: dict[int, int]) -> Any:
    """Return a leaf's part of the signature."""
    if type(leaf) is Array:
        aliases = (seen.setdefault(id(each), len(seen)) for each in (leaf, storage_of(leaf)))
        return (leaf._shape, leaf._dtype, leaf._where().strides, leaf._context, *aliases)
    if type(leaf) is float:
        return None
    try:
        hash(leaf)
    except TypeError:
        raise TypeError(
            f"compile: an argument is a {type(leaf).__name__}, whose value a recording would "
            "freeze. Pass hashable values, or move an array with xpdispatch.to_device."
        ) from None
    return _exactly(leaf)


@lru_cache(256)
def _compacted(shape: Shape, strides: Strides) -> tuple[Layout, int]:
    """Return a layout with narrower gaps, and its buffer's length.

    The axes keep their order in memory and their directions. A gap stays wide enough that no slice
    steps evenly across it, so a reshape or `ravel` is a view with both layouts or with neither.
    """
    steps = [0] * len(shape)
    inner, step, length = 1, 1, 1
    for stride, axis in sorted((abs(s), axis) for axis, s in enumerate(strides) if s):
        widest = max(2 * length - 1, 2)
        step *= widest if stride % inner else min(stride // inner, widest)
        steps[axis] = step if strides[axis] > 0 else -step
        inner, length = stride, shape[axis]
    low, high = reach(shape, tuple(steps))
    return Layout(shape, tuple(steps), -low), high - low + 1


def _copy_of(x: Array) -> Array:
    """Return a copy that behaves as `x` does, and lies at the same place whatever `x`'s offset."""
    shape, strides, offset = x._where()
    if strides == contiguous_strides(shape):
        return x.copy()
    layout, length = _compacted(shape, strides)
    memory, _ = new_array(x._context, (length,), x._dtype)
    distinct = tuple([n if stride else 1 for n, stride in zip(shape, strides)])
    memory._write(
        x._view(Layout(distinct, strides, offset))._read(), layout._replace(shape=distinct)
    )
    return memory._view(layout)


class Compiled:
    """A function and its recordings."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._recordings: OrderedDict[Recording, Any] = OrderedDict()
        """Each one's signature, with the latest used last."""
        self._lock = threading.RLock()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if TAPE.get() is not None:  # An outer recording takes this call in.
            return self._function(*args, **kwargs)
        return self._call((args, kwargs), *flatten((args, kwargs)))

    def _call(
        self, arguments: Any, leaves: list[Any], nesting: list[Any], may_copy: bool = True
    ) -> Any:
        seen: dict[int, int] = {}
        signature = (nesting, [_describe(leaf, seen) for leaf in leaves], requested_precision())
        floats = [leaf for leaf in leaves if type(leaf) is float]
        with self._lock:
            candidates = [r for r in reversed(self._recordings) if self._recordings[r] == signature]
        to_copy: list[int] = []
        for recording in candidates:
            if recording.is_empty:
                return self._run(arguments, nesting, leaves)
            if moved := recording.moved(leaves):
                to_copy = recording.copyable(moved, leaves, floats) or to_copy
            elif (result := recording.replay(leaves, floats)) is not NotImplemented:
                self._remember(recording, signature)
                return result
        if to_copy and may_copy:
            # Offsets are fixed in a recording, so a window that slides is copied to one place.
            copies = {id(leaves[i]): _copy_of(leaves[i]) for i in to_copy}
            return self._call(arguments, [copies.get(id(x), x) for x in leaves], nesting, False)
        # In a context of its own, no Ctrl-C can leave this thread recording.
        run = partial(self._run, arguments, nesting)
        recording, result = copy_context().run(record, run, leaves)
        self._remember(recording, signature)
        return result

    def _run(self, arguments: Any, nesting: list[Any], leaves: list[Any]) -> Any:
        remaining = iter(leaves)
        args, kwargs = map_leaves(lambda _: next(remaining), arguments)
        result = self._function(*args, **kwargs)
        after, nesting_after = flatten((args, kwargs))
        if nesting_after != nesting or any(a is not b for a, b in zip(after, leaves, strict=True)):
            raise TypeError(
                "compile: the function changed a list or dict that it was given, which a replay "
                "cannot repeat. Update the arrays in place (x[...] = y), or return new ones."
            )
        return result

    def _remember(self, recording: Recording, signature: Any) -> None:
        with self._lock:
            self._recordings[recording] = signature
            self._recordings.move_to_end(recording)
            if len(self._recordings) > MAX_RECORDINGS:
                del self._recordings[next(iter(self._recordings))]

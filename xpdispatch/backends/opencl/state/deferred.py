"""A copy whose write waits for its first use, by when the original is often dead."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.state.storage import Storage, commit, set_together

_AWAITED = ("_views", "writes", "node")


class Deferred(Storage):
    """Becomes what another storage is after a write, as soon as anything looks at it.

    In `x = xp.at(x)[key].set(v)`, the old `x` lives until the call has returned, so a write
    at the call would have to copy its buffer.
    """

    __slots__ = ()

    def __init__(self, copy: Storage, write: Callable[[], None]) -> None:
        super().__init__(copy.context, copy.node)
        self._deferred = copy, write
        for name in _AWAITED:
            delattr(self, name)

    def __getattr__(self, name: str) -> Any:
        if name not in _AWAITED:
            raise AttributeError(name)
        with LOCK:
            if self._deferred is not None:
                copy, write = self._deferred
                write()  # It stores values that are fixed, so after Ctrl-C it may be repeated.
                self._deferred = copy, lambda: None
                del write  # While it lives, its values look wanted, and would be stored.
                if copy.writes:  # A later read of just that part would keep it in a second buffer.
                    commit(self.context, [copy])
                state = {each: getattr(copy, each) for each in _AWAITED}
                set_together(self, **state, _deferred=None, __class__=Storage)
        return getattr(self, name)


def succeed(copy: Storage, original: Storage) -> None:
    """Give a copy of a storage's first elements its node and pending views, if those are all.

    A write to the copy can then tell the readers that it spoils from those that it does not.
    """
    with LOCK:
        is_all = prod(copy.node.shape) == prod(original.node.shape)
        if is_all and not (original.writes or original.is_exported):
            views, original._views = original._views, {}  # An unlisted view only costs a copy.
            set_together(copy, node=original.node, _views=views)

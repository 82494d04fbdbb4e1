"""The table of this backend's ops, and the way from one op to the others."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from xpdispatch.plugin import declared_view, namespace

F = TypeVar("F", bound=Callable[..., Any])

IMPLEMENTATIONS: dict[str, Callable[..., Any]] = {}


def implements(name: str) -> Callable[[F], F]:
    """Register a function as the op of a dotted name."""

    def register(function: F) -> F:
        if IMPLEMENTATIONS.setdefault(name, function) is not function:
            raise ValueError(f"{name} is implemented twice.")
        return function

    return register


class _Namespace:
    """Stands for `xpdispatch.opencl`, which is filled only after the ops are imported."""

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(declared_view(namespace("opencl")), name)
        return value


xp: Any = _Namespace()

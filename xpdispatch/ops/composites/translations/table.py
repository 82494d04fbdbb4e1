"""The table of translations.

A translation is a function of `(xp, ...)`, for a backend whose dtypes are NumPy's. It names its
optional parameters as NumPy does, and leaves out `out` and the order in memory. A parameter
annotated `Array` receives one, whatever the caller gave. It may return NotImplemented to pass the
call to the host fallback.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Final, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

TRANSLATIONS: Final[dict[str, Callable[..., Any]]] = {}


def translates(name: str) -> Callable[[F], F]:
    """Register a function for NumPy's function of a dotted name."""

    def register(function: F) -> F:
        TRANSLATIONS[name] = function
        return function

    return register


def translates_each(*names: str) -> Callable[[F], F]:
    """Register a function of `(name, xp, ...)` for several of NumPy's functions."""

    def register(function: F) -> F:
        TRANSLATIONS.update({name: partial(function, name) for name in names})
        return function

    return register

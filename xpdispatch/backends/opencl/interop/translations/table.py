"""The table of translations.

A translation names its optional parameters as NumPy does, and leaves out `out` and any that it
does not support. A parameter annotated `Array` receives one, whatever the caller gave. It may
return NotImplemented to pass the call to the host fallback.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

TRANSLATIONS: Final[dict[str, Callable[..., Any]]] = {}


def translates(*names: str) -> Callable[[F], F]:
    """Register a function for NumPy's functions of these dotted names."""

    def register(function: F) -> F:
        TRANSLATIONS.update(dict.fromkeys(names, function))
        return function

    return register

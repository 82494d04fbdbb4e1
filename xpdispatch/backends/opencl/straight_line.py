"""Writes Python for one structure, where a loop over that structure would run at every call."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def define(parameters: str, lines: Iterable[str], **scope: Any) -> Callable[..., Any]:
    """Return a function. Its text holds only our own words and integers; values go in `scope`."""
    body = "".join(f"\n    {line}" for line in lines)
    exec(f"def written({parameters}):{body}", scope)
    function: Callable[..., Any] = scope["written"]
    return function


def listed(items: Iterable[str]) -> str:
    """Return the text of a tuple, which may also be assigned to."""
    return f"({''.join(f'{item}, ' for item in items)})"

"""Writes Python for one structure, where a loop over that structure would run at every call."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from types import CodeType
from typing import Any


@lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    return compile(text, "<xpdispatch>", "exec")


def define(parameters: str, lines: Iterable[str], **scope: Any) -> Callable[..., Any]:
    """Return a function. Its text holds only our own words and integers; values go in `scope`."""
    body = "".join(f"\n    {line}" for line in lines)
    exec(_compiled(f"def written({parameters}):{body}"), scope)
    function: Callable[..., Any] = scope.pop("written")
    function.__code__ = function.__code__.replace()  # Python adapts a code object to one scope.
    return function


def define_on_first_call(
    parameters: str, names: str, lines: Callable[[], Iterable[str]], **scope: Any
) -> Callable[..., Any]:
    """Return a function as `define` does, whose text is made only if it is ever called.

    `names` passes its parameters on.
    """

    def complete() -> Callable[..., Any]:
        function.__code__ = define(parameters, lines()).__code__
        return function

    function = define(parameters, [f"return complete()({names})"], complete=complete, **scope)
    return function


def listed(items: Iterable[str]) -> str:
    """Return the text of a tuple, which may also be assigned to."""
    return f"({''.join(f'{item}, ' for item in items)})"

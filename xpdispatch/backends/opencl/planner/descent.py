"""Recursion that a long chain cannot overflow: a generator yields its calls, and gets results."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeAlias

Descent: TypeAlias = Generator[Any, Any, Any]


def finish(call: Descent) -> Any:
    """Run a call and all that it makes, and return its result."""
    stack, value = [call], None
    while stack:
        try:
            stack.append(stack[-1].send(value))
            value = None
        except StopIteration as returned:
            stack.pop()
            value = returned.value
    return value

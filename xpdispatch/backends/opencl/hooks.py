"""The way from the array's methods to the modules that are built on the array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

HOOKS: Final[dict[str, Callable[..., Any]]] = {}
"""What the methods need that is no op. The modules that import the array fill it in."""

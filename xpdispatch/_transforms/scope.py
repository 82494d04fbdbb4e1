"""Which of `grad` and `vmap` are running."""

from contextvars import ContextVar

open_transforms: ContextVar[tuple[str, ...]] = ContextVar("open_transforms", default=())
"""Their names, outermost first."""

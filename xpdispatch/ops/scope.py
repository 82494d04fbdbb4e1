"""Which of `grad` and `vmap` are running."""

from contextvars import ContextVar

open_transforms: ContextVar[tuple[str, ...]] = ContextVar("open_transforms", default=())
"""Their names, outermost first."""


def refuse_draw_under_vmap(op_name: str) -> None:
    """Raise if one draw of random numbers would serve a whole batch."""
    if "vmap" in open_transforms.get():
        raise TypeError(
            f"{op_name}: under vmap every example would get the same numbers. "
            "Draw them outside, and pass them in as a batched argument."
        )

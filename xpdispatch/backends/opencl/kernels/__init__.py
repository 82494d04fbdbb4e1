"""The kernel families: a folder for each, with its launchers beside its OpenCL C 1.2."""

from functools import cache
from pathlib import Path

__all__ = ["template"]


@cache
def template(name: str, beside: str = __file__) -> str:
    """Return the text of `<name>.cl`, a path from the folder of the module `beside`."""
    return (Path(beside).parent / f"{name}.cl").read_text(encoding="utf-8")

"""Kernel templates, in OpenCL C 1.2."""

from functools import cache
from pathlib import Path

__all__ = ["template"]


@cache
def template(name: str) -> str:
    """Return the text of `<name>.cl` in this folder."""
    return (Path(__file__).parent / f"{name}.cl").read_text(encoding="utf-8")

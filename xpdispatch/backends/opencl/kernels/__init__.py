"""The kernel families: a folder for each, with its launchers beside its OpenCL C 1.2."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

__all__ = ["on_first_use", "template"]


def on_first_use(module: str) -> Any:
    """Return a stand-in for a family's module, which is imported when first used."""

    class StandIn:
        def __getattr__(self, name: str) -> Any:
            value = vars(self)[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return value

    return StandIn()


@cache
def template(name: str, beside: str = __file__) -> str:
    """Return the text of `<name>.cl`, a path from the folder of the module `beside`."""
    return (Path(beside).parent / f"{name}.cl").read_text(encoding="utf-8")

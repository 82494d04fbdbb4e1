"""One running `grad` or `vmap`, among those that nest."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from typing import Any, Self

from xpdispatch.ops.scope import open_transforms

ranks = itertools.count(1)
"""Orders levels and traced arrays by when they were made."""


class Level(ABC):
    """Handles the ops on its own arrays, in terms of the arrays that they wrap.

    Of an op's operands, those of the level that began last are unwrapped first.
    """

    name: str

    def __init__(self) -> None:
        self.rank, self.is_open = next(ranks), True

    def __enter__(self) -> Self:
        self._token = open_transforms.set((*open_transforms.get(), self.name))
        return self

    def __exit__(self, *error: object) -> None:
        self.is_open = False
        open_transforms.reset(self._token)

    def check_open(self, op_name: str) -> None:
        """Raise if one of this level's arrays is used after its function has returned."""
        if not self.is_open:
            way_out = "Return it, with has_aux=True" if self.name == "grad" else "Return it"
            raise TypeError(
                f"{op_name}: this array was traced by {self.name}, and has outlived that call. "
                f"{way_out}, instead of storing it outside the function."
            )

    @abstractmethod
    def apply(self, tracer: Any, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        """Return an op's result, or NotImplemented to go through its decomposition."""

    @abstractmethod
    def no_rule(self, op_name: str) -> TypeError:
        """Return the error for an op that has neither a rule nor a decomposition."""

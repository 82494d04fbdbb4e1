"""The checks before a replay, written out once as straight-line Python.

They follow paths from the function and its arguments, and so keep none of the user's objects alive.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from operator import is_
from types import EllipsisType, NoneType
from typing import Any, Final

import numpy as np

from xpdispatch._core.device import Device

ROOTS: Final = ("function", "args", "kwargs")
"""The variables that hold what a call is made of."""

_SIMPLE: Final = (NoneType, bool, int, str, bytes, range, EllipsisType, Device, np.dtype)
_INEXACT: Final = (float, complex, np.generic)

Check = Callable[[Any, tuple[Any, ...], dict[str, Any]], tuple[list[Any], ...] | str]
"""Takes the roots. Returns what `Guards.finish` listed, or the name of what has changed."""


def is_constant(value: Any) -> bool:
    """Whether a value can never change, and holds nothing that can."""
    kind = type(value)
    if kind is slice:
        return all(map(is_constant, (value.start, value.stop, value.step)))
    is_builtin = kind in _SIMPLE or kind in _INEXACT
    return is_builtin or issubclass(kind, np.generic | np.dtype | Enum)


def is_same(a: Any, b: Any) -> bool:
    """Whether two values compute alike: 1 and 1.0 do not, nor 0.0 and -0.0, but two NaNs do."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, _INEXACT):
        return np.asarray(a).tobytes() == np.asarray(b).tobytes()
    return bool(a == b)


def are_same(values: Any, others: Sequence[Any]) -> bool:
    """Whether a collection holds these constants, in order."""
    if len(values) != len(others):
        return False
    return all(map(is_, values, others)) or all(map(is_same, values, others))


def contents_of(x: Any) -> tuple[Any, ...]:
    """Return all that a function can learn from an ndarray or another buffer."""
    values = np.asarray(x)
    mask = np.ma.getmaskarray(x).tobytes() if hasattr(x, "mask") else None
    return values.shape, values.dtype, values.strides, values.tobytes(), mask


class Guards:
    """A function in the making. In its lines, `{0}` and so on stand for the given constants."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._subjects: list[str] = []
        """What each line is about."""
        self._constants: dict[str, Any] = {}
        self._count = 0

    def constant(self, value: Any) -> str:
        """Return a variable that holds this very object."""
        variable = f"c{id(value)}"
        self._constants[variable] = value
        return variable

    def load(self, subject: str, expression: str, *constants: Any) -> str:
        """Return a variable that holds the expression's value."""
        self._count += 1
        self._add(subject, f"v{self._count} = {expression}", constants)
        return f"v{self._count}"

    def unpack(self, subject: str, count: int, expression: str, *constants: Any) -> list[str]:
        """Return a variable for each item, and require that there are this many."""
        variables = [f"v{self._count + i + 1}" for i in range(count)]
        self._count += count
        self._add(subject, f"[{', '.join(variables)}] = {expression}", constants)
        return variables

    def require(self, subject: str, condition: str, *constants: Any) -> None:
        """Let the recording hold only while a condition does."""
        self._add(subject, f"if not ({condition}): return {self.constant(subject)}", constants)

    def _add(self, subject: str, line: str, constants: Sequence[Any]) -> None:
        self._lines.append(line.format(*map(self.constant, constants)))
        self._subjects.append(subject)

    def finish(self, *lists: Sequence[str]) -> Check:
        """Return the function, which gives these lists of variables if all is as it was."""
        results = "".join(f"[{', '.join(variables)}], " for variables in lists)
        body = "".join(f"  {line}\n" for line in (*self._lines, f"return {results}"))
        source = (
            f"def check({', '.join(ROOTS)}):\n try:\n{body}"
            " except (AttributeError, LookupError, TypeError, ValueError) as error:\n"
            "  return subjects[error.__traceback__.tb_lineno - 3]"
        )
        scope = {**self._constants, "subjects": self._subjects}
        exec(compile(source, "<xpdispatch.compile's checks>", "exec"), scope)
        check: Check = scope.pop("check")
        return check

"""Which dtypes and layouts each call is made on, and the record of one that fails."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from xpdispatch._cli.check.compare import NO_ERROR, acceptance, difference, reference
from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import CALLS, OBJECT_CALLS, Arguments, Call
from xpdispatch._core.backend import Departure
from xpdispatch._core.device import Device
from xpdispatch.ops.table import OPS

_USUAL = ("float32", "int32", "complex64", "bool", "uint8")
_TOPICS_FOR_EVERY_DTYPE = ("extreme", "near zero", "special values")


class Case(NamedTuple):
    """A call, with the dtype and layout of its arrays."""

    call: Call
    dtype: str
    layout: str


class Failure(NamedTuple):
    """A case that went wrong.

    Attributes:
        arguments: What the op was given, each time that the case called it.
        symptom: What differs, or the error in words.
    """

    case: Case
    arguments: list[Arguments]
    symptom: str
    error: Exception | None

    @property
    def notes(self) -> list[str]:
        """The case's topic and layout, unless they are the usual ones."""
        return [x for x in (self.case.call.topic, self.case.layout) if x not in ("", "dense")]

    def is_listed(self, departure: Departure) -> bool:
        """Return whether a departure explains this."""
        keywords = [f"{name}=" for _, options in self.arguments for name in options]
        tags = [self.case.dtype, *self.notes, *keywords]
        return (
            any(fnmatchcase(self.case.call.op, each) for each in departure.ops.split())
            and all(any(re.fullmatch(each, tag) for tag in tags) for each in departure.when)
            and re.search(departure.symptom, self.symptom) is not None
        )

    def __str__(self) -> str:
        args, options = self.arguments[0] if self.arguments else ((), {})
        given = [*map(_shown, args), *(f"{name}={_shown(x)}" for name, x in options.items())]
        notes = f" [{', '.join(self.notes)}]" if self.notes else ""
        return f"{self.case.call.op}({', '.join(given)}){notes}"


def cases(name: str, declared: Sequence[str], *, quick: bool = False) -> Iterator[Case]:
    """Yield the cases of an op that a device's dtypes allow.

    With `quick`, a call has one dtype, or for a primitive one of each kind, and only a primitive
    has other layouts.
    """
    is_primitive = name in OPS and OPS[name].is_primitive
    usual_first = sorted(declared, key=lambda x: _USUAL.index(x) if x in _USUAL else len(_USUAL))
    for number, call in enumerate(CALLS.get(name) or OBJECT_CALLS[name]):
        dtypes = [dtype for dtype in usual_first if np.dtype(dtype).kind in call.kinds]
        if quick and not is_primitive:
            dtypes = dtypes[:1]
        elif quick or (call.is_variant and call.topic not in _TOPICS_FOR_EVERY_DTYPE):
            dtypes = [dtype for dtype in dtypes if dtype in _USUAL]
        yield from (Case(call, dtype, "dense") for dtype in dtypes)
        if number == 0 and dtypes and (is_primitive or not quick):
            yield from (Case(call, dtypes[0], layout) for layout in _layouts(name))


def _layouts(name: str) -> list[str]:
    layouts = ["strided", "transposed"]
    if (op := OPS.get(name)) is not None:
        layouts += ["reversed", "broadcast"] * op.is_primitive
        layouts += ["empty"] * (not op.is_composite) + ["0-d"] * op.is_elementwise
    return layouts


def run(case: Case, device: Device, known: Sequence[Departure]) -> Failure | None:
    """Make a call on NumPy and on a device, and return what went wrong."""
    if case.call.must_raise:
        accepted = Failure(case, [], NO_ERROR, None)
        if any(map(accepted.is_listed, known)):
            return accepted  # Not made, since a library that checks nothing may corrupt memory.
    call, inputs = case.call, Inputs(device, case.dtype, case.layout)
    log: list[Arguments] = []
    try:
        expected = reference(call, inputs, log)
    except (IndexError, TypeError, ValueError):
        if not call.must_raise:
            return None  # An older NumPy lacks this keyword, so there is nothing to compare with.
        expected = None
    try:
        found = acceptance(call, inputs) if call.must_raise else difference(call, inputs, expected)
    except Exception as error:  # A backend may fail in any way.
        words = f"raised {type(error).__name__}: {' '.join(str(error).split())}"
        return Failure(case, log, words, error)
    return Failure(case, log, found, None) if found else None


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype}{list(value.shape)}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_shown, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, slice):
        parts = (value.start, value.stop, value.step)
        return ":".join("" if part is None else str(part) for part in parts).removesuffix(":")
    if isinstance(value, int | float | complex | str | None):
        return repr(value)
    return "..." if value is ... else getattr(value, "__name__", type(value).__name__)

"""Holding a plugin's functions to the ops' declarations, before any of them is called."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from inspect import Parameter, Signature
from typing import Any

from xpdispatch._core.backend import Backend
from xpdispatch._core.compat import CompatBackend
from xpdispatch.ops.table import OPS

_MAY_RUN_ON_HOST = ("linalg.", "fft.")


def check_backend(name: str, backend: object) -> None:
    """Raise a `ValueError` unless `backend` can serve the plugin `name`."""
    if not isinstance(backend, Backend):
        raise ValueError(f"its backend is {backend!r}, not a Backend")
    if (own := getattr(backend, "name", None)) != name:
        raise ValueError(f"its Backend has the name {own!r}, which must be {name!r}")
    functions = dict(backend.implementations())
    check_op_names(functions)
    if isinstance(backend, CompatBackend):
        # What the library has or lacks is not the plugin's doing.
        inherited = CompatBackend.implementations(backend)
        functions = {op: f for op, f in functions.items() if f is not inherited.get(op)}
    elif missing := [
        op.name
        for op in OPS.values()
        if op.is_primitive and op.name not in functions and not op.name.startswith(_MAY_RUN_ON_HOST)
    ]:
        raise ValueError(
            f"it lacks the primitives {', '.join(missing)}. "
            "Only those of linalg and fft may be left to the host"
        )
    for op_name, function in functions.items():
        is_numpys = name == "numpy" and OPS[op_name].is_composite  # It is what the op imitates.
        if not is_numpys:
            check_signature(op_name, function, required_signature(op_name))


def required_signature(op_name: str) -> Signature:
    """Return what of an op's signature a plugin's function must take."""
    op = OPS[op_name]
    return Signature(
        [p for p in op.signature.parameters.values() if p.name not in op.size_keywords]
    )


def check_op_names(names: Iterable[str]) -> None:
    """Raise a `ValueError` if one of `names` is no op."""
    if unknown := sorted(set(names) - OPS.keys()):
        import difflib

        alike = [match for name in unknown for match in difflib.get_close_matches(name, OPS, 1)]
        hint = f"Did it mean {', '.join(alike)}?" if alike else "`xpdispatch ops` lists the ops."
        raise ValueError(f"it names unknown ops: {', '.join(unknown)}. {hint}")


def check_signature(op_name: str, function: Callable[..., Any], declared: Signature) -> None:
    """Raise a `ValueError` unless `function` takes every call that `declared` does."""
    if not callable(function):
        raise ValueError(f"its {op_name} is {function!r}, not a function")
    try:
        actual = inspect.signature(function)
    except ValueError:  # Some functions written in C tell none.
        return
    for args, kwargs in _extreme_calls(declared):
        try:
            actual.bind(*args, **dict.fromkeys(kwargs))
        except TypeError as error:
            raise ValueError(
                f"its {op_name} has the signature {_plain(actual)}, "
                f"but the op's is {_plain(declared)}: {error}"
            ) from None


def _extreme_calls(signature: Signature) -> Iterator[tuple[list[str], list[str]]]:
    """Yield calls with the fewest and the most arguments, by position and by name."""
    every = [p for p in signature.parameters.values() if p.kind != Parameter.VAR_KEYWORD]
    required = [p for p in every if p.default is p.empty and p.kind != Parameter.VAR_POSITIONAL]
    for given in (required, every):
        by_name: list[set[object]] = [{Parameter.KEYWORD_ONLY}]
        if all(p.kind != Parameter.VAR_POSITIONAL for p in given):
            by_name.append({Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD})
        for kinds in by_name:
            yield (
                [p.name for p in given if p.kind not in kinds],
                [p.name for p in given if p.kind in kinds],
            )


def _plain(signature: Signature) -> Signature:
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return Signature(parameters)

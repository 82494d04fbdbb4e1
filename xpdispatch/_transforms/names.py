"""The names that functions' bytecode mentions, which decide what state counts."""

from __future__ import annotations

import dis
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any, Final, NamedTuple

_GLOBAL: Final = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}
_PADDING: Final = {"EXTENDED_ARG", "PUSH_NULL"}
_BY_NAME: Final = {"getattr", "setattr", "hasattr", "delattr"}
_ANY_GLOBAL: Final = {"globals", "eval", "exec"}
_ANY_ATTRIBUTE: Final = {"vars", "dir"}


class Names(NamedTuple):
    """What a function, with the functions and classes inside it, may look up or assign."""

    globals: set[str]
    attributes: set[str]
    strings: set[str]
    imports: set[str]
    """A relative one starts with its dots."""
    any_global: bool
    any_attribute: bool
    """Whether it computes an attribute's name, or takes them all."""


@lru_cache(4096)
def names_in(code: CodeType) -> Names:
    """Return the names in a function's code."""
    globals_: set[str] = set()
    attributes: set[str] = set()
    strings: set[str] = set()
    imports: set[str] = set()
    any_attribute = False
    pending = [code]
    while pending:
        code = pending.pop()
        constants = list(code.co_consts)
        for constant in constants:
            if isinstance(constant, CodeType):
                pending.append(constant)
            elif isinstance(constant, tuple | frozenset):
                constants += constant
            elif isinstance(constant, str):  # `attrgetter` takes dotted names.
                strings.update(filter(str.isidentifier, constant.split(".")))
        steps = [s for s in dis.get_instructions(code) if s.opname not in _PADDING]
        for i, step in enumerate(steps):
            if step.opname in _GLOBAL:
                globals_.add(step.argval)
                any_attribute |= step.argval in _BY_NAME and not _is_literal(steps[i + 2 : i + 4])
            elif step.opname == "IMPORT_NAME":
                imports.add("." * steps[i - 2].argval + step.argval)
            elif step.opcode in dis.hasname:
                attributes.add(step.argval)
    any_attribute |= "__dict__" in attributes or not globals_.isdisjoint(_ANY_ATTRIBUTE)
    any_global = not globals_.isdisjoint(_ANY_GLOBAL)
    return Names(globals_, attributes | strings, strings, imports, any_global, any_attribute)


def _is_literal(steps: list[dis.Instruction]) -> bool:
    """Whether these steps, which follow `getattr` and its object, load a whole name."""
    if len(steps) < 2 or steps[0].opname != "LOAD_CONST" or not isinstance(steps[0].argval, str):
        return False
    return steps[1].opname in ("PRECALL", "CALL", "LOAD_CONST")


class Scope:
    """The attributes that may be used by any of the code that has been found so far."""

    def __init__(self) -> None:
        self.attributes: set[str] = set()
        self.any_attribute = False
        self._strings: set[str] = set()
        self._affixes: tuple[str, ...] = ()

    def add(self, names: Names) -> None:
        """Take in a function's names."""
        self.attributes |= names.attributes
        self.any_attribute |= names.any_attribute
        self.add_strings(names.strings)

    def add_strings(self, values: Iterable[Any]) -> None:
        """Take the strings among these for names, or parts of names, that `getattr` may get."""
        new = {x for x in values if type(x) is str} - self._strings
        self._strings |= new
        self._affixes += tuple(x for x in new if "_" in (x[:1], x[-1:]) and x.strip("_"))

    def has_attribute(self, name: Any) -> bool:
        """Whether an object's attribute may be used."""
        is_special = not isinstance(name, str) or name[-2:] == "__"
        return not is_special and (self.any_attribute or name in self.attributes)

    def has_member(self, name: Any, value: Any) -> bool:
        """Whether a class's or a module's attribute may be used. Code must be named somehow."""
        if not self.has_attribute(name):
            return False
        is_code = callable(value) or isinstance(value, ModuleType | classmethod)
        if not is_code or name in self.attributes or name in self._strings:
            return True
        return bool(name.startswith(self._affixes) or name.endswith(self._affixes))

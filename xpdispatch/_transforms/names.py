"""The names that functions' bytecode mentions, which decide what state counts."""

from __future__ import annotations

import dis
import re
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any, Final

CONSTRUCTORS: Final = {"__init__", "__new__", "__post_init__"}

_GLOBAL: Final = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}
_ATTRIBUTE: Final = {"LOAD_ATTR", "LOAD_METHOD"}
_CONSTANT: Final = {"LOAD_CONST", "LOAD_SMALL_INT"}
_KEY: Final = _CONSTANT | {"LOAD_FAST", "LOAD_FAST_BORROW"}
_NAMING: Final = {*dis.hasname, *dis.hasfree, dis.opmap["LOAD_DEREF"]}
_STATEMENT_ENDS: Final = ("RAISE_", "RETURN_", "STORE_", "POP_", "JUMP_", "YIELD_")
_NO_READ: Final = {"LOAD_CLOSURE", "MAKE_CELL", "STORE_ATTR", "STORE_DEREF", "STORE_GLOBAL"}
_PADDING: Final = {"EXTENDED_ARG", "PRECALL", "PUSH_NULL"}
_BY_NAME: Final = {"getattr", "setattr", "hasattr", "delattr"}
_BY_NAME_METHODS: Final = {"__getattribute__", "__getattr__", "__setattr__", "__delattr__"}
_PASSED_ON: Final = CONSTRUCTORS | _BY_NAME_METHODS | {"__eq__"}
"""Methods that call these only to pass on what other code has asked for by name."""
_ANY_GLOBAL: Final = {"globals", "eval", "exec"}
_ANY_ATTRIBUTE: Final = {"vars", "dir", "locals", "__dict__", "__getstate__"}
_FORMATTING: Final = {"repr", "str", "format"}
_SEARCHING: Final = {"index", "count", "remove"}

_LOOKAHEAD: Final = 32
"""Steps enough for an error's message."""


class Names:
    """What a function, with the functions and classes inside it, may look up or assign."""

    def __init__(self, code: CodeType) -> None:
        self.globals: set[str] = set()
        self.attributes: set[str] = set()
        self.initialised: set[str] = set()
        """The attributes that a constructor gives its own object."""
        self.strings: set[str] = set()
        self.imports: set[str] = set()
        """A relative one starts with its dots."""
        self.uses: set[tuple[str, int | None]] = set()
        """Each name that is read, and after how many subscripts `append` follows, if it does."""
        self.any_attribute = False
        """Whether it computes an attribute's name, or takes them all."""
        self._read(code)
        names = self.globals | self.attributes
        finds_modules = {"sys", "modules"} <= names or "import_module" in names
        self.any_global = finds_modules or not self.globals.isdisjoint(_ANY_GLOBAL)
        self.any_attribute |= self.any_global or not names.isdisjoint(_ANY_ATTRIBUTE)
        self.imports |= self.strings if finds_modules else set()
        self.attributes |= self.strings
        self.uses |= {(string, None) for string in self.strings}

    def _read(self, code: CodeType) -> None:
        constants = list(code.co_consts)
        for constant in constants:
            if isinstance(constant, CodeType):
                self._read(constant)
            elif isinstance(constant, tuple | frozenset):
                constants += constant
            elif isinstance(constant, str):  # `attrgetter` and `format` take dotted names.
                self.strings.update(re.findall(r"^\w+(?=\.|$)|(?<=\.)\w+", constant))
        steps = [s for s in dis.get_instructions(code) if s.opname not in _PADDING]
        delegates = code.co_name in _PASSED_ON
        new_object = (
            code.co_varnames[0] if code.co_name in CONSTRUCTORS and code.co_argcount else None
        )
        if code.co_name == "__new__":  # It may return an old object, for `__init__` to change.
            self.attributes.add("__init__")
        for i, step in enumerate(steps):
            name, before, following = step.argval, steps[i - 1], steps[i + 1 : i + _LOOKAHEAD]
            if step.opname in _GLOBAL:
                self.globals.add(name)
                self.any_attribute |= name in _BY_NAME and not _is_literal(following[1:])
            elif step.opname == "IMPORT_NAME":
                self.imports.add("." * steps[i - 2].argval + name)
            elif step.opname == "MATCH_CLASS":
                self.any_attribute |= bool(step.arg)  # It goes by `__match_args__`.
            elif step.opname == "STORE_ATTR" and _loads_local(before, new_object):
                self.initialised.add(name)
            elif step.opcode in dis.hasname and not (delegates and name in _PASSED_ON):
                self.attributes.add(name)
                self.any_attribute |= name in _BY_NAME_METHODS
            if step.opcode in _NAMING and step.opname not in _NO_READ:
                self.uses.add((name, _subscripts_before_append(following)))
            if not delegates and (method := _implied_method(before, step, following)):
                self.attributes.add(method)


names_in: Final = lru_cache(4096)(Names)


def _is_literal(steps: list[dis.Instruction]) -> bool:
    """Whether these steps, which follow `getattr` and its object, load a whole name."""
    if len(steps) < 2 or steps[0].opname != "LOAD_CONST" or not isinstance(steps[0].argval, str):
        return False
    return steps[1].opname in ("CALL", "LOAD_CONST")


def _loads_local(step: dis.Instruction, name: str | None) -> bool:
    """Whether a step, which may load two, leaves this local on top of the stack."""
    loaded = step.argval if type(step.argval) is tuple else (step.argval,)
    return "LOAD_FAST" in step.opname and loaded[-1] == name


def _implied_method(
    before: dis.Instruction, step: dis.Instruction, following: list[dis.Instruction]
) -> str | None:
    """Return `__init__`, `__eq__` or `__repr__` if a step may call it without naming it."""
    name = step.argval if step.opcode in dis.hasname else None
    kinds = [each.opname for each in following]
    if name in ("type", "__class__"):
        use = kinds[2:3] if name == "type" else kinds[:1]  # Past the argument and the call.
        return "__init__" if _ATTRIBUTE.isdisjoint(use) else None
    is_equality = step.opname == "COMPARE_OP" and step.argval in ("==", "!=")
    if is_equality or step.opname == "CONTAINS_OP" or name in _SEARCHING:
        return None if before.opname in _CONSTANT else "__eq__"
    if step.opname.startswith("FORMAT_") or (name in _FORMATTING and kinds[0].startswith("LOAD_")):
        end = next((kind for kind in kinds if kind.startswith(_STATEMENT_ENDS)), None)
        return None if end == "RAISE_VARARGS" else "__repr__"
    return None


def _subscripts_before_append(steps: list[dis.Instruction]) -> int | None:
    """Return 0 for the steps of `.append`, 1 for `[key].append` and so on; None for others."""
    for depth, (step, then) in enumerate(zip(steps[::2], steps[1::2])):
        if step.opname in _ATTRIBUTE and step.argval == "append":
            return depth
        is_subscript = then.opname == "BINARY_SUBSCR" or then.argrepr == "[]"
        if step.opname not in _KEY or not is_subscript:
            break
    return None


class Scope:
    """The attributes that may be used by any of the code that has been found so far."""

    def __init__(self) -> None:
        self.attributes: set[str] = set()
        self.any_attribute = False
        self._strings: set[str] = set()
        self._initialised: set[str] = set()
        self._uses: dict[str, set[int | None]] = {}
        self._affixes: tuple[str, ...] = ()

    def add(self, names: Names) -> None:
        """Take in a function's names."""
        self.attributes |= names.attributes
        self._initialised |= names.initialised
        if not CONSTRUCTORS.isdisjoint(self.attributes):  # It may be called on an old object.
            self.attributes |= self._initialised
        self.any_attribute |= names.any_attribute
        self.add_strings(names.strings)
        for name, use in names.uses:
            self._uses.setdefault(name, set()).add(use)

    def only_appends(self, name: str, subscripts: int) -> bool:
        """Whether each use of a name is `name.append`, with this many subscripts between."""
        return not self.any_attribute and self._uses.get(name) == {subscripts}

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
        if name in self._initialised:  # It may be a property.
            return True
        if not self.has_attribute(name):
            return False
        is_code = callable(value) or isinstance(value, ModuleType | classmethod)
        if not is_code or name in self.attributes or name in self._strings:
            return True
        return bool(name.startswith(self._affixes) or name.endswith(self._affixes))

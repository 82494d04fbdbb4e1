"""What is known of the libraries whose code the checks do not read."""

from __future__ import annotations

import gc
import os
import random
import sys
from collections.abc import Callable
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any, Final

import numpy as np

from xpdispatch._transforms.guards import is_constant
from xpdispatch._transforms.symbols import NUMBERS

_PURE: Final = frozenset(
    """builtins math cmath operator _operator functools _functools itertools collections
    _collections dataclasses typing types enum contextlib copy numbers abc _abc fractions decimal
    weakref _weakref contextvars _contextvars _thread argparse logging warnings re string heapq
    _heapq bisect _bisect numpy ml_dtypes xpdispatch array_api_compat array_api_extra
    _pytest""".split()  # noqa: SIM905
)
"""Those whose functions give the same result for the same arguments."""

_LIBRARIES: Final = _PURE | {"scipy", "sklearn", "jax", "torch"}

_PYTHONS_FOLDER: Final = os.path.dirname(os.__file__)

_UNREPEATABLE: Final[dict[str, dict[str, set[str] | None]]] = {
    "reads the clock. Pass the time in as a float": {
        "time": None,
        "datetime": {"now", "utcnow", "today"},
    },
    "draws random numbers on the host. Draw them with xp.random, or pass them in": {
        "posix": {"urandom", "getrandom"},
        "nt": {"urandom"},
        "random": {"SystemRandom"},
        "secrets": None,
        "uuid": {"uuid1", "uuid4"},
    },
    "works with other threads. Compile what each of them calls instead": {
        **dict.fromkeys(("concurrent", "multiprocessing", "asyncio", "queue", "_queue")),
        "threading": {"Thread", "Timer", "Event", "Condition", "Barrier"},
    },
    "does input or output. Do that outside, and pass in what it reads": {
        **dict.fromkeys(("posix", "nt", "socket", "subprocess", "sqlite3")),
        **{package: {"input", "open"} for package in ("builtins", "io", "_io")},
        "pathlib": {"open", "read_text", "read_bytes"},
        "numpy": {"load", "loadtxt", "genfromtxt", "fromfile", "save", "savez", "savetxt"},
    },
}
"""What no replay can repeat, and the cure: by package, the names that do it, if not all do."""

_HARMLESS: Final = {"fspath", "_path_normpath", "_path_splitroot_ex", "cpu_count", "getpid"}

UNREPEATABLE_PACKAGES: Final = frozenset().union(*_UNREPEATABLE.values())

_TAKING_ALL_ATTRIBUTES: Final = {
    "copy": {"copy", "deepcopy", "replace"},
    "dataclasses": {"asdict", "astuple", "fields", "replace"},
    "operator": {"attrgetter", "methodcaller"},
    "xpdispatch": {"to_device", "map_leaves", "flatten"},
}

_SEEDING: Final = {"default_rng", "seed", "RandomState", "SeedSequence"}
_REFUSING_SYMBOLS: Final = {"json", "decimal", "fractions", "statistics", "datetime"}
"""These go by a number's exact type."""

_IMMUTABLE_TYPE: Final = 1 << 8
"""A flag that no class written in Python has."""


def package_of(module: Any) -> str:
    """Return the first part of a module's name."""
    return module.partition(".")[0] if isinstance(module, str) else ""


def is_library(module: Any) -> bool:
    """Whether the module of this name is Python's, an array library's or ours."""
    package = package_of(module)
    if package not in sys.stdlib_module_names:
        return package in _LIBRARIES
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    is_shadowed = path.endswith(".py") and not path.startswith(_PYTHONS_FOLDER)
    return not is_shadowed  # As by a user's own `sched.py`.


def is_library_class(kind: type) -> bool:
    """Whether a class is a library's. One that `exec` or `make_dataclass` made only claims so."""
    may_be_made = kind.__module__ in ("builtins", "types") and not kind.__flags__ & _IMMUTABLE_TYPE
    return is_library(kind.__module__) and not may_be_made


def is_method(member: Any) -> bool:
    """Whether a class's member is code, however it is decorated."""
    if isinstance(member, type | GetSetDescriptorType | MemberDescriptorType):
        return False
    return callable(member) or hasattr(type(member), "__get__")


def hides_state(kind: type) -> bool:
    """Whether a user's class extends one, such as `float`, that holds more than attributes."""
    bases = (base for base in kind.__mro__ if is_library_class(base))
    plain: list[Any] = [object.__new__, SimpleNamespace.__new__]
    return any(base.__new__ not in plain for base in bases)


def inherits_methods(kind: type) -> bool:
    """Whether a library's code, which names none, may use the attributes of a user's class."""
    modules = {base.__module__ for base in kind.__mro__ if is_library_class(base)}
    return not modules <= {"builtins", "abc", "collections.abc", "typing", "types"}


def is_pure(module: Any) -> bool:
    """Whether a library's module is known to keep no state that decides a result."""
    if package_of(module) == "jax":  # A recording checks the settings that its arrays' ops follow.
        return bool(module.startswith(("jax.numpy", "jax._src.numpy")))
    return package_of(module) in _PURE and not module.startswith("numpy.random")


def is_xp_random(module: Any) -> bool:
    """Whether a module is the `random` extension of a namespace."""
    return package_of(module) == "xpdispatch" and module.endswith(".random")


def why_unrepeatable(module: Any, name: str) -> str | None:
    """Say what a library's function or class does that no replay can, and the cure."""
    package = package_of(module)
    for reason, packages in _UNREPEATABLE.items():
        names = packages.get(package, ())
        is_listed = name not in _HARMLESS if names is None else name in names
        if is_listed:
            return reason
    return None


def takes_all_attributes(module: Any, name: str) -> bool:
    """Whether a library's function reads its argument's attributes without naming them."""
    return name in _TAKING_ALL_ATTRIBUTES.get(package_of(module), ())


def refused_symbols(module: Any, name: str) -> frozenset[type]:
    """Return the types of number on whose stand-ins a library's function fails."""
    package = package_of(module)
    if package == "numpy" and name in _SEEDING:
        return NUMBERS - {float}
    is_reading = name in ("load", "loads", "datetime", "now", "today")
    return NUMBERS if package in _REFUSING_SYMBOLS and not is_reading else frozenset()


def origin_of(value: Any) -> tuple[Any, str]:
    """Return the module and the name of a function, a class or else an object's class."""
    if isinstance(value, ModuleType):
        return value.__name__, ""
    named = value if callable(value) and hasattr(value, "__name__") else type(value)
    if (owner := getattr(named, "__self__", None)) is None:
        owner = getattr(named, "__objclass__", type(value))
    owner = owner if isinstance(owner, type) else type(owner)
    return getattr(named, "__module__", None) or owner.__module__, named.__name__


def generator_state(value: Any) -> Callable[[], Any] | None:
    """Return what reads the state of a random generator on the host; None for any other value."""
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return value.getstate
    if "numpy.random" not in sys.modules:
        return None
    if isinstance(value, np.random.Generator):
        value = value.bit_generator
    if isinstance(value, np.random.BitGenerator):
        return lambda: _comparable((value.state, getattr(value.seed_seq, "state", None)))
    if isinstance(value, np.random.RandomState):
        return lambda: _comparable(value.get_state(legacy=False))
    return None


def global_generators() -> dict[str, Callable[[], Any]]:
    """Return what reads the state of each generator that a module's functions draw from."""
    return {
        "random": random.getstate,
        "numpy.random": lambda: _comparable(np.random.get_state(legacy=False)),
    }


def _comparable(state: Any) -> Any:
    if isinstance(state, dict | tuple):
        return [*map(_comparable, state.values() if isinstance(state, dict) else state)]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def cached_objects(function: Any) -> list[Any]:
    """Return what a `functools.cache` or `lru_cache` holds, but for constants."""
    # Nothing else shows its contents. This reads one object, and collects nothing.
    held = [x for x in gc.get_referents(function) if x is not vars(function)]
    cache = [x for x in held if type(x) is dict][-1]
    held = [x for x in (*held, *cache.values()) if x is not cache and not _is_bookkeeping(x)]
    return sorted({id(x): x for x in held if x is not function.__wrapped__}.values(), key=id)


def _is_bookkeeping(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_bookkeeping, value))
    is_link = type(value) is object or type(value).__name__ == "_lru_list_elem"
    return is_link or is_constant(value) or isinstance(value, type)

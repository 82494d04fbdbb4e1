"""What is known of the libraries whose code the checks do not read."""

from __future__ import annotations

import gc
import random
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, Final

import numpy as np

from xpdispatch._transforms.guards import is_constant

_PURE: Final = frozenset(
    """builtins math cmath operator _operator functools _functools itertools collections
    _collections dataclasses typing types enum contextlib copy numbers abc _abc fractions decimal
    weakref _weakref contextvars _contextvars _thread argparse logging warnings re string heapq
    _heapq bisect _bisect numpy xpdispatch array_api_compat array_api_extra _pytest""".split()  # noqa: SIM905
)
"""Those whose functions give the same result for the same arguments."""

_LIBRARIES: Final = _PURE | sys.stdlib_module_names | {"scipy", "sklearn", "jax", "torch"}

_CLOCK: Final = "reads the clock. Pass the time in as a float"
_ENTROPY: Final = "draws random numbers on the host. Draw them with xp.random, or pass them in"
_THREADS: Final = "works with other threads. Compile what each of them calls instead"
_INPUT: Final = "reads input. Read it outside, and pass it in"

_UNREPEATABLE: Final[dict[str, tuple[str, set[str] | None]]] = {
    "time": (_CLOCK, None),
    "datetime": (_CLOCK, {"now", "utcnow", "today"}),
    "secrets": (_ENTROPY, None),
    "uuid": (_ENTROPY, {"uuid1", "uuid4"}),
    "posix": (_ENTROPY, {"urandom", "getrandom"}),
    "nt": (_ENTROPY, {"urandom"}),
    "random": (_ENTROPY, {"SystemRandom"}),
    "concurrent": (_THREADS, None),
    "multiprocessing": (_THREADS, None),
    "asyncio": (_THREADS, None),
    "queue": (_THREADS, None),
    "_queue": (_THREADS, None),
    "threading": (_THREADS, {"Thread", "Timer", "Event", "Condition", "Barrier"}),
    "builtins": (_INPUT, {"input", "open"}),
    "io": (_INPUT, {"open"}),
    "_io": (_INPUT, {"open"}),
    "pathlib": (_INPUT, {"open", "read_text", "read_bytes"}),
    "numpy": (_INPUT, {"load", "loadtxt", "genfromtxt", "fromfile"}),
}
"""By package: why a replay cannot repeat it, and which of its names that holds for, if not all."""

_TAKING_ALL_ATTRIBUTES: Final = {
    "copy": {"copy", "deepcopy"},
    "dataclasses": {"asdict", "astuple", "fields", "replace"},
    "operator": {"attrgetter", "methodcaller"},
    "xpdispatch": {"to_device", "map_leaves", "flatten"},
}

_REFUSING_SYMBOLS: Final = {
    "numpy": {"default_rng", "seed", "RandomState", "SeedSequence"},
    "json": {"dump", "dumps"},
    "decimal": {"Decimal"},
    "datetime": {"timedelta"},
}
"""Their C code takes nothing but a real number."""

_IMMUTABLE_TYPE: Final = 1 << 8
"""A flag that no class written in Python has."""


def package_of(module: Any) -> str:
    """Return the first part of a module's name."""
    return module.partition(".")[0] if isinstance(module, str) else ""


def is_library(module: Any) -> bool:
    """Whether the module of this name is Python's, an array library's or ours."""
    return package_of(module) in _LIBRARIES


def is_library_class(kind: type) -> bool:
    """Whether a class is a library's. One that `exec` or `make_dataclass` made only claims so."""
    may_be_made = kind.__module__ in ("builtins", "types") and not kind.__flags__ & _IMMUTABLE_TYPE
    return is_library(kind.__module__) and not may_be_made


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
    return package_of(module) in _PURE and not module.startswith("numpy.random")


def why_unrepeatable(module: Any, name: str) -> str | None:
    """Say what a library's function or class does that no replay can, and the cure."""
    reason, names = _UNREPEATABLE.get(package_of(module), (None, None))
    return reason if names is None or name in names else None


def takes_all_attributes(module: Any, name: str) -> bool:
    """Whether a library's function reads its argument's attributes without naming them."""
    return name in _TAKING_ALL_ATTRIBUTES.get(package_of(module), ())


def refuses_symbols(module: Any, name: str) -> bool:
    """Whether a library's function fails on a number's stand-in."""
    return name in _REFUSING_SYMBOLS.get(package_of(module), ())


def origin_of(value: Any) -> tuple[Any, str]:
    """Return the module and the name of a function, a class or else an object's class."""
    if isinstance(value, ModuleType):
        return value.__name__, ""
    named = value if callable(value) and hasattr(value, "__name__") else type(value)
    owner = getattr(named, "__self__", None) or getattr(named, "__objclass__", type(value))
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

"""Finding the installed backends, and loading each at its first use."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, NamedTuple

from xpdispatch._backend import Backend, BackendEntry

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


class Discovered(NamedTuple):
    """The backends by name, built-in ones first, and what is wrong with each broken plugin."""

    entries: dict[str, BackendEntry]
    problems: dict[str, str]


_loaded: dict[str, Backend] = {}


@functools.cache
def discover() -> Discovered:
    """Load every entry point of the group. A broken one is recorded and passed over."""
    # Imported here because the two would double the time of `import xpdispatch`.
    from importlib.metadata import entry_points

    from xpdispatch._hooks import GROUP

    found = Discovered({}, {})
    # Ours come first, so that no plugin can take their names or their array types.
    points = {(point.name, point.value): point for point in entry_points(group=GROUP)}
    for point in sorted(points.values(), key=lambda p: (not _is_built_in(p), p.name, p.value)):
        try:
            entry = _read_entry(point)
        except Exception as error:
            found.problems[point.name] = f"{point.value}: {type(error).__name__}: {error}"
            continue
        if entry is not None and found.entries.setdefault(entry.name, entry) is not entry:
            found.problems[point.name] = f"{point.value}: the name {entry.name!r} is taken"
    return found


def _is_built_in(point: EntryPoint) -> bool:
    return point.value.startswith("xpdispatch.backends.")


def _read_entry(point: EntryPoint) -> BackendEntry | None:
    import pluggy

    from xpdispatch import _hooks

    # A manager for each plugin: a shared one would stop at the first hook that raises.
    manager = pluggy.PluginManager(_hooks.GROUP)
    manager.add_hookspecs(_hooks)
    manager.register(point.load(), point.name)
    manager.check_pending()
    entry = next(iter(manager.hook.xpdispatch_backend()), None)
    if entry is None:
        return None
    if not isinstance(entry, BackendEntry):
        raise TypeError(f"xpdispatch_backend returned {entry!r}, not a BackendEntry")
    if not (entry.name.isidentifier() and entry.name.islower()):
        raise ValueError(f"the backend's name {entry.name!r} is not a lower-case identifier")
    if not all(isinstance(path, str) and "." in path for path in entry.array_types):
        raise ValueError(f"array_types is {entry.array_types!r}, not a tuple of 'module.Class'")
    return entry


def find_entry(name: str) -> BackendEntry:
    """Return the entry of the backend `name`, or raise a `ValueError` that lists the others."""
    entries, problems = discover()
    if name in entries:
        return entries[name]
    if name in problems:
        raise ValueError(f"the plugin {name!r} is installed but broken: {problems[name]}")
    if not entries:
        raise ValueError(
            "no backend is registered, so xpdispatch is on the path but not installed. "
            "Run `pip install .` in its checkout."
        )
    raise ValueError(f"there is no backend {name!r}. Installed: {', '.join(entries)}.")


def load_backend(name: str) -> Backend:
    """Return the backend `name`, importing it on the first call."""
    # No lock: `load` imports modules, and a lock held across an import can deadlock.
    return _loaded.get(name) or _loaded.setdefault(name, find_entry(name).load())


def loaded_backends() -> list[Backend]:
    """Return the backends that have been used so far."""
    return list(_loaded.values())


def owner_of(cls: type) -> str | None:
    """Return the name of the backend that claims the array type `cls`, if one does."""
    for entry in discover().entries.values():
        for path in entry.array_types:
            module, _, attribute = path.rpartition(".")
            # A module that nobody has imported can have made no array.
            claimed = getattr(sys.modules.get(module), attribute, None)
            if isinstance(claimed, type) and issubclass(cls, claimed):
                return entry.name
    return None

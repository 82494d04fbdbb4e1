"""Finding the installed plugins, and loading each backend at its first use."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from xpdispatch._core.backend import Backend
from xpdispatch._plugins.libraries import LIBRARIES, is_installed

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from xpdispatch._plugins.manifest import Plugin

BUILT_IN = "xpdispatch.backends."


class Discovered(NamedTuple):
    """The plugins by name, and what is wrong with each broken entry point.

    Ours come first, and last the `LIBRARIES` that are installed and that no plugin replaces.
    """

    plugins: dict[str, Plugin]
    problems: dict[str, str]


_loaded: dict[str, Backend] = {}
_is_reading: ContextVar[bool] = ContextVar("is_reading_an_entry_point", default=False)
_KEEP_LIGHT = (
    "An entry point's module must not ask for a namespace while it is imported: "
    "move that to a module that its Plugin names"
)


@functools.cache
def discover() -> Discovered:
    """Load every entry point of the group. A broken one is recorded and passed over."""
    # Imported here because the two would double the time of `import xpdispatch`.
    from importlib.metadata import entry_points

    from xpdispatch._plugins.hooks import GROUP

    if _is_reading.get():  # That namespace would be built without the plugins still unread.
        raise ValueError(_KEEP_LIGHT)
    found = Discovered({}, {})
    points = {(point.name, point.value): point for point in entry_points(group=GROUP)}
    read: list[tuple[EntryPoint, Plugin]] = []

    def report(point: EntryPoint, problem: str) -> None:
        earlier = f"{found.problems[point.name]}\n" if point.name in found.problems else ""
        found.problems[point.name] = f"{earlier}{point.value}: {problem}"

    for _, point in sorted(points.items()):
        token = _is_reading.set(True)
        try:
            read.append((point, _read_plugin(point)))
        except (Exception, SystemExit) as error:
            report(point, _in_words(error))
        finally:
            _is_reading.reset(token)
    # A name is the built-in backend's, and else that of the entry point that bears it.
    read.sort(key=lambda p: (not p[0].value.startswith(BUILT_IN), p[0].name != p[1].name))
    for point, plugin in read:
        if problem := _clash(plugin, found.plugins):
            report(point, problem)
        else:
            found.plugins[plugin.name] = plugin
    # With no entry point at all, the package is not installed, which `find_plugin` says.
    for plugin in _installed_libraries() if points else ():
        if not _clash(plugin, found.plugins):
            found.plugins[plugin.name] = plugin
    return found


def _installed_libraries() -> Iterator[Plugin]:
    from xpdispatch._plugins.manifest import INTERFACE_VERSION, Plugin

    for name, (backend, types, _) in LIBRARIES.items():
        if is_installed(name):
            path = f"{BUILT_IN}{name}:{backend}"
            yield Plugin(name, interface=INTERFACE_VERSION, backend=path, array_types=types)


def _read_plugin(point: EntryPoint) -> Plugin:
    import pluggy

    from xpdispatch._plugins import hooks
    from xpdispatch._plugins.manifest import Plugin
    from xpdispatch._plugins.validation import check_op_names

    # A manager for each plugin: a shared one would stop at the first hook that raises.
    manager = pluggy.PluginManager(hooks.GROUP)
    manager.add_hookspecs(hooks)
    manager.register(module := point.load(), point.name)
    # Before the check for unknown hooks, which a newer interface explains better.
    plugin = next(iter(manager.hook.xpdispatch_plugin()), None)
    manager.check_pending()
    if plugin is None and getattr(getattr(module, "__spec__", None), "_initializing", False):
        raise ValueError(_KEEP_LIGHT)
    if not isinstance(plugin, Plugin):
        raise TypeError(f"the hook xpdispatch_plugin gave {plugin!r}, not a Plugin")
    check_op_names(op for ops in plugin.overrides.values() for op in ops if ":" not in op)
    return plugin


def _clash(plugin: Plugin, others: dict[str, Plugin]) -> str | None:
    if plugin.name in others:
        return f"the name {plugin.name!r} is taken by another plugin"
    for other in others.values():
        if shared := sorted({*plugin.array_types} & {*other.array_types}):
            return f"the array type {shared[0]} belongs to the plugin {other.name!r}"
    return None


def _in_words(error: BaseException) -> str:
    return str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"


@contextmanager
def blaming_plugin(name: str) -> Iterator[None]:
    """Make whatever goes wrong while a plugin's code is loaded name that plugin."""
    try:
        yield
    except ImportError as error:
        message = f"the plugin {name!r} cannot be loaded: {error}"
        kind = ModuleNotFoundError if isinstance(error, ModuleNotFoundError) else ImportError
        raise kind(message, name=error.name) from error
    except (Exception, SystemExit) as error:
        raise ValueError(_broken(name, _in_words(error))) from error


def _broken(name: str, problem: str) -> str:
    return f"the plugin {name!r} is installed but broken: {problem}"


def backend_names() -> list[str]:
    """Return the names of the plugins that supply a backend."""
    return [name for name, plugin in discover().plugins.items() if plugin.backend is not None]


def find_plugin(name: str, *, with_backend: bool = False) -> Plugin:
    """Return the plugin `name`, or raise a `ValueError` that lists the others."""
    plugins, problems = discover()
    if name in plugins:
        if with_backend and plugins[name].backend is None:
            raise ValueError(
                f"the plugin {name!r} has overrides and no backend. "
                f"Switch it on with xpdispatch.use_plugin({name!r})."
            )
        return plugins[name]
    if name in problems:
        raise ValueError(_broken(name, problems[name]))
    if not plugins:
        raise ValueError(
            "no backend is registered, so xpdispatch is on the path but not installed. "
            "Run `pip install .` in its checkout."
        )
    if with_backend and name in LIBRARIES:
        raise _absence_of(name)
    kind, names = ("backend", backend_names()) if with_backend else ("plugin", list(plugins))
    raise ValueError(f"there is no {kind} {name!r}. Installed: {', '.join(names)}.")


def _absence_of(name: str) -> Exception:
    """Return why one of the `LIBRARIES` is no backend."""
    library = LIBRARIES[name]
    for other in discover().plugins.values():
        if {*library.array_types} & {*other.array_types}:
            return ValueError(f"the plugin {other.name!r} replaces {name!r}. Use that name.")
    return ModuleNotFoundError(
        f"the backend {name!r} needs its library: pip install {library.requirement}", name=name
    )


def load_backend(name: str) -> Backend:
    """Return the backend `name`, importing and checking it on the first call."""
    # No lock: loading imports modules, and a lock held across an import can deadlock.
    return _loaded.get(name) or _loaded.setdefault(name, _make_backend(name))


def _make_backend(name: str) -> Backend:
    from xpdispatch._plugins.manifest import dereference
    from xpdispatch._plugins.validation import check_backend

    reference = find_plugin(name, with_backend=True).backend
    assert reference is not None
    with blaming_plugin(name):
        backend: Backend = dereference(reference)()
        # The tests hold ours to the same check, which would slow every program's start.
        if not str(reference).startswith(BUILT_IN):
            check_backend(name, backend)
    return backend


def loaded_backends() -> list[Backend]:
    """Return the backends that have been used so far."""
    return list(_loaded.values())


def imported_array_types(name: str) -> tuple[type, ...]:
    """Return the array types that a plugin claims, but none whose module nobody has imported."""
    plugin = discover().plugins.get(name)
    paths = [path.partition(":") for path in plugin.array_types] if plugin else []
    found = (getattr(sys.modules.get(module), attribute, None) for module, _, attribute in paths)
    return tuple(each for each in found if isinstance(each, type))


def owner_of(cls: type) -> str | None:
    """Return the name of the backend that claims the array type `cls`, if one does."""
    for name in discover().plugins:
        if issubclass(cls, imported_array_types(name)):
            return name
    return None

import textwrap

import pytest

from tests.core.toy import Toy, ToyBackend
from xpdispatch import plugin
from xpdispatch._core import dispatch, fallback, owners, placement
from xpdispatch._plugins import discovery
from xpdispatch._plugins import overrides as _overrides


@pytest.fixture(autouse=True)
def default_settings(monkeypatch):
    monkeypatch.delenv("XPDISPATCH_DEVICE", raising=False)
    monkeypatch.delenv("XPDISPATCH_FALLBACK", raising=False)
    monkeypatch.delenv("XPDISPATCH_PLUGINS", raising=False)
    monkeypatch.setattr(fallback, "_warned", set())


@pytest.fixture
def install(monkeypatch):
    """Make a backend the owner of toy arrays for one test, and return its namespace."""

    array_types = {Toy}

    def register(backend, array_type=Toy):
        array_types.add(array_type)
        types = (f"{array_type.__module__}:{array_type.__name__}",)
        entry = plugin.Plugin("toy", interface=1, backend=lambda: backend, array_types=types)
        monkeypatch.setitem(discovery.discover().plugins, "toy", entry)
        return plugin.namespace("toy")

    yield register
    discovery._loaded.pop("toy", None)
    dispatch._by_name.pop("toy", None)
    for array_type in array_types:
        owners._by_type.pop(array_type, None)
        dispatch._by_type.pop(array_type, None)
    placement._from_environment.cache_clear()


@pytest.fixture
def add_plugin(monkeypatch):
    """Install overrides for one test. Those of the toy backend must come before its namespace."""

    def add(name, **overrides):
        entry = plugin.Plugin(name, interface=1, overrides=overrides)
        monkeypatch.setitem(discovery.discover().plugins, name, entry)

    _overrides._any.cache_clear()
    yield add
    _overrides._any.cache_clear()
    _overrides._table.cache_clear()


@pytest.fixture
def write_plugins(tmp_path):
    """Install modules, given as text, as entry points for the processes of `run_python`."""
    header = """
from xpdispatch.backends.numpy.backend import NumPyBackend
from xpdispatch.plugin import Plugin, hookimpl
"""

    def write(**sources):
        metadata = tmp_path / "plugins-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugins\nVersion: 1\n")
        points = [f"{name} = plugin_{name}\n" for name in sources]
        (metadata / "entry_points.txt").write_text("[xpdispatch]\n" + "".join(points))
        for name, source in sources.items():
            (tmp_path / f"plugin_{name}.py").write_text(header + textwrap.dedent(source))

    return write


@pytest.fixture
def toy(install):
    """The namespace of a backend that has only the primitives."""
    return install(ToyBackend())

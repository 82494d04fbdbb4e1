import pytest

from tests.core.toy import Toy, ToyBackend
from xpdispatch import _discovery, _dispatch, _fallback, _placement, plugin


@pytest.fixture(autouse=True)
def default_settings(monkeypatch):
    monkeypatch.delenv("XPDISPATCH_DEVICE", raising=False)
    monkeypatch.delenv("XPDISPATCH_FALLBACK", raising=False)
    monkeypatch.setattr(_fallback, "_warned", set())


@pytest.fixture
def install(monkeypatch):
    """Make a backend the owner of toy arrays for one test, and return its namespace."""

    def register(backend):
        types = (f"{Toy.__module__}:Toy",)
        entry = plugin.Plugin("toy", interface=1, backend=lambda: backend, array_types=types)
        monkeypatch.setitem(_discovery.discover().plugins, "toy", entry)
        return plugin.namespace("toy")

    yield register
    _discovery._loaded.pop("toy", None)
    _dispatch._backends.pop(_dispatch._by_name.pop("toy", None), None)
    _dispatch._by_type.pop(Toy, None)
    _placement._from_environment.cache_clear()


@pytest.fixture
def toy(install):
    """The namespace of a backend that has only the primitives."""
    return install(ToyBackend())

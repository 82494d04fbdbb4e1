"""Each built-in backend of another library, even where an installed plugin replaces it."""

import contextlib

import pytest

import xpdispatch
from xpdispatch._core import dispatch, owners
from xpdispatch._plugins import discovery

LIBRARIES = ["array_api_strict", "dask", "jax", "torch"]

_made = {}


@contextlib.contextmanager
def built_in(name):
    """Hide any plugin of that name for a while, and yield the namespace."""
    if name == "torch":
        pytest.importorskip("torch")  # `make test WITHOUT=torch` leaves it out.
    with pytest.MonkeyPatch.context() as patch:
        entry = next((p for p in discovery._installed_libraries() if p.name == name), None)
        is_replaced = entry is not None and entry != discovery.discover().plugins[name]
        if is_replaced:
            patch.setitem(discovery.discover().plugins, name, entry)
            tables = discovery._loaded, dispatch._by_name
            for table, kept in zip(tables, _made.get(name, (None, None))):
                patch.setitem(table, name, kept)
                if kept is None:
                    del table[name]
            forget_types()
        try:
            with xpdispatch.fallback("error"):
                yield xpdispatch.get_namespace(backend=name)
        finally:
            if is_replaced:
                _made[name] = discovery._loaded[name], dispatch._by_name[name]
                forget_types()


def forget_types():
    for table in (owners._by_type, dispatch._by_type):
        for cls in [cls for cls in table if cls.__module__.startswith(("dask", "torch"))]:
            del table[cls]


@pytest.fixture(params=LIBRARIES)
def library(request):
    """The namespace of each library."""
    with built_in(request.param) as xp:
        yield xp


@pytest.fixture(params=["numpy", "opencl", "minimal", *LIBRARIES])
def anywhere(request):
    """The namespace of each backend."""
    with built_in(request.param) as xp:
        yield xp


@pytest.fixture
def torch_xp():
    with built_in("torch") as xp:
        yield xp


@pytest.fixture
def jax_xp():
    with built_in("jax") as xp:
        yield xp

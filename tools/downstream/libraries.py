"""Where each library keeps its Array API tests, and how a backend joins its list.

Only the lists of backends are changed. The libraries and their tests run as they are.
"""

import importlib
import importlib.util
from pathlib import Path
from typing import NamedTuple

import pytest

from tools.downstream.results import OPENCL

SCIPY_PACKAGES = (
    *("fft", "special", "stats", "signal", "cluster", "integrate", "optimize"),
    "spatial/transform",
)


def _parametrize(metafunc, fixture, backend, value):
    """Replace a fixture's parameters, which a mark on the test does."""
    marks = metafunc.definition.iter_markers("parametrize")
    if fixture in metafunc.fixturenames and not any(mark.args[0] == fixture for mark in marks):
        mark = pytest.mark.parametrize(fixture, [pytest.param(value, id=backend)], indirect=True)
        metafunc.definition.add_marker(mark)


def _files_with(folder, *words):
    paths = sorted(folder.rglob("test_*.py"))
    return [path for path in paths if any(word in path.read_text("utf-8") for word in words)]


class Library:
    """A library's tests. `root` is the folder that their names are relative to."""

    package: str

    def __init__(self, root=None):
        self.root = root or Path(importlib.util.find_spec(self.package).origin).parent.parent

    def test_files(self):
        """Return the files that hold Array API tests."""
        raise NotImplementedError

    def add_backend(self, backend):
        """Called before the tests are collected."""

    def parametrize(self, metafunc, backend):
        """Called for each test function."""


class ScikitLearn(Library):
    package = "sklearn"

    def test_files(self):
        folder = self.root / "sklearn"
        estimator_checks = folder / "tests" / "test_common.py"
        return [*_files_with(folder, "yield_namespace", "yield_mixed_namespace"), estimator_checks]

    def add_backend(self, backend):
        if backend != OPENCL:
            return
        from sklearn.utils import _array_api

        ours, host = (_array_api.NamespaceAndDevice(name, None) for name in (backend, "numpy"))
        names = _array_api.yield_namespaces
        combinations = _array_api.yield_namespace_device_dtype_combinations
        mixtures = _array_api.yield_mixed_namespace_input_permutations

        def all_combinations(include_numpy_namespaces=True):
            yield from (c for c in combinations(include_numpy_namespaces) if c[0] != backend)
            yield from ((backend, None, dtype) for dtype in ("float64", "float32"))

        _array_api.yield_namespaces = lambda **options: [*names(**options), backend]
        _array_api.yield_namespace_device_dtype_combinations = all_combinations
        _array_api.yield_mixed_namespace_input_permutations = lambda: [
            *mixtures(),
            (host, ours, f"numpy to {backend}"),
            (ours, host, f"{backend} to numpy"),
        ]


class SciPy(Library):
    package = "scipy"

    def test_files(self):
        folders = [self.root / "scipy" / name for name in SCIPY_PACKAGES]
        return [path for folder in folders for path in _files_with(folder, " xp)", " xp,", "(xp")]

    def parametrize(self, metafunc, backend):
        # A backend that SciPy does not know would run the tests marked for NumPy alone.
        importlib.import_module("scipy.conftest").xp_known_backends.add(backend)
        _parametrize(metafunc, "xp", backend, importlib.import_module(backend))


class _ExtraBackend(NamedTuple):
    """Stands for a member of array-api-extra's enum of backends, which cannot be extended."""

    modname: str

    def like(self, *others):
        return any(self.modname == other.modname for other in others)


class ArrayApiExtra(Library):
    package = "array_api_extra"

    def test_files(self):
        return _files_with(self.root / "tests" / "main", "xp")

    def parametrize(self, metafunc, backend):
        from array_api_extra._lib._backends import Backend

        member = _ExtraBackend(backend) if backend == OPENCL else Backend(backend)
        _parametrize(metafunc, "library", backend, member)


LIBRARIES = {"sklearn": ScikitLearn, "extra": ArrayApiExtra, "scipy": SciPy}

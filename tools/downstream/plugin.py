"""The pytest plugin: it runs a library's Array API tests on one backend, and saves the results.

Tests that already have a result are left out, so a run carries on after a crash.
"""

from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from unittest import mock

import pytest

from tools.downstream import results
from tools.downstream.libraries import LIBRARIES
from tools.downstream.results import OPENCL, Result
from xpdispatch._core import fallback
from xpdispatch.plugin import Profile


def pytest_addoption(parser):
    group = parser.getgroup("xpdispatch")
    group.addoption("--xp-library", choices=LIBRARIES, required=True, help="whose tests these are")
    group.addoption("--xp-backend", default=OPENCL, help="the namespace to run them on")
    group.addoption("--xp-results", type=Path, help="the file of results to add to")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    library = LIBRARIES[config.option.xp_library](config.rootpath)
    library.add_backend(config.option.xp_backend)
    config.pluginmanager.register(Run(library, config.option.xp_backend, config.option.xp_results))


class Run:
    """One library's tests on one backend."""

    def __init__(self, library, backend, path):
        self.library = library
        self.backend = backend
        self.path = path
        self.reports = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc):
        self.library.parametrize(metafunc, self.backend)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        done = results.read(self.path) if self.path else {}
        items[:] = [item for item in items if self.backend in item.name and item.nodeid not in done]

    def pytest_runtest_logreport(self, report):
        self.reports.append(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        marks = item.iter_markers("skip_xp_backends")
        cpu_only = any(mark.kwargs.get("cpu_only") for mark in marks)
        self._save(Result(item.nodeid, "crashed", "The process died or hung.", cpu_only))
        self.reports = []
        with _counted_fallbacks() as fallbacks:
            handled = yield
        self._save(Result(item.nodeid, *_verdict(self.reports), cpu_only, tuple(fallbacks)))
        return handled

    def _save(self, result):
        if self.path:
            results.append(self.path, result)


@contextmanager
def _counted_fallbacks():
    """Allow and count host fallbacks. `profile()` would also wait for every launch."""
    counts = Profile()
    profiles = ContextVar("profiles", default=(counts,))
    with mock.patch.object(fallback, "active_profiles", profiles), fallback.fallback("allow"):
        yield counts.fallbacks


def _verdict(reports):
    """Return the outcome of a test's set-up, call and teardown, and its cause."""
    for report in reports:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            return "failed", (crash.message if crash else str(report.longrepr))[:600]
    for report in reports:
        if report.skipped and hasattr(report, "wasxfail"):
            return "xfailed", report.wasxfail
        if report.skipped:
            return "skipped", report.longrepr[2]
    return "passed", ""

"""The plugins' tests share the main suite's cache, and its way to start a new process."""

import pytest

from tests.conftest import pytest_configure, resnet_files, run_python, specialised
from tests.needs import need_module

__all__ = ["pytest_configure", "resnet_files", "run_python", "specialised"]


class PluginTests(pytest.Module):
    """A plugin's tests, which are skipped unless it is installed."""

    def collect(self):
        need_module(self.path.parents[1].name.replace("-", "_"))
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent.name == "tests":
        return PluginTests.from_parent(parent, path=module_path)
    return None

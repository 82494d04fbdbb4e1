"""The plugins' tests share the main suite's cache, and its way to start a new process."""

from tests.conftest import pytest_configure, run_python, specialised

__all__ = ["pytest_configure", "run_python", "specialised"]

"""Skipping a test for want of a tool, which CI must never do."""

import importlib.util
import os

import pytest


def need(is_there, reason):
    """Skip the test or the module unless something is there. In CI, fail instead."""
    if not is_there:
        if os.environ.get("CI"):
            pytest.fail(f"{reason}, and CI skips nothing for that")
        pytest.skip(reason, allow_module_level=True)


def need_module(name):
    """The same for a module that can be imported."""
    need(importlib.util.find_spec(name), f"{name} is not installed")

"""Recordings use the generic tier, unless a test asks otherwise."""

import pytest


@pytest.fixture(autouse=True)
def few_builds(monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")

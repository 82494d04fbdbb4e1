"""The sample of every family, which is the first thing to run on another driver."""

import pytest

import xpdispatch.numpy
from tests.opencl.families import FAMILIES, assert_close, results_of


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_matches_numpy(xp, schedule, monkeypatch, family):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", FAMILIES[family][0])
    assert_close(results_of(family, xp), results_of(family, xpdispatch.numpy))

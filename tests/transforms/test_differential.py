"""Stateful functions give the same results and leave the same state, plain or compiled."""

import random
import warnings

import numpy as np
import pytest

import xpdispatch
from tests.transforms.stateful import PLAIN, REPLAYED
from xpdispatch.plugin import flatten


def observed(xp, value):
    """Return the nesting of a value, and each leaf's type and a copy of its elements."""
    leaves, nesting = flatten(value)
    kinds = [(type(x), type(x) is xp.Array and x._is_scalar) for x in leaves]
    values = [np.array(x) if isinstance(x, xp.Array | np.ndarray) else x for x in leaves]
    return [getattr(each, "__name__", each) for each in nesting], kinds, values


def history(xp, maker, wrap, calls, seed=None):
    """Return all that can be seen of some calls. With a seed, the state changes between them."""
    function, state, changes = maker(xp, wrap)
    chance, seen = random.Random(seed), []
    for call in range(calls):
        if seed is not None and changes and chance.random() < 0.35:
            chance.choice(changes)(chance.randrange(1, 6))
        try:
            result = function(xp.asarray(np.array([1, call % 3, 0.5], np.float32)))
        except (ValueError, ZeroDivisionError) as error:
            result = type(error), error.args
        seen.append(observed(xp, (result, state())))
    return seen


def assert_same(found, wanted):
    for call, (got, want) in enumerate(zip(found, wanted, strict=True)):
        assert got[:2] == want[:2], f"call {call}"
        for a, b in zip(got[2], want[2], strict=True):
            if isinstance(b, np.ndarray):
                np.testing.assert_allclose(a, b, rtol=1e-5, strict=True, err_msg=f"call {call}")
            else:
                assert a == b, f"call {call}"


def unchanged(function):
    return function


@pytest.mark.parametrize("maker", REPLAYED)
def test_a_steady_function_is_replayed_with_no_warning(xp, maker):
    with warnings.catch_warnings(action="error"), xpdispatch.profile() as profile:
        found = history(xp, maker, xpdispatch.compile, 10)
    assert_same(found, history(xp, maker, unchanged, 10))
    assert profile.replays >= 7
    assert profile.recordings + profile.replays == 10


@pytest.mark.filterwarnings("ignore:compile")
@pytest.mark.parametrize("maker", REPLAYED)
def test_changes_between_calls(xp, maker):
    for seed in range(4):
        found = history(xp, maker, xpdispatch.compile, 20, seed)
        assert_same(found, history(xp, maker, unchanged, 20, seed))


@pytest.mark.parametrize("maker", PLAIN)
def test_what_cannot_be_replayed_warns_once_and_runs_plainly(xp, maker):
    with pytest.warns(RuntimeWarning) as caught, xpdispatch.profile() as profile:
        found = history(xp, maker, xpdispatch.compile, 20)
    assert_same(found, history(xp, maker, unchanged, 20))
    assert len(caught) == 1
    assert profile.recordings <= 16

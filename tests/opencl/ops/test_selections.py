"""`x[mask]` is counted only if its length matters, and is NumPy's result either way."""

import copy
import pickle

import numpy as np
import pytest

import xpdispatch

SHAPE = (40, 50)


def data(dtype="float32", seed=0):
    return np.random.default_rng(seed).uniform(-9, 9, SHAPE).astype(dtype)


def same_mask(xp, a, b):
    mask = a > 0
    a[mask] = a[mask] ** 2 + 3 * b[mask]
    return a


def mask_written_twice(xp, a, b):
    a[a > 1] = 1 / xp.sqrt(a[a > 1])
    return a


def numpy_ufunc(xp, a, b):
    b[a > 1] = np.log(abs(-a[a > 1]))
    return b


def in_place(xp, a, b):
    mask = b < 2
    a[mask] += 2.5
    a[mask] *= b[mask]
    return a


def into_a_view(xp, a, b):
    part, mask = a[5:, ::2], b[5:, ::2] > 0
    part[mask] = xp.max(b) - part[mask]
    return a


def cast_on_assignment(xp, a, b):
    whole, mask = xp.astype(b, xp.int32), a > 0
    whole[mask] = a[mask] * 2
    return whole


def totals(xp, a, b):
    a[0, 0] = np.nan  # It is not selected.
    chosen = a[a > 3]
    return xp.stack([chosen.mean(), xp.sum(chosen), xp.sum(xp.exp(b[b > 99]))])


def writes_after_selecting(xp, a, b):
    mask = a > 0
    chosen = a[mask]
    a[3:30] = 7
    b[mask] = chosen
    return b


NEVER_COUNTED = [
    same_mask,
    mask_written_twice,
    numpy_ufunc,
    in_place,
    into_a_view,
    cast_on_assignment,
    totals,
    writes_after_selecting,
]


@pytest.mark.parametrize("program", NEVER_COUNTED)
def test_a_program_that_needs_no_count_reads_nothing(xp, program):
    a, b = xp.asarray(data()), xp.asarray(data(seed=1))
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(result := program(xp, a, b))
    assert counts.downloads == 0
    np.testing.assert_allclose(np.asarray(result), program(np, data(), data(seed=1)), rtol=1e-5)


def mask_changed_since(xp, a, b):
    mask = a > 0
    chosen = a[mask]
    mask[...] = mask[::-1].copy()
    b[mask] = chosen
    return b


def array_changed_between_tests(xp, a, b):
    chosen = a[a > 0]
    a[...] = a[::-1].copy()
    b[a > 0] = chosen
    return b


def mirrored_masks(xp, a, b):
    return a[a > 0] + b[a[::-1] > 0]


def with_a_vector(xp, a, b):
    chosen = a[a > 0]
    count = int(xp.sum(a > 0))
    ramp = xp.arange(count, dtype=xp.float32)
    ramp += a[a > 0]
    return (ramp * chosen - 2 * b[a > 0]) / (ramp + a[a > 0] + 1)


def updated_then_sliced(xp, a, b):
    chosen = same = a[a > 0]
    chosen += 1
    chosen[::2] = 0
    return same


def unselected_negative_exponents(xp, a, b):
    n = xp.astype(a, xp.int32)
    n[n > 0] = 2 ** n[n > 0]
    return n


def long_formula(xp, a, b):
    value = a[a > 0]
    for _ in range(30):
        value = value / 2 + 1
    b[a > 0] = value
    return b


def many_kept(xp, a, b):
    return xp.concat([(a + i)[b > i] for i in range(-10, 10)])


def copies(xp, a, b):
    return xp.stack([pickle.loads(pickle.dumps(a[a > 0])), copy.copy(b[a > 0]), b[a > 0].T])


@pytest.mark.parametrize(
    "program",
    [
        mask_changed_since,
        array_changed_between_tests,
        mirrored_masks,
        with_a_vector,
        updated_then_sliced,
        unselected_negative_exponents,
        long_formula,
        many_kept,
        copies,
    ],
)
def test_a_program_that_needs_the_count_agrees(xp, program):
    result = program(xp, xp.asarray(data()), xp.asarray(data(seed=1)))
    np.testing.assert_allclose(np.asarray(result), program(np, data(), data(seed=1)), rtol=1e-5)
    assert type(result) is xp.Array


def test_lengths_that_differ_are_still_an_error(xp):
    a = xp.asarray(data())
    with pytest.raises(ValueError, match="broadcast"):
        a[a > 0] + a[a > 1]
    with pytest.raises(ValueError, match="shape"):
        a[a > 0] = a[a > 1]
    whole = xp.astype(a, xp.int32)
    with pytest.raises(TypeError, match="cannot cast"):
        whole[a > 0] += 0.5


def test_kept_selections_do_not_keep_their_arrays(xp):
    host, before = data().repeat(100, axis=0), xp.memory_info().in_use
    kept = []
    for _ in range(40):
        whole = xp.asarray(host)
        kept.append(whole[whole > 8.99])
    xpdispatch.evaluate(kept[:-8])
    assert xp.memory_info().in_use - before < 12 * host.nbytes


def test_a_compiled_function_may_use_a_selection_from_outside(xp):
    a = xp.asarray(data())
    chosen = a[a > 0]
    scaled = xpdispatch.compile(lambda s: chosen * s)
    for factor in (2.0, 3.0, 4.0):
        result = scaled(xp.asarray(factor, dtype=xp.float32))
        np.testing.assert_array_equal(np.asarray(result), data()[data() > 0] * np.float32(factor))


def test_a_time_loop_is_one_launch_a_step(xp, specialised):
    z, c = xp.asarray(data() / 9), xp.asarray(data(seed=1) / 9)
    with xpdispatch.profile() as counts:
        for _ in range(20):
            inside = abs(z) < 2
            z[inside] = z[inside] ** 2 + c[inside]
    assert (counts.launches, counts.downloads) == (20, 0)

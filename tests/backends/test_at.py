"""`xp.at` on every backend, beside NumPy's assignment and `ufunc.at`."""

import numpy as np
import pytest

import xpdispatch

UFUNCS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}
X = (np.arange(60, dtype="float32").reshape(3, 4, 5) * 7 % 11) - 5
MASK = X[..., 0] > 0
REPEATS = np.int32([2, 0, 2, -1, 0])

KEYS = {
    "interior": np.s_[1:-1, 1:-1],
    "steps": np.s_[::2, ::-1, 4:0:-3],
    "element": np.s_[1, -2, 3],
    "new axes": np.s_[None, 2, ..., None, 1:],
    "all": ...,
    "nothing": np.s_[:, 3:1],
    "repeats": REPEATS,
    "no indices": REPEATS[:0],
    "apart": (REPEATS, slice(1, 3), REPEATS[::-1].copy()),
    "one index array": np.s_[:, np.array(2, "int32")],
    "mask": MASK,
    "mask and slice": (MASK, slice(1, None)),
}


def there(xp, value):
    return xpdispatch.to_device([value], xp._backend_name)[0]


def here(value):
    return xpdispatch.to_device(value, "numpy")


def expected(x, key, values, how):
    result = x.copy()
    if how == "set":
        result[key] = values
    else:
        UFUNCS[how].at(result, key, np.broadcast_to(values, x[key].shape))
    return result


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_every_kind_of_key(anywhere, key):
    shape = X[key].shape
    full = np.asarray(np.arange(np.prod(shape), dtype="float32").reshape(shape) % 5 - 2)
    x = there(anywhere, X)
    updates = [("set", full), ("set", 9), ("add", full), ("max", 1.5)]

    def run(x):
        at = anywhere.at(x)[given]
        return [getattr(at, how)(there(anywhere, values)) for how, values in updates]

    given = there(anywhere, key)
    if anywhere._backend_name == "jax":
        import jax

        has_mask = MASK is (key[0] if isinstance(key, tuple) else key)
        # One program builds sooner than many. A mask stays on the host, where it can be counted.
        given, run = key if has_mask else given, jax.jit(run)
    for got, (how, values) in zip(run(x), updates):
        np.testing.assert_array_equal(here(got), expected(X, key, values, how), strict=True)
    np.testing.assert_array_equal(here(x), X)


@pytest.mark.parametrize("how", ["set", *UFUNCS])
def test_repeats_on_the_host_and_in_a_long_array(anywhere, how):
    key, values = [3, -1, 3, 3, 99], np.int32([2, 0, 5, 3, 4])
    for x in (np.arange(100, dtype="int32"), np.arange(100) % 2 == 0):
        got = getattr(anywhere.at(there(anywhere, x))[key], how)(values.astype(x.dtype))
        want = expected(x, key, values.astype(x.dtype), how)
        np.testing.assert_array_equal(here(got), want, strict=True)


def test_a_bound_beyond_the_dtype_changes_nothing(anywhere):
    x = there(anywhere, np.int8([5, 5]))
    assert here(anywhere.at(x)[:].min(there(anywhere, np.int32([200, 1])))).tolist() == [5, 1]


def test_the_result_shares_no_memory(anywhere):
    if anywhere._backend_name != "jax":
        x, values = anywhere.zeros(3), anywhere.ones(3)
        for key, given in [(..., values), (slice(0), 1), (0, 1), ([0], 1)]:
            anywhere.at(x)[key].set(given)[...] = 7
        assert (here(x).tolist(), here(values).tolist()) == ([0, 0, 0], [1, 1, 1])


def test_bad_input(anywhere):
    x = there(anywhere, np.int32([1, 2, 3]))
    at = anywhere.at(x)
    for key in (3, [0, -4], there(anywhere, np.int32([0, 3]))):
        for update in (at[key].set, at[key].add, at[key].max):
            with pytest.raises(IndexError, match="out of range"):
                here(update(1))
    with pytest.raises(TypeError, match=r"^at\.add: cannot put float64 values into .* int32"):
        at[0].add(0.5)
    with pytest.raises(ValueError, match=r"cannot broadcast a value of shape \(2,\)"):
        at[:].set(x[:2])
    with pytest.raises(TypeError, match=r"^at\.min: complex64 has no order"):
        anywhere.at(there(anywhere, np.complex64([1j])))[0].min(0)
    assert here(x).tolist() == [1, 2, 3]

"""`ArrayMixin` against NumPy's own array, on a backend with only the primitives."""

import operator
import random

import array_api_strict
import numpy as np
import pytest

import xpdispatch
from xpdispatch.plugin import ArrayMixin

X = np.arange(24.0).reshape(2, 3, 4)


@pytest.fixture
def xp():
    with xpdispatch.fallback("error"):
        yield xpdispatch.get_namespace(backend="minimal")


def same(got, want):
    assert isinstance(got, ArrayMixin)
    np.testing.assert_array_equal(np.asarray(got), want, strict=True)


def random_key(rng):
    def bound():
        return rng.choice([None, None, 10**20, *range(-5, 6)])

    def indices():
        shape = rng.choice([(), (0,), (1,), (2,), (2,), (3, 1)])
        values = np.array([rng.randint(-2, 2) for _ in range(np.prod(shape, dtype=int))])
        return values.reshape(shape).astype(rng.choice(["int8", "int64", "int64", "uint8"]))

    def mask():
        shape = rng.choice([(), (2,), (3,), (4,), (2, 3), (3, 4)])
        return np.random.default_rng(rng.randrange(99)).random(shape) < 0.6

    def span():
        return slice(bound(), bound(), rng.choice([None, 1, 2, -1, -3, 10**20]))

    makers = [indices, indices, mask, span, span, lambda: rng.randint(-3, 2)]
    makers.append(lambda: rng.choice([None, None, ..., ..., True, [0, 1], [], np.int16(1)]))
    return tuple(rng.choice(makers)() for _ in range(rng.randint(0, 4)))


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_random_keys_read_and_write_as_in_numpy(xp):
    rng, accepted = random.Random(0), 0
    for _ in range(1500):
        key, x, want = random_key(rng), xp.asarray(X), X.copy()
        ours = tuple(xp.asarray(part) if type(part) is np.ndarray else part for part in key)
        try:
            selected = want[key]
        except (IndexError, DeprecationWarning):
            with pytest.raises(IndexError, match=r"^getitem: "):
                x[ours]
            with pytest.raises(IndexError, match=r"^setitem: "):
                x[ours] = 0
            continue
        try:
            same(x[ours], selected)
        except IndexError:
            assert selected.size == 0, key  # NumPy may skip the bounds when it selects nothing.
            continue
        values = -np.arange(1.0, selected.size + 1).reshape(selected.shape)
        want[key], x[ours] = values, xp.asarray(values)
        same(x, want)
        accepted += 1
    assert accepted > 700


def test_assignment_broadcasts_and_casts(xp):
    for key, value in [(..., 2.7), (slice(None), [1, 2, 3, 4]), (1, np.ones((1, 1, 3, 1)))]:
        x, want = xp.asarray(X.astype("int16")), X.astype("int16")
        x[key] = want[key] = value
        same(x, want)
    for key in (..., 0):
        with pytest.raises(ValueError, match=r"^setitem: a value of shape \(2, 2, 3, 4\)"):
            x[key] = xp.ones((2, 2, 3, 4))
    same(x, want)


def test_bad_keys_are_named(xp):
    for key, words in [
        (1.0, "1.0 is no index"),
        ("a", "'a' is no index"),
        (xp.ones(1), "an array of float64 is no index"),
        ((0, [1, -4]), "index -4 is out of range for axis 1 of size 3"),
        (xp.asarray([2**64 - 1], dtype=xp.uint64), f"index {2**64 - 1} is out of range"),
    ]:
        with pytest.raises(IndexError, match=f"^getitem: {words}"):
            xp.asarray(X)[key]


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "matmul",
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
    ],
)
def test_binary_operators(xp, name):
    a, b = np.array([[5, 2], [3, 7]]), np.array([[1, 3], [2, 2]])
    function, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    same(function(xp.asarray(a), xp.asarray(b)), function(a, b))
    for scalar in () if name == "matmul" else (3, np.int8(3)):
        same(function(xp.asarray(a), scalar), function(a, scalar))
        same(function(scalar, xp.asarray(a)), function(scalar, a))
    a = a.astype("float32" if name == "truediv" else "int32")
    x = xp.asarray(a, copy=True)
    assert in_place(x, xp.asarray(b)) is x
    same(x, in_place(a, b))


def test_other_operators_and_attributes(xp):
    a = np.array([[-1, 2, 3]])
    for text in [
        "-x",
        "+x",
        "~x",
        "abs(x)",
        "x<2",
        "x<=2",
        "2<x",
        "x>=2",
        "x==2",
        "x!=2",
        "x.T",
        "x.mT",
        "list(x)[0]",
    ]:
        same(eval(text, {"x": xp.asarray(a)}), eval(text, {"x": a}))
    x = xp.asarray(a)
    assert (x.ndim, x.size, len(x)) == (2, 3, 1)
    assert x.__array_namespace__(api_version="2023.12") is xp
    assert repr(x) == "Array([[-1,  2,  3]], dtype=int64, device='minimal')"
    assert x.to_device(x.device) is x and type(x.to_device("numpy")) is np.ndarray
    two = x[0, 1]
    assert (bool(two), int(two), float(two), complex(two), "abc"[two]) == (True, 2, 2, 2, "c")


def test_what_is_refused(xp):
    x = xp.asarray([1, 2])
    for text, error, words in [
        ("x += 0.5", TypeError, "^add: a result of float64"),
        ("x *= xp.ones((2, 2), dtype=x.dtype)", ValueError, r"^multiply: .* shape \(2, 2\)"),
        ("x + 'a'", TypeError, "unsupported operand"),
        ("x == array_api_strict.ones(2)", TypeError, "different backends.*to_device"),
        ("bool(x)", ValueError, "^bool: .* not one number"),
        ("float(x)", TypeError, "^float: .* not one number"),
        ("range(xp.ones(()))", TypeError, "^index: "),
        ("len(x[0])", TypeError, "^len: "),
        ("hash(x)", TypeError, "unhashable"),
        ("np.asarray(x, copy=False)", ValueError, "only by a copy"),
        ("x.__array_namespace__(api_version='1999.12')", ValueError, "1999.12"),
    ]:
        with pytest.raises(error, match=words):
            exec(text, {"x": x, "xp": xp, "np": np, "array_api_strict": array_api_strict})
    same(x, np.array([1, 2]))


def test_an_array_type_that_no_plugin_claims_says_so():
    class Orphan(ArrayMixin):
        _assign = None

    with pytest.raises(TypeError, match=r"^Orphan belongs to no backend"):
        Orphan() + 1

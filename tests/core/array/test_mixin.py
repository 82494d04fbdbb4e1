"""`ArrayMixin` against NumPy's own array, on a backend with only the primitives."""

import copy
import gc
import operator
import pickle
import random
import weakref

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
            with pytest.raises(IndexError, match=r"^index: "):
                x[ours]
            with pytest.raises(IndexError, match=r"^index: "):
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


PROGRAMS = [
    "x[0][1] = -1",
    "x[1][::-1][:, 1:][[0, 2], [1, 0]] = [-1, -2]",
    "a = x[0]; b = x[:, 1]; a += 100; x[0, 1, 2] = -1; b *= 2",
    "a = x[1:][0]; a[a > 20] = 0",
    "for a in x: a -= 1",
    "x[0] += 1",
    "x[0, 0, 0], x[1, 1, 1] = x[1, 1, 1], x[0, 0, 0]",
    "a = x[[0]]; b = a[0]; b[...] = -1",
    "x.T[0] = -1; a = x[0].mT; a[1] += 1",
    "a = xp.reshape(x[1], (2, 6)); a[1] = -1; x[1, 0] = -2",
    "a = xp.reshape(x.T, (-1,)); a[0] = -1; b = xp.reshape(x, (-1,), copy=True); b[1] = -1",
    "xp.moveaxis(x, 0, -1)[0] = -1; xp.expand_dims(x, axis=0)[0, 1, 1] = -2",
    "xp.flip(x, axis=1)[0, 0] = -1; xp.unstack(x)[1][0] = -2",
    "a = x[xp.argmax(x[:, 0, 0])]; a[0] = -1; b = x[xp.asarray(0)]; b[0] = -2",
    "a = x[0, 0, 0, ...]; b = a; a += 1",
    "a = x[0, 0, 1]; b = a; a += 1; c = b[None]; c += 5",
    "a = xp.sum(x); b = a; a += xp.sum(x); c = a; a *= 0.5",
    "a = xp.max(x) + 1; b = a; a += 1; c = xp.astype(a, xp.int32); d = c; c += 0.5",
    "a = xp.asarray(0.0); b = a; a += 1; c = xp.zeros(()); d = c; c -= 1",
    "a = xp.sum(x); b = xp.asarray(a); c = b; b += 1",
    "xp.real(x)[0] = -1; a = xp.real(xp.sum(x)); b = a; a += 1",
    "a = xp.take(x[0, 0], xp.asarray(1), axis=0).T; b = a; a += 1",
    "a = xp.asarray(1.0); b = xp.flip(a); b += 1",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_views_and_scalars_are_numpys(xp, program):
    got, want = {"xp": xp, "x": xp.asarray(X.copy())}, {"xp": np, "x": X.copy()}
    exec(program, got)
    exec(program, want)
    for name in want.keys() & set("xabcd"):
        same(got[name], want[name])


def test_a_copy_or_pickle_of_a_view_is_apart_and_a_dead_view_is_forgotten(xp):
    x = xp.zeros((2, 2))
    row = x[0]
    for each in (x, row):
        for apart in (copy.copy(each), copy.deepcopy(each), pickle.loads(pickle.dumps(each))):
            apart += 1
    assert not xp.any(x) and not xp.any(row)
    gc.disable()
    try:
        root, view = weakref.ref(x), weakref.ref(row)
        del row, each
        assert view() is None
        del x
        assert root() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("name", ["real", "imag"])
def test_a_write_that_a_complex_array_would_miss_is_refused(xp, name):
    z = xp.asarray([1 + 1j, 2 + 2j])
    part = getattr(xp, name)(z)
    with pytest.raises(ValueError, match=f"{name} gives a copy"):
        part[1:][0] = 5
    del z
    part[0] = 5
    np.testing.assert_array_equal(np.asarray(part), [5, 2])


def test_assignment_broadcasts_and_casts(xp):
    for key, value in [(..., 2.7), (slice(None), [1, 2, 3, 4]), (1, np.ones((1, 1, 3, 1)))]:
        x, want = xp.asarray(X.astype("int16")), X.astype("int16")
        x[key] = want[key] = value
        same(x, want)
    for key in (..., 0):
        with pytest.raises(ValueError, match=r"^assignment: .* a value of shape \(2, 2, 3, 4\)"):
            x[key] = xp.ones((2, 2, 3, 4))
    same(x, want)


def test_bad_keys_are_named(xp):
    for key, words in [
        (1.0, "cannot index with float"),
        ("a", "cannot index with str"),
        (xp.ones(1), "cannot index with Array of float64"),
        ((0, [1, -4]), "index -4 is out of range for axis 1 of size 3"),
        (xp.asarray([2**64 - 1], dtype=xp.uint64), f"index {2**64 - 1} is out of range"),
    ]:
        with pytest.raises(IndexError, match=f"^index: {words}"):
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
        ("x += 0.5", TypeError, "^add: cannot cast float64"),
        ("x *= xp.ones((2, 2), dtype=x.dtype)", ValueError, r"^multiply: .* shape \(2, 2\)"),
        ("x + 'a'", TypeError, "unsupported operand"),
        ("x == array_api_strict.ones(2)", TypeError, "different backends.*to_device"),
        ("bool(x)", ValueError, "^bool: .* not one number"),
        ("float(x)", TypeError, "^float: .* not one number"),
        ("range(xp.ones(()))", TypeError, "^index: "),
        ("len(x[0])", TypeError, "^len: "),
        ("hash(x)", TypeError, "unhashable"),
        ("np.asarray(x, copy=False)", ValueError, "copy=False"),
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

"""The generator: its words, its distributions and its arguments."""

import copy
import itertools
import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import xpdispatch
from tests.core import random_cases
from tests.core.random_cases import MASK, philox, word
from tests.core.toy import Toy
from xpdispatch.numpy.random import default_rng
from xpdispatch.ops.decompositions.random.words import philox_block, signed

pytestmark = pytest.mark.filterwarnings("error")

N = 200_000


@pytest.mark.parametrize(
    ("counter", "key", "block"),
    [  # The known answers that are published with Random123.
        ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((MASK,) * 4, (MASK,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
            (0xA4093822, 0x299F31D0),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_known_answers(counter, key, block):
    assert philox(counter, key) == block
    low, high = np.uint32(counter).view(np.int64)[:, None]
    got = philox_block(xpdispatch.numpy, low, high, key[0] | key[1] << 32)
    assert tuple(np.concatenate(got).view(np.uint32)) == block


@pytest.mark.parametrize("device", ["numpy", "toy:narrow"])
def test_words_are_philox(toy, device):
    random_cases.check_words(device)


def test_the_primitives_give_numpys_draws_with_no_float64_and_no_read(toy):
    Toy.reads = 0
    random_cases.check_same_as_numpy("toy:narrow")
    assert Toy.reads == 0


def test_draws_follow_from_the_seed_and_their_count():
    rng = default_rng(5)
    assert rng.random(3).tolist() == [(word(5, 0, i) >> 11) / 2**53 for i in range(3)]
    assert rng.integers(2**32 - 7, size=99).tolist() == [
        word(5, 1, i) * (2**32 - 7) >> 64 for i in range(99)
    ]
    span = 2**64 - 3
    want = [(word(5, 2, i) << 64 | word(5, 3, i)) * span >> 128 for i in range(99)]
    assert rng.integers(span, size=99, dtype=np.uint64).tolist() == want
    got = rng.integers(-(2**63), 2**63, 9).tolist()
    assert got == [signed(word(5, 4, i) - 2**63) for i in range(9)]


@pytest.mark.parametrize("method", ["random", "standard_normal"])
def test_a_narrower_dtype_gets_the_same_numbers(method):
    half, single, double = (getattr(default_rng(0), method)(N, t) for t in ("f2", "f4", "f8"))
    assert (half.dtype, single.dtype, double.dtype) == ("float16", "float32", "float64")
    if method == "random":
        np.testing.assert_array_equal(single, np.floor(double * 2**24) / 2**24)
        np.testing.assert_array_equal(half, np.floor(double * 2**11) / 2**11)
    else:
        np.testing.assert_allclose(single, double, rtol=5e-7)


def assert_frequencies(counts, chances):
    """Pass if a chi-squared statistic is within five standard deviations of its mean."""
    counts = np.asarray(counts)
    expected, freedom = counts.sum() * np.broadcast_to(chances, counts.shape), counts.size - 1
    assert np.sum((counts - expected) ** 2 / expected) < freedom + 5 * math.sqrt(2 * freedom)


def test_floats_have_their_distributions():
    rng, erf = default_rng(1), np.vectorize(math.erf)
    for units in (
        rng.random(N),
        (rng.uniform(-3, 5, N) + 3) / 8,
        (1 + erf(rng.standard_normal(N, np.float32) / 2**0.5)) / 2,
        (1 + erf((rng.normal(2, 3, N) - 2) / 18**0.5)) / 2,
    ):
        assert_frequencies(np.bincount((units * 1000).astype(int), minlength=1000), 1 / 1000)


def test_neighbours_draws_and_seeds_are_independent():
    rng = default_rng(0)
    first, second, other = (each.integers(16, size=N) for each in (rng, rng, default_rng(1)))
    for a, b in [(first[::2], first[1::2]), (first, second), (first, other)]:
        assert_frequencies(np.bincount(a * 16 + b), 1 / 256)


@pytest.mark.parametrize("span", [3, 3 << 30, 3 << 62])
def test_integers_are_unbiased(span):
    values = default_rng(2).integers(span, size=N, dtype=np.uint64)
    for digits in (values // (span // 3), values % 3):
        assert_frequencies(np.bincount(digits.astype(int)), 1 / 3)


def test_integers_reach_both_ends():
    rng = default_rng(0)
    assert set(rng.integers(-128, 127, 9999, np.int8, endpoint=True)) == set(range(-128, 128))
    top = rng.integers(2**64 - 2, 2**64, 99, np.uint64)
    assert set(top.tolist()) == {2**64 - 2, 2**64 - 1}
    columns = rng.integers([0, -9], [2, -7], (99, 2)).T
    assert [set(column) for column in columns] == [{0, 1}, {-9, -8}]


def test_orders_and_choices_have_their_chances():
    rng, p = default_rng(3), [0.5, 0.3, 0, 0.2]
    orders = Counter(tuple(rng.permutation(3)) for _ in range(1200))
    assert_frequencies([orders[each] for each in itertools.permutations(range(3))], 1 / 6)
    counts = np.bincount(rng.choice(4, N, p=p))
    assert counts[2] == 0
    assert_frequencies(counts[[0, 1, 3]], [0.5, 0.3, 0.2])
    pairs = list(itertools.permutations([0, 1, 3], 2))
    seen = Counter(tuple(rng.choice(4, 2, replace=False, p=p)) for _ in range(1200))
    assert set(seen) == set(pairs)
    assert_frequencies([seen[a, b] for a, b in pairs], [p[a] * p[b] / (1 - p[a]) for a, b in pairs])


def test_a_choice_without_replacement_tells_tiny_chances_from_none():
    rng = default_rng(4)
    assert rng.choice(4, 3, replace=False, p=[0, 1e-300, 1, 1e-30]).tolist() == [2, 3, 1]
    seconds = [rng.choice(4, 2, replace=False, p=[0, 1e-30, 3e-30, 1])[1] for _ in range(800)]
    assert 0 not in seconds
    assert_frequencies(np.bincount(seconds)[1:], [0.25, 0.75])


def test_a_uniform_range_too_wide_for_its_dtype_is_refused():
    with pytest.raises(OverflowError, match=r"^random.uniform: .*finite in float32"):
        default_rng(0).uniform(-3e38, 3e38, dtype=np.float32)


@pytest.mark.parametrize(
    ("method", "args"),
    [
        *((name, ()) for name in ("random", "standard_normal", "uniform", "normal")),
        ("uniform", ([1, 2], [[3], [4], [5]])),
        ("normal", (np.float64(1), [1, 2], (3, 2))),
        ("integers", (5,)),
        ("integers", (0, 0, 0)),
        ("integers", (np.int8(1), 5, (2, 0), int)),
        ("permutation", ([[1.5, 2], [3, 4]],)),
        ("permutation", (0,)),
        ("choice", (5,)),
        ("choice", (0, 0)),
        ("choice", (np.ones((4, 3), "int8"),)),
        ("choice", (np.ones((4, 3)), (2, 5), True, None, 1)),
    ],
)
def test_shapes_and_dtypes_are_numpys(method, args):
    got, want = (
        np.asarray(getattr(f(0), method)(*args)) for f in (default_rng, np.random.default_rng)
    )
    assert (got.shape, got.dtype) == (want.shape, want.dtype)


def test_out_is_filled():
    out = np.empty((2, 3), "float32")
    assert default_rng(0).random(out=out) is out
    np.testing.assert_array_equal(out, default_rng(0).random((2, 3), np.float32))


def test_seeds():
    firsts = [float(default_rng(s).random()) for s in (None, None, 0, 2**64, [0, 1], np.int8(1))]
    assert len(set(firsts)) == 6
    assert default_rng([0, 1]).random() == firsts[4]
    assert default_rng(rng := default_rng(0)) is rng


def test_copies_go_on_alone_from_the_same_state():
    rng = default_rng(0)
    rng.random()
    copies = [copy.copy(rng), copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    assert len({float(each.random()) for each in (rng, *copies)}) == 1


def test_a_pickle_of_the_first_release_opens():
    restore = pickle.loads(b"cxpdispatch.ops.decompositions.random.generator\n_restored\n.")
    rng = restore(7, np.asarray(1))
    assert rng.random(2).tolist() == [0.17173538717791426, 0.22529485363308843]


@pytest.mark.parametrize(
    ("method", "args", "error", "detail"),
    [
        ("random", (-1,), ValueError, "negative"),
        ("random", (3, np.int32), TypeError, "int32"),
        ("random", (3, None, np.empty(2)), ValueError, r"\(2,\)"),
        ("uniform", ([0, 1], 2, 3), ValueError, r"\(2,\)"),
        ("uniform", (0, np.inf), OverflowError, "inf"),
        ("uniform", (1, 0), ValueError, "high"),
        ("normal", (0, -1.0), ValueError, "scale"),
        ("normal", ("0",), TypeError, "str"),
        ("integers", (0,), ValueError, "high is 0"),
        ("integers", ([1, 5], 3), ValueError, "high is 3"),
        ("integers", (0, 257, None, np.uint8), ValueError, "uint8"),
        ("integers", (2.5,), TypeError, "2.5"),
        ("integers", (3, None, None, float), TypeError, "float"),
        ("permutation", (np.ones(3), 1), IndexError, "axis 1"),
        ("choice", (0,), ValueError, "1 of 0"),
        ("choice", (3, 4, False), ValueError, "4 of 3"),
        ("choice", (3, 1, True, [0.5, 0.5]), ValueError, r"\(2,\)"),
        ("choice", (2, 1, True, [0.5, 0.6]), ValueError, "sum"),
        ("choice", (2, 1, True, [1.5, -0.5]), ValueError, "negative"),
        ("choice", (2, 2, False, [1, 0]), ValueError, "not zero"),
    ],
)
def test_bad_input_names_the_method(method, args, error, detail):
    with pytest.raises(error, match=f"^random.{method}: .*{detail}"):
        getattr(default_rng(0), method)(*args)


@pytest.mark.parametrize(("seed", "error"), [(-1, ValueError), (1.5, TypeError)])
def test_bad_seeds(seed, error):
    with pytest.raises(error, match=f"^random.default_rng: seed is {seed}"):
        default_rng(seed)


@pytest.mark.parametrize("device", ["numpy", "toy"])
@pytest.mark.parametrize("draw", random_cases.THREADED_DRAWS)
def test_threads_share_the_draws(toy, device, draw):
    random_cases.check_threads_share_the_draws(device, random_cases.THREADED_DRAWS[draw])


def test_a_few_of_many_are_distinct_and_even():
    rng = default_rng(5)
    picks = np.stack([rng.choice(16_000, 1000, replace=False) for _ in range(100)])
    assert all(len(set(row)) == 1000 for row in picks.tolist())
    for part in (picks[:, :100], picks[:, -100:]):
        assert_frequencies(np.bincount(part.ravel() // 160), 1 / 100)
    assert rng.choice(10**6, 0, replace=False).shape == (0,)


@pytest.mark.parametrize(
    ("function", "args", "method", "method_args"),
    [
        ("rand", (2, 3), "random", ((2, 3),)),
        ("rand", (), "random", ()),
        ("randn", (), "standard_normal", ()),
        ("randn", (4,), "standard_normal", (4,)),
        ("random", (4,), "random", (4,)),
        ("randint", (1e3,), "integers", (1000,)),
        ("randint", (1, 9, 4, np.int8), "integers", (1, 9, 4, np.int8)),
        ("normal", ([1, 2], 3), "normal", ([1, 2], 3)),
        ("uniform", (1, 3, 4), "uniform", (1, 3, 4)),
        ("choice", ([4, 5, 6], 2, False), "choice", ([4, 5, 6], 2, False)),
        ("permutation", (9,), "permutation", (9,)),
    ],
)
def test_the_modules_functions_draw_as_a_generator_does(function, args, method, method_args):
    xpdispatch.numpy.random.seed(8)
    got, numpys = (getattr(each.random, function)(*args) for each in (xpdispatch.numpy, np))
    np.testing.assert_array_equal(got, getattr(default_rng(8), method)(*method_args), strict=True)
    assert np.isscalar(got) == np.isscalar(numpys)
    assert (got.shape, got.dtype) == (np.shape(numpys), np.asarray(numpys).dtype)


def test_the_modules_functions_refuse_what_numpys_do():
    random = xpdispatch.numpy.random
    assert np.all(abs(random.uniform(3, 1, 99) - 2) <= 1)
    for function, argument, error in [
        ("choice", [[1, 2]], ValueError),
        ("shuffle", (1, 2), TypeError),
        ("seed", -1, ValueError),
        ("rand", (2, 3), TypeError),
        ("randint", 0, ValueError),
    ]:
        with pytest.raises(error, match=r"^random\."):
            getattr(random, function)(argument)


def test_threads_share_the_modules_generator():
    def draws(run):
        xpdispatch.numpy.random.seed(0)
        return sorted(run(lambda _: xpdispatch.numpy.random.rand(500)[0], range(200)))

    with ThreadPoolExecutor(4) as pool:
        assert draws(pool.map) == draws(map)

"""What fuses into one launch, what is stored, and what needs no new build."""

import math

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
import xpdispatch.opencl
from benchmarks import workloads

pytestmark = pytest.mark.usefixtures("specialised")


def uniform(*shapes):
    random = np.random.default_rng(0)
    return [random.random(shape, np.float32) * 2 - 1 for shape in shapes]


@pytest.fixture(params=["anonymous", "named"])
def naming(request, monkeypatch):
    """With "named", the test holds on to every array that is made."""
    names = []

    def keep(array):
        names.append(array)

    if request.param == "named":
        monkeypatch.setattr(xpdispatch.opencl.Array, "__del__", keep, raising=False)
    return names


def counted(xp, function, *shapes, rtol=1e-5):
    """Run a function on both backends, compare, and return the profile of the OpenCL run."""
    host = uniform(*shapes)
    arrays = [xp.asarray(x) for x in host]
    with xpdispatch.profile() as profile:
        results = function(xp, *arrays)
        results = results if isinstance(results, tuple) else (results,)
        xpdispatch.evaluate(*results)
    wanted = function(xpdispatch.numpy, *host)
    for got, want in zip(results, wanted if isinstance(wanted, tuple) else (wanted,), strict=True):
        np.testing.assert_allclose(np.asarray(got), want, rtol=rtol, atol=rtol)
    return profile


def adam_in_place(xp, weights, grad, mean, square, rate=0.01):
    mean *= 0.9
    mean += 0.1 * grad
    square[...] = 0.999 * xp.abs(square)
    square += 0.001 * grad * grad
    weights -= rate * mean / (xp.sqrt(square) + 0.1)
    return weights, mean, square


def squared_error(xp, a, b):
    return xp.sum((a - b) ** 2)


def dense_layer(xp, x, w, b):
    return xp.maximum(x @ w + b, 0)


def residual_conv(xp, x, w, scale, shift):
    return xp.maximum(xp.nn.conv(x, w, padding=1) * scale[:, None, None] + shift + x, 0)


CASES = {
    "gelu": (workloads.gelu, lambda n: [(n, 300)], 1),
    "adam": (workloads.adam, lambda n: [(n, 300)] * 4, 1),
    "adam in place": (adam_in_place, lambda n: [(n, 300)] * 4, 1),
    "softmax": (workloads.softmax, lambda n: [(n, 300)], 1),
    "softmax, long rows": (workloads.softmax, lambda n: [(n, 16384)], 1),
    "layer norm": (workloads.layer_norm, lambda n: [(n, 300), (300,)], 1),
    "layer norm, long rows": (workloads.layer_norm, lambda n: [(n, 16384), (16384,)], 1),
    "squared error": (squared_error, lambda n: [(n, 30_000)] * 2, 2),
    "distances": (workloads.distances, lambda n: [(n, 32), (50, 32)], 1),
}


@pytest.mark.parametrize("name", CASES)
def test_launches_and_no_build_for_a_nearby_batch(xp, schedule, naming, name):
    function, shapes, launches = CASES[name]
    assert counted(xp, function, *shapes(32)).launches == launches
    for batch in (31, 33, 40):
        again = counted(xp, function, *shapes(batch))
        assert (again.launches, again.builds) == (launches, 0)


@pytest.mark.parametrize(
    ("function", "bare", "shapes"),
    [
        (dense_layer, workloads.matmul, lambda n: [(n, 70), (70, 90), (90,)]),
        (residual_conv, workloads.conv, lambda n: [(n, 8, 9, 9), (8, 8, 3, 3), (8,), (8, 1, 1)]),
    ],
    ids=["matmul", "conv"],
)
def test_a_tail_rides_on_its_product(xp, schedule, naming, function, bare, shapes):
    launches = counted(xp, bare, *shapes(40)[:2]).launches
    assert counted(xp, function, *shapes(40)).launches == launches
    again = counted(xp, function, *shapes(41))
    assert (again.launches, again.builds) == (launches, 0)


def test_a_new_scalar_builds_nothing(xp):
    counted(xp, adam_in_place, *[(300,)] * 4)
    for rate in (0.9, 0.1, 0.0, 1.0, 3):  # Some equal the other scalars.
        profile = counted(xp, lambda *args, rate=rate: adam_in_place(*args, rate), *[(300,)] * 4)
        assert profile.builds == 0


def test_updates_of_one_flat_buffer_fuse(xp):
    def step(xp, flat, grad):
        adam_in_place(xp, flat[:300], grad, flat[300:600], flat[600:])
        return flat

    assert counted(xp, step, (900,), (300,)).launches == 1


@pytest.mark.parametrize("tier", ["auto", "specialised"])
def test_distances_never_allocate_three_axes(xp, schedule, naming, growth, tier, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", tier)
    a, b = map(xp.asarray, uniform((300, 64), (200, 64)))
    assert growth(lambda: xpdispatch.evaluate(workloads.distances(xp, a, b))) < 3 * 300 * 200 * 4


def test_a_named_broadcast_is_not_stored_however_often_it_is_used(xp, growth):
    a, b = map(xp.asarray, uniform((300, 1, 64), (1, 200, 64)))
    gaps = a - b
    for _ in range(3):
        assert growth(lambda: xpdispatch.evaluate(xp.max(gaps, axis=-1))) < 2 * 300 * 200 * 4


def test_named_temporaries_take_no_memory(xp, naming, growth):
    (x,) = map(xp.asarray, uniform((1 << 16,)))
    # Only the result. A new plan may push out an old one, which frees its small tables.
    assert 3 << 16 < growth(lambda: xpdispatch.evaluate(workloads.gelu(xp, x))) <= 4 << 16


def test_a_named_product_is_not_computed_twice(xp):
    x, w = map(xp.asarray, uniform((40, 70), (70, 90)))
    z = x @ w
    xpdispatch.evaluate(xp.maximum(z, 0))
    with xpdispatch.profile() as profile:
        xpdispatch.evaluate(z)
    assert profile.launches == 0


def test_work_that_a_full_kernel_cannot_store_stays_fused(xp, specialised):
    def step(xp, terms, value, *moments):
        grad = xp.sum(math.prod(terms), axis=0) * 0.5
        for moment in moments:
            moment += 0.1 * (grad * grad - moment)
        value -= sum(moments) / 3
        return value, *moments

    rng = np.random.default_rng(0)
    terms, state = rng.random((7, 300, 200), "float32"), rng.random((4, 200), "float32")
    on_device, arrays = [*map(xp.asarray, terms)], [*map(xp.asarray, state)]
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(step(xp, on_device, *arrays))
    np.testing.assert_allclose(arrays, step(np, terms, *state), atol=1e-5)
    assert counts.launches <= 4


def test_the_conjugate_of_a_real_array_is_a_copy_that_costs_nothing(xp):
    x = xp.asarray(np.arange(100_000, dtype="float32"))
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(copies := [xp.conj(x), +x])
    assert counts.launches == 0
    x[0], copies[0][1], copies[1][2] = 7, 8, 9
    assert [each[:3].tolist() for each in (x, *copies)] == [[7, 1, 2], [0, 8, 2], [0, 1, 9]]


def test_state_is_stored_when_only_the_weights_are_read(xp):
    weights, grad, mean, square = map(xp.asarray, uniform(*[(300,)] * 4))
    for _ in range(3):
        weights, mean, square = workloads.adam(xp, weights, grad, mean, square)
        with xpdispatch.profile() as profile:
            np.asarray(weights), np.asarray(mean), np.asarray(square)
        assert profile.launches == 1


@pytest.mark.parametrize("shape", [(16, 16), (37, 70), (3, 50), (2, 33, 19)])
def test_transposed_operands_and_outputs(xp, schedule, shape):
    def function(xp, a, b, out):
        out.T[...] = a * 2
        return a + b.T, out

    counted(xp, function, shape, shape[::-1], shape[::-1], rtol=0)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float64", "complex128"])
def test_more_transposed_operands_than_a_tile_holds(xp, schedule, dtype):
    host = np.random.default_rng(0).integers(0, 9, (6, 45, 35)).astype(dtype)
    got = sum(xp.asarray(each)[::-1, ::-1].T for each in host)
    np.testing.assert_array_equal(np.asarray(got), host.sum(0)[::-1, ::-1].T)


def test_strides_that_overflow_the_arguments(xp, schedule):
    """Axes of two elements that no two operands order alike: nothing merges."""
    random = np.random.default_rng(0)
    host = random.integers(0, 9, (12, *[2] * 17), np.int32)
    orders = [tuple(random.permutation(17).tolist()) for _ in host]
    views = [xp.permute_dims(xp.asarray(x), order) for x, order in zip(host, orders)]
    with xpdispatch.profile() as profile:
        got = np.asarray(sum(views[1:], views[0]))
    assert profile.launches == 1
    np.testing.assert_array_equal(got, sum(map(np.transpose, host, orders)))


OLDER_PROCESSOR = """
    import numpy as np, xpdispatch.opencl as xp
    for dtype, shape in [("int8", (3, 29)), ("float32", (2100, 2001)), ("float64", (3, 29))]:
        host = np.random.default_rng(0).integers(0, 9, shape).astype(dtype)
        x = xp.asarray(host)
        assert (np.asarray(x - xp.max(x, axis=1)[:, None]) == host - host.max(1)[:, None]).all()
"""


@pytest.mark.parametrize(("library", "processor"), [("avx2", "haswell"), ("sse41", "penryn")])
def test_tails_and_streamed_results_on_older_processors(xp, run_python, library, processor):
    if not any(name in xp.zeros(1).device.name for name in ("avx512", "znver", "haswell")):
        pytest.skip("this takes PoCL on an x86 with AVX2")
    run_python(OLDER_PROCESSOR, POCL_KERNELLIB_NAME=library, POCL_LLVM_CPU_NAME=processor)


def test_integers_keep_their_signs_when_they_are_widened(xp, schedule, tier):
    host = np.array([-(2**31), -3, 0, 1, 2**31 - 1], np.int32)
    x = xp.asarray(host)
    for name in ("positive", "sign", "abs"):
        got = getattr(xp, name)(xp.astype(x, xp.int64))
        np.testing.assert_array_equal(np.asarray(got), getattr(np, name)(host.astype(np.int64)))
    assert xp.arange(3)[x[1:4]].tolist() == [0, 0, 1]

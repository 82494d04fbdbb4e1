import dataclasses

import numpy as np
import pytest

import xpdispatch
from tests.opencl.product_helpers import assert_same, scattered, whole
from xpdispatch.backends.opencl.engine.evaluate import PLANS
from xpdispatch.backends.opencl.kernels.gemm import cut as gemm_cut
from xpdispatch.backends.opencl.kernels.gemm import layout as gemm_layout
from xpdispatch.backends.opencl.kernels.gemm import product as gemm
from xpdispatch.backends.opencl.kernels.gemm import schedule as gemm_schedule
from xpdispatch.backends.opencl.runtime import Context, get_context


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(xp, rng, shape1, shape2, dtype="float32"):
    a, b = whole(rng, shape1, dtype), whole(rng, shape2, dtype)
    assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)
    assert_same(scattered(xp, rng, a) @ scattered(xp, rng, b), a @ b)


def test_random_shapes_and_layouts(xp, schedule, rng):
    for _ in range(120):
        m, n, k = (int(rng.integers(1, rng.choice([3, 10, 60]))) for _ in range(3))
        batch = [(), (), (3,), (2, 3)][rng.integers(4)]
        check(xp, rng, (*batch, m, k), (*batch[1:], k, n))


@pytest.mark.parametrize(("m", "k", "n"), [(401, 300, 530), (60, 70, 1100), (1, 1100, 2100)])
def test_many_tiles(xp, schedule, rng, m, k, n):
    a, b = whole(rng, (m, k)), whole(rng, (k, n))
    assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)
    assert_same(xp.asarray(a.T.copy()).T @ xp.asarray(b.T.copy()).T, a @ b)


@pytest.mark.parametrize(
    ("shape1", "shape2"),
    [
        ((37,), (37,)),
        ((37,), (37, 21)),
        ((21, 37), (37,)),
        ((37,), (2, 3, 37, 5)),
        ((2, 3, 5, 37), (37,)),
        ((4, 1, 6), (3, 1, 6, 5)),
        ((4, 5, 6), (1, 1, 6, 7)),
        ((500, 3, 3), (500, 3, 1)),
        ((2, 1, 3, 1, 2, 4, 5), (1, 2, 1, 3, 1, 5, 3)),
        ((5, 0), (0, 7)),
        ((40, 0), (0, 20)),
        ((2, 5, 0), (0,)),
        ((0,), (0,)),
        ((0, 3), (3, 4)),
        ((0, 2, 3), (3, 4)),
    ],
)
def test_vectors_batches_and_empty_axes(xp, schedule, rng, shape1, shape2):
    check(xp, rng, shape1, shape2)


@pytest.mark.parametrize("k", [16, 23, 64, 200, 4099])
def test_a_vector_times_a_matrix(xp, schedule, rng, k):
    for n in (3, 16, 21, 530):
        check(xp, rng, (k,), (k, n))
        check(xp, rng, (n, k), (k,))


@pytest.mark.parametrize(("m", "k", "n"), [(3, 3, 3), (7, 5, 1), (5, 32, 19), (2, 0, 2)])
def test_many_small_matrices(xp, schedule, rng, m, k, n):
    check(xp, rng, (7, 11, m, k), (11, k, n))


def test_a_large_matrix_times_a_vector(xp, schedule, rng):
    a, u, v = whole(rng, (2900, 3001)), whole(rng, 3001), whole(rng, 2900)
    x = xp.asarray(a)
    assert_same(x @ xp.asarray(u), a @ u)
    assert_same(xp.asarray(v) @ x, v @ a)


def test_a_formula_times_a_vector_is_not_stored(xp, rng, growth):
    a, v = whole(rng, (1100, 1100)), whole(rng, 1100)
    x, y = xp.asarray(a), xp.asarray(v)
    assert growth(lambda: assert_same(2 * x @ y, 2 * a @ v)) < a.nbytes / 4
    assert growth(lambda: assert_same(y @ (x - 1), v @ (a - 1))) < a.nbytes / 4


def test_a_formula_that_a_loop_multiplies_is_stored(xp, rng):
    a, v = whole(rng, (1100, 1100)), whole(rng, 1100)
    formula, y = xp.abs(xp.asarray(a)), xp.asarray(v)
    for _ in range(4):
        y, v = xp.sign(formula @ y), np.sign(abs(a) @ v)
    assert formula._node.buffer is not None
    assert_same(y, v)


def test_products_of_changing_sizes_share_their_plans(xp, schedule, rng):
    a = whole(rng, (1100, 400))
    x, plans = xp.asarray(a), PLANS[get_context(None)]
    for i in range(60):
        if i == 20:
            made = plans.plans_made
        assert_same(x[:, i] @ x[:, i:], a[:, i] @ a[:, i:])
    assert plans.plans_made == made


def test_broadcast_operands(xp, schedule, rng):
    column, row = whole(rng, (35, 1)), whole(rng, (1, 19))
    got = xp.broadcast_to(xp.asarray(column), (35, 20)) @ xp.broadcast_to(xp.asarray(row), (20, 19))
    assert_same(got, 20 * column * row)


@pytest.mark.parametrize("dtype", ["bool", "float16", "float64", "complex64"])
def test_dtypes(xp, schedule, rng, dtype):
    check(xp, rng, (19, 21), (21, 35), dtype)
    check(xp, rng, (35, 41), (41,), dtype)
    check(xp, rng, (41,), (41, 35), dtype)
    check(xp, rng, (70, 3, 3), (70, 3, 3), dtype)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64"])
def test_integers_wrap(xp, schedule, rng, dtype):
    limits = np.iinfo(dtype)
    a, b = rng.integers(limits.min, limits.max, (2, 19, 19), dtype, endpoint=True)
    assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)


def test_operands_are_promoted(xp, rng):
    a, b = whole(rng, (9, 4), "int8"), whole(rng, (4, 9))
    assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)


def test_half_is_summed_in_float32(xp, schedule):
    ones = xp.asarray(np.ones((9, 500), "float16"))
    b = np.ones((500, 9), "float16")
    b[0] = 2049  # Adding 1 to this changes nothing in float16.
    assert_same(ones @ xp.asarray(b), np.full((9, 9), 2048 + 499, "float16"))


@pytest.mark.parametrize(("dtype", "value"), [("int8", 100), ("float16", 33.03)])
def test_a_tail_sees_the_value_that_would_be_stored(xp, specialised, dtype, value):
    a = np.full((3, 3), value, dtype)
    got = xp.astype(xp.asarray(a) @ xp.asarray(a), xp.float32)
    assert_same(got, (a @ a).astype("float32"))


def test_non_finite_values_reach_only_their_results(xp, schedule, rng):
    a, b = whole(rng, (35, 21)), whole(rng, (21, 19))
    a[-1, -1], a[0, 0], b[3, -1] = np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        expected = (a[:, :, None] * b).sum(axis=1)
    assert_same(xp.asarray(a) @ xp.asarray(b), expected)
    assert_same(xp.asarray(a)[-1, :] @ xp.asarray(b), expected[-1])


@pytest.mark.parametrize(("m", "k", "n"), [(1, 3_000_001, 1), (9, 200_003, 10)])
def test_long_sums_stay_accurate(xp, schedule, rng, m, k, n):
    a, b = rng.random((m, k), "float32"), rng.random((k, n), "float32")
    expected = a.astype("float64") @ b.astype("float64")
    np.testing.assert_allclose(np.asarray(xp.asarray(a) @ xp.asarray(b)), expected, rtol=2e-6)


@pytest.mark.parametrize(("m", "k", "n"), [(1, 1500, 45), (45, 4103, 1), (20, 300, 45)])
def test_layout_does_not_change_the_bits(xp, schedule, rng, m, k, n):
    a, b = rng.random((m, k), "float32"), rng.random((k, n), "float32")
    expected = xp.asarray(a) @ xp.asarray(b)
    assert_same(xp.asarray(a.T.copy()).T @ xp.asarray(b.T.copy()).T, expected)
    assert_same(scattered(xp, rng, a) @ scattered(xp, rng, b), expected)


def test_tiers_give_the_same_bits(xp, schedule, rng, monkeypatch):
    a, b, bias = (rng.standard_normal(shape, "float32") for shape in [(50, 90), (90, 37), 37])
    results = []
    for tier in ["generic", "specialised"]:
        monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", tier)
        results.append(np.asarray(xp.maximum(xp.asarray(a) @ xp.asarray(b) + xp.asarray(bias), 0)))
    assert_same(*results)
    np.testing.assert_allclose(results[0], np.maximum(a @ b + bias, 0), atol=1e-4)


def test_a_layer_is_one_launch_and_a_nearby_batch_builds_nothing(xp, schedule, specialised, rng):
    w, bias = whole(rng, (90, 37)), whole(rng, 37)
    for batch in [50, 49, 64, 65]:
        x = whole(rng, (batch, 90))
        arrays = [xp.asarray(values) for values in (x, w, bias)]
        with xpdispatch.profile() as counts:
            assert_same(
                xp.maximum(arrays[0] @ arrays[1] + arrays[2], 0), np.maximum(x @ w + bias, 0)
            )
        assert counts.launches == 1
        assert batch == 50 or counts.builds == 0


def test_a_split_sum_carries_its_tail(xp, schedule, specialised, rng):
    a, b = whole(rng, (9, 40_000)), whole(rng, (40_000, 19))
    x, y = xp.asarray(a), xp.asarray(b)
    with xpdispatch.profile() as counts:
        assert_same(x @ y + 1, a @ b + 1)
    assert counts.launches == 2


@pytest.mark.parametrize(
    "limits",
    [
        {"schedule": "cpu", "native_float_width": 16},
        {"schedule": "cpu", "local_memory": 16 << 10, "compute_units": 12},
        {"schedule": "gpu", "local_memory": 16 << 10, "max_work_group": 64},
    ],
    ids=["avx-512", "small cache", "small gpu"],
)
def test_schedules_of_other_devices(xp, rng, monkeypatch, limits):
    traits = dataclasses.replace(get_context(None).traits, **limits)
    monkeypatch.setattr(Context, "traits", traits)
    check(xp, rng, (150, 270), (270, 170))
    check(xp, rng, (1100,), (1100, 70))


@pytest.mark.parametrize("itemsize", [4, 8])
@pytest.mark.parametrize("local_memory", [16 << 10, 32 << 10, 2 << 20])
@pytest.mark.parametrize("width", [4, 16])
def test_cpu_tiles_fit_their_scratch(rng, itemsize, local_memory, width):
    traits = dataclasses.replace(
        get_context(None).traits,
        schedule="cpu",
        local_memory=local_memory,
        native_float_width=width,
    )
    for m, n, k in (2 ** rng.uniform(0, 14, (200, 3))).astype(int).tolist():
        shape = gemm_cut.Shape(1, m, n, k, itemsize, 0)
        name, macros, cut, *_ = gemm_schedule.schedule(shape, traits)
        if name == "gemm/cpu_row":
            elements = 17 * 16 * macros["MAX_VECTORS"] + 16 + macros["MAX_DEPTH"]
            assert elements * itemsize <= local_memory
            assert cut.tile_n <= 16 * macros["MAX_VECTORS"]
            assert cut.depth <= macros["MAX_DEPTH"]
            continue
        strip = macros["ROWS"] * macros["MAX_DEPTH"]
        vectors = macros["PANEL_VECTORS"] + macros["SUM_VECTORS"]
        assert (16 * vectors + strip) * itemsize <= local_memory
        columns = max(16, macros["VECTORS"] * macros["LANES"])
        pitch = -(-cut.tile_n // columns) * columns // 16
        assert cut.tile_m * pitch <= macros["SUM_VECTORS"]
        assert pitch * (cut.depth + 1) <= macros["PANEL_VECTORS"]
        assert cut.depth <= macros["MAX_DEPTH"]


def test_64_bit_indices(xp, schedule, rng, monkeypatch):
    monkeypatch.setattr(gemm, "MAX_INT_INDEX", 0)
    gemm_layout.matmul_product.cache_clear()
    for shapes in [(2, 33, 23), (2, 23, 29)], [(23,), (23, 29)], [(70, 3, 2), (70, 2, 3)]:
        check(xp, rng, *shapes)
    gemm_layout.matmul_product.cache_clear()


@pytest.mark.parametrize(
    ("shape1", "shape2"), [((2, 3), (4, 5)), ((), (3,)), ((2, 1, 3), (3, 3, 1))]
)
def test_bad_shapes_are_named(xp, shape1, shape2):
    with pytest.raises(ValueError, match="matmul") as caught:
        xp.matmul(xp.ones(shape1), xp.ones(shape2))
    assert str(shape1) in str(caught.value)
    assert str(shape2) in str(caught.value)

"""Products that read their inputs straight into tensor cores, or else into a model of them."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import xpdispatch
from tests.opencl.product_helpers import assert_same, scattered, whole
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.gemm import product as gemm
from xpdispatch.backends.opencl.kernels.gemm.cut import Shape
from xpdispatch.backends.opencl.kernels.gemm.tensor import direct, packed, schedule
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import AMPERE, HOPPER
from xpdispatch.backends.opencl.runtime import get_context

MODEL = {
    "gemm/tensor/copies": Path(__file__).with_name("direct_model.cl").read_text(),
    "gemm/tensor/mma": "",
    "gemm/tensor/ptx": "",
}
ANY_SPEED = direct.Speed(1000, 0, 1, 1)
CASES = [(*key, tile) for key, tiles in direct.TILES.items() for tile in tiles]
MODELLED = next(case for case in CASES if case[0] == AMPERE)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=CASES, ids=lambda case: "-".join(map(str, (*case[:2], *case[2][:5]))))
def dtype(request, monkeypatch):
    """Send every product to one tile, and give that tile's dtype."""
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")
    context, (ptx, precision, tile) = get_context(None), request.param
    real = context.traits.ptx
    if not (real in (ptx, HOPPER) if real else request.param == MODELLED and context.fp64):
        pytest.skip("needs such tensor cores")
    if not real:
        monkeypatch.setattr(gemm, "template", lambda name: MODEL.get(name, template(name)))
    monkeypatch.setitem(direct.TILES, (ptx, precision), {tile: ANY_SPEED})
    monkeypatch.setattr(direct, "NARROW", 0)
    monkeypatch.setattr(packed, "estimates", lambda *_: ())
    monkeypatch.setattr(schedule, "PORTABLE_PRODUCTS", 1e-9)
    gemm._source.cache_clear()
    traits = dataclasses.replace(context.traits, ptx=ptx, compute_units=4)
    level = xpdispatch.matmul_precision("tf32" if precision == "tf32" else "float32")
    with context.assuming(traits), level:
        yield "float32" if precision == "tf32" else precision
    gemm._source.cache_clear()
    assert traits not in gemm._without_tensor_cores


def test_any_shape_and_layout(xp, dtype, rng):
    shapes = [((), 2, 32, 130), ((), 264, 200, 272), ((2, 3), 33, 97, 66), ((), 1100, 33, 70)]
    for batch, m, k, n in shapes:
        a, b = whole(rng, (*batch, m, k), dtype), whole(rng, (*batch, k, n), dtype)
        assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)
        transposes = [xp.asarray(np.swapaxes(each, -1, -2).copy()) for each in (a, b)]
        assert_same(transposes[0].mT @ transposes[1].mT, a @ b)
        if get_context(None).device.kind == "gpu":  # Elsewhere each layout is a long build.
            assert_same(scattered(xp, rng, a) @ scattered(xp, rng, b), a @ b)


def test_nothing_past_the_edge_of_an_aligned_view_counts(xp, dtype, rng):
    a, b = np.full((2, 80, 80), np.nan, dtype)
    a[:67, :35], b[:35, :71] = whole(rng, (67, 35), dtype), whole(rng, (35, 71), dtype)
    assert_same(xp.asarray(a)[:67, :35] @ xp.asarray(b)[:35, :71], a[:67, :35] @ b[:35, :71])


@pytest.mark.parametrize(("k", "n"), [(40, 301), (2000, 22)], ids=["tiles", "parts"])
def test_a_matrix_times_its_transpose(xp, dtype, rng, k, n):
    a = whole(rng, (k + 1, n), dtype)
    x = xp.asarray(a)
    assert_same(x.T @ x, a.T @ a)
    assert_same(x[1:].T @ x[:-1], a[1:].T @ a[:-1])
    assert_same(x[:, :-3].T @ x, a[:, :-3].T @ a)


def test_a_tail_need_not_be_symmetric(xp, dtype, rng, specialised):
    a, c = whole(rng, (40, 150), dtype), whole(rng, (150, 150), dtype)
    x, y = xp.asarray(a), xp.asarray(c)
    with xpdispatch.profile() as counts:
        assert_same(x.T @ x - 2 * y, a.T @ a - 2 * c)
    assert counts.launches == 1


def test_infinities_nans_and_subnormals(xp, dtype, rng):
    a, b = whole(rng, (40, 70), dtype), whole(rng, (70, 50), dtype)
    a[1, 2], a[3, 69], a[5, 6], a[5, 40] = np.inf, np.nan, np.inf, -np.inf
    b[7, 8], b[9, 49] = -np.inf, np.nan
    a[10] *= np.finfo(dtype).tiny / 64
    with np.errstate(invalid="ignore"):
        expected = (a.astype("float64")[:, :, None] * b).sum(axis=1).astype(dtype)
    assert_same(xp.asarray(a) @ xp.asarray(b), expected)


def test_bfloat16_takes_the_tiles_of_float16(xp, dtype, rng):
    if dtype != "float16":
        pytest.skip("this tile is for wider floats")
    a, b = whole(rng, (264, 200), xp.bfloat16), whole(rng, (200, 272), xp.bfloat16)
    assert_same(xp.asarray(a) @ xp.asarray(b), (a @ b).astype(xp.bfloat16))


def test_the_error_is_that_of_plain_sums(xp, dtype, rng):
    a, b = (rng.uniform(-1, 1, shape).astype(dtype) for shape in [(70, 500), (500, 150)])
    exact = a.astype(np.longdouble) @ b
    error = np.linalg.norm(np.asarray(xp.asarray(a) @ xp.asarray(b)) - exact)
    is_tf32 = xpdispatch.plugin.requested_precision() == "tf32"
    bound = 3e-4 if is_tf32 else {"float64": 1e-15, "float32": 5e-8, "float16": 3e-4}[dtype]
    assert error < bound * np.linalg.norm(exact)


def test_64_bit_offsets(xp, dtype, rng, monkeypatch):
    monkeypatch.setattr(gemm, "MAX_INT_INDEX", 0)
    a, b = whole(rng, (2, 35, 43), dtype), whole(rng, (2, 43, 29), dtype)
    assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind("""if True:
        import dataclasses, numpy as np
        from tests.opencl.kernels.gemm.test_direct import *
        gemm.template = lambda name: MODEL.get(name, template(name))
        direct.TILES[AMPERE, "float64"] = {direct.Tile(32, 32, 16, 32, 8, 2): ANY_SPEED}
        schedule.PORTABLE_PRODUCTS = 1e-9
        context = get_context(None)
        a = whole(np.random.default_rng(0), (35, 38), "float64")
        traits = dataclasses.replace(context.traits, ptx=AMPERE, shares_launches=False)
        with context.assuming(traits):
            x = xp.asarray(a)
            assert_same(x.T @ x, a.T @ a)
            assert_same(x[:, 1:] @ x[2:, :-1].T, a[:, 1:] @ a[2:, :-1].T)
        assert any("Reader" in parts[-1] for _, parts in context._kernels)
    """)


def test_which_products_are_sent_there():
    usual = get_context(None).traits
    card = dataclasses.replace(usual, schedule="gpu", compute_units=132, memory=80 << 30)

    def is_sent(m, n, k, precision="float64", ptx=HOPPER, batches=1):
        shape = Shape(batches, m, n, k, 8 if precision == "float64" else 4, 0)
        found = schedule.tensor_schedule(shape, dataclasses.replace(card, ptx=ptx), precision)
        return bool(found) and found[0].template == "gemm/tensor/direct"

    assert all([is_sent(3001, 2003, 1009), is_sent(3001, 2003, 1009, ptx=AMPERE)])
    assert all([is_sent(8, 20011, 9001, "float32"), is_sent(20011, 5, 9001, "float32")])
    assert not any(is_sent(3001, 2003, 1009, ptx=ptx) for ptx in (0, 86, 89, 120))
    assert not any([is_sent(90, 90, 90), is_sent(1, 9001, 9001), is_sent(3, 3, 40, batches=10**6)])
    assert not is_sent(3001, 2003, 1009, "float32")

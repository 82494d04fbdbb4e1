"""The portable products' tiles: each is right, fits small devices, and is chosen by sound rules."""

import dataclasses

import numpy as np
import pytest

import xpdispatch.numpy
from tests.opencl.product_helpers import assert_same, whole
from xpdispatch.backends.opencl.kernels.gemm import tiles_gpu as gemm_tiles_gpu
from xpdispatch.backends.opencl.kernels.gemm.cut import Shape
from xpdispatch.backends.opencl.kernels.gemm.schedule import schedule
from xpdispatch.backends.opencl.runtime import get_context


def gpu(**limits):
    usual = {"schedule": "gpu", "ptx": 0, "tuning": {}, "compute_units": 132, "memory": 1 << 34}
    usual |= {"max_work_group": 1024, "local_memory": 48 << 10}
    return dataclasses.replace(get_context(None).traits, **{**usual, **limits})


def random_shapes():
    rng = np.random.default_rng(0)
    for m, n, k, batches in (2 ** rng.uniform(0, (13, 13, 19, 7), (500, 4))).astype(int).tolist():
        yield Shape(batches, m, n, k, int(rng.choice([4, 8])), int(rng.integers(2)))


@pytest.mark.parametrize(
    "family", list(gemm_tiles_gpu.LARGE_TILES)[1:], ids=lambda f: str(f[0][:2])
)
def test_the_tiles_for_small_devices_are_right(xp, monkeypatch, family):
    monkeypatch.setattr(gemm_tiles_gpu, "SMALL_TILES", family[-1:])
    monkeypatch.setattr(gemm_tiles_gpu, "LARGE_TILES", {})
    rng, context = np.random.default_rng(0), get_context(None)
    a, b = whole(rng, (70, 45)), whole(rng, (45, 133))
    x, grad = whole(rng, (2, 15, 7, 9)), whole(rng, (2, 19, 7, 9))
    with context.assuming(gpu(max_work_group=min(context.traits.max_work_group, 256))):
        assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)
        assert_same(xp.asarray(b).T @ xp.asarray(a).T, b.T @ a.T)
        got, want = (
            each.nn.conv_grad_weight(each.asarray(grad), each.asarray(x), (19, 15, 3, 3), padding=1)
            for each in (xp, xpdispatch.numpy)
        )
        assert_same(got, want)


@pytest.mark.parametrize(("m", "k", "n"), [(70, 300, 3), (35, 37, 21), (16, 4, 17), (50, 600, 70)])
def test_transposed_inputs_give_the_same_bits(xp, schedule, m, k, n):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((m, k), np.float32), rng.standard_normal((k, n), np.float32)
    plain = np.asarray(xp.asarray(a) @ xp.asarray(b))
    np.testing.assert_allclose(plain, a @ b, atol=1e-4)
    assert_same(xp.asarray(a.T.copy()).T @ xp.asarray(b.T.copy()).T, plain)


def test_no_access_strays_on_a_small_device(under_oclgrind):
    under_oclgrind("""if True:
        import os, numpy as np
        os.environ["XPDISPATCH_OPENCL_TIER"] = "specialised"
        for schedule, m, k, n in [("gpu", 9, 70, 3), ("gpu", 16, 9, 1100), ("cpu", 19, 17, 21)]:
            os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = schedule
            a, b = np.arange(k * m, dtype="f").reshape(k, m), np.ones((n, k), "f")
            assert np.array_equal(xp.asarray(a).T @ xp.asarray(b).T, a.T @ b.T)
        for shapes in [(70,), (70, 19)], [(19, 70), (70,)], [(64, 3, 2), (64, 2, 3)]:
            a, b = (np.ones(shape, "f") for shape in shapes)
            assert np.array_equal(xp.asarray(a) @ xp.asarray(b), a @ b)
    """)


def test_every_schedule_fits_the_smallest_gpu():
    traits = gpu(max_work_group=64, local_memory=16 << 10, compute_units=8)
    for shape in random_shapes():
        plan = schedule(shape, traits)
        assert plan.group_size <= 64
        if plan.template == "gemm/gpu":
            tile_m, tile_n, *_, depth = plan.cut
            assert 2 * depth * (tile_m + tile_n + 8) * shape.itemsize <= 16 << 10


def test_tiles_follow_the_shape():
    def tile(batches, m, n, k):
        return schedule(Shape(batches, m, n, k, 4, 0), gpu()).cut[:2]

    assert tile(1, 8, 8191, 4099) == (16, 128)
    assert tile(400, 183, 183, 61) == (64, 64)  # Larger tiles would be half empty.
    assert tile(1, 2053, 2053, 2053) == (64, 128)  # Those would need a second round, of 25.
    assert tile(1, 200_003, 3, 100) == (1, 4)
    assert tile(1, 257, 257, 257) == (32, 32)

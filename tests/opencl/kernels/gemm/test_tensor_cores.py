"""Packed products on tensor cores: on real ones where there are any, and else on a model."""

import dataclasses
import gc
from pathlib import Path

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy as reference
from tests.opencl.product_helpers import assert_same, scattered, whole
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.gemm import product as gemm
from xpdispatch.backends.opencl.kernels.gemm.cut import Shape
from xpdispatch.backends.opencl.kernels.gemm.tensor import direct, packed
from xpdispatch.backends.opencl.kernels.gemm.tensor import schedule as tensor_schedule
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import HOPPER
from xpdispatch.backends.opencl.kernels.gemm.tensor.packed import Tile
from xpdispatch.backends.opencl.runtime import get_context
from xpdispatch.backends.opencl.runtime.quirks import ptx

MODEL = Path(__file__).with_name("tensor_model.cl").read_text()
TILES = {**packed.HOPPER_TILES, "ampere": (Tile(64, 2, 1, 1),)}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def sources(monkeypatch):
    """Templates by name, which stand in for the real ones."""
    given = {}
    monkeypatch.setattr(
        gemm, "template", lambda name: given[name] if name in given else template(name)
    )
    gemm._source.cache_clear()
    yield given
    gemm._source.cache_clear()


@pytest.fixture(params=[0, 1, 2, "ampere"])
def cores(request, sources, monkeypatch):
    """Send every product that can to one tile. The model stands for all of them with one."""
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")
    context, which = get_context(None), request.param
    real = context.traits.ptx
    if which != "ampere" and real != HOPPER:
        pytest.skip("needs a Hopper GPU")
    if not real:
        sources.update({"gemm/tensor/ptx": MODEL, "gemm/tensor/ampere": ""})
    for precision in packed.PARTS:
        if which == "ampere":
            tiles = TILES[which] if real else (Tile(32, 1, 1, 1),)
            monkeypatch.setitem(packed.OTHER_TILES, precision, tiles)
        else:
            monkeypatch.setitem(packed.HOPPER_TILES, precision, (TILES[precision][which],))
    monkeypatch.setattr(direct, "TILES", {})
    monkeypatch.setattr(tensor_schedule, "PORTABLE_PRODUCTS", 1e-9)
    traits = dataclasses.replace(
        context.traits, ptx=80 if which == "ampere" else HOPPER, compute_units=4
    )
    with context.assuming(traits):
        yield


def on_cores(function):
    """Return the function's result, which must have taken a launch for packing."""
    with xpdispatch.profile() as counts:
        result = np.asarray(function())
    assert counts.launches >= 2
    return result


def relative_error(got, expected):
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("precision", ["float32", "tf32", "float16", "bfloat16"])
def test_any_shape_and_layout(xp, cores, rng, precision):
    dtype = getattr(xp, "float32" if precision == "tf32" else precision)
    shapes = [((), 1, 32, 5), ((), 300, 70, 131), ((2, 3), 33, 97, 66), ((), 1100, 33, 200)]
    with xpdispatch.matmul_precision("tf32" if precision == "tf32" else "float32"):
        for batch, m, k, n in shapes:
            a, b = whole(rng, (*batch, m, k), dtype), whole(rng, (*batch, k, n), dtype)
            x, y = scattered(xp, rng, a), scattered(xp, rng, b)
            assert_same(on_cores(lambda x=x, y=y: x @ y), (a @ b).astype(dtype))


@pytest.mark.parametrize("k", [64, 1000, 8000])
@pytest.mark.parametrize("low", [-1, 0])
def test_the_error_is_below_that_of_plain_sums(xp, cores, rng, k, low):
    a, b = (rng.uniform(low, 1, shape).astype("float32") for shape in [(20, k), (k, 60)])
    exact = a.astype("float64") @ b
    plain = np.cumsum(a[:, :, None] * b, axis=1)[:, -1]
    error = relative_error(on_cores(lambda: xp.asarray(a) @ xp.asarray(b)), exact)
    assert error < min(relative_error(plain, exact), 1.5e-7)


def test_the_identity_changes_no_value(xp, cores, rng):
    a = rng.integers(0, 2**32, (96, 96), "uint32").view("float32")
    a[~np.isfinite(a)] = np.finfo("float32").max
    a[:48] = np.where(abs(a[:48]) < 1e20, a[:48], 1)  # These rows need no mending.
    a[:8] = rng.integers(0, 2**24, (8, 96), "uint32").view("float32")  # Half are subnormal.
    x, eye = xp.asarray(a), xp.asarray(np.eye(96, dtype="float32"))
    assert_same(on_cores(lambda: x @ eye), a)
    assert_same(on_cores(lambda: eye @ x.T), a.T)


def test_infinities_and_nans_are_those_of_float32(xp, cores, rng):
    a, b = whole(rng, (40, 70)), whole(rng, (70, 50))
    a[1, 2], a[3, 69], a[5, 6], a[5, 40] = np.inf, np.nan, np.inf, -np.inf
    b[7, 8], b[9, 49] = -np.inf, np.nan
    a[10], a[11, 0], b[0, :4] = a[10] * 2.0**120, 3e38, (0, 1, 2, -2)
    a[11, 1:] = 0
    with np.errstate(all="ignore"):
        expected = (a[:, :, None] * b).sum(axis=1)
    assert_same(on_cores(lambda: xp.asarray(a) @ xp.asarray(b)), expected)


def test_tf32_rounds_the_inputs_of_what_is_called_in_its_block(xp, cores):
    a = np.full((8, 32), 1 + 2.0**-12, "float32")
    x, eye = xp.asarray(a), xp.asarray(np.eye(32, dtype="float32"))
    outside = x @ eye
    with xpdispatch.matmul_precision("tf32"):
        inside = x @ eye
        assert_same(outside, a)
    assert_same(inside, np.ones_like(a))

    compiled = xpdispatch.compile(xp.matmul)
    assert_same(compiled(x, eye), a)
    with xpdispatch.matmul_precision("tf32"):
        assert_same(compiled(x, eye), np.ones_like(a))


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "options"),
    [
        ((3, 5, 9, 7), (40, 5, 3, 3), {"padding": 1}),
        ((2, 8, 11, 12), (18, 4, 3, 4), {"stride": (2, 1), "dilation": (1, 2), "groups": 2}),
        ((5, 40, 13), (33, 40, 1), {}),
    ],
)
def test_conv_and_its_gradients(xp, cores, rng, x_shape, w_shape, options):
    x, w = whole(rng, x_shape), whole(rng, w_shape)
    w[(0,) * w.ndim] = np.inf
    with np.errstate(invalid="ignore"):
        y = reference.nn.conv(x, w, **options)
    x_there, w_there = scattered(xp, rng, x), scattered(xp, rng, w)
    assert_same(on_cores(lambda: xp.nn.conv(x_there, w_there, **options)), y)

    grad, w = whole(rng, y.shape), whole(rng, w_shape)
    g = scattered(xp, rng, grad)
    assert_same(
        on_cores(lambda: xp.nn.conv_grad_weight(g, x_there, w_shape, **options)),
        reference.nn.conv_grad_weight(grad, x, w_shape, **options),
    )
    assert_same(
        xp.nn.conv_grad_input(g, xp.asarray(w), x_shape, **options),
        reference.nn.conv_grad_input(grad, w, x_shape, **options),
    )


@pytest.mark.parametrize("precision", ["float32", "tf32"])
def test_an_input_gradient_keeps_an_infinite_weight_from_the_edge(xp, cores, rng, precision):
    grad, w, shape = whole(rng, (2, 8, 6, 7)), whole(rng, (8, 33, 3, 3)), (2, 33, 6, 7)
    w[0, 0, 0, 0], w[7, 32, 2, 1] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expected = reference.nn.conv_grad_input(grad, w, shape, padding=1)
    with xpdispatch.matmul_precision(precision):
        got = xp.nn.conv_grad_input(xp.asarray(grad), xp.asarray(w), shape, padding=1)
    assert_same(got, expected)


def test_a_tail_fuses_and_the_tiers_agree(xp, cores, rng, monkeypatch):
    a, b, bias = (xp.asarray(rng.random(s, "float32")) for s in [(70, 50), (50, 90), (90,)])
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    generic = np.asarray(a @ b * 2 + bias)
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "specialised")
    with xpdispatch.profile() as counts:
        assert_same(a @ b * 2 + bias, generic)
    assert counts.launches == 2


def test_64_bit_offsets(xp, cores, rng, monkeypatch):
    monkeypatch.setattr(gemm, "MAX_INT_INDEX", 0)
    x, w = whole(rng, (2, 4, 6, 7)), whole(rng, (9, 4, 3, 3))
    got = on_cores(lambda: xp.nn.conv(xp.asarray(x), xp.asarray(w), padding=1))
    assert_same(got, reference.nn.conv(x, w, padding=1))


def test_a_refused_kernel_falls_back_with_one_warning(xp, cores, sources, rng):
    sources["gemm/tensor/packed"] = "#error refused\n"
    a, b = whole(rng, (33, 40)), whole(rng, (40, 35))
    with pytest.warns(RuntimeWarning, match=r"(?s)tensor cores.*DISABLE=ptx.*matmul") as caught:
        assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)
        assert_same(xp.asarray(b.T) @ xp.asarray(a.T), b.T @ a.T)
    assert sum(each.category is RuntimeWarning for each in caught) == 1


@pytest.mark.parametrize("wrap", [lambda f: f, xpdispatch.compile], ids=["plain", "compiled"])
def test_a_refused_launch_falls_back_with_one_warning(xp, cores, rng, monkeypatch, refusal, wrap):
    context, refused = get_context(None), []
    build = context.kernel

    def refuse(*call):
        refused.append(call)
        raise refusal("OUT_OF_RESOURCES")

    def kernel(name, *parts, **options):
        built = build(name, *parts, **options)
        if template("gemm/tensor/packed") in parts[-1]:
            monkeypatch.setattr(built, "_enqueue", refuse)
        return built

    monkeypatch.setattr(context, "kernel", kernel)
    a, b = whole(rng, (33, 40)), whole(rng, (40, 35))
    product = wrap(lambda x, y, shift: x @ y + shift)
    with pytest.warns(RuntimeWarning, match=r"tensor cores.*matmul.*failed") as caught:
        for shift in (1.0, 2.0, 3.0):
            assert_same(product(xp.asarray(a), xp.asarray(b), shift), a @ b + shift)
    assert sum(each.category is RuntimeWarning for each in caught) == 1
    assert len(refused) == 2  # Once more, after the pool was freed.


@pytest.mark.parametrize("wrap", [lambda f: f, xpdispatch.compile], ids=["plain", "compiled"])
def test_with_no_room_to_pack_a_product_is_portable_for_once(xp, cores, rng, monkeypatch, wrap):
    a, b = whole(rng, (300, 512)), whole(rng, (512, 20))
    x, y, pool = xp.asarray(a), xp.asarray(b), get_context(None).pool
    gc.collect()
    xp.empty_cache()
    with monkeypatch.context() as patch:
        patch.setattr(pool, "limit", pool.in_use + a.nbytes // 2)
        product = wrap(xp.matmul)
        with pytest.warns(RuntimeWarning, match="matmul: too little device memory"):
            assert_same(product(x, y), a @ b)
    assert_same(product(x, y), a @ b)
    assert_same(on_cores(lambda: x @ y), a @ b)
    assert get_context(None).traits not in gemm._without_tensor_cores


def test_a_refusal_that_is_not_theirs_leaves_the_tensor_cores_in_use(xp, cores, sources):
    sources["gemm/common"] = "#error refused\n"
    x = xp.asarray(np.ones((33, 40), "float32"))
    with pytest.raises(RuntimeError, match="matmul"):
        np.asarray(x @ x.T)
    assert get_context(None).traits not in gemm._without_tensor_cores


def test_only_large_products_are_packed():
    hopper = dataclasses.replace(
        get_context(None).traits, schedule="gpu", ptx=HOPPER, compute_units=132, memory=80 << 30
    )

    def is_packed(m, n, k, precision="float32", **changes):
        traits = dataclasses.replace(hopper, **changes)
        found = tensor_schedule.tensor_schedule(Shape(1, m, n, k, 4, 0), traits, precision)
        return bool(found and found[1])

    assert is_packed(3001, 2003, 1009)
    assert not any([is_packed(50, 512, 128), is_packed(1, 9000, 9000), is_packed(9000, 9000, 8)])
    assert not is_packed(3001, 2003, 1009, ptx=0)
    assert not is_packed(3001, 2003, 1009, memory=64 << 20)
    assert not is_packed(3001, 2003, 1009, ptx=86)
    assert is_packed(3001, 2003, 1009, "tf32", ptx=86)


def test_a_binary_that_lost_its_comments_is_refused():
    binary = b".target sm_90, texmode_independent\n//hopper wgmma;\n"
    assert ptx.for_hopper(binary) == b".target sm_90a, texmode_independent\nwgmma;\n"
    for other in (b".target sm_90\n", b"\x7fELF//hopper "):
        with pytest.raises(ValueError, match="PTX"):
            ptx.for_hopper(other)


def test_a_bad_level_is_named():
    with (
        pytest.raises(ValueError, match=r"matmul_precision.*'high'.*'tf32'"),
        xpdispatch.matmul_precision("high"),
    ):
        pass

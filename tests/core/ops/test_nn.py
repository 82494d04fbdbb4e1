"""Convolution and pooling against their definitions, one output at a time."""

import itertools

import numpy as np
import pytest

import xpdispatch
from tests.core.cases import sample
from xpdispatch.backends.numpy import conv as numpy_conv
from xpdispatch.plugin import conv_geometry, pool_geometry


@pytest.fixture(params=["numpy", "toy:narrow"])
def run(request, toy):
    def call(name, *args, **options):
        args = xpdispatch.to_device(args, request.param)
        result = getattr(xpdispatch.get_namespace(args[0]).nn, name)(*args, **options)
        return xpdispatch.to_device(result, "numpy")

    return call


def direct_conv(x, w, stride, pads, dilation, groups):
    x = np.pad(x.astype(complex), [(0, 0), (0, 0), *pads])
    spans = [d * (k - 1) + 1 for k, d in zip(w.shape[2:], dilation)]
    starts = [range(0, n - span + 1, s) for n, span, s in zip(x.shape[2:], spans, stride)]
    out = np.zeros((len(x), len(w), *map(len, starts)), complex)
    for n, o, *place in np.ndindex(out.shape):
        first = o // (len(w) // groups) * w.shape[1]
        window = [slice(s[i], s[i] + k, d) for s, i, k, d in zip(starts, place, spans, dilation)]
        out[n, o, *place] = np.sum(x[n, first : first + w.shape[1], *window] * w[o])
    return out


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32", "complex64"])
@pytest.mark.parametrize(
    ("x_shape", "w_shape", "stride", "padding", "dilation", "groups"),
    [
        ((2, 3, 11), (4, 3, 3), (2,), (4,), (2,), 1),
        ((2, 4, 7, 6), (6, 2, 3, 2), (1, 2), (1, 0), (2, 1), 2),
        ((1, 3, 5, 5), (3, 1, 3, 3), (1, 1), (1, 1), (1, 1), 3),
        ((3, 2, 5, 4), (2, 2, 1, 1), (2, 3), (0, 0), (1, 1), 1),
        ((1, 2, 4, 5, 3), (2, 2, 2, 3, 3), (1, 2, 1), (0, 1, 2), (2, 1, 1), 1),
        ((0, 2, 4), (3, 2, 2), (1,), (0,), (1,), 1),
        ((2, 0, 4), (3, 0, 2), (1,), (0,), (1,), 1),
    ],
)
def test_conv(run, dtype, x_shape, w_shape, stride, padding, dilation, groups):
    x, w = sample(x_shape, dtype)[..., ::-1], sample(w_shape, dtype)
    got = run("conv", x, w, stride=stride, padding=padding, dilation=dilation, groups=groups)
    want = direct_conv(x, w, stride, [(p, p) for p in padding], dilation, groups)
    assert (got.dtype, got.shape) == (dtype, want.shape)
    np.testing.assert_array_equal(got, want)


def test_same_padding_puts_the_odd_zero_last(run):
    x, w = sample((1, 2, 5, 6), "float32"), sample((2, 2, 4, 3), "float32")
    want = direct_conv(x, w, (1, 1), [(1, 2), (1, 1)], (1, 1), 1)
    np.testing.assert_array_equal(run("conv", x, w, padding="same"), want)
    assert run("conv", x, w, padding="valid").shape == (1, 2, 2, 4)


@pytest.mark.parametrize("block_bytes", [1, 2000, 10_000])
def test_numpy_conv_is_the_same_in_blocks(monkeypatch, block_bytes):
    monkeypatch.setattr(numpy_conv, "_BLOCK_BYTES", block_bytes)
    x, w = sample((5, 4, 7, 5), "float32"), sample((4, 2, 3, 3), "float32")
    want = direct_conv(x, w, (1, 1), [(1, 1), (1, 1)], (1, 1), 2)
    np.testing.assert_array_equal(numpy_conv.conv(x, w, padding=1, groups=2), want)


def direct_pool(reduce, x, size, stride, padding, ceil_mode, border):
    x = np.pad(
        x.astype(float), [(0, 0)] * 2 + [(padding,) * 2] * (x.ndim - 2), constant_values=border
    )
    starts = [
        [
            start
            for start in range(0, n - padding, stride)
            if start + size <= n or (ceil_mode and start + size - stride < n)
        ]
        for n in x.shape[2:]
    ]
    out = np.zeros((*x.shape[:2], *map(len, starts)))
    for n, c, *place in np.ndindex(out.shape):
        out[n, c, *place] = reduce(
            x[n, c, *(slice(s[i], s[i] + size) for s, i in zip(starts, place))]
        )
    return out


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize("shape", [(2, 2, 13), (1, 2, 8, 5), (1, 1, 5, 6, 7), (0, 2, 5)])
def test_pooling(run, shape, ceil_mode):
    x = sample(shape, "float32") - 4
    for size, stride, padding in itertools.product((1, 2, 3, 5), (1, 2, 3), (0, 1)):
        if 2 * padding > size:
            continue
        options = {"stride": stride, "padding": padding, "ceil_mode": ceil_mode}
        for name, reduce, border in (("max_pool", np.max, -np.inf), ("avg_pool", np.mean, 0)):
            got = run(name, x, size, **options)
            want = direct_pool(reduce, x, size, stride, padding, ceil_mode, border)
            assert (got.dtype, got.shape) == (x.dtype, want.shape)
            np.testing.assert_allclose(got, want, rtol=2e-7)


def test_pooling_at_the_ends_of_a_dtype(run):
    lowest = np.full((1, 1, 4), -128, "int8")
    np.testing.assert_array_equal(
        run("max_pool", lowest, 3, padding=1), lowest[..., :2], strict=True
    )
    x = np.float16([[[60000, 60000, np.nan, 1]]])
    for name in ("max_pool", "avg_pool"):
        np.testing.assert_array_equal(run(name, x, 2), np.float16([[[60000, np.nan]]]), strict=True)


def test_a_window_of_one_copies():
    x = np.ones((1, 1, 4))
    assert not np.shares_memory(xpdispatch.numpy.nn.max_pool(x, 1), x)


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "options", "detail"),
    [
        ((3, 8), (2, 3), {}, r"\(3, 8\)"),
        ((1, 3, 8), (2, 3, 3, 3), {}, r"\(2, 3, 3, 3\)"),
        ((1, 3, 8), (2, 4, 3), {}, r"\(2, 4, 3\).*groups=1"),
        ((1, 4, 8), (3, 2, 3), {"groups": 2}, "groups=2"),
        ((1, 3, 8), (2, 3, 3), {"groups": 0}, "groups=0"),
        ((1, 3, 8), (2, 3, 3), {"stride": 0}, "stride is 0"),
        ((1, 3, 8), (2, 3, 3), {"padding": (1, 1)}, r"padding is \(1, 1\)"),
        ((1, 3, 8), (2, 3, 3), {"padding": "same", "stride": 2}, "'same'"),
        ((1, 3, 8), (2, 3, 3), {"dilation": 4}, r"\(9,\).*\(8,\)"),
    ],
)
def test_bad_conv_arguments(x_shape, w_shape, options, detail):
    options = {"stride": 1, "padding": 0, "dilation": 1, "groups": 1} | options
    with pytest.raises(ValueError, match=f"^conv: .*{detail}"):
        conv_geometry("conv", x_shape, w_shape, **options)


@pytest.mark.parametrize(
    ("size", "padding", "detail"), [(0, 0, "size is 0"), (3, 2, "half"), (9, 0, r"\(9,\)")]
)
def test_bad_pool_arguments(size, padding, detail):
    with pytest.raises(ValueError, match=f"^pool: .*{detail}"):
        pool_geometry("pool", (1, 1, 8), size, None, padding, False)

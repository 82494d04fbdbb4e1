"""Calls that between them launch every kind of kernel of the GPU schedule, in several groups.

The tests of a device's limits and the offline compilers all walk this table, so a new family
needs only an entry here. `kernels/test_sources.py` notices a kernel that has none.
"""

import dataclasses
import os
from unittest import mock

import numpy as np

import xpdispatch
import xpdispatch.opencl
from xpdispatch.backends.opencl.kernels.convolve import estimates
from xpdispatch.backends.opencl.runtime import get_context


def _fused(xp, x):
    e = xp.exp(x + 1)
    return e / xp.sum(e, axis=1, keepdims=True), xp.sum(e), x[:70, :70].T + x[:70, :70]


def _steps(xp, x):
    row = x[0, :40]
    for _ in range(3):
        row = row * 0.5 + xp.sum(row) / 40
    return [row]


def _products(xp, x):
    line = xp.reshape(x, (-1,))
    return x @ x.T, x[:2] @ x.T, xp.reshape(line, (10, -1)) @ xp.reshape(line, (-1, 10))


def _images(xp, x):
    image, filters = xp.reshape(x, (2, 3, 50, 65)), xp.reshape(x[:10, :27], (10, 3, 3, 3))
    return xp.nn.conv(image, filters, padding=1), xp.nn.max_pool(image, 2)


def _attention(xp, x):
    def attend(*operands):
        nn = xpdispatch.get_namespace(*operands).nn
        return nn.scaled_dot_product_attention(*operands, is_causal=True)

    result, pullback = xpdispatch.vjp(attend, x[:, :16], x[:, 16:32], x[:, 32:48])
    return result, *pullback(x[:, 48:64])


def _indexing(xp, x):
    rows, y = xp.asarray([5, 0, 7]), x + 0
    y[rows] = x[:3]
    y[:8][xp.asarray([5, 0, 5])] = x[3:6]
    y[rows, rows] = 1.0
    return y, x[x > 0], xp.nn.scatter_add(x, 0, rows, x[:3])


def _scans(xp, x):
    return xp.cumulative_sum(xp.reshape(x, (-1,))), xp.cumulative_sum(x, axis=0)


def _sorting(xp, x):
    ordered = xp.sort(xp.reshape(x, (-1,)))
    return ordered, xp.sort(x, axis=1), xp.searchsorted(ordered, x[0])


def _members(xp, x):
    return [xp.astype(xp.isin(x, x[::2]), x.dtype)]


def _estimates(xp, x):
    """Give a short filter the method of long ones, which a device without float64 lacks."""
    with mock.patch.multiple(estimates, _MANY_TAPS={True: 100, False: 100}, _MANY_PRODUCTS=0):
        return [xp.convolve(xp.reshape(x, (-1,)), x[0])]


def _vectors(xp, x):
    line = xp.reshape(x, (-1,))
    sums, _ = xp.histogram(line, 9, (-4, 4), weights=line)
    return sums, xp.partition(line, 999)[999], xp.convolve(line, x[0])


def _factorisations(xp, x):
    square = x[:40, :40] + 40 * xp.eye(40, dtype=xp.float32)
    q, r = xp.linalg.qr(square)
    return xp.linalg.solve(square, x[:40]), xp.linalg.slogdet(square)[1], q @ r


def _tiles(xp, x):
    square = x[:, :130] + x[:, :130].T + 130 * xp.eye(130, dtype=xp.float32)
    return xp.linalg.solve(square, x[:, :2]), xp.linalg.cholesky(square), *xp.linalg.qr(square)


def _spectra(xp, x):
    stack = xp.reshape(x[:, :65], (2, 65, 65))
    return xp.linalg.svdvals(stack), xp.linalg.eigvalsh(stack)


FAMILIES = {
    "steps": ("auto", _steps),
    "interpreted": ("generic", _fused),
    "fused": ("specialised", _fused),
    "products": ("auto", _products),
    "images": ("auto", _images),
    "attention": ("auto", _attention),
    "indexing": ("auto", _indexing),
    "scans": ("auto", _scans),
    "sorting": ("auto", _sorting),
    "members": ("auto", _members),
    "vectors": ("auto", _vectors),
    "estimates": ("auto", _estimates),
    "fft": ("auto", lambda xp, x: [xp.fft.rfft(x, n=128)]),
    "tiled fft": ("specialised", lambda xp, x: [xp.abs(xp.fft.rfft(x))]),
    "factorisations": ("auto", _factorisations),
    "tiles": ("auto", _tiles),
    "spectra": ("auto", _spectra),
}
"""Each family's tier, and what returns its results given a namespace and `MATRIX` in it."""


def _large_products(xp, x):
    square, images = (xp.zeros(shape, dtype=x.dtype) for shape in ((2048, 2048), (16, 64, 56, 56)))
    filters, halves = xp.zeros((64, 64, 3, 3), dtype=x.dtype), xp.astype(square, xp.float16)
    deep = square[:40, :, None] + square[0, :32]
    deep = xp.reshape(deep, (40, -1))
    products = xp.tanh(square @ square), halves @ halves, deep @ deep.T
    return *products, xp.nn.conv(images, filters, padding=1)


def _gradients(xp, x):
    def loss(image):
        xp = xpdispatch.get_namespace(image)
        pooled = xp.nn.max_pool(image, 2) + xp.nn.avg_pool(image, 5, stride=2, padding=2)
        return xp.sum(xp.nn.scaled_dot_product_attention(pooled, pooled, pooled))

    return [xpdispatch.grad(loss)(xp.zeros((2, 3, 128, 64), dtype=x.dtype))]


def _decoding(xp, x):
    cache = xp.zeros((4096, 64), dtype=x.dtype)
    return [xp.nn.scaled_dot_product_attention(cache[:1], cache, cache)]


def _long_vectors(xp, x):
    line = xp.zeros(1 << 20, dtype=x.dtype)
    sums = xp.convolve(line, line[:4001]), xp.convolve(line[:9000], line[:8999], "valid")
    transforms = xp.fft.fft(line), xp.fft.fft(line[:10_007])
    totals = xp.var(xp.broadcast_to(line, (2, line.size))), xp.prod(line)
    return *sums, *transforms, *totals, xp.interp(line, x[0], x[1]), xp.argsort(line)


def _decompositions(xp, x):
    large, small = xp.zeros((600, 600), dtype=x.dtype), x[:12, :12]
    direct = xp.linalg.cholesky(small), xp.linalg.solve_triangular(small, small)
    spectra = (y for each in (large, small) for y in (*xp.linalg.eigh(each), *xp.linalg.svd(each)))
    of_tall = xp.linalg.svdvals(large[:, :40])
    return *direct, *spectra, of_tall, xp.linalg.inv(xp.astype(large, xp.complex64))


UNRUN = {
    "large products": ("specialised", _large_products),
    "gradients": ("specialised", _gradients),
    "decoding": ("specialised", _decoding),
    "long vectors": ("specialised", _long_vectors),
    "decompositions": ("specialised", _decompositions),
}
"""The same for more kernels, which would take too long here. They are only planned or compiled."""

MATRIX = np.random.default_rng(0).standard_normal((130, 150), np.float32)


def results_of(family, xp):
    """Return a family's results as ndarrays."""
    return [np.asarray(result) for result in FAMILIES[family][1](xp, xp.asarray(MATRIX))]


def plan(family, traits, kernel):
    """Go through a family's work for some device, with `kernel` in place of `Context.kernel`."""
    context, (tier, call) = get_context(None), (FAMILIES | UNRUN)[family]

    def zeroed(nbytes):  # Some ops read a flag or a count back.
        buffer = context.pool.allocate(nbytes)
        context.patch(buffer, 0, bytes(nbytes))
        return buffer

    with (
        mock.patch.dict(os.environ, XPDISPATCH_OPENCL_TIER=tier),
        mock.patch.object(context, "fp64", traits.get("fp64", context.fp64)),
        mock.patch.multiple(context, kernel=kernel, allocate=zeroed, is_built=lambda *_: False),
        context.assuming(dataclasses.replace(context.traits, **traits)),
    ):
        xpdispatch.evaluate(*call(xpdispatch.opencl, xpdispatch.opencl.asarray(MATRIX)))


def assert_close(results, expected):
    """Compare to float32's accuracy, as a share of each result's largest element."""
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, wanted, rtol=0, atol=2e-5 * np.abs(wanted).max())

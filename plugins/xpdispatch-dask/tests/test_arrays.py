"""Dask arrays in several chunks give NumPy's values, whichever kind the chunks are."""

import array_api_compat
import dask
import dask.array as da
import numpy as np
import pytest

import xpdispatch
import xpdispatch.opencl

HOST = np.random.default_rng(0).normal(size=(6, 4, 4))
CHUNK_TYPES = {"dask:numpy": (np.ndarray, np.generic), "dask:opencl": xpdispatch.opencl.Array}

# `a` is cut along every axis, with an empty chunk, and `rows` along the first.
CASES = """
xp.exp(a) + rows; xp.where(a > 0, a, 0.5); xp.clip(a, max=rows[0]); xp.special.erf(a)
xp.add(a, HOST); xp.astype(a, xp.int8); xp.zeros_like(a); xp.full_like(a, 2, dtype=xp.int16)
xp.sum(a); xp.sum(rows, axis=(1, 2)); xp.prod(a, axis=1, keepdims=True); xp.max(a, axis=0)
xp.any(a > 2, axis=2); xp.mean(a, axis=(0, 2)); xp.var(a, axis=0, correction=1); xp.std(rows)
xp.argmax(a > 0); xp.argmin(a, axis=1); xp.argmax(rows, axis=2); xp.count_nonzero(a > 0, axis=0)
xp.cumulative_sum(a, axis=0, include_initial=True); xp.cumulative_prod(rows, axis=1)
xp.sort(a, axis=0, descending=True); xp.argsort(a, axis=1); xp.median(a, axis=0); xp.nanmean(a)
xp.reshape(a, (8, -1)); xp.reshape(a[:0], (4, 0)); xp.concat([a, rows], axis=None); xp.flip(a)
xp.concat([a, HOST]); xp.stack([a, rows], axis=2); xp.roll(a, 3, axis=0); xp.tril(a)
xp.take(a, np.array([5, -1, 0]), axis=0); xp.take(a, xp.argmax(a[0], axis=0), axis=2)
xp.unique_counts(xp.round(a)); xp.nonzero(a > 1); xp.pad(a, 1); xp.diff(a, axis=0)
xp.matmul(a, rows); xp.matmul(rows, rows[0]); xp.matmul(rows[0, 0], rows); xp.matmul(a > 0, a > 1)
xp.tensordot(a, rows, axes=([0], [0])); xp.einsum("bij,bjk->ik", a, rows)
xp.full_like(a, xp.max(a))
xp.linalg.solve(a, rows); xp.linalg.solve(a, rows[0, 0]); xp.linalg.slogdet(a); xp.linalg.inv(a)
xp.linalg.svdvals(xp.reshape(rows, (24, 4))); xp.abs(xp.linalg.qr(xp.reshape(rows, (24, 4))).R)
xp.fft.fft(a, axis=0, n=8); xp.fft.irfftn(xp.fft.rfftn(a), s=(6, 4, 4), axes=(0, 1, 2))
xp.nn.softmax(a); xp.nn.log_softmax(rows); xp.nn.gelu(a, "tanh"); xp.nn.layer_norm(a, 4)
xp.nn.conv(a, rows[:2, :, :3], padding=1); xp.nn.max_pool(a, 2); xp.nn.avg_pool(rows, 3, stride=1)
"""


@pytest.fixture(autouse=True)
def in_this_thread():
    """Compute where `profile` and `fallback` reach."""
    with dask.config.set(scheduler="synchronous"), xpdispatch.fallback("error"):
        yield


@pytest.fixture(params=CHUNK_TYPES)
def device(request):
    return request.param


def cases(text):
    return text.strip().replace("\n", "; ").split("; ")


def chunked(host, chunks, device):
    return xpdispatch.to_device(da.from_array(host, chunks=chunks), device)


def chunks_of(x):
    return dask.compute(*x.to_delayed().ravel())


@pytest.mark.parametrize("case", cases(CASES))
def test_ops(device, case):
    def run(a, rows):
        names = {"xp": xpdispatch.get_namespace(a), "a": a, "rows": rows, "HOST": HOST, "np": np}
        result = eval(case, names)
        return result if isinstance(result, tuple) else (result,)

    results = run(chunked(HOST, ((4, 0, 2), 3, 2), device), chunked(HOST[::-1], (2, 4, 4), device))
    for got, want in zip(results, run(HOST, HOST[::-1]), strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        assert all(isinstance(chunk, CHUNK_TYPES[device]) for chunk in chunks_of(got))
        host = xpdispatch.to_device(got, "numpy")
        np.testing.assert_allclose(host, want, rtol=1e-9, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "case", ["xp.concat([x])", "xp.concat([x[:0], x])", "xp.roll(x, 0, axis=0)"]
)
def test_a_write_to_a_result_leaves_its_source(device, case):
    x = chunked(HOST, 3, device)
    eval(case, {"xp": xpdispatch.get_namespace(x), "x": x})[0] = 5
    np.testing.assert_array_equal(xpdispatch.to_device(x, "numpy"), HOST)


def test_check(run_python):
    run_python(["-m", "xpdispatch", "check", "dask", "--quick"])


def test_check_on_opencl_chunks(run_python):
    # One of each kind: the graphs are those checked above, and the kernels the OpenCL backend's.
    ops = "add arange argmax concat cumulative_sum fft.rfft full_like linalg.qr matmul nn.conv take"
    run_python(["-m", "xpdispatch", "check", "dask:opencl", "--ops", *ops.split()])


def test_to_device_moves_chunks_lazily():
    with xpdispatch.profile() as counts:
        x = chunked(HOST, (2, 4, 4), "dask:opencl")
        back = xpdispatch.to_device(x + 1, "dask:numpy")
    assert (counts.uploads, counts.downloads, counts.launches) == (0, 0, 0)
    assert x.chunks == back.chunks == ((2, 2, 2), (4,), (4,))
    with xpdispatch.profile() as counts:
        first = back[:2].compute()
    assert (counts.bytes_uploaded, counts.bytes_downloaded) >= (HOST[:2].nbytes,) * 2
    assert counts.downloads == 1
    np.testing.assert_array_equal(first, HOST[:2] + 1, strict=True)


def test_to_device_gathers_for_another_backend(device):
    x = xpdispatch.to_device(chunked(HOST, 3, device), "opencl")
    assert isinstance(x, xpdispatch.opencl.Array)
    np.testing.assert_array_equal(np.asarray(xpdispatch.to_device(x, device)), HOST)


def test_a_chunks_chain_is_one_kernel(specialised):
    x = chunked(HOST, (2, 4, 4), "dask:opencl")
    xp = xpdispatch.get_namespace(x)
    inner = 0.8 * (x + 0.04 * x**3)
    y = xp.where(x > 0, 0.5 * x * (1 + xp.tanh(inner)), xp.exp(inner))
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(y)
    assert (counts.launches, counts.uploads, counts.downloads) == (3, 3, 0)


def test_evaluate_keeps_the_chunks(device):
    calls = []
    source = da.from_array(HOST, chunks=(2, 4, 4))
    source = source.map_blocks(lambda chunk: calls.append(1) or chunk, meta=source._meta)
    x = xpdispatch.to_device(source, device) * 2
    xpdispatch.evaluate(x)
    assert len(calls) == 3
    np.testing.assert_array_equal(xpdispatch.to_device(x + 1, "numpy"), HOST * 2 + 1)
    assert len(calls) == 3


MASKED = """
xp.mean(xp.exp(a) + xp.ones_like(a)); xp.std(a); xp.var(a, correction=1); xp.min(a); xp.argmax(a)
xp.cumulative_sum(a); xp.sort(a); xp.unique_values(a); xp.stack([a, a], axis=1); xp.fft.rfft(a)
xp.expand_dims(a, 0); xp.reshape(a, (1, -1)); xp.nansum(a); xp.nanstd(a); xp.linalg.vector_norm(a)
xp.max(a[:, None] * np.arange(3), axis=0); xp.min(a * np.arange(3)[:, None], axis=1)
"""


@pytest.mark.parametrize("is_measured", [False, True])
@pytest.mark.parametrize("case", cases(MASKED))
def test_after_a_mask_that_empties_chunks(device, case, is_measured):
    host = np.sort(HOST, axis=None)[::-1].reshape(2, -1).T.ravel()
    x = chunked(host, 10, device)
    x = x[x > 0.5].compute_chunk_sizes() if is_measured else x[x > 0.5]
    got, want = (
        eval(case, {"xp": xpdispatch.get_namespace(a), "a": a, "np": np})
        for a in (x, host[host > 0.5])
    )
    np.testing.assert_allclose(xpdispatch.to_device(got, "numpy"), want, 1e-9, 1e-12, strict=True)


def test_two_masks_that_leave_chunks_of_different_lengths(device):
    host, masks = np.arange(6.0), np.array([[1, 1, 0, 1, 0, 0], [1, 0, 0, 1, 1, 0]], bool)
    x = chunked(host, 3, device)
    got = xpdispatch.get_namespace(x).add(*(x[chunked(mask, 3, device)] for mask in masks))
    np.testing.assert_array_equal(xpdispatch.to_device(got, "numpy"), [0, 4, 7])


@pytest.mark.parametrize("name", ["mean", "std", "var"])
def test_float16_totals_do_not_overflow(device, name):
    host = (HOST * 100 + 9000).astype(np.float16)
    x = chunked(host, 3, device)
    got = xpdispatch.to_device(getattr(xpdispatch.get_namespace(x), name)(x), "numpy")
    assert got.dtype == np.float16
    np.testing.assert_allclose(got, getattr(host.astype(float), name)(), 1e-3)


def test_where_new_arrays_are_made(device):
    xp, x = xpdispatch.get_namespace(backend="dask"), chunked(HOST, 3, device)
    with xpdispatch.use_device(device):
        made = [xp.zeros(3), xp.arange(3), xp.asarray([1.5]), xp.eye(2)]
    made += [xp.ones(2, device=device), xp.ones(2, device=array_api_compat.device(x))]
    assert all(isinstance(each.compute(), CHUNK_TYPES[device]) for each in made)
    assert type(xp.zeros(3).compute()) is np.ndarray


def test_dasks_masks_and_own_functions_still_work():
    x = da.ma.masked_greater(da.from_array(HOST, chunks=3), 1)
    xp = xpdispatch.get_namespace(x)
    assert xp.map_blocks is da.map_blocks
    assert float(xp.max(xp.exp(x))) == pytest.approx(np.exp(HOST[HOST <= 1]).max())
    with pytest.raises(TypeError, match=r"to_device: .*lose their mask"):
        xpdispatch.to_device(x, "numpy")
    assert xpdispatch.to_device(da.ma.filled(x, 2), "numpy").max() == 2


@pytest.mark.parametrize(
    "case",
    cases("""
xp.nanmean(a); xp.nansum(HOST + xp.add(HOST, a)); xp.tril(a); xp.tile(a, (2,)); xp.linalg.det(a)
xp.fft.rfft(a); xp.special.erf(a); xp.nn.gelu(a); xp.nn.conv(a, HOST)
"""),
)
def test_a_mask_is_never_dropped(case):
    a = da.ma.masked_greater(da.from_array(HOST, chunks=3), 1)
    with pytest.raises(TypeError, match=r"lose (its|their) mask"):
        eval(case, {"xp": xpdispatch.get_namespace(a), "a": a, "HOST": HOST}).compute()


def test_a_float16_product_is_rounded_once_across_chunks():
    x, y = np.float16([300, 300, 300, 300, 1]), np.float16([300, 300, -300, -300, 1])
    x, y = da.from_array(x, chunks=2), da.from_array(y, chunks=2)
    assert xpdispatch.get_namespace(x).matmul(x, y).compute() == 1


def test_numpy_chunks_need_no_opencl(run_python):
    run_python("""
        import sys, dask.array as da, xpdispatch
        x = da.ones((4, 4), chunks=2)
        xp = xpdispatch.get_namespace(x)
        assert float(xp.sum(xp.nn.softmax(x @ x) + xp.zeros(4))) == 4
        assert "pyopencl" not in sys.modules
    """)


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        ("xp.add(a, a[:, :3])", ValueError, "add: .*broadcast"),
        ("xp.exp([1.0])", TypeError, "exp: expected an array, got a list"),
        ("xp.bitwise_and(a, a)", TypeError, "bitwise_and: "),
        ("xp.sum(a, axis=3)", ValueError, "sum: axis 3"),
        ("xp.max(a[:0], axis=0)", ValueError, "max: .*no elements"),
        ("xp.reshape(a, (5, 5))", ValueError, "reshape: "),
        ("xp.linalg.cholesky(a[:, :3])", ValueError, r"linalg.cholesky: x has shape \(6, 3, 4\)"),
        ("xp.take(a, xp.asarray([6]), axis=0).compute().tolist()", IndexError, "6|range"),
        ("xp.zeros(1, device='opencl')", ValueError, "dask:opencl"),
        ("xpdispatch.to_device(a, 'dask:opencl:1')", ValueError, "Each worker picks"),
    ],
)
def test_bad_input(device, case, error, words):
    a = chunked(HOST, 3, device)
    with pytest.raises(error, match=words):
        eval(case, {"xp": xpdispatch.get_namespace(a), "a": a, "xpdispatch": xpdispatch})

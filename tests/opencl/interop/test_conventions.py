"""The NumPy and OpenCL namespaces take NumPy's ways of calling, and give its results."""

import inspect
import pickle

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy

MATRIX = np.float32([[3.25, -1.5, 2.125], [0.5, 4.75, -6.0]])

CALLS = """
m.sum(a, 0)
m.sum(a, 1, m.float32, None, True)
m.sum(a, axis=0, where=a > 0, initial=2, keepdims=True)
m.sum([[1, 2], [3, 4]], 1)
m.max([v[0], v[1]])
m.max(a, 1, initial=4)
m.mean(a, 0, m.float32)
m.std(a, 1, ddof=1)
m.argmax(a, 1)
m.count_nonzero(a, 0)
m.any(np.float32([0, 1]))
m.cumsum([1, 2], 0)
m.zeros(3, m.float32)
m.ones((2, 1), int, "F")
m.full(2, 7, "int8")
m.zeros_like(a, m.int8)
m.ones_like([1, 2], shape=3)
m.asarray([1, 2], m.float32)
m.arange(0, 6, 2, m.int8)
m.eye(2, 3, 1, m.float32)
m.linspace(0, 1, dtype=m.float32)
m.linspace(0, 1, 5, False, dtype=m.float32)
m.meshgrid(v, [1, 2], sparse=True)
m.triu(a, 1)
m.tril(a > 0, -1)
m.triu(a[None].mT, k=-9)
m.tril(v, 1)
m.max(v[0, ...], axis=0)
m.sum(v[0], -1)
m.argmin(v[0], axis=0)
m.nanmax(v[0], 0)
m.take(v, v > 3)
m.take(a, [True, False], axis=1)
m.nanmean(a.astype("int32"), dtype="int32")
m.nanmean(a.astype("int8"), 1, "int16")
m.nanvar(a.astype("int8"), 0, m.float32, ddof=2)
m.nanstd(a.astype("int8"), None, m.float32, ddof=7)
abs(m.linalg.qr(a, mode="r"))
m.multiply(a, a, a)
m.multiply(v, m.float32(2), out=a)
m.add(a[:, ::-1], 1, out=a)
m.less(a, 1, out=a)
m.frexp(v, out=(a, None))[1]
m.modf(v, out=(None, a))[0]
m.float32(2) * a
m.int32(2) - a.astype("int8")
m.round(a, 1)
m.squeeze(a[None])
m.reshape(a, 6, order="F")
m.reshape([1, 2], (2, 1))
m.roll(a, 1, 1)
m.repeat(a, 2, 0)
m.flip(a, 0)
m.tile(v, 2)
m.stack([v, v], 1)
m.stack([[1, 2], [3, 4]])
m.concat((a, a), 1)
m.sort(a, 0)
m.sort(a, axis=None)
m.argsort([3, 1, 2], kind="stable")
m.take(a, [0, 4])
m.take(a, 1, 1)
m.take_along_axis(a, m.argsort(a, 1), 1)
m.searchsorted([1, 3], [2, 3], "right")
m.clip(a, a_min=0, a_max=1)
m.clip([1, 5], 2, 3)
m.diff(v, prepend=m.float32(0))
m.tensordot(a, a, (1, 1))
m.where([True, False], 1, 2)
m.nonzero([0, 1])
m.einsum("i,i", m.arange(2), [3, 4])
m.fft.fft(v, 4, 0)
m.linalg.det(np.eye(2, dtype="f"))
m.matmul([[1, 2]], [3, 4])
m.vecdot([1, 2], [3, 4])
m.sqrt(m.float32(2))
m.abs(-3)
m.maximum(0, m.float32(1.5))
m.add([1, 2], 3)
m.add(v, 1, dtype=m.float32)
m.multiply(v, v, v)
m.exp(v, out=m.ones_like(v), where=v > 0)
m.matmul(a, v, out=m.zeros(2, m.float32))
m.sum(a, 0, out=m.zeros(3, m.int32))
m.cumsum(a, 0, out=m.zeros((2, 3), m.int32))
m.mean(a, 0, out=m.zeros(3, m.int32))
m.max(a, 0, out=m.zeros(3, m.int32))
m.add.reduce(a, 1)
m.logical_or.reduce([v > 3, v < 0])
m.bitwise_xor.reduce(m.arange(7))
m.bitwise_and.reduce(m.zeros((0, 2), m.uint8))
m.gcd.reduce([12, 18, 8])
m.fmax(v, 1, out=v)
m.dot(a, v, m.zeros(2, m.float32))
m.hypot.reduce(a, axis=None, keepdims=True)
m.subtract.reduce(a, 1, initial=1)
m.maximum.accumulate([1, 3, 2, 5, 4])
m.minimum.accumulate(a, 1)
m.subtract.accumulate(v)
m.subtract.outer([1, 2], [3, 4, 5])
(m.add.at(a, m.asarray([0, 0, -1]), v), a)
(m.add.at(a.T, ([0, 0, 2], [1, 1, 0]), 2), a)
(m.subtract.at(v, [1, 1], v[:2]), v)
(m.maximum.at(v, [1, 0, 1, 1], m.asarray([1, 0, 9, 2], m.float32)), v)
(m.multiply.at(a, (slice(None), [2, 2]), 2), a)
a.T.flat[1:5]
a.flat[[5, 0]]
list(a.T.flat)
(a.T.flat.__setitem__(slice(1, None), [7, 8]), a)
(a.flat.__setitem__(slice(None, None, 4), 0), a)
(setattr(a[:, 1:], "flat", v), a)
(setattr(a, "shape", (3, -1)), a + 1)
(a.view().fill(2), a)
a[:, 1:].view(m.int32)
(a.view(m.uint8)[0, 3::4].fill(0), a)
a.sum().view(m.int32)
m.sum(a=a, axis=0)
m.sort(a=a)
m.clip(a=a, a_min=0, a_max=1)
m.take_along_axis(arr=a, indices=m.argsort(a), axis=1)
m.arange(start=1, stop=4)
m.zeros(2, m.int8, like=a)
m.can_cast(int, float, "no")
m.max(a + 1j * a[::-1], 1)
m.argmin(v * 1j)
m.sum(a.flat)
m.astype(np.arange(3), m.float32)
(a.astype(m.int32).byteswap(), (a * 1j).byteswap().tobytes(), v.byteswap(True).byteswap())
(v.resize((2, 2), refcheck=False), v)
(v.resize(2, refcheck=False), v)
"""


def run(m, call):
    a = m.asarray(MATRIX.copy())
    return eval(call, {"np": np, "m": m, "a": a, "v": a[0].copy()})


@pytest.mark.filterwarnings("ignore:Degrees of freedom", "ignore:divide by zero")
@pytest.mark.parametrize("call", CALLS.strip().splitlines())
def test_a_call_gives_numpys_result(xp, same, call):
    want = run(np, call)
    np.testing.assert_equal(run(xpdispatch.numpy, call), want)
    with xpdispatch.fallback("error"):
        same(run(xp, call), want, 1e-6)


def test_python_numbers_give_a_scalar_of_the_default_dtype(xp):
    root = xp.sqrt(2)
    assert (root.shape, root.dtype) == ((), xp.zeros(1).dtype)
    assert float(xp.pow(root, 2)) == pytest.approx(2)
    assert float(xp.add(1, 2.5)) == 3.5


def test_the_standards_keywords_mix_with_numpys_positions(xp):
    assert xp.sort(xp.asarray([[1, 3, 2]]), 1, descending=True).tolist() == [[3, 2, 1]]
    assert xp.zeros(2, xp.int8, device=xp.zeros(1).device).dtype == np.int8


def test_a_write_reaches_an_ndarray(xp):
    host, x = np.zeros(3, "f"), xp.ones(3, xp.float32)
    assert xp.add(x, x, out=host) is host
    with xpdispatch.fallback("allow"):
        xp.put(host, [0], x[:1])
    assert host.tolist() == [1, 2, 2]


def test_dtype_names_are_scalar_types(xp):
    for m in (xp, xpdispatch.numpy):
        assert (m.float32, m.bool) == (np.float32, np.bool)
        assert type(m.__array_namespace_info__().dtypes()["int8"]) is type(np.dtype("int8"))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("m.triu(a, 1, 2)", TypeError, "triu: got 3 positional arguments, but takes at most 2"),
        ("m.argmax(a, 0, None, 1)", TypeError, "argmax: got 4 positional arguments"),
        ("m.sum(a, axes=0)", TypeError, "sum: got an unexpected keyword argument 'axes'"),
        ("m.roll(a)", TypeError, "roll: missing a required argument: 'shift'"),
        ("m.sum(a, 2)", ValueError, "sum: "),
        ("m.average(v, weights=0 * v).item()", ZeroDivisionError, "weights sum to zero"),
        ("m.add.reduceat(v, [3])", IndexError, "add.reduceat: index 3"),
        ("m.cov(a, dtype=object)", TypeError, "cov: object is not a dtype"),
        ("a[1:].resize(9)", ValueError, "resize: this array"),
        ("a.astype('e').byteswap()", TypeError, "byteswap: float16"),
        ("m.exp(v, out=v, where=v)", TypeError, "where holds float32"),
        ("m.add.at(np.ones(2), [0], 1)", TypeError, "add.at: the target is a ndarray"),
        ("m.maximum.accumulate(a, 2)", ValueError, "axis 2"),
        ("v.fill(v)", ValueError, "fill: the value has shape"),
        ("setattr(a.T, 'shape', 6)", AttributeError, "must be copied"),
        ("setattr(a.flags, 'owndata', False)", AttributeError, "owndata"),
        ("a.T.view(m.int8)", ValueError, "view: cannot see"),
    ],
)
def test_a_wrong_call_is_refused_as_it_was_written(xp, call, error, message):
    with xpdispatch.fallback("error"), pytest.raises(error, match=message):
        run(xp, call)


def test_functions_keep_the_standards_signatures_and_pickle(xp):
    for function in (xp.add, xp.sum, xp.zeros, xp.linalg.solve):
        assert pickle.loads(pickle.dumps(function)) is function
    assert list(inspect.signature(xp.sum).parameters) == ["x", "axis", "dtype", "keepdims"]


def test_pad_with_a_function_runs_on_the_host(xp):
    def sevens(line, widths, axis, options):
        line[: widths[0]] = 7

    with xpdispatch.fallback("allow"):
        for m in (np, xp):
            assert m.pad(xp.asarray([1, 2]), 1, sevens).tolist() == [7, 1, 2, 0]


def test_methods_that_pick_and_place(xp):
    x = xp.asarray([2, 0, 1])
    with xpdispatch.fallback("error"):
        assert int(x.argpartition(1)[1]) == 2
        assert x.choose([10, 20, 30]).tolist() == [30, 10, 20]
        assert x.compress([True, False, True]).tolist() == [2, 1]
        x.partition(1)
        x.put([0], [9])
    assert x.tolist() == [9, 1, 2]


def test_flags_are_numpys(xp):
    def describe(m):
        a = m.asarray(MATRIX.copy())
        arrays = a, a + 1, a.T, a[:, ::2][0], a[...], m.broadcast_to(a, (2, 2, 3))
        return [(x.flags.c_contiguous, x.flags["F"], x.flags["WRITEABLE"]) for x in arrays]

    assert describe(xp) == describe(np)


def test_a_views_base_is_the_array_that_owns_its_memory(xp):
    a = xp.arange(6)
    assert a[1:][::2].base is a.reshape(2, 3).T.base is a
    assert a.base is (a + 1).base is None
    assert (a.flags.owndata, a[...].flags["OWNDATA"]) == (True, False)
    tail = xp.arange(3)[1:]
    tail.base[-1] = 7
    assert (tail.base.tolist(), tail.tolist()) == ([0, 1, 7], [1, 7])


def test_downloads(xp, tmp_path):
    x, out = xp.asarray(MATRIX), np.empty_like(MATRIX)
    assert x.get(out=out) is out
    assert x.get(order="F").flags.f_contiguous
    x.tofile(tmp_path / "raw")
    x.dump(tmp_path / "pickle")
    saved = np.fromfile(tmp_path / "raw", "f").reshape(2, 3)
    loaded = pickle.loads((tmp_path / "pickle").read_bytes())
    for host in (out, x.get(), xp.asnumpy(x), saved, loaded.get()):
        np.testing.assert_array_equal(host, MATRIX, strict=True)

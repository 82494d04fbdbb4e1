"""NumPy's functions on whole arrays give its values, views, writes and errors."""

import io

import numpy as np
import pytest

import xpdispatch
from xpdispatch._cli.check.compare import leaves

RNG = np.random.default_rng(0)
ARRAYS = {
    "v": np.float32([3, 0, -1, 3, 2.5]),
    "m": RNG.integers(-3, 4, (3, 4)).astype("float32"),
    "t": np.arange(24, dtype="int32").reshape(2, 3, 4),
    "i": np.array([2, 0, -1]),
    "b": np.array([True, False, True]),
    "n": np.float32([np.nan, 1, np.nan, 1, -np.inf]),
    "z": np.complex64([1 + 2j, 1 - 1j, complex(0, np.nan), -3, complex(np.nan, 1), 1 + 2j]),
    "s": np.array(2, "float32"),
    "e": np.zeros((0, 3), "float32"),
}

CASES = """
array(m); array(m, copy=None); array(m, "int8", ndmin=3); array([v, v])
array([[v[0], v[1]], v[2:4]]); array(3); array([1, 2], "float32"); array(m, "int8", copy=False)
array(m, order="Z"); array([v, m]); asanyarray(m); copy(m.T); copy([1, 2]); ascontiguousarray(m)
ascontiguousarray(m.T); ascontiguousarray(s); asfortranarray(m.T); ravel(asfortranarray(m), "K")
identity(2, "int8"); tri(2, 3, 1, bool); diag(v, 2); diag(n, -1); diag(b); diag(t); diagflat(m, 1)
diag([1, 2]); indices((2, 3)); indices(()); indices((2, 3), "int8", True)
fromfunction(lambda i, j, k: i * j + k, (2, 3), dtype=int, k=2)
frombuffer(bytearray(b"abcd"), "uint8", 2, 1); fromiter((k * k for k in range(4)), int)
ndarray((2, 3), "int8").shape; isinstance(m, ndarray); isinstance(m[0, 0], ndarray)
isinstance([1], ndarray); mgrid[:3]; mgrid[1:3, 0:6:2]; mgrid[0:1:3j, :2]; ogrid[:2, 1:4]
ogrid[0:1:5j]; r_[v, 0, 1.5, v]; r_[1:4, 7, [8, 9]]; r_[1, 2]; r_["1", m, m]; r_["0,2", v, v]
r_["0,2,0", v, v]; r_["1,3,-2", v, v]; c_[v, v]; c_[m, b]; c_[1, 2]; m[s_[1:, ::2]]
m[ix_(b, [0, 3])]; ravel(m); ravel(m.T); ravel(m.T, "F"); ravel(m.T, "A"); ravel(t.T[::2], "K")
ravel(v[::2]); ravel(s); ravel([[1], [2]]); swapaxes(t, 0, 2); swapaxes(m, 0, 2); rollaxis(t, 2)
rollaxis(t, 0, 3); rollaxis(t, 1, -1); rollaxis(t, 0, 4); fliplr(m); flipud(v); fliplr(v); rot90(m)
rot90(m, 2); rot90(m, -1); rot90(m, 4); rot90(t, 1, (2, 1)); rot90(v); atleast_1d(s)
atleast_2d(v, 1); atleast_3d(s); atleast_3d(v); atleast_3d(m); atleast_3d(t); atleast_1d()
split(m, 2, 1); split(v, 2); split(v, [1, 9]); split(v, [3, 1]); split(v, i); array_split(v, 3)
array_split(v, 0); hsplit(m, 2); hsplit(v, [2]); hsplit(s, 1); vsplit(m, 3); vsplit(v, 1)
dsplit(t, [1]); dsplit(m, 1); trim_zeros(r_[0, 0, v, 0]); trim_zeros(v[1:], "F"); trim_zeros(0 * v)
trim_zeros(v[1:2], "b"); concatenate([m, m], 1); concatenate((v, [1, 2]), None, dtype="float32")
concatenate(t); concatenate([]); concatenate([s, s]); concatenate([v, v], dtype=int)
concatenate([v, v], dtype=int, casting="unsafe"); concatenate([v[:1], v[:2]], out=m[:, 0])
hstack([s, v]); hstack([m, m]); hstack(x for x in m); vstack([v, v]); vstack([m, v]); vstack(t)
dstack([v, v]); column_stack([b, m]); block([[m, m], [m, m]]); block([s, v]); block([[v], [v]])
block(m); block([m, [m]]); block([(m, m)]); append(m, s); append(m, m, 0); append(i, [1, 2])
append(m, v, 0); resize(v, (2, 4)); resize(e, 2); resize(m, 0); resize(v, -1); insert(v, 1, 9)
insert(v, -1, [7, 8]); insert(v, 5, 1); insert(v, 6, 1); insert(m, 1, [7, 8, 9], 1)
insert(m, [1], [[7], [8], [9]], 1); insert(m, [1], [7, 8, 9], 1)
insert(v, [3, 1, 3, -1, 5], [5, 6, 7, 8, 9]); insert(m, i, 9); insert(v, slice(1, 4, 2), [8, 9])
insert(i, 1, 2.7); insert(v, [], []); insert(v, [1, 7], 0); insert(v, i[0], 7)
insert(t, 1, [7, 8, 9, 6], 1); delete(v, 1); delete(v, -1); delete(v, 5); delete(m, i, 1)
delete(m, b, 0); delete(m, b, 1); delete(m, slice(None, None, -2)); delete(v, []); delete(v, [1, 1])
delete(v, [7, 0]); delete(v, slice(3, 1)); delete(v, i[0]); argwhere(m); argwhere(s); argwhere(e)
flatnonzero(m); ix_([], i); ix_(m); diag_indices(2, 3); diag_indices_from(m); tril_indices(3)
triu_indices(3, 1, 4); tril_indices_from(m, -1); triu_indices_from(t); mask_indices(3, triu, 1)
unravel_index(7, (3, 4)); unravel_index([1, 11], (3, 4), "F"); unravel_index(i, (3, 4))
unravel_index(v, 9); unravel_index(argmax(m), m.shape); ravel_multi_index((1, 2), (3, 4))
ravel_multi_index((i, i), (3, 4)); ravel_multi_index((i, 5), (3, 4), "wrap", "F")
ravel_multi_index((i, i), (2, 2), ("clip", "wrap")); ravel_multi_index((i[:1], i[:1]), (9, 2**62))
ravel_multi_index((i,), (3, 4)); compress(b, m, 0); compress([0, 1], m); compress(v, b)
compress(m, m); extract(m > 0, m); choose(i % 3, [10, 20, 30]); choose(i, m.T)
choose(i, m.T, mode="wrap"); choose(i, [s, 7], mode="clip"); choose(b, [1, s]); choose(v, [1, 2])
choose(0, [v, n]); select([v > 2, v > 0], [v, -v], 9); select([b], [1]); select([v], [v])
select([b], []); packbits(t, 1); packbits(b); packbits(v); unpackbits(packbits(t), count=-3)
unpackbits(packbits(t, 2), 1, 30, "little"); unpackbits(i); copyto(m, v[:4])
copyto(m, 1, where=m > 0); copyto(i, v[:3]); copyto(i, v[:3], "unsafe"); copyto(i, 1.5)
copyto(v, 0, where=v); copyto(v, v[::-1]); copyto(v, [[1, 2, 3, 4, 5]]); copyto(v, m)
copyto([1], 2); copyto(s, 5); copyto(m, 7, where=False); put(m, [0, -1, 5], [7, 8]); put(m.T, i, 9)
put(t, [30, -30], 9, "wrap"); put(t, [30, -30], 9, "clip"); put(v, [1, 1], [7, 8]); put(s, 0, 7)
put(v, [], []); put(v, 1, []); put(e, 0, 1); place(m, m > 0, [7, 8]); place(v, b, 1)
place(v, v > 0, []); putmask(m, m > 0, [7, 8, 9]); putmask(m.T, m > 0, m * 2); putmask(v, v > 0, 0)
putmask(i, b, v); put_along_axis(m, argmax(m, axis=1, keepdims=True), 9, 1)
put_along_axis(m, i, 9, None); put_along_axis(m, i, 9, 0); fill_diagonal(m, 9)
fill_diagonal(m.T, [7, 8]); fill_diagonal(reshape(t, (12, 2)), 0, True); fill_diagonal(t, 0)
fill_diagonal(v, 0); fill_diagonal(t[:, :2, :2], [7, 8]); fill_diagonal(e, 1)
unique(m, True, True, True); unique(n, True, True, True); unique(n, equal_nan=False); unique(b)
unique(e, True, True, True); unique(z, return_counts=True)[1]; unique(s, return_inverse=True)
unique(t % 2, True, True, True, 2); unique(m > 0, axis=0); unique(e, axis=0); unique([2, 1, 2])
union1d(v, m); intersect1d(v, m, return_indices=True); intersect1d(n, n); setdiff1d(m, v)
setdiff1d(i, [0], True); setxor1d(v, m); setxor1d(n, n); lexsort((v, n)); lexsort(m)
intersect1d(i, v); intersect1d(v, e); setxor1d(unique(n), unique(i), True); setxor1d(e, e, True)
lexsort((b, i)); lexsort(t % 3, 0); lexsort((v, b)); sort_complex(z); amax(m, 0); amin(m)
amax([1, 2]); around(v * 1.234, 2); around(t * 7, 1); around(v, -1); around(s); around(z * 1.26, 1)
shape(m); shape([v, v]); shape(3); ndim([[1]]); size(m); size(m, -1); size(m, 2); isscalar(m[0, 0])
isscalar(s); isscalar(1.5); iscomplexobj(z); iscomplexobj([1j]); isrealobj(1)
issubdtype(m.dtype, floating); issubdtype(int, integer); issubdtype(intp, floating)
promote_types("int8", m.dtype); array_equal(m, m); array_equal(n, n, True); array_equal(v, m)
array_equal(b, [1, 0, 1]); array_equal(v, None); array_equiv(s, [2, 2]); array_equiv(v, b)
shares_memory(m, m.T); shares_memory(v[::2], v[1::2]); may_share_memory(v[::2], v[1::2])
shares_memory(v, m); shares_memory(v, [1]); iterable(v); iterable(s); absolute(v); power(i, 2)
mod(i, 2); invert(b); true_divide(v, 2); apply_along_axis(sum, 1, t); apply_along_axis(diag, 0, m)
apply_along_axis(sum, 1, e); apply_over_axes(lambda x, k: max(x, axis=k), t, [0, -1])
piecewise(v, [v < 0, v > 2], [abs, lambda x: x - min(x), 7]); piecewise(v, v > 0, [1])
piecewise(s, [s < 0, s > 0], [1, 2]); piecewise(v, [v > 0], [1, 2, 3])
"""
READ_ONLY = """
diagonal(t, 1, 2, 0); diag(m, -1); diagonal(v); windows(v, 2); windows(m, (2, 2))
windows(m.T[::-1], 2, 0); windows(t, (2, 2), (2, 2)); windows(v, 6); windows(m, 2); windows(v, 0)
windows(v, 5); sum(windows(m + 1, 3, -1), axis=-1); windows(real(z), 2); windows(m[i[0]], 2)
"""


def cases(text):
    return [case for line in text.strip().splitlines() for case in line.split("; ")]


def outcome(xp, case, *, is_written):
    """Return a call's results, and its inputs after the call and a write to each result."""
    arrays = {name: xp.asarray(x.copy()) for name, x in ARRAYS.items()}
    names = {**vars(xp), "windows": xp.lib.stride_tricks.sliding_window_view, "bool": bool}
    try:
        with xpdispatch.fallback("error"):
            results = leaves(eval(case, {**names, **arrays}))
        found = [np.array(x) if hasattr(x, "dtype") else x for x in results]
    except (TypeError, ValueError, IndexError) as error:
        return next(kind for kind in (TypeError, ValueError, IndexError) if isinstance(error, kind))
    for x in results:
        if is_written and isinstance(x, xp.ndarray):
            x[...] = 1
    return [*found, *map(np.asarray, arrays.values())]


@pytest.mark.parametrize("backend", ["opencl", "minimal"])
@pytest.mark.parametrize("case", cases(CASES) + cases(READ_ONLY))
def test_matches_numpy(xp, monkeypatch, backend, case):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    if backend == "minimal":
        pytest.importorskip("xpdispatch_minimal")
    is_written = case not in cases(READ_ONLY)
    want = outcome(np, case, is_written=is_written)
    got = outcome(xpdispatch.get_namespace(backend=backend), case, is_written=is_written)
    if isinstance(want, type) or isinstance(got, type):
        assert got is want
        return
    for ours, numpys in zip(got, want, strict=True):
        if isinstance(numpys, np.ndarray):
            is_narrowed = numpys.dtype == "float64" and ours.dtype == "float32" and not has_fp64(xp)
            np.testing.assert_array_equal(ours, numpys, strict=not is_narrowed)
        else:
            assert ours == numpys


def has_fp64(xp):
    return "float64" in xp.__array_namespace_info__().dtypes()


@pytest.mark.parametrize("function", [np.rot90, np.atleast_3d, lambda x: np.hsplit(x, 2)[0]])
def test_numpys_own_functions_give_views(xp, function):
    host = ARRAYS["m"].copy()
    x = xp.asarray(host)
    for each in (x, host):
        function(each)[0] = 9
    np.testing.assert_array_equal(np.asarray(x), host)


def test_windows_take_no_memory_follow_their_array_and_refuse_writes(xp):
    x = xp.asarray(np.zeros((64, 64), "float32"))
    before = xp.memory_info().in_use
    windows = np.lib.stride_tricks.sliding_window_view(x, (9, 9))
    assert xp.memory_info().in_use <= before
    x[8, 8] = 5
    assert float(windows[0, 0, 8, 8]) == float(windows[8, 8, 0, 0]) == 5
    for key in (..., (0, 0, 0, 0), ([0, 1],), windows > 0):
        with pytest.raises(ValueError, match="read-only"):
            windows[key] = 1
    with pytest.raises(ValueError, match="read-only"):
        windows += 1
    assert float(x.sum()) == 5


def test_a_bad_flat_index_writes_nothing(xp):
    for index in (6, -7):
        x = xp.zeros((2, 3), dtype=xp.float32)
        with pytest.raises(IndexError):
            xp.put(x, xp.asarray([0, index]), 1)
            np.asarray(x)
        assert not np.asarray(x).any()


def test_an_ndarray_is_written_on_the_host(xp):
    host = np.zeros(3, "float32")
    with xpdispatch.fallback("allow"):
        np.put(host, xp.asarray([1]), xp.asarray([5]))
    assert host.tolist() == [0, 5, 0]
    assert xp.concatenate([xp.arange(2), [7]], out=host) is host
    assert host.tolist() == [0, 1, 7]


def test_files_go_by_the_fallback_policy(xp):
    file, x = io.BytesIO(), xp.asarray(ARRAYS["m"])
    with xpdispatch.fallback("error"), pytest.raises(xpdispatch.FallbackError, match="save"):
        xp.save(file, x)
    with xpdispatch.fallback("allow"):
        xp.save(file, x)
        loaded = xp.load(io.BytesIO(file.getvalue()))
    assert isinstance(loaded, xp.Array) and xp.array_equal(loaded, x)

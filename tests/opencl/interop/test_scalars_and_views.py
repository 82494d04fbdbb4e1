"""A result is a scalar, a view or a new array, as NumPy's is."""

import copy
import pickle

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.opencl.interop.test_numpy_calls import cases

# `s` is a scalar, `a` a 0-d array, `i` a 0-d index, `u` has the shape (1, 1), and `h` is float16.
SCALARS = """
v.sum(); v[1]; m[0, 1]; v[i]; m[i, i]; a[()]; a + a; -a; s * 2; v @ v; v.dot(v); a > 0; u.sum()
u.max(); v.argmax(); v.var(); xp.prod(v * 1j); xp.vecdot(v, v); xp.linalg.det(m); m.trace()
xp.linalg.vector_norm(v); np.linalg.norm(v); xp.median(v); xp.quantile(v, 0.5); xp.nanmax(v)
xp.nanargmin(v); xp.nanmean(v); xp.count_nonzero(v); xp.clip(a, 0, 9); xp.special.erf(a)
xp.take(v, i); xp.searchsorted(v, a); xp.unstack(v)[0]; next(iter(v)); xp.flip(a); xp.sum(a)
xp.einsum("i,i", v, v); xp.einsum("ii", u); xp.einsum("", a); np.fmax(a, 1); np.round(i)
np.nan_to_num(a); np.mean(v, where=v > 1); np.add.reduce(v); np.cbrt(a); s.copy(); s.T; s.real
s.imag; s.conj(); s.astype("float32"); s.reshape(()); s.squeeze(); xp.moveaxis(s, (), ()); s[()]
copy.deepcopy(s); pickle.loads(pickle.dumps(s)); xp.real(s); xp.imag(s); xp.median(a); xp.clip(a)
"""
NEW_ARRAYS = """
xp.asarray(0.5); xp.asarray(s); xp.asarray(s, dtype=xp.float32); xp.asarray(np.float32(1)); s[...]
xp.zeros(()); xp.empty(()); xp.full((), s); xp.ones_like(s); a.copy(); a.astype("float32")
np.copy(s); s[None]; s.reshape(1); s.ravel(); xp.expand_dims(s, axis=()); np.atleast_1d(s)
xp.broadcast_arrays(s, a)[0]; xp.where(a > 0, a, s); xp.tensordot(v, v, axes=1); xp.pad(s, 0)
pickle.loads(pickle.dumps(a)); xp.roll(v, 0); xp.tile(v, (1,)); xp.repeat(v, 1); xp.pad(v, 0)
xp.sum(v, axis=()); xp.max(u, axis=0); xp.concat([v]); xp.stack([v]); xp.sort(u); +v; v.flatten()
xp.cumulative_sum(u, axis=0); xp.clip(v); np.round(v); xp.triu(u); xp.meshgrid(v)[0]; v[True]
xp.median(u, axis=0); xp.fft.fftshift(u); np.nan_to_num(v); np.append(v, [])
xp.einsum("ij->i", u); xp.einsum("bij->ij", m[None]); xp.einsum("ij,->ij", m, 1.0); xp.imag(a)
xp.isin(a, 2.0); xp.isin(2.0, v); xp.isin(a, v, invert=True); xp.fft.fftn(s); xp.fft.ifftn(s)
xp.median(a, keepdims=True); xp.nanquantile(a, 0.5, keepdims=True)
"""
VIEWS = """
v[..., 0]; m[0, 1, ...]; a[...]; a[None]; a.T; xp.asarray(a); u.reshape(()); u.squeeze(); m.ravel()
xp.unstack(m)[1]; xp.diff(v, n=0); xp.einsum("ii->i", h); xp.einsum("ij->ji", h); v.real
xp.einsum("ii->i", u); xp.einsum("...", v); np.atleast_2d(a); np.split(v, 3)[1]; np.flipud(m)
xp.real(v); xp.real(a)
"""


def run(case, xp):
    """Return a result, and whether a write to each input reached it."""
    given = {
        "a": xp.asarray(2.0),
        "s": xp.asarray(3.0)[()],
        "i": xp.asarray(1),
        "u": xp.asarray([[4.0]]),
        "v": xp.asarray([1.0, 2.0, 4.0]),
        "m": xp.asarray([[1.0, 2.0], [3.0, 5.0]]),
        "h": xp.asarray([[1.0, 2.0], [3.0, 5.0]], dtype=xp.float16),
    }
    with xpdispatch.fallback("allow"):
        result = eval(case, {"xp": xp, "np": np, "copy": copy, "pickle": pickle, **given})
    before = np.asarray(result).tobytes()
    for x in given.values():
        if not isinstance(x, np.generic):
            x[...] = 77
    return result, np.asarray(result).tobytes() != before


def kind(case, xp):
    result, is_view = run(case, xp)
    same = result
    same *= True
    return "view" if is_view else "array" if same is result else "scalar"


@pytest.mark.parametrize("wanted", ["scalar", "array", "view"])
def test_kinds_of_result(xp, wanted):
    for case in cases({"scalar": SCALARS, "array": NEW_ARRAYS, "view": VIEWS}[wanted]):
        assert kind(case, xp) == wanted, case
        reference, is_view = run(case, xpdispatch.numpy)
        assert (isinstance(reference, np.generic), is_view) == (
            wanted == "scalar",
            wanted == "view",
        )


def test_a_running_total_keeps_its_history_and_may_promote(xp):
    total, history = xp.sum(xp.arange(3)), []
    for step in (1, 0.5, xp.ones(2)):
        total += step
        history.append(total)
    assert [each.tolist() for each in history] == [4, 4.5, [5.5, 5.5]]


def test_an_element_is_updated_as_in_numpy(xp):
    x = xp.arange(3)
    first = x[1]
    x[1] += 1.5
    assert (x.tolist(), int(first)) == ([0, 2, 2], 1)


def test_a_scalar_can_still_be_written_to(xp):
    s = xp.sum(xp.ones(2))
    s[...] = 3
    assert np.add(s, 1, out=s) is s
    s[s > 0] += 1
    s[s < 0] = 0
    s[None] *= 2
    kept = s
    s += 1
    assert (float(kept), float(s)) == (10, 11)


def test_setting_a_part_writes_through_views_and_keeps_the_other_part(xp):
    want = np.array([[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]], "complex64")
    got = xp.asarray(want)
    for z in (got, want):
        z[1].real = [np.inf, -1]
        z.T[0].imag = np.nan
        z.real, z.imag = z.imag.copy(), z.real.copy()
        with pytest.raises(AttributeError):
            z[0, 0].real = 0
    np.testing.assert_array_equal(np.asarray(got).view("float32"), want.view("float32"))

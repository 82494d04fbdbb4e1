"""xarray, einops and Dask give NumPy's values on OpenCL arrays, and leave them on the device."""

import array_api_compat
import dask.array as da
import einops.array_api as einops
import numpy as np
import pytest
import xarray as xr
from dask.base import tokenize

import xpdispatch

FULL = np.random.default_rng(0).normal(size=(6, 5, 4))
GAPS = np.where(FULL > 1.2, np.nan, FULL)

# `g` has missing values, and `a` has none.
XARRAY = """
g * 2 + a; g - g.mean("t"); g + a.transpose("x", "t", "y"); np.exp(g); g + np.arange(4); g > 0
g.round(1); g.astype("float32"); g.clip(0, 1); g.fillna(0); g.where(g > 0); xr.where(g > 0, g, a)
g.sum(); g.sum("t", min_count=5); g.prod("x"); g.mean(("t", "x")); g.std("t"); g.var("t", ddof=1)
g.min("y"); g.max(); g.median("t"); g.count("t"); g.argmax("t"); g.cumsum("t"); g.cumprod("t")
g.quantile([0.2, 0.5], "t"); g.mean("t", skipna=False); g.std("t", skipna=False, ddof=1)
(g > 0).cumsum("t"); (g > 0).var(); (g > 0).any("t"); xr.cov(g, a, "t"); a.dot(a, dim="t")
g.isel(t=1); g.sel(y="b", t=slice(1, 3)); g.sel(y=["c", "a"]); g.isel(t=[0, 3], x=[1, 2])
g.isel(t=g.k == 0); g.sel(t=2.2, method="nearest"); g.reindex(t=[1, 9]); g.sortby("k")
g[:3] + g[1:]; g.groupby("k").mean(); g.groupby("k").sum(); g.groupby("k").std()
g.groupby("k").count(); g.groupby("k") - g.groupby("k").max(); g.groupby_bins("t", [-1, 2, 6]).min()
g.groupby("k").map(lambda part: part - part.min()); xr.concat([g, a], "t"); g.shift(t=1)
g.stack(z=("t", "y")).unstack(); g.diff("t"); g.pad(x=1); g.coarsen(t=2).mean(); g.copy()
g.differentiate("t")
"""
DASK = """
a * 2 + a; np.exp(a); a + np.arange(4); a.sum(); a.mean((0, 1)); a.std(1); a.max(0); a.prod(1)
(a > 0).any(0); a.argmax(0); a.cumsum(0); da.nansum(g, 0); da.nanmean(g, 1); da.nanstd(g, 0)
a.T; a[1:5, ::-1]; a[[3, 0, 5]]; a.reshape(30, 4); a.rechunk((2, 5, 2)); da.stack([a, g])
da.concatenate([a, a], 1); da.where(a > 0, a, 0); a[0] @ a[1].T; da.einsum("ijk,ijl->kl", a, a)
da.tensordot(a, a, ([0], [0])); a - a.mean(0); da.zeros_like(a); da.median(a, 0); a.argmin()
a.map_overlap(lambda b: b * 2, depth=1, boundary="reflect"); a[a > 0]; da.diff(a, axis=0)
"""
EINOPS = """
einops.rearrange(a, "(p q) y x -> q (x p) y", p=2); einops.rearrange([a, a], "n t y x -> t (n y) x")
einops.reduce(a, "(p q) y x -> p x", "mean", q=3); einops.reduce(a, "t y x -> y 1", "max")
einops.repeat(a, "t y x -> (t 2) y x c", c=3); einops.pack([a, a[:, 0]], "t * x")[0]
einops.unpack(a, [[2], [3]], "t * x")
"""


def cases(text):
    return [case for line in text.strip().split("\n") for case in line.split("; ")]


def run(case, wrap):
    modules = {"np": np, "xr": xr, "da": da, "einops": einops}
    return eval(case, modules, {"a": wrap(FULL.copy()), "g": wrap(GAPS.copy())})


def labelled(data):
    coords = {"t": np.arange(6), "y": list("abcde"), "k": ("t", [0, 1, 0, 2, 1, 0])}
    return xr.DataArray(data, dims=("t", "y", "x"), coords=coords)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", cases(XARRAY))
def test_xarray(xp, same, case):
    with xpdispatch.profile() as counts:
        got = run(case, lambda host: labelled(xp.asarray(host)))
    assert counts.downloads == 0
    same(got.data, run(case, labelled).data, 1e-12)


def test_xarrays_polyfit(xp, same):
    with xpdispatch.fallback("error"):
        got, want = (labelled(x).polyfit("t", 2) for x in (xp.asarray(FULL), FULL))
    same(got.polyfit_coefficients.data, want.polyfit_coefficients.data, 1e-10)


@pytest.mark.parametrize("case", cases(DASK))
def test_dask(xp, same, case):
    with xpdispatch.profile() as counts:
        graph = run(case, lambda host: da.from_array(xp.asarray(host), chunks=(4, 2, 4)))
        got = graph.compute(scheduler="synchronous")  # The profile reaches no other thread.
    # Hashes, the sizes of masked chunks and checks of indices, but no chunk.
    assert counts.bytes_downloaded <= 16 * counts.downloads
    want = run(case, lambda host: da.from_array(host, chunks=(4, 2, 4))).compute()
    same(got, want, 1e-12)


def test_dask_on_its_threads_and_under_xarray(xp, same, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_FALLBACK", "error")
    lazy = labelled(xp.asarray(GAPS)).chunk(t=1, y=2)
    same(
        (lazy - lazy.mean("t")).std("y").compute().data,
        np.nanstd(GAPS - np.nanmean(GAPS, 0), 1),
        1e-12,
    )


def test_dasks_token_follows_the_bits(xp):
    x = xp.asarray(FULL)
    assert tokenize(x.T) == tokenize(xp.asarray(FULL.T))
    changed = x.copy()
    changed[5, 4, 3] = 0
    others = [changed, x[::-1], x[:5], x.reshape(-1), x * 0, -(x * 0), x > 0, x * 1j, x[:0]]
    assert len({tokenize(each) for each in [x, *others]}) == len(others) + 1


@pytest.mark.parametrize("case", cases(EINOPS))
def test_einops(xp, same, case):
    with xpdispatch.profile() as counts:
        got = run(case, xp.asarray)
    assert counts.downloads == 0
    same(got, run(case, np.asarray), 1e-12)


def test_array_api_compat(xp):
    x = xp.asarray(FULL) + 1
    assert array_api_compat.array_namespace(x, 1.0, x[0]) is xp
    assert array_api_compat.device(x) in xpdispatch.devices()
    assert array_api_compat.to_device(x, array_api_compat.device(x)) is x
    assert array_api_compat.is_writeable_array(x)
    # Libraries then take the paths that read values, which work on these arrays.
    assert not array_api_compat.is_lazy_array(x)
    host = array_api_compat.to_device(x, "cpu")
    assert type(host) is np.ndarray
    assert (host == FULL + 1).all()


def test_ddof_is_another_name_for_correction(xp, same):
    same(xp.var(xp.asarray(FULL), ddof=2), FULL.var(ddof=2), 1e-12)
    with pytest.raises(ValueError, match="std: got both"):
        xp.std(xp.asarray(FULL), ddof=1, correction=1)

"""NumPy's names beyond the standard, on the device."""

import numpy as np
import pytest

import xpdispatch
from tests.core.cases import CASES
from xpdispatch._core.nesting import map_leaves
from xpdispatch.plugin import OPS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAMES = [name for name, op in OPS.items() if not (op.is_standard or op.is_composite or "." in name)]
DTYPES = ("bool", "int16", "int64", "float32")
"""Each further one costs builds. The decompositions' own tests take them all."""


def check(xp, name, *args, tolerance=5e-7, **kwargs):
    want = np.asarray(getattr(np, name)(*args, **kwargs))
    args, kwargs = xpdispatch.to_device((args, kwargs), "opencl")
    got = getattr(xp, name)(*args, **kwargs)
    assert isinstance(got, xp.Array)
    scale = np.abs(want[np.isfinite(want)]).max(initial=0) if name == "einsum" else 0
    np.testing.assert_allclose(
        np.asarray(got), want, tolerance, tolerance * scale, strict=True, err_msg=f"{args} {kwargs}"
    )


@pytest.mark.parametrize("name", NAMES)
def test_matches_numpy(xp, name):
    for args, kwargs in CASES[name]:
        leaves = []
        map_leaves(leaves.append, args)
        if all(x.dtype.name in DTYPES for x in leaves if isinstance(x, np.ndarray)):
            check(xp, name, *args, **kwargs)


@pytest.fixture
def gappy():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 2, (7, 3001)).astype("float32")
    return np.where(rng.random(x.shape) < 0.1, np.float32("nan"), x)


@pytest.mark.parametrize("name", ["nanmean", "nanstd", "nanmax", "nanargmin", "nanmedian"])
def test_long_rows_with_gaps(xp, gappy, name):
    check(xp, name, gappy, 1, tolerance=2e-6)


def test_long_rows_have_numpys_quantiles(xp, gappy):
    check(xp, "nanquantile", gappy, [0.01, 0.5, 0.99], 1)
    check(xp, "quantile", np.nan_to_num(gappy), 0.3, method="higher")


@pytest.mark.parametrize("bins", [3, 32, 33, 5000])
def test_bincount_reads_only_its_size_and_repeats_its_bits(xp, bins):
    rng = np.random.default_rng(bins)
    x, weights = rng.integers(0, bins, 20_000), rng.uniform(0, 1, 20_000)
    check(xp, "bincount", x, tolerance=0)
    check(xp, "bincount", x, weights, tolerance=1e-14)
    with xpdispatch.profile() as counts:
        first, second = (xp.bincount(xp.asarray(x), xp.asarray(weights)) for _ in range(2))
    assert counts.bytes_downloaded <= 64
    assert np.asarray(first).tobytes() == np.asarray(second).tobytes()


def test_bincount_refuses_a_negative_element(xp):
    with pytest.raises(ValueError, match=r"^bincount: x holds -2"):
        xp.bincount(xp.asarray([1, -2]))


def test_a_contraction_costs_what_matmul_does(xp):
    a, b = (np.random.default_rng(0).normal(size=s).astype("f") for s in ((3, 40, 50), (3, 60, 50)))
    check(xp, "einsum", "bij,bkj->bik", a, b)
    a, b = xpdispatch.to_device((a, b), "opencl")
    with xpdispatch.profile() as plain:
        xpdispatch.evaluate(a @ b.mT)
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(xp.einsum("bij,bkj->bik", a, b))
    assert counts.launches == plain.launches


def test_a_chain_never_makes_its_outer_product(xp):
    v = xp.ones(200_000, dtype=xp.float32)
    assert np.all(np.asarray(xp.einsum("i,j,j->i", v, v, v)) == 200_000)


def test_an_impossible_answer_raises_when_it_is_read(xp):
    x = xp.asarray([[1, np.nan], [np.nan, np.nan]], dtype=xp.float32)
    for result in (xp.nanargmax(x, axis=1), xp.quantile(x, xp.asarray([0.5, 1.5]))):
        with pytest.raises(ValueError, match=r"nanargmax: x has only NaN|quantile: .* of q"):
            np.asarray(result)
    assert np.asarray(xp.nanargmax(x[:1], axis=1)).tolist() == [0]

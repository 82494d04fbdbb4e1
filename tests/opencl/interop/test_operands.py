"""Operators treat what is not an array of their own as an ndarray's do, with the mixin too."""

import array
import operator
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xpdispatch

OTHER = np.array([1, 5, 3])


class Convertible:
    def __array__(self, dtype=None, copy=None):
        return OTHER


class Lengths(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return f"{ufunc.__name__} of {[type(each) is Lengths for each in inputs]}"


class Answering:
    def __rsub__(self, other):
        return "reflected"

    def __eq__(self, other):
        return "compared"


class OptingOut(Answering):
    __array_ufunc__ = None


class Outranking(Answering):
    __array_priority__ = 1


@pytest.fixture(params=["opencl", "minimal"])
def xp(request):
    with xpdispatch.fallback("error"):
        yield xpdispatch.get_namespace(backend=request.param)


def described(result):
    if isinstance(result, str | bool):
        return result
    if isinstance(result, np.ma.MaskedArray):
        return "masked", result.tolist()
    is_kept = isinstance(result, pd.Series | xr.DataArray | np.matrix)
    host = np.asarray(result)
    return type(result) if is_kept else None, host.dtype, host.tolist()


def agree(xp, other, texts):
    for text in texts.split("; "):
        got, want = (eval(text, {"x": m.asarray([1, 2, 3]), "y": other}) for m in (xp, np))
        assert described(got) == described(want), text


@pytest.mark.parametrize(
    "other",
    [range(1, 4), [1, 5, 3], (1.5, 2, 3), OTHER, array.array("i", OTHER), Convertible()],
    ids=lambda other: type(other).__name__,
)
def test_what_numpy_converts_is_uploaded(xp, other):
    agree(xp, other, "x - y; y - x; x @ y; x == y; y != x; x < y; y in x")
    x = view = xp.ones(3)
    x += other
    assert described(view) == described(1.0 + np.asarray(other))


@pytest.mark.parametrize("other", [None, "a", ["a", "b", "c"], object(), np.datetime64("2020")])
def test_what_is_no_number_equals_no_element(xp, other):
    agree(xp, other, "x == y; x != y; y in x")
    for function in (operator.lt, operator.truediv, operator.itruediv):
        with xpdispatch.fallback("allow"), pytest.raises(TypeError):
            function(xp.ones(3), other)


@pytest.mark.parametrize(
    ("other", "texts"),
    [
        (Fraction(2), "x == y; y < x; y in x"),
        ([1, None, 3], "x == y; y != x"),
        (np.ma.array(OTHER, mask=[0, 1, 0]), "x - y; x % y; x == y; x / (y - 1)"),
        (pd.Series(OTHER), "x - y; x & y; x == y"),
    ],
    ids=["fraction", "objects", "masked", "pandas"],
)
def test_what_no_device_holds_meets_the_array_in_the_fallback(xp, other, texts):
    with pytest.raises(xpdispatch.FallbackError):
        agree(xp, other, texts)
    with xpdispatch.fallback("allow"):
        agree(xp, other, texts)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_keeps_its_product(xp):
    with xpdispatch.fallback("allow"):
        agree(xp, np.matrix([[1], [5], [3]]), "x * y; y * x")


@pytest.mark.parametrize("other", [OptingOut(), Outranking()], ids=["no ufuncs", "priority"])
def test_an_operand_may_claim_the_operator(xp, other):
    agree(xp, other, "x - y; x == y")


def test_an_update_is_never_lost_to_an_operand_without_ufuncs(xp):
    with pytest.raises(TypeError):
        operator.isub(xp.ones(3), OptingOut())


def test_a_subclass_gets_its_ufunc(xp):
    agree(xp, OTHER.view(Lengths), "x - y; y - x; x @ y")
    assert (xp.ones(3) == OTHER.view(Lengths)).startswith("equal")


def test_labelled_operands(xp):
    agree(xp, xr.DataArray(OTHER), "x - y; y - x; x == y; y < x; y in x")
    agree(xp, pd.Series(OTHER), "y - x; y == x")


def test_two_arrays_are_never_compared_by_identity(xp):
    class Declining:
        shape, __array_priority__ = (3,), 1000

    for operands in [(xp.ones(3), Declining()), (Declining(), xp.ones(3))]:
        with pytest.raises(TypeError, match=r"^equal: cannot compare .*to_device"):
            operator.eq(*operands)


@pytest.mark.parametrize("xp", ["opencl"], indirect=True)
class TestOpenCL:
    def test_ufuncs_take_the_same_operands(self, xp):
        x = xp.arange(3)
        assert np.add(x, array.array("i", OTHER)).tolist() == [1, 6, 5]
        with xpdispatch.fallback("allow"):
            assert np.maximum(x, pd.Series([1, 0, 5])).tolist() == [1, 1, 5]
            assert np.add(x, np.ma.array(OTHER, mask=[0, 1, 0])).tolist() == [1, None, 5]
            x[1:].__iadd__(pd.Series([1, 2]))
        assert x.tolist() == [0, 2, 4]

    def test_a_scalar_repeats_a_list(self, xp):
        assert [7] * xp.sum(xp.arange(3)) == [7] * np.sum(np.arange(3))
        assert ([7] * xp.asarray(3)).tolist() == [21]

    def test_dask_stays_lazy_beside_an_array(self, xp):
        x = xp.asarray([1, 2, 3])
        lazy = da.from_array(xp.asarray(OTHER), chunks=2)
        for text in ["x - y", "y - x", "y == x", "x != y", "x @ y", "np.add(y, x)", "y - x[1]"]:
            got = eval(text, {"np": np, "x": x, "y": lazy}).compute(scheduler="synchronous")
            want = eval(text, {"np": np, "x": np.array([1, 2, 3]), "y": OTHER})
            assert (type(got), described(got)) == (xp.Array, described(want))

    def test_a_chunked_xarray_equals_its_source(self, xp):
        source = xr.DataArray(xp.asarray([[1.0, np.nan], [3.0, 4.0]]))
        assert source.chunk(1).equals(source) and source.identical(source.chunk(1))
        assert not source.chunk(1).equals(source + 1)


@pytest.mark.parametrize("first", ["dask.array", "xpdispatch.opencl"])
def test_dask_knows_our_type_whichever_is_imported_first(run_python, first):
    run_python(f"""
        import sys, {first}
        import xpdispatch.opencl as xp
        assert ("dask" in sys.modules) == {first == "dask.array"}
        from dask.array.chunk_types import is_valid_chunk_type
        assert is_valid_chunk_type(xp.Array)
    """)

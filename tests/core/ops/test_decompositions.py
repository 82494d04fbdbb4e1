"""Each decomposition, on a backend with only the primitives, against NumPy's own function."""

import inspect
import math
import operator

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.core.cases import ALL, CASES, sample
from tests.core.toy import NARROW, NARROWER, PRIMITIVES, WIDE, Toy
from xpdispatch._cli.check.compare import leaves
from xpdispatch.plugin import OPS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DECOMPOSED = [
    name for name, op in OPS.items() if op.decomposition and not (op.alias_of or op.is_composite)
]
SIZED_BY_DATA = ("nonzero", "repeat", "unique_", "bincount")
ROUNDED = (
    *("mean", "var", "std", "linspace", "log2", "log10", "logaddexp", "hypot", "sign"),
    *("reciprocal", "linalg.", "fft.", "nanmean", "nanvar", "nanstd", "quantile", "nanquantile"),
)
MAY_BE_VIEWS = (
    *("broadcast_arrays", "expand_dims", "squeeze", "flip", "moveaxis", "unstack", "diff"),
    *("matrix_transpose", "linalg.diagonal", "einsum", "transpose"),
    *("linalg.matrix_power", "fft.fftn", "fft.ifftn"),  # With nothing to do, as in NumPy.
)


def is_double(value):
    return str(getattr(value, "dtype", value)) in NARROWER


def check(name, got, want, device):
    if not isinstance(want, np.ndarray | np.generic):
        assert got == want
        return
    want = np.asarray(want)
    if device == NARROW:
        want = want.astype(NARROWER.get(want.dtype.name, want.dtype))
    assert (got.shape, got.dtype, got.device) == (want.shape, want.dtype, device)
    if name.startswith("empty"):
        return
    if name.startswith(ROUNDED) and want.dtype.kind in "fc":
        tolerance = 4 * np.finfo(want.dtype).eps
        # A transform's or factorisation's error is relative to its largest result.
        scale = np.abs(want[np.isfinite(want)]).max(initial=0) if "." in name else 0
        np.testing.assert_allclose(got.values, want, rtol=tolerance, atol=tolerance * scale)
    else:
        np.testing.assert_array_equal(got.values, want)
    if name in ("round", "ceil", "trunc", "copysign", "sort", "subtract"):
        for part in (np.real, np.imag):
            zeros = part(want) == 0
            assert (np.signbit(part(got.values)) == np.signbit(part(want)))[zeros].all()


def from_the_c_library(name):
    """Return a NumPy function whose float64 results do not depend on the processor's vectors."""
    own, scalar = getattr(np, name), np.vectorize(getattr(math, name))
    return lambda x: scalar(x) if x.dtype == np.float64 and x.size else own(x)


@pytest.mark.parametrize("device", [WIDE, NARROW], ids=str)
@pytest.mark.parametrize("name", sorted(CASES))
def test_matches_numpy(toy, name, device, monkeypatch):
    if name == "logaddexp":
        # NumPy's calls the C library. Where its terms cancel, their last bit is 7 of the result's.
        for term in ("exp", "log1p"):
            monkeypatch.setattr(xpdispatch.numpy, term, from_the_c_library(term))
    reference, function = (operator.attrgetter(name)(xp) for xp in (xpdispatch.numpy, toy))
    for args, kwargs in CASES[name]:
        inputs = leaves((args, kwargs))
        if device == NARROW and any(map(is_double, inputs)):
            continue
        want = reference(*args, **kwargs)
        toy_args, toy_kwargs = xpdispatch.to_device((args, kwargs), device)
        # The default device stays WIDE, so an op on NARROW must follow its input.
        if "device" in OPS[name].signature.parameters and not name.endswith("_like"):
            toy_kwargs["device"] = device
        Toy.reads = 0
        try:
            with xpdispatch.fallback("error"):
                got = function(*toy_args, **toy_kwargs)
            assert Toy.reads <= name.startswith(SIZED_BY_DATA)
            assert getattr(got, "_fields", None) == getattr(want, "_fields", None)
            for got_leaf, want_leaf in zip(leaves(got), leaves(want), strict=True):
                check(name, got_leaf, want_leaf, device)
                for x in leaves((toy_args, toy_kwargs)):
                    if isinstance(x, Toy) and isinstance(got_leaf, Toy):
                        shared = np.shares_memory(got_leaf.values, x.values)
                        assert name in MAY_BE_VIEWS or not shared
        except Exception as error:
            error.add_note(f"in {name} of {args} and {kwargs}")
            raise


def test_every_decomposition_has_cases():
    tested_elsewhere = {"finfo", "iinfo", "at"}
    tested_elsewhere |= {
        name
        for name, op in OPS.items()
        if name.startswith(("_", "nn.", "random.", "special.")) and not op.is_composite
    }
    assert set(DECOMPOSED) == CASES.keys() | tested_elsewhere


def test_there_are_at_most_64_primitives():
    assert len(PRIMITIVES) <= 64


@pytest.mark.parametrize("name", DECOMPOSED)
def test_takes_the_declared_signature(name):
    def bare(parameters):
        return [(p.name, p.kind, p.default) for p in parameters]

    _, *parameters = inspect.signature(OPS[name].decomposition).parameters.values()
    assert bare(parameters) == bare(OPS[name].signature.parameters.values())


@pytest.mark.parametrize("dtype", ALL[1:])
def test_dtype_limits_are_numpys_as_python_numbers(toy, dtype):
    if "int" in dtype:
        name, fields, number = "iinfo", ("min", "max"), int
    else:
        name, fields, number = "finfo", ("min", "max", "eps", "smallest_normal"), float
    want = getattr(np, name)(dtype)
    for argument in (np.dtype(dtype), toy.asarray(sample(2, dtype))):
        got = getattr(toy, name)(argument)
        assert (got.bits, got.dtype) == (want.bits, want.dtype)
        for field in fields:
            assert type(getattr(got, field)) is number
            assert getattr(got, field) == getattr(want, field)


def test_float16_partial_results_do_not_overflow(toy):
    x = toy.asarray(np.tile(np.float16([300, -300]), 500))
    assert toy.std(x).values == np.float16(300)
    assert toy.mean(toy.abs(x)).values == np.float16(300)
    assert toy.linalg.vector_norm(x).values == np.float16(300 * 1000**0.5)
    assert toy.vecdot(x, toy.abs(x)).values == 0


def test_logarithms_of_whole_powers_are_whole(toy):
    assert toy.log2(toy.asarray(2.0 ** np.arange(60))).values.tolist() == list(range(60))
    assert toy.log10(toy.asarray(10.0 ** np.arange(20))).values.tolist() == list(range(20))


def test_a_numpy_operand_joins_the_other_operands_device(toy):
    x = toy.ones(3, device=NARROW)
    assert toy.vecdot(np.ones(3, "float32"), x).device == NARROW
    assert toy.zeros_like(np.ones(3)).device == WIDE


def test_unknown_sizes_survive_broadcasting(toy):
    assert toy.broadcast_shapes((None, 1, None), (3, 1, 1)) == (3, 1, None)


MATRIX, VECTOR = np.ones((2, 3)), np.ones(4)


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "error", "detail"),
    [
        ("zeros", [(2, -1)], {}, ValueError, r"\(2, -1\)"),
        ("ones", [2.5], {}, TypeError, "2.5"),
        ("zeros_like", [[1, 2]], {}, TypeError, "list"),
        ("linspace", [0, 1, -2], {}, ValueError, "-2"),
        ("meshgrid", [VECTOR], {"indexing": "yx"}, ValueError, "'yx'"),
        ("tril", [VECTOR], {}, ValueError, r"\(4,\)"),
        ("stack", [[MATRIX, VECTOR]], {}, ValueError, r"\(2, 3\), \(4,\)"),
        ("stack", [[]], {}, ValueError, "one or more"),
        ("squeeze", [MATRIX, 0], {}, ValueError, r"\(2, 3\)"),
        ("moveaxis", [MATRIX, (0, 1), 0], {}, ValueError, "length"),
        ("roll", [MATRIX, 1], {"axis": 2}, IndexError, "axis 2"),
        ("tile", [MATRIX, (-1,)], {}, ValueError, "negative"),
        ("repeat", [VECTOR, -1], {}, ValueError, "-1"),
        ("repeat", [VECTOR, np.array([5, -1, 0, 0])], {}, ValueError, "negative"),
        ("repeat", [VECTOR, np.array([1, 1])], {}, ValueError, r"\(2,\)"),
        ("repeat", [VECTOR, VECTOR], {}, TypeError, "float64"),
        ("broadcast_arrays", [MATRIX, VECTOR], {}, ValueError, r"\(2, 3\) and \(4,\)"),
        ("var", [MATRIX], {"axis": (0, -2)}, ValueError, "twice"),
        ("argmax", [VECTOR[:0]], {}, ValueError, "no elements"),
        ("diff", [MATRIX], {"prepend": VECTOR}, ValueError, r"\(4,\)"),
        ("nonzero", [np.ones(())], {}, ValueError, "0-d"),
        ("tensordot", [MATRIX, MATRIX], {"axes": 1}, ValueError, r"\(2, 3\)"),
        ("vecdot", [MATRIX, VECTOR[:1]], {}, ValueError, r"\(1,\)"),
        ("finfo", [np.dtype("int8")], {}, ValueError, "int8"),
        ("isdtype", [np.dtype("int8"), "whole"], {}, ValueError, "'whole'"),
        ("maximum", [MATRIX, 1j], {}, TypeError, "complex128"),
        ("linalg.inv", [MATRIX], {}, np.linalg.LinAlgError, r"\(2, 3\)"),
        ("linalg.cross", [VECTOR, VECTOR], {}, ValueError, "size 3"),
        ("linalg.outer", [MATRIX, VECTOR], {}, ValueError, "1-d"),
        ("linalg.matrix_norm", [MATRIX], {"ord": 3}, ValueError, "ord is 3"),
        ("fft.ifft", [VECTOR], {"norm": "both"}, ValueError, "'both'"),
        ("fft.rfftn", [VECTOR * 1j], {}, TypeError, "complex128"),
        ("fft.fftn", [MATRIX], {"s": (2,), "axes": (0, 1)}, ValueError, r"\(2,\)"),
        ("fft.irfft", [VECTOR[:1]], {}, ValueError, "length is 0"),
        ("einsum", ["ij,j", MATRIX, VECTOR], {}, ValueError, r"\(2, 3\) and \(4,\).*'j'"),
        ("einsum", ["ii", MATRIX[:1]], {}, ValueError, "'i' must have the same size"),
        ("einsum", ["i", MATRIX], {}, ValueError, "must name 2 axes"),
        ("einsum", ["...i->i", MATRIX], {}, ValueError, "ellipsis"),
        ("einsum", ["ij->k", MATRIX], {}, ValueError, "also in an operand"),
        ("einsum", ["ij->ii", MATRIX], {}, ValueError, "once"),
        ("einsum", ["i,i", VECTOR], {}, ValueError, "one term for each"),
        ("einsum", ["i1", MATRIX], {}, ValueError, "letters"),
        ("einsum", [VECTOR, [52]], {}, ValueError, "52"),
        ("bincount", [VECTOR], {}, TypeError, "float64"),
        ("bincount", [np.array([2, -3])], {}, ValueError, "-3"),
        ("bincount", [np.array([[1]])], {}, ValueError, r"\(1, 1\)"),
        ("bincount", [np.array([1]), VECTOR], {}, ValueError, r"\(4,\)"),
        ("bincount", [np.array([1])], {"minlength": -1}, ValueError, "-1"),
        ("quantile", [VECTOR, 50], {}, ValueError, "50"),
        ("nanquantile", [VECTOR, 0.5], {"method": "cubic"}, ValueError, "'cubic'"),
        ("median", [VECTOR * 1j], {}, TypeError, "complex128"),
        ("nanmax", [VECTOR[:0]], {}, ValueError, "no elements"),
        ("nanmean", [VECTOR, 0, np.dtype("int8")], {}, TypeError, "int8"),
        ("nansum", [VECTOR, 1], {}, IndexError, "axis 1"),
        ("pad", [VECTOR, -1], {}, ValueError, "-1"),
        ("pad", [VECTOR, 1.5], {}, TypeError, "1.5"),
        ("pad", [VECTOR, (1, 2, 3)], {}, ValueError, r"\(1, 2, 3\)"),
        ("pad", [VECTOR, 1, "edge"], {"constant_values": 1}, ValueError, "constant_values"),
        ("pad", [VECTOR[:0], 1, "wrap"], {}, ValueError, "no element"),
        ("special.erf", [VECTOR * 1j], {}, TypeError, "complex128"),
    ],
)
def test_bad_input_names_the_op(toy, name, args, kwargs, error, detail):
    args, kwargs = xpdispatch.to_device((args, kwargs), "toy")
    with pytest.raises(error, match=f"^{name}: .*{detail}"):
        operator.attrgetter(name)(toy)(*args, **kwargs)


@pytest.mark.parametrize("index", [3, -4])
def test_take_along_axis_never_reaches_another_lane(toy, index):
    with pytest.raises(IndexError):
        toy.take_along_axis(toy.ones((3, 3)), toy.asarray([[0], [index], [0]]))

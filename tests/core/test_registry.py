"""The order of routes, the host fallback, and namespaces made for foreign arrays."""

import inspect
import types
import warnings

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.core.toy import NARROW, PRIMITIVES, WIDE, Toy, ToyBackend
from xpdispatch import FallbackError, FallbackWarning, fallback, plugin
from xpdispatch._core.registry import coverage


def test_a_backends_function_is_bound_as_it_is(install):
    def matmul(x1, x2, /):
        return "own"

    xp = install(ToyBackend(matmul=matmul))
    assert xp.matmul is xp.linalg.matmul is matmul


def test_a_declined_call_passes_to_the_decomposition_or_the_host(install):
    @plugin.may_decline
    def only_vectors(x, /):
        return "own" if x.ndim == 1 else NotImplemented

    xp = install(ToyBackend(square=only_vectors, sqrt=only_vectors))
    with fallback("allow"), xpdispatch.profile() as counts:
        assert xp.square(xp.ones(2)) == xp.sqrt(xp.ones(2)) == "own"
        assert xp.square(xp.asarray(4.0)).values == 16
        assert xp.sqrt(xp.asarray(4.0)).values == 2
    assert counts.fallbacks == {"sqrt": 1}


def test_coverage_gives_each_ops_first_route():
    backend = ToyBackend(var=plugin.may_decline(lambda x: x))
    del backend.functions["matmul"]
    routes = coverage(backend)
    assert routes.keys() == {name for name, op in plugin.OPS.items() if op.is_public}
    names = ("add", "var", "std", "matmul", "linalg.matmul")
    assert [routes[name] for name in names] == ["native", "native", "decomposed", "host", "host"]


def test_an_unknown_op_is_refused_by_name(install):
    with pytest.raises(ValueError, match=r"'toy' .* unknown ops: sqaure\. Did it mean square"):
        install(ToyBackend(sqaure=abs))


@pytest.mark.parametrize(
    ("name", "args", "error"),
    [
        ("tri", ("3",), TypeError),
        ("lexsort", (3,), TypeError),
        ("frombuffer", (b"abc",), ValueError),
        ("histogram", ([1.0], 3, 5), TypeError),
        ("histogram", ([1.0], 3, (1,)), ValueError),
    ],
)
def test_an_error_of_pythons_or_numpys_in_a_decomposition_names_the_op(toy, name, args, error):
    with pytest.raises(error, match=rf"^{name}: (?!{name})"):
        getattr(toy, name)(*args)


def test_a_callbacks_error_is_left_as_it_is(toy):
    def refuse(row):
        raise ValueError("not this row")

    with pytest.raises(ValueError, match=r"^not this row$"):
        toy.apply_along_axis(refuse, 0, toy.ones(2))


def test_made_functions_look_like_their_op(install):
    xp = install(ToyBackend(without=["linalg.qr"]))
    for function, name in ((xp.var, "var"), (xp.linalg.qr, "linalg.qr")):
        assert inspect.signature(function) == plugin.OPS[name].signature
        assert function.__doc__ == inspect.getdoc(plugin.OPS[name].declaration)
    with pytest.raises(TypeError, match=r"^linalg.qr: .*'kind'"):
        xp.linalg.qr(xp.eye(2), kind="complete")


@pytest.fixture
def hosted(install):
    """A namespace with no op of its own."""
    return install(ToyBackend(without=PRIMITIVES))


def test_results_return_to_the_inputs_device(hosted):
    x = Toy(np.float32([[2, 1], [1, 2]]), NARROW)
    with fallback("allow"):
        values, _ = result = hosted.linalg.eigh(x)
        joined = hosted.concat([x, x], axis=1)
        ratio = hosted.divide(Toy([1, 2], NARROW), 4)
        assert hosted.arange(3, device="toy:narrow").device == NARROW
        assert hosted.astype(x, hosted.int8, device=WIDE).device == WIDE
        with pytest.raises(TypeError, match="no float64"):
            hosted.astype(x, hosted.float64)
        with pytest.raises(ValueError, match=r"^add: .*toy:narrow and toy:wide.*to_device"):
            hosted.add(x, Toy(1, WIDE))
    assert result.eigenvalues is values
    assert (values.values.tolist(), values.device) == ([1, 3], NARROW)
    assert (joined.shape, joined.device) == ((2, 4), NARROW)
    assert (ratio.values.tolist(), ratio.dtype) == ([0.25, 0.5], np.float32)


def test_the_default_warns_once_for_each_op_at_the_callers_line(hosted):
    x = Toy([1.0], WIDE)
    with warnings.catch_warnings(record=True) as caught, xpdispatch.profile() as counts:
        warnings.simplefilter("always")
        for function in (hosted.sin, hosted.sin, hosted.square):
            function(x)
    assert [str(w.message).split(":")[0] for w in caught] == ["sin", "multiply"]
    assert {(w.category, w.filename) for w in caught} == {(FallbackWarning, __file__)}
    assert counts.fallbacks == {"sin": 2, "multiply": 1}


def test_a_block_overrides_the_variable(hosted, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_FALLBACK", "error")
    x = Toy([0.0], WIDE)
    with xpdispatch.profile() as counts:
        with pytest.raises(FallbackError, match=r"^cos: the toy backend"):
            hosted.cos(x)
        with fallback("allow"), warnings.catch_warnings(action="error"):
            assert hosted.cos(x).values == 1
    assert counts.fallbacks == {"cos": 1}


def test_bad_policies_are_named(hosted, monkeypatch):
    with pytest.raises(ValueError, match=r"^fallback: the policy is 'ignore'"), fallback("ignore"):
        pass
    monkeypatch.setenv("XPDISPATCH_FALLBACK", "never")
    with pytest.raises(ValueError, match=r"^XPDISPATCH_FALLBACK: the policy is 'never'"):
        hosted.cos(Toy([0.0], WIDE))


@pytest.fixture
def stranger():
    """An array of a library that has only `__array_namespace__`, `sum`, `multiply` and dtypes."""

    class Stranger:
        device = "cpu"

        def __init__(self, values, device=None):
            self.values = np.asarray(values)
            self.shape, self.dtype, self.ndim = self.values.shape, self.values.dtype, 1

        def __array__(self, dtype=None, copy=None):
            return self.values

        def __array_namespace__(self, api_version=None):
            return library

    library = types.ModuleType("strange")
    vars(library).update(
        {name: np.dtype(name) for name in plugin.STANDARD_DTYPES},
        asarray=Stranger,
        multiply=lambda a, b: Stranger(a.values * b.values),
        nn=types.SimpleNamespace(conv="another meaning"),
        trademark=object(),
    )
    return Stranger([4.0, 9.0])


def test_a_foreign_namespace_is_completed_and_left_unchanged(stranger):
    library = stranger.__array_namespace__()
    before = dict(vars(library))
    xp = xpdispatch.get_namespace(stranger, 2.0)
    assert xp is xpdispatch.get_namespace(stranger)
    assert (xp.multiply, xp.trademark) == (library.multiply, library.trademark)
    assert inspect.signature(xp.nn.conv) == plugin.OPS["nn.conv"].signature
    assert not hasattr(xp, "float16")
    with fallback("allow"), xpdispatch.profile() as counts:
        assert xp.square(stranger).values.tolist() == [16, 81]
        assert xp.sqrt(stranger).values.tolist() == [2, 3]
    assert counts.fallbacks == {"sqrt": 1}
    assert vars(library) == before


def test_a_foreign_array_moves_to_any_backend(stranger, toy):
    assert xpdispatch.to_device([stranger], "toy")[0].values.tolist() == [4, 9]
    with pytest.raises(TypeError, match="different backends"):
        xpdispatch.get_namespace(stranger, np.ones(1))

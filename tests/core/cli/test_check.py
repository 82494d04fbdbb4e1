"""`xpdispatch check`, on backends that are right and on ones with a wrong op."""

import re

import numpy as np
import pytest

from tests.core.toy import WIDE, Toy, ToyBackend, primitive
from xpdispatch.__main__ import main
from xpdispatch._cli.check.cases import cases
from xpdispatch._cli.check.compare import reference
from xpdispatch._cli.check.departures import standard_result
from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import CALLS, OBJECT_CALLS
from xpdispatch.plugin import OPS, STANDARD_DTYPES, Departure, resolve_device


@pytest.fixture
def check(capsys):
    def run(*arguments, status):
        assert main(["check", *arguments]) == status
        output = capsys.readouterr()
        return output.out + output.err

    return run


def on_values(function):
    def wrapped(*operands, **options):
        return Toy(function(*(getattr(x, "values", x) for x in operands), **options), WIDE)

    return wrapped


def test_no_op_is_left_out():
    assert CALLS.keys() == {name for name, op in OPS.items() if op.is_public}


def logged_calls(name):
    """Return the arguments of each call, having seen that NumPy refuses only the bad ones."""
    log = []
    for call, dtype, layout in cases(name, STANDARD_DTYPES, quick=True):
        inputs = Inputs(resolve_device("test", "numpy"), dtype, layout)
        if call.must_raise:
            with pytest.raises((IndexError, TypeError, ValueError)):
                reference(call, inputs)
        else:
            reference(call, inputs, log)
    return log


def test_every_declared_parameter_is_given():
    lacking = []
    for name in CALLS:
        op = OPS[name]
        given = [op.signature.bind(*args, **kw).arguments for args, kw in logged_calls(name)]
        for key, parameter in op.signature.parameters.items():
            values = [each[key] for each in given if key in each]
            # Some keywords of NumPy's functions have one legal value.
            varies = op.is_composite or any(value is not parameter.default for value in values)
            if parameter.kind != parameter.VAR_POSITIONAL and not (values and varies):
                lacking.append(f"{name}({key})")
    assert not lacking


def test_numpy_takes_each_call_of_the_array():
    assert all(map(logged_calls, OBJECT_CALLS))


def test_an_op_without_a_call_fails(check, monkeypatch):
    monkeypatch.delitem(CALLS, "sin")
    assert "no call to check sin with" in check("numpy", "--ops", "sin", status=1)


@pytest.mark.parametrize("backend", ["numpy", "opencl"])
def test_the_built_in_backends_pass(check, backend):
    assert f"\n{len(CALLS) + len(OBJECT_CALLS)} ops" in check(backend, status=0)


def test_a_device_is_checked_on_the_dtypes_that_it_declares(check, toy):
    report = check("toy:narrow", "--ops", "add", "mean", "bincount", "fft.*freq", status=0)
    assert "float32, complex64\n5 ops" in report


@pytest.mark.parametrize(
    ("name", "wrong", "words"),
    [
        ("floor", on_values(np.trunc), r"float32\[9, 301\].* differ; for -"),
        ("sin", on_values(lambda x: np.sin(x) * (1 + 1e-11)), "float64"),
        ("maximum", lambda a, b: primitive("greatest", a, b), "raised AttributeError"),
        ("hypot", on_values(lambda a, b: np.sqrt(a * a + b * b)), "got nan, expected inf"),
        ("var", on_values(lambda x, axis=None, **_: np.var(x, axis)), "correction=1"),
        ("exp", on_values(lambda x: np.exp(x.astype(complex))), "got dtype complex128"),
        ("negative", on_values(lambda x: -x[None]), r"got shape \(1, 9, 301\)"),
        ("abs", lambda x: abs(x.values), "got a ndarray, not an array of toy"),
        ("square", on_values(lambda x: x * x + (x.dtype == "uint16")), "uint16"),
    ],
)
def test_a_wrong_op_is_named_with_what_differs(check, install, name, wrong, words):
    install(ToyBackend(**{name: wrong}))
    report = check("toy", "--ops", name, "cos", status=1)
    assert re.search(f"(?s)failures?: {name}\\(.*{words}", report), report
    assert "Differences from NumPy in 1 op, from 1 cause." in report


def test_where_numpy_departs_from_the_standard_either_passes(check, install):
    install(ToyBackend(floor_divide=on_values(lambda *x: standard_result("floor_divide", *x))))
    assert "All agree" in check("toy", "--ops", "floor_divide", status=0)


def test_a_departure_excuses_only_what_it_describes(check, install):
    backend = ToyBackend(floor=on_values(lambda x: np.trunc(x) + (x.dtype == "uint8")))
    install(backend)
    floats = Departure("fl*", "It truncates.", when=("float.*",), symptom="values differ")
    for departures, status in [
        ([floats], 1),
        ([floats, Departure("ceil", "Another op.")], 1),
        ([floats, Departure("floor", "Another symptom.", symptom="raised")], 1),
        ([Departure("floor", "It truncates.", symptom="values differ")], 0),
    ]:
        backend.departures = lambda departures=departures: departures
        report = check("toy", "--ops", "floor", status=status)
        assert ("floor(float" not in report) and ("It truncates. (floor)" in report) != status


def test_the_host_fallback_is_allowed_and_listed(check, install):
    install(ToyBackend(without=["linalg.solve"]))
    assert "Ran on the host: linalg.solve\n" in check("toy", "--ops", "linalg.inv", status=0)


def test_an_override_is_checked_even_one_of_the_reference(write_plugins, run_python):
    write_plugins(
        wrong="""
        @hookimpl
        def xpdispatch_plugin():
            return Plugin("wrong", interface=1, overrides={"numpy": {"negative": lambda x: +x}})
        """
    )
    arguments = ["-m", "xpdispatch", "check", "numpy", "--ops", "negative"]
    assert "All agree" in run_python(arguments).stdout
    assert "values differ" in run_python(arguments, status=1, XPDISPATCH_PLUGINS="wrong").stdout


def test_bad_arguments_are_one_line(check):
    assert check("cuda", status=1).startswith("xpdispatch check: BACKEND: bad device 'cuda'")
    assert check("numpy", "--ops", "sine", status=1).startswith("xpdispatch check: no op matches")

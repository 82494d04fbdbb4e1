"""Finding namespaces and devices, and moving arrays."""

import threading
from collections import OrderedDict, namedtuple

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.core.toy import NARROW, WIDE, Toy, ToyBackend
from xpdispatch import Device, get_namespace, plugin, to_device, use_device

X = np.arange(3, dtype="float32")


def test_numpy_arrays_get_numpys_own_functions():
    xp = get_namespace(X)
    assert xp is xpdispatch.numpy is get_namespace(backend="NumPy")
    assert xp.add is np.add
    assert xp.linalg.solve is np.linalg.solve


@pytest.mark.parametrize("x", [np.float32(1), np.float64(1), np.ma.array([1])], ids=repr)
def test_numpy_scalars_and_subclasses_are_numpys(x):
    assert get_namespace(x) is get_namespace(x, X) is xpdispatch.numpy


def test_scalars_beside_an_array_are_skipped(toy):
    get_namespace(np.float64(2))
    for _ in range(2):
        assert get_namespace(1, None, np.float64(2), toy.ones(2), np.int8(1), True, 1j) is toy


def test_two_backends_are_refused_by_name(toy):
    for _ in range(2):
        with pytest.raises(TypeError, match=r"numpy\.ndarray and .*Toy.*to_device"):
            get_namespace(X, 1.0, toy.ones(2))


@pytest.mark.parametrize(
    ("values", "named"),
    [((), r"\(\)"), ((1.0, None), "float, NoneType"), (([1],), "list"), ((X, "a"), "str")],
)
def test_what_is_no_array_is_refused_by_name(values, named):
    with pytest.raises(TypeError, match=f"^get_namespace: .*{named}.*to_device"):
        get_namespace(*values)


def test_bad_backend_names():
    with pytest.raises(ValueError, match=r"'cuda'.*numpy, opencl"):
        get_namespace(backend="cuda")
    with pytest.raises(ValueError, match="use_device"):
        get_namespace(backend="opencl:0")
    with pytest.raises(TypeError, match="both"):
        get_namespace(X, backend="numpy")


def test_a_device_is_its_backend_and_id():
    assert {Device("a", "0", "one", "cpu"), Device("a", "0", "two", "gpu")} == {
        Device("a", "0", "", "cpu")
    }
    assert Device("a", "0", "", "cpu") != Device("a", "1", "", "cpu")


def test_every_listed_device_is_found_by_its_spec(toy):
    listed = xpdispatch.devices()
    assert str(listed[0]) == "numpy"
    assert {WIDE, NARROW} < set(listed)
    assert [plugin.resolve_device("test", str(device).upper()) for device in listed] == listed


@pytest.mark.parametrize("spec", ["", "cuda", "numpy:1", "toy:", "toy:other", ":0"])
def test_a_bad_spec_names_the_call_and_the_spec(toy, spec):
    with pytest.raises(ValueError, match=f"^to_device: bad device {spec!r}"):
        to_device(X, spec)
    with pytest.raises(ValueError, match=f"^use_device: bad device {spec!r}"), use_device(spec):
        pass


def test_a_spec_must_be_text_or_a_device():
    with pytest.raises(TypeError, match=r"^to_device: the device is 0"):
        to_device(X, 0)


def test_use_device_nests_and_restores(toy):
    with use_device("toy:narrow") as xp:
        assert xp is toy
        with use_device("numpy"), use_device("toy"):
            assert (toy.ones(1).device, toy.ones(1).dtype) == (NARROW, toy.float32)
        with pytest.raises(KeyError), use_device(WIDE):
            assert toy.ones(1).device == WIDE
            raise KeyError
        assert to_device(X, "toy").device == NARROW
    assert plugin.requested_device("toy") is None


def test_only_the_environment_reaches_a_new_thread(toy, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_DEVICE", "Toy:Narrow")
    seen = []
    with use_device(WIDE):
        thread = threading.Thread(target=lambda: seen.append(toy.ones(1).device))
        thread.start()
        thread.join()
        seen.append(toy.ones(1).device)
    assert seen == [NARROW, WIDE]
    assert plugin.requested_device("numpy") is None


@pytest.mark.parametrize("spec", ["tyo:wide", "toy:other"])
def test_a_bad_device_variable_is_named(toy, monkeypatch, spec):
    monkeypatch.setenv("XPDISPATCH_DEVICE", spec)
    with pytest.raises(ValueError, match=f"^XPDISPATCH_DEVICE: bad device {spec!r}"):
        toy.ones(1)


def test_to_device_keeps_nesting_and_sharing(toy):
    pair = namedtuple("pair", "array note")
    tree = OrderedDict(b=[X, (X, 2.5)], a=pair(X[1], "text"))
    moved = to_device(tree, NARROW)
    assert type(moved) is OrderedDict
    assert list(moved) == ["b", "a"]
    assert moved["b"][0] is moved["b"][1][0]
    assert (moved["b"][1][1], moved["a"].note, moved["a"].array.device) == (2.5, "text", NARROW)
    assert tree["b"][0] is X

    across = to_device(moved, WIDE)["b"][0]
    assert across.device == WIDE
    assert to_device(across, WIDE) is across
    np.testing.assert_array_equal(to_device(across, "numpy"), X, strict=True)


def test_an_array_works_when_to_device_is_the_first_call(run_python):
    run_python("""
        import pickle
        import numpy as np
        import xpdispatch

        host = np.arange(3, dtype="float32")
        x = xpdispatch.to_device(host, "opencl")
        assert x[1:].shape == (2,) and str(x) == str(host)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(x)), host)
    """)


def test_to_device_refuses_what_holds_no_array():
    with pytest.raises(TypeError, match=r"^to_device: x is a set"):
        to_device({1}, "numpy")


def test_compile_runs_plainly_for_an_array_that_a_recording_would_freeze(toy):
    step = xpdispatch.compile(lambda x, others: x)
    x = xpdispatch.to_device(np.ones(2, "float32"), "opencl")
    with pytest.warns(RuntimeWarning, match=r"compile: .* tests\.core\.toy\.Toy\. .*to_device"):
        step(x, [np.float32(1), toy.ones(2)])
    host = np.ones(2)
    assert step(host, [toy.ones(2)]) is host


def test_evaluate_hands_a_backend_all_its_arrays_at_once(install):
    backend = ToyBackend()
    xp = install(backend)
    a, b, c = xp.ones(1), xp.ones(2), xp.ones(3)
    xpdispatch.evaluate(a, {"x": [b, X], "step": 3}, (c,), None)
    assert [[x.shape for x in group] for group in backend.evaluated] == [[(1,), (2,), (3,)]]
    with pytest.raises(TypeError, match=r"^evaluate: got a generator"):
        xpdispatch.evaluate(x for x in (a, b))


def test_doctor_checks_the_fallback_variable(run_python):
    report = run_python(["-m", "xpdispatch", "doctor"], status=1, XPDISPATCH_FALLBACK="never")
    assert "PROBLEM: XPDISPATCH_FALLBACK: the policy is 'never'" in report.stdout


def test_inspection_follows_the_device(toy):
    info = toy.__array_namespace_info__()
    assert (info.devices(), info.default_device()) == ((WIDE, NARROW), WIDE)
    assert list(info.dtypes()) == list(plugin.STANDARD_DTYPES)
    assert list(info.dtypes(device="toy:narrow", kind=("bool", "real floating"))) == [
        "bool",
        "float32",
    ]
    assert info.default_dtypes(device=NARROW)["complex floating"] == toy.complex64
    assert toy.result_type(Toy(X, NARROW), toy.int64) == toy.float32
    with pytest.raises(ValueError, match=r"^dtypes: numpy is not a device of the toy backend"):
        info.dtypes(device="numpy")


def test_numpy_inspection_speaks_of_the_device_that_arrays_report():
    info = xpdispatch.numpy.__array_namespace_info__()
    assert info.devices() == (info.default_device(),) == (X.device,)
    assert info.default_dtypes(device=X.device)["real floating"] == np.float64


def test_profiles_nest_and_ask_for_times_only_when_printed():
    asked = []

    def launch(label, seconds):
        for counts in plugin.active_profiles.get():
            counts.record_launch(label, lambda: asked.append(label) or seconds)
            counts.record_upload(1000)

    with xpdispatch.profile() as outer:
        launch("quick", 0.001)
        with xpdispatch.profile() as inner:
            launch("slow", 0.25)
            launch("slow", 0.75)
    launch("late", 1)
    assert (outer.launches, inner.launches, outer.uploads, inner.bytes_uploaded) == (3, 2, 3, 2000)
    assert "launches: 3" in repr(outer)
    assert not asked
    rows = [line.split() for line in str(outer).splitlines()]
    assert rows[1:3] == [["slow", "2", "1000.000", "500.000"], ["quick", "1", "1.000", "1.000"]]
    assert (outer.kernel_seconds, inner.kernel_seconds) == (1.001, 1)

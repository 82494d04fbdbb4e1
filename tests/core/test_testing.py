"""`xpdispatch.testing`."""

import numpy as np
import pytest

from xpdispatch._plugins.discovery import backend_names
from xpdispatch.testing import assert_close

X = np.array([1, np.nan, np.inf], "float32")


def test_assert_close_passes_what_is_near(toy):
    assert_close(toy.asarray(X * np.float32(1.0001)), toy.asarray(X))
    assert_close(X + 1, X, atol=1)
    assert_close(np.array([100]), np.array([101]), rtol=0.1)
    assert_close(np.float32(1), np.ones((), "float32"))


def test_assert_close_names_what_differs(toy):
    for actual, expected, words in [
        (toy.asarray(X), X, "Expected an array of numpy; the actual one is of toy"),
        (toy.asarray(X, device="toy:narrow"), toy.asarray(X), "on toy:wide; .* on toy:narrow"),
        (1.0, X, "but a float"),
        (X.astype("float64"), X, "Expected dtype float32, got float64"),
        (X[None], X, r"Expected shape \(3,\), got \(1, 3\)"),
        (np.ones(()), np.ones(1), "Expected shape"),
        (X * np.float32(1.001), X, "Not equal to tolerance"),
        (np.array([2**62]), np.array([2**62 + 1]), "not equal"),
    ]:
        with pytest.raises(AssertionError, match=words):
            assert_close(actual, expected)
    with pytest.raises(TypeError, match=r"^assert_close: expected is a list"):
        assert_close(X, [1.0])


def test_the_fixture_visits_every_backend(write_plugins, run_python, tmp_path):
    write_plugins(
        absent="""
        @hookimpl
        def xpdispatch_plugin():
            return Plugin("absent", interface=1, backend="absent_library:Backend")
        """
    )
    (tmp_path / "conftest.py").write_text("from xpdispatch.testing import xp")
    (tmp_path / "test_it.py").write_text(
        "from xpdispatch import get_namespace\n"
        "def test(xp, request): assert xp is get_namespace(backend=request.node.name[5:-1])"
    )
    report = run_python(["-m", "pytest", "-v", "-rs"]).stdout
    assert all(f"test[{name}] PASSED" in report for name in backend_names())
    assert "test[absent] SKIPPED" in report and "absent_library" in report


def test_a_variable_chooses_backends_and_devices_and_none_is_skipped(run_python, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "from xpdispatch.testing import xp\ndef test(xp): print('on', xp.ones(1).device)"
    )
    chosen = "numpy, array_api_strict:device1,nmupy"
    report = run_python(["-m", "pytest", "-s"], status=1, XPDISPATCH_TEST_BACKENDS=chosen).stdout
    assert "2 passed, 1 error" in report and "on array_api_strict.Device('device1')" in report
    assert "XPDISPATCH_TEST_BACKENDS: bad device 'nmupy'" in report

import re
from pathlib import Path

import numpy as np
import pytest
from xpdispatch_minimal.backend import Array, MinimalBackend

import xpdispatch
from xpdispatch.__main__ import main
from xpdispatch.plugin import OPS

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def xp():
    return xpdispatch.get_namespace(backend="minimal")


def test_it_has_its_own_arrays_and_only_the_primitives(xp):
    assert type(xp.ones(2)) is Array and xpdispatch.get_namespace(xp.ones(2)) is xp
    names = MinimalBackend().implementations().keys()
    assert len(names) <= 64 and all(OPS[name].decomposition is None for name in names)


def test_every_op_passes_the_check_on_the_device(run_python):
    report = run_python(["-m", "xpdispatch", "check", "minimal", "--verbose"]).stdout
    assert "All agree" in report and "Not run" not in report
    printing_and_files = (
        "array_repr, array_str, fromfile, load, loadtxt, save, savetxt, savez, savez_compressed"
    )
    assert f"Ran on the host: {printing_and_files}\n" in report


def test_check_finds_an_assignment_that_does_nothing(monkeypatch, capsys):
    monkeypatch.setattr(Array, "_assign", lambda self, value: None)
    assert main(["check", "minimal", "--ops", "x.*"]) == 1
    assert "x.__setitem__(" in capsys.readouterr().out


def test_a_write_reaches_only_the_array_and_its_views(xp):
    source = np.zeros((2, 2))
    x = xp.asarray(source)
    row, flat, copy = x[0], xp.reshape(x, (4,)), xp.asarray(x, copy=True)
    same = xp.asarray(x), xp.astype(x, x.dtype, copy=False)
    x += 1
    x[0, 0] = 5
    assert all(np.asarray(each).tolist() == [[5, 1], [1, 1]] for each in (x, *same))
    assert not any(np.asarray(each).any() for each in (source, copy))
    assert np.asarray(row).tolist() == [5, 1] and np.asarray(flat).tolist() == [5, 1, 1, 1]


def test_transfers_are_copies(xp):
    source = np.zeros(2)
    x = xpdispatch.to_device(source, "minimal")
    source[0] = xpdispatch.to_device(x, "numpy")[1] = 1
    assert not xp.any(x)


def test_bad_devices_and_dtypes_are_refused(xp):
    with pytest.raises(ValueError, match=r"^zeros: the device is 'opencl'"):
        xp.zeros(2, device="opencl")
    with pytest.raises(ValueError, match="one device"):
        xpdispatch.to_device(np.ones(1), "minimal:1")
    with pytest.raises(TypeError, match=r"^asarray: .* not a dtype of numbers"):
        xp.asarray("text")


def test_classify_gives_numpys_guesses(run_python, resnet_files):
    arguments = [EXAMPLES / "classify.py", "--device", "numpy", "--device", "minimal"]
    output = run_python(arguments, XPDISPATCH_FALLBACK="error").stdout
    on_numpy, on_minimal = (re.findall(r"\S+%  .*", part) for part in output.strip().split("\n\n"))
    assert len(on_minimal) == 5 and on_minimal == on_numpy


def test_mnist_mlp_learns_as_on_numpy(run_python):
    def figures(device):
        arguments = [EXAMPLES / "mnist_mlp.py", "--device", device, "--steps", 20]
        output = run_python(arguments, XPDISPATCH_FALLBACK="error").stdout
        return [float(n) for n in re.findall(r"([\d.]+)(?: at the|% of)", output)]

    first, last, accuracy = figures("minimal")
    assert last < first / 2
    assert [first, last, accuracy] == pytest.approx(figures("numpy"), rel=0.01)

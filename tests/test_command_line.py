import pytest

import xpdispatch
from xpdispatch.__main__ import main
from xpdispatch.backends.opencl.runtime import cache
from xpdispatch.plugin import OPS


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        assert main(arguments) == status
        return capsys.readouterr()

    return run


def test_doctor_runs_a_kernel_on_each_device(command):
    report = command("doctor").out
    usable = [device for device in xpdispatch.devices() if device.backend == "opencl"]
    assert report.count("built and ran a test kernel") == len(usable) > 0
    assert all(f"{device}  {device.name}" in report for device in usable)
    assert "PROBLEM" not in report


def test_doctor_gives_the_install_command_when_there_is_no_driver(run_python, tmp_path):
    no_driver = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}
    report = run_python(["-m", "xpdispatch", "doctor"], status=1, **no_driver).stdout
    assert "numpy: NumPy" in report
    assert "PROBLEM: No OpenCL driver lists a device" in report and "pocl" in report
    listing = run_python(["-m", "xpdispatch", "devices"], **no_driver)
    assert "numpy" in listing.stdout and "opencl has no usable device" in listing.stderr


def test_doctor_notices_bad_settings(command, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "quick")
    monkeypatch.setenv("XPDISPATCH_DEVICE", "opencl:99")
    report = command("doctor", status=1).out
    assert "PROBLEM: XPDISPATCH_OPENCL_SCHEDULE is 'quick'" in report
    assert "PROBLEM: XPDISPATCH_DEVICE: bad device 'opencl:99'" in report


def test_devices_lists_specs(command):
    rows = command("devices").out.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [str(device) for device in xpdispatch.devices()]


def test_ops_gives_every_op_a_route_on_every_backend(command):
    table, _, totals = command("ops").out.partition("\n\n")
    header, *rows = (line.split() for line in table.splitlines())
    assert header[:3] == ["op", "numpy", "opencl"]
    assert [row[0] for row in rows] == [name for name in OPS if "._" not in name]
    assert {route for row in rows for route in row[1:]} <= {"native", "decomposed", "host"}
    assert f"opencl: {sum(row[2] == 'native' for row in rows)} native" in totals


def test_ops_filters_and_prints_markdown(command):
    lines = command("ops", "OpenCL", "--only", "native", "--markdown").out.splitlines()
    assert lines[:2] == ["| op | opencl |", "| --- | --- |"]
    assert "| `add` | native |" in lines
    assert all(line.endswith("| native |") for line in lines[2:])


def test_an_unknown_backend_is_one_line(command):
    (line,) = command("ops", "cuda", status=1).err.splitlines()
    assert "'cuda'" in line and "numpy, opencl" in line


def test_cache_shows_and_clears(command, monkeypatch, tmp_path):
    monkeypatch.setenv("XPDISPATCH_CACHE_DIR", str(tmp_path))
    cache.store(cache.make_key("a program"), b"binary")
    shown = command("cache").out
    assert shown.startswith("opencl: 1 program,") and str(tmp_path) in shown
    assert command("cache", "clear").out.startswith("opencl: removed 1 file")
    assert command("cache", "show").out.startswith("opencl: 0 programs,")

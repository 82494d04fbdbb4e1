import os
import platform
import re
import sys

import pytest

import xpdispatch
from xpdispatch.__main__ import main
from xpdispatch._cli import bug_report, commands
from xpdispatch.backends.opencl.runtime import doctor
from xpdispatch.backends.opencl.runtime.programs import cache
from xpdispatch.backends.opencl.runtime.self_test import FAMILIES
from xpdispatch.plugin import OPS


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        assert main(arguments) == status
        return capsys.readouterr()

    return run


def test_doctor_runs_every_kernel_family_on_each_device(command):
    report = command("doctor").out
    usable = [device for device in xpdispatch.devices() if device.backend == "opencl"]
    assert report.count("built and ran a test kernel") == len(usable) > 0
    assert all(f"{device}  {device.name}" in report for device in usable)
    assert report.count(f"agrees with NumPy on {', '.join(FAMILIES)}\n") == len(usable)
    assert "PROBLEM" not in report


@pytest.mark.parametrize(
    ("sabotage", "expected"),
    [
        (
            "Kernel.launch = lambda *args: 1 / 0",
            [f"FAILED {', '.join(FAMILIES)}: ZeroDivisionError: division by zero"],
        ),
        (
            "xp.exp = xp.cosh; xp.cumulative_sum = lambda x: os._exit(7)",
            [
                "FAILED interpreted ops, fused ops: ",
                "values are wrong, such as",
                "agrees with NumPy on products, conv and pooling, indexing\n",
                "FAILED scans: the process ended with status 7",
            ],
        ),
    ],
    ids=["no launch works", "wrong values and a crash"],
)
def test_doctor_names_the_families_that_fail_and_why(command, monkeypatch, sabotage, expected):
    program = f"""if True:
        import os
        import xpdispatch.opencl as xp
        from xpdispatch.backends.opencl.runtime import self_test
        from xpdispatch.backends.opencl.runtime import Kernel
        {sabotage}
        self_test.main()
    """
    monkeypatch.setattr(doctor, "_SELF_TEST", ("-c", program))
    report = command("doctor", status=1).out
    assert "PROBLEM: opencl:" in report
    assert [text for text in expected if text not in report] == []


def test_doctor_gives_the_install_command_when_there_is_no_driver(run_python, tmp_path):
    no_driver = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}
    report = run_python(["-m", "xpdispatch", "doctor"], status=1, **no_driver).stdout
    assert "numpy: NumPy" in report
    assert "PROBLEM: No OpenCL driver lists a device" in report and "pocl" in report
    listing = run_python(["-m", "xpdispatch", "devices"], **no_driver)
    assert "numpy" in listing.stdout and "opencl has no usable device" in listing.stderr


def test_doctor_says_which_driver_will_not_load_and_why(run_python, tmp_path):
    (tmp_path / "gone.icd").write_text("libgone.so.1\n")
    (tmp_path / "torn.icd").write_text(str(tmp_path / "libtorn.so"))
    (tmp_path / "libtorn.so").write_text("not a library")
    drivers = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}
    report = run_python(["-m", "xpdispatch", "doctor"], status=1, **drivers).stdout
    assert re.search(r"PROBLEM: The driver libgone.so.1, which \S+gone.icd .*No such file", report)
    assert re.search(r"PROBLEM: The driver \S+libtorn.so, .* will not load: .*too short", report)


def test_a_report_has_what_a_bug_needs_and_nothing_personal(command, monkeypatch, tmp_path):
    home = tmp_path / "Ada Lovelace"
    for name, value in {"HOME": home, "LOGNAME": "ada", "XPDISPATCH_NOTE": home / "x"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(platform, "node", lambda: "engine.example.org")
    told = f"{home}/plans/a.cl, /srv/babbage/lib.so, C:\\Users\\byron\\b.dll of ADA on engine"
    monkeypatch.setattr(doctor, "_run_self_test", lambda index: {"products": told})
    monkeypatch.setattr(bug_report, "_CHECKED", ("abs",))
    path = tmp_path / "report.txt"
    assert "sent nowhere" in command("doctor", "--report", str(path), status=1).out
    report = path.read_text()
    wanted = "pyopencl 20", "work-items", "All agree with NumPy", "\nx @ x ", "\ndownload "
    assert [text for text in wanted if text not in report] == []
    assert ".../a.cl, .../lib.so, .../b.dll of <user> on <host>" in report
    folders = tmp_path.name, os.environ["XPDISPATCH_CACHE_DIR"], sys.prefix
    assert [text for text in ("Lovelace", "plans", *folders) if text in report] == []


def test_a_report_that_cannot_be_written_is_one_line(command, monkeypatch, tmp_path):
    monkeypatch.setattr(commands, "_examine", lambda name: [])
    (line,) = command("doctor", "--report", str(tmp_path / "no" / "r"), status=1).err.splitlines()
    assert "No such file or directory" in line


def test_doctor_notices_bad_settings(command, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "quick")
    monkeypatch.setenv("XPDISPATCH_DEVICE", "opencl:99")
    report = command("doctor", status=1).out
    assert "PROBLEM: XPDISPATCH_OPENCL_SCHEDULE is 'quick'" in report
    assert "PROBLEM: XPDISPATCH_DEVICE: bad device 'opencl:99'" in report


def test_doctor_reports_an_override_of_a_backend_that_does_not_exist(add_plugin):
    add_plugin("quick", nmupy={"add": lambda x1, x2: x1}, numpy={"abs": lambda x: x})
    typo, sound = commands._examine("quick")
    assert sound.ok and not typo.ok and "add on 'nmupy', but there is no such backend" in typo.text


def test_devices_lists_specs(command):
    rows = command("devices").out.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [str(device) for device in xpdispatch.devices()]


def test_ops_gives_every_op_a_route_on_every_backend(command):
    table, _, totals = command("ops").out.partition("\n\n")
    header, *rows = (line.split() for line in table.splitlines())
    assert header[:3] == ["op", "numpy", "opencl"]
    assert [row[0] for row in rows] == [name for name, op in OPS.items() if op.is_public]
    assert {route for row in rows for route in row[1:]} <= {"native", "decomposed", "host"}
    assert f"opencl: {sum(row[2] == 'native' for row in rows)} native" in totals


def test_ops_says_which_namespaces_have_names_that_are_not_portable(command):
    pytest.importorskip("xpdispatch_dask")
    lines = command("ops", "numpy", "opencl", "dask").out.splitlines()
    assert [line.partition(":")[0] for line in lines if "not portable" in line] == ["dask"]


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

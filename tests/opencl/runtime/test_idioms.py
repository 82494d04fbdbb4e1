"""The self-check of a driver's compiler, with faults planted in its kernel as a compiler's are."""

import copy

import numpy as np
import pytest

from xpdispatch.backends.opencl.runtime import Context, doctor, get_context, probe
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.programs.compiler import Compiler
from xpdispatch.backends.opencl.runtime.quirks import division, idioms, watchdog

FOLD = "total = shared[0] + shared[gap];", "total = shared[0] + shared[0];"
SWITCH = "case 0: value += 5; break;", "case 0: break;"


@pytest.fixture
def hardware(monkeypatch, tmp_path):
    """The default device, with its driver not yet checked."""
    checked = get_context(None).hardware
    monkeypatch.setenv("XPDISPATCH_CACHE_DIR", str(tmp_path))
    return copy.copy(checked)


@pytest.fixture
def miscompile(monkeypatch):
    """Return what plants a fault, and gives the options of every build after that."""

    def plant(right, wrong, *, only_if_optimised=False):
        build, options = Compiler.compile, []

        def faulty(compiler, name, parts):
            options.append(compiler._options)
            if not (only_if_optimised and "-cl-opt-disable" in compiler._options):
                parts = tuple(part.replace(right, wrong) for part in parts)
            return build(compiler, name, parts)

        assert right in idioms.source() + watchdog.definitions()
        monkeypatch.setattr(Compiler, "compile", faulty)
        return options

    return plant


def opened(hardware):
    return Context(get_context(None).device, hardware)


def test_this_driver_passes_whether_or_not_its_launches_are_cut(hardware, monkeypatch):
    for may_have_watchdog in (False, True):
        monkeypatch.setattr(Hardware, "may_have_watchdog", may_have_watchdog)
        assert idioms.take_precautions(hardware) is None and not hardware.avoided


def test_a_verdict_holds_until_the_driver_changes(hardware, miscompile):
    builds = miscompile(*SWITCH)
    for _ in range(2):
        hardware.avoided = frozenset()
        assert idioms.take_precautions(hardware) is None and hardware.avoided == {"steps"}
    assert len(builds) == 2 and not opened(hardware).traits.shares_launches
    hardware.identity += ", updated"
    idioms.take_precautions(hardware)
    assert len(builds) == 4


def test_a_quotient_that_is_not_rounded_as_promised_is_corrected(hardware, monkeypatch):
    rough = division._NATIVE.replace("((a) / (b))", "((a) * (1 / (b)))")
    monkeypatch.setattr(division, "_NATIVE", rough)
    hardware.rounds_division = True
    assert idioms.take_precautions(hardware) is None and hardware.avoided == {"division"}
    context, x = opened(hardware), np.float32([41])
    source = "kernel void own(global float *x) { x[0] = XP_DIVIDE(x[0], x[get_global_id(0)]); }"
    context.kernel("own", source).launch("own", (1,), (1,), [buffer := context.upload(x)])
    context.download(buffer, x)
    assert x == 1


def test_launches_are_not_cut_if_offsets_are_lost(hardware, miscompile, monkeypatch):
    monkeypatch.setattr(Hardware, "may_have_watchdog", True)
    miscompile("(axis ? 0 : get_global_offset(0))", "0")
    assert idioms.take_precautions(hardware) is None and hardware.avoided == {"slices"}
    assert opened(hardware).watchdog is None


def test_a_fault_of_the_optimiser_switches_it_off_and_says_so(hardware, miscompile, monkeypatch):
    miscompile(*FOLD, only_if_optimised=True)
    assert idioms.take_precautions(hardware) is None
    with pytest.warns(RuntimeWarning, match="miscompiles a test kernel"):
        assert "-cl-opt-disable" in opened(hardware).compiler._options
    monkeypatch.setattr(doctor, "listed_hardware", lambda: [hardware])
    monkeypatch.setattr(doctor, "try_in_child", lambda index: None)
    monkeypatch.setattr(doctor, "_run_self_test", lambda index: {"products": None})
    assert any("so kernels are built without optimisation" in text for _, text in doctor.diagnose())


def test_a_device_that_no_precaution_helps_is_unusable(hardware, miscompile):
    miscompile(*FOLD)
    assert "gets group folds wrong, even with no optimisation" in probe.find_fault(hardware, 0)


def test_a_passing_failure_is_not_remembered(hardware, monkeypatch, refusal, tmp_path):
    def full(*_):
        raise refusal("MEM_OBJECT_ALLOCATION_FAILURE")

    monkeypatch.setattr(idioms, "_run", full)
    assert idioms.take_precautions(hardware) is None and not hardware.avoided
    assert not [*tmp_path.rglob("*.bin")]

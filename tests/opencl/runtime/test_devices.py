import platform
import sys
from types import SimpleNamespace

import pytest

import xpdispatch
from xpdispatch.backends.opencl.runtime import (
    advice,
    discovery,
    doctor,
    get_context,
    list_devices,
    parse_device,
    probe,
    settings,
)
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.memory import Pool
from xpdispatch.backends.opencl.runtime.quirks import idioms

CPU, GPU = 2, 4


def fake_platform(name, *devices):
    listing = SimpleNamespace(name=name, version="OpenCL 3.0", get_devices=lambda: handles)
    usual = {
        "platform": listing,
        "version": "OpenCL 3.0",
        "driver_version": "1",
        "profile": "FULL_PROFILE",
        "extensions": "cl_khr_fp64",
        "host_unified_memory": False,
        "single_fp_config": 0,
        "max_compute_units": 8,
        "global_mem_size": 2**30,
        "max_mem_alloc_size": 2**28,
        "local_mem_size": 2**15,
        "max_work_group_size": 256,
        "max_work_item_sizes": [256] * 3,
    } | dict.fromkeys(["available", "compiler_available", "endian_little"], True)
    handles = [SimpleNamespace(**usual | device) for device in devices]
    return listing


@pytest.fixture
def crowded_machine(monkeypatch, tmp_path):
    """Drivers that no one machine has, behind the real ranking and spec parsing."""
    pocl = fake_platform("PoCL", {"name": "processor", "type": CPU})
    platforms = [
        pocl,
        pocl,
        fake_platform("Old", {"name": "old", "type": GPU, "version": "OpenCL 1.1 Mesa"}),
        fake_platform("Phone", {"name": "phone", "type": GPU, "profile": "EMBEDDED_PROFILE"}),
        fake_platform("Broken", {"name": "broken", "type": GPU}),
        fake_platform("Chip", {"name": "integrated", "type": GPU, "host_unified_memory": True}),
        fake_platform("Cards", {"name": "card", "type": GPU}, {"name": "card", "type": GPU}),
    ]
    probed = []

    def try_here(hardware):
        probed.append(hardware.name)
        return "it cannot build a kernel" if hardware.name == "broken" else None

    monkeypatch.setenv("XPDISPATCH_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(probe, "try_here", try_here)
    monkeypatch.setattr(idioms, "_wrong_idioms", lambda hardware, text: [])
    monkeypatch.setattr(discovery, "load_platforms", lambda: platforms)
    for name in ("_list_once", "_probe_once"):
        monkeypatch.setattr(discovery, name, discovery.cache(getattr(discovery, name).__wrapped__))
    return probed


def test_gpus_come_first_without_duplicates_or_broken_devices(crowded_machine):
    found = [(str(device), device.name) for device in list_devices()]
    assert found == [
        ("opencl:1", "card"),
        ("opencl:2", "card"),
        ("opencl:3", "integrated"),
        ("opencl:4", "processor"),
    ]
    assert [parse_device(rest).id for rest in ("", "GPU", "cpu", "2")] == ["1", "1", "4", "2"]


def test_doctor_lists_each_device_that_is_passed_over_with_the_reason(crowded_machine, monkeypatch):
    listed = discovery.listed_hardware()
    monkeypatch.setattr(doctor, "try_in_child", lambda index: probe.try_here(listed[index]))
    monkeypatch.setattr(doctor, "_run_self_test", lambda index: {"products": None})
    monkeypatch.setattr(doctor, "unloadable_drivers", list)
    *devices, _ = doctor.diagnose()
    verdicts = {text.split()[1]: text.splitlines()[-1] for _, text in devices}
    assert verdicts["old"].startswith("unsupported: ") and "OpenCL 1.1" in verdicts["old"]
    assert verdicts["broken"] == "unusable: it cannot build a kernel"
    assert all(is_fine for is_fine, _ in devices)


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("0", "cannot build"),
        ("5", "OpenCL 1.1"),
        ("6", "64-bit integers"),
        ("7", ""),
        ("-1", ""),
        ("accelerator", ""),
    ],
)
def test_a_bad_spec_says_why_and_lists_the_devices(crowded_machine, rest, reason):
    with pytest.raises(ValueError, match=rf"{reason}.*opencl:1 \(gpu, card\)"):
        parse_device(rest)


def test_only_a_card_has_its_transfers_staged(crowded_machine):
    usable = [discovery.listed_hardware()[int(device.id)] for device in list_devices()]
    assert [hardware.name for hardware in usable if hardware.has_own_memory] == ["card", "card"]


def test_only_a_card_may_keep_most_of_its_memory_idle(crowded_machine):
    usable = [discovery.listed_hardware()[int(device.id)] for device in list_devices()]
    caps = {hardware.name: Pool(hardware, "", None, None).cap for hardware in usable}
    assert caps == {"card": 3 * 2**28, "integrated": 2**28, "processor": 2**28}


def test_every_gpu_may_have_a_watchdog_unless_its_driver_denies_it():
    nvidia = {"type": GPU, "extensions": "cl_nv_device_attribute_query"}
    devices = fake_platform(
        "Any",
        {"name": "laptop", "type": GPU},
        {"name": "desktop", "kernel_exec_timeout_nv": 1, **nvidia},
        {"name": "server", "kernel_exec_timeout_nv": 0, **nvidia},
        {"name": "processor", "type": CPU},
    ).get_devices()
    watched = [handle.name for handle in devices if Hardware(handle).may_have_watchdog]
    assert watched == ["laptop", "desktop"]


def test_only_needed_devices_are_probed_and_success_is_remembered(crowded_machine):
    parse_device("")
    assert crowded_machine == ["broken", "card"]
    discovery._probe_once.cache_clear()
    parse_device("")
    assert crowded_machine == ["broken", "card", "broken"]


def test_every_spelling_gives_the_one_context():
    context = get_context(None)
    device = context.device
    assert device in list_devices()
    for spec in (device, str(device), "opencl", f" OpenCL:{device.id}"):
        assert get_context(spec) is context


@pytest.mark.parametrize("spec", ["numpy", "opencl:", "opencl:99", "opencl:0:1", "cuda:0", ""])
def test_bad_specs_are_named(spec):
    with pytest.raises(ValueError, match=repr(spec)):
        get_context(spec)


def test_other_things_are_not_devices():
    with pytest.raises(TypeError, match="not 0"):
        get_context(0)
    with pytest.raises(ValueError, match="'numpy' is not an OpenCL device"):
        get_context(xpdispatch.Device("numpy", "", "host", "cpu"))


@pytest.mark.parametrize(
    ("release", "command"),
    [
        ({"ID": "ubuntu", "ID_LIKE": "debian"}, "apt-get install -y pocl-opencl-icd"),
        ({"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "dnf install pocl"),
        ({"ID": "arch"}, "pacman -S pocl"),
        ({"ID": "unheard-of"}, "conda install -c conda-forge pocl"),
    ],
)
def test_the_install_command_fits_the_system(monkeypatch, release, command):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
    assert command in advice.driver_advice()


def test_a_driver_that_crashes_is_reported(monkeypatch):
    monkeypatch.setattr(probe, "_CHILD", "import os, sys; sys.stderr.write('no ld'); os._exit(134)")
    assert probe.try_in_child(0) == "its driver crashed on a test kernel (no ld)"


def test_schedule_and_tier_follow_the_environment(monkeypatch):
    context = get_context(None)
    monkeypatch.delenv("XPDISPATCH_OPENCL_SCHEDULE", raising=False)
    monkeypatch.delenv("XPDISPATCH_OPENCL_TIER", raising=False)
    automatic = context.traits
    assert (automatic.schedule == "cpu") == context.hardware.has_long_loops
    assert context.tier == "auto"
    for schedule in ("cpu", "gpu"):
        monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", schedule.upper())
        assert context.traits.schedule == schedule
        assert (context.traits is automatic) == (schedule == automatic.schedule)
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    assert context.tier == "generic"
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "fast")
    with pytest.raises(ValueError, match=r"TIER is 'fast'.* auto, generic, specialised"):
        _ = context.tier


def test_features_can_be_disabled(open_context, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_DISABLE", "FP64, ptx")
    context = open_context()
    assert not (context.fp64 or context.traits.fp64 or context.traits.ptx)
    monkeypatch.setenv("XPDISPATCH_OPENCL_DISABLE", "fp46")
    with pytest.raises(ValueError, match="DISABLE is 'fp46'"):
        open_context()


@pytest.mark.parametrize(
    ("text", "size"),
    [("256MiB", 2**28), ("1.5 gib", 3 * 2**29), ("2GB", 2 * 10**9), ("4096", 4096), ("", None)],
)
def test_memory_limits(monkeypatch, text, size):
    monkeypatch.setenv("XPDISPATCH_OPENCL_MEMORY_LIMIT", text)
    assert settings.memory_limit() == size


@pytest.mark.parametrize("text", ["lots", "0", "-1GiB", "3 apples", "1,5GB", "inf"])
def test_bad_memory_limits(monkeypatch, text):
    monkeypatch.setenv("XPDISPATCH_OPENCL_MEMORY_LIMIT", text)
    with pytest.raises(ValueError, match=f"LIMIT is '{text}'"):
        settings.memory_limit()

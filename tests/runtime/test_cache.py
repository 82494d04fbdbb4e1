import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import xpdispatch
from xpdispatch.backends.opencl.runtime import cache, clear_cache, describe_cache

KEY = cache.make_key("a program")


@pytest.fixture
def folder(open_context, tmp_path, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "opencl"


def count_builds(context, *parts):
    with xpdispatch.profile() as counts:
        context.kernel("axpy", *parts)
    return counts.builds


def test_a_source_is_compiled_once(folder, open_context, axpy_source):
    context = open_context()
    assert not context.is_built(axpy_source)
    assert count_builds(context, axpy_source) == 1
    assert context.kernel("axpy", axpy_source) is context.kernel("axpy", axpy_source)
    assert count_builds(context, *axpy_source.split("\n")) == 0
    assert open_context().is_built(axpy_source)
    assert count_builds(open_context(), axpy_source) == 0
    clear_cache()
    assert context.is_built(axpy_source) and not open_context().is_built(axpy_source)


def test_another_driver_or_other_options_miss(folder, open_context, axpy_source, monkeypatch):
    context = open_context()
    context.kernel("axpy", axpy_source)
    with monkeypatch.context() as patch:
        patch.setattr(context.hardware, "identity", context.hardware.identity + ".1")
        assert not open_context().is_built(axpy_source)
    context.compiler._options += " -DOTHER"
    assert not context.is_built(axpy_source)


def test_a_damaged_program_is_rebuilt_and_replaced(folder, open_context, axpy_source):
    open_context().kernel("axpy", axpy_source)
    (path,) = folder.iterdir()
    path.write_bytes(path.read_bytes()[:-100])
    assert count_builds(open_context(), axpy_source) == 1
    assert count_builds(open_context(), axpy_source) == 0


def test_a_binary_that_the_driver_refuses_is_rebuilt(folder, open_context, axpy_source):
    open_context().kernel("axpy", axpy_source)
    (path,) = folder.iterdir()
    cache.store(path.stem, b"no driver made this" * 10)
    assert count_builds(open_context(), axpy_source) == 1


def test_a_second_process_builds_nothing_even_with_the_drivers_cache_empty(run_runtime, tmp_path):
    program = """
        with xpdispatch.profile() as counts:
            triple(get_context(None))
        print(counts.builds)
    """

    def run(driver_cache):
        options = {"XPDISPATCH_CACHE_DIR": tmp_path / "ours", "POCL_CACHE_DIR": driver_cache}
        return int(run_runtime(program, **options).stdout)

    with ThreadPoolExecutor(3) as threads:
        assert max(threads.map(run, [tmp_path / "first"] * 3)) == 1
    assert run(tmp_path / "second") == 0


def test_no_writable_folder_costs_only_builds(run_runtime, tmp_path):
    # A file in the way stops even root.
    (home := tmp_path / "home").touch()
    unset = dict.fromkeys(["XPDISPATCH_CACHE_DIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR"])
    result = run_runtime("triple(get_context(None)); print(describe_cache())", HOME=home, **unset)
    assert "cannot be written" in result.stdout


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:-1] + b"!",
        lambda data: data.replace(b"program 1", b"program 0"),
    ],
    ids=["empty", "truncated", "altered", "other version"],
)
def test_damaged_entries_are_misses(folder, damage):
    cache.store(KEY, b"binary")
    assert cache.load(KEY) == b"binary"
    path = folder / f"{KEY}.bin"
    path.write_bytes(damage(path.read_bytes()))
    assert cache.load(KEY) is None


def test_an_entry_under_another_name_is_a_miss(folder):
    cache.store(KEY, b"binary")
    other = cache.make_key("another program")
    (folder / f"{KEY}.bin").rename(folder / f"{other}.bin")
    assert cache.load(other) is None


def test_entries_are_private_and_others_are_not_trusted(folder):
    cache.store(KEY, b"binary")
    path = folder / f"{KEY}.bin"
    assert [stat.S_IMODE(p.stat().st_mode) for p in (folder, path)] == [0o700, 0o600]
    path.chmod(0o666)
    assert cache.load(KEY) is None


def test_the_least_recently_used_go_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_CAP", 5500)
    keys = [cache.make_key(str(number)) for number in range(6)]
    for age, key in enumerate(keys[:5]):
        cache.store(key, bytes(1000))
        os.utime(folder / f"{key}.bin", (age, age))
    cache.load(keys[0])
    cache.store(keys[5], bytes(1000))
    assert [cache.contains(key) for key in keys] == [True, False, False, True, True, True]


def test_clearing_leaves_other_files_alone(folder):
    cache.store(KEY, bytes(2000))
    (folder / "notes.bin").write_text("mine")
    assert describe_cache().startswith("1 program, 2.0 KiB")
    assert clear_cache().startswith("removed 1 file (2.0 KiB)")
    assert [path.name for path in folder.iterdir()] == ["notes.bin"]


def test_a_failed_build_names_kernel_and_device_and_saves_source_and_log(folder, open_context):
    context, source = open_context(), "kernel void broken(global int *x) { x[0] = missing; }"
    with pytest.raises(RuntimeError, match=r"(?s)'broken' .* on opencl:\d.*missing") as caught:
        context.kernel("broken", source)
    saved = Path(re.search(r"saved as (.*\.cl),", str(caught.value))[1])
    assert saved.read_text().endswith(source)
    assert "missing" in saved.with_suffix(".log").read_text()
    assert not context.is_built(source)

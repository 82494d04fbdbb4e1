import os
import pickle
import re
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import xpdispatch
from xpdispatch.backends.opencl.runtime import clear_cache, describe_cache
from xpdispatch.backends.opencl.runtime.programs import cache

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


@pytest.mark.parametrize("binary", ["garbage", "another program's"])
def test_a_binary_that_the_driver_refuses_is_rebuilt(folder, open_context, axpy_source, binary):
    context, data = open_context(), b"no driver made this" * 10
    if binary == "another program's":
        context.kernel("other", "kernel void other(global int *x) { *x = 1; }")
        data = cache.load(next(folder.iterdir()).stem)
        clear_cache()
    elif context.hardware.platform == "rusticl":
        pytest.skip("rusticl aborts on garbage, which only the checksum keeps from it")
    context.kernel("axpy", axpy_source)
    (path,) = folder.iterdir()
    cache.store(path.stem, data)
    assert count_builds(open_context(), axpy_source) == 1
    assert count_builds(open_context(), axpy_source) == 0


def test_eight_processes_share_it_and_the_next_builds_nothing(run_runtime, tmp_path):
    program = """
        with xpdispatch.profile() as counts:
            triple(get_context(None))
        print(counts.builds)
    """

    def run(**options):
        return int(run_runtime(program, XPDISPATCH_CACHE_DIR=tmp_path / "ours", **options).stdout)

    with ThreadPoolExecutor(8) as threads:
        assert max(threads.map(lambda _: run(), range(8))) == 1
    assert run(POCL_CACHE_DIR=tmp_path / "empty") == 0


def test_no_process_reads_part_of_an_entry_that_others_replace_and_evict(run_python, tmp_path):
    program = """
        import os, time
        from pathlib import Path
        from xpdispatch.backends.opencl.runtime.programs import cache

        Path(f"ready-{os.getpid()}").touch()
        deadline = time.time() + 60
        while len(list(Path().glob("ready-*"))) < 8 and time.time() < deadline:
            time.sleep(0.01)
        cache.SIZE_CAP, hits = 300_000, 0
        for step in range(300):
            key, binary = cache.make_key(str(step % 7)), bytes([step % 7]) * 50_000
            cache.store(key, binary)
            whole = cache.read_private(cache.cache_folder() / f"{key}.bin")
            assert whole in (None, cache._entry(key, binary))
            hits += cache.load(key) == binary
        assert hits
    """
    with ThreadPoolExecutor(8) as threads:
        [*threads.map(lambda _: run_python(program, XPDISPATCH_CACHE_DIR=tmp_path), range(8))]
    assert {path.suffix for path in (tmp_path / "opencl").iterdir()} == {".bin"}


@pytest.mark.skipif(sys.platform != "linux", reason="drops Linux capabilities")
def test_a_read_only_cache_is_still_read(folder, open_context, axpy_source, run_runtime):
    open_context().kernel("axpy", axpy_source)
    folder.chmod(0o500)
    result = run_runtime("""
        import ctypes

        # Root obeys permissions once it has no capabilities.
        header, nothing = (ctypes.c_uint32 * 2)(0x20080522), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, nothing) == 0
        with xpdispatch.profile() as counts:
            triple(get_context(None))
            assert counts.builds == 0
            get_context(None).kernel("new", "kernel void new(global int *x) { *x = 1; }")
        print(describe_cache(), clear_cache())
    """)
    folder.chmod(0o700)
    assert "cannot be written" in result.stdout and "1 could not be removed" in result.stdout
    assert len([*folder.iterdir()]) == 1


def test_a_full_disk_costs_only_builds(run_runtime, tmp_path):
    # The program has a mount namespace of its own, where its home is a tiny file system.
    launcher = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && exec "$@"']
    (home := tmp_path / "home").mkdir()
    if not shutil.which("unshare") or subprocess.run([*launcher, home, "true"]).returncode:
        pytest.skip("this system allows no mount namespace")
    program = """
        import contextlib
        from pathlib import Path

        with contextlib.suppress(OSError):
            (Path.home() / "ballast").write_bytes(bytes(10**6))
        triple(get_context(None))
        print(describe_cache(), [*Path.home().glob(".cache/xpdispatch/opencl/*")])
    """
    unset = dict.fromkeys(["XPDISPATCH_CACHE_DIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR"])
    result = run_runtime(program, launcher=[*launcher, home], HOME=home, **unset)
    assert "is full" in result.stdout and result.stdout.endswith(" []\n")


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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_entry_is_not_trusted(folder):
    cache.store(KEY, b"binary")
    os.chown(folder / f"{KEY}.bin", 12345, -1)
    assert cache.load(KEY) is None


def test_other_things_in_an_entrys_place_are_misses(folder):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (folder / "unpickled",)

    path = folder / f"{KEY}.bin"
    cache.store(KEY, b"binary")
    for make in (lambda path: path.write_bytes(pickle.dumps(Marker())), os.mkfifo, os.mkdir):
        path.unlink()
        make(path)
        assert cache.load(KEY) is None
    cache.store(KEY, b"binary")
    assert [*folder.iterdir()] == [path]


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


def test_a_failed_build_names_op_and_device_and_saves_source_and_log(folder, open_context):
    context, source = open_context(), "kernel void broken(global int *x) { x[0] = missing; }"
    with pytest.raises(RuntimeError, match=r"(?s)^exp: .* on opencl:\d.*missing") as caught:
        context.kernel("broken", source, label="exp")
    saved = Path(re.search(r"saved as (.*\.cl),", str(caught.value))[1])
    assert "x[0] = missing;" in saved.read_text()
    assert "missing" in saved.with_suffix(".log").read_text()
    assert not context.is_built(source)

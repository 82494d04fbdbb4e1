"""`xpdispatch tune` and its file. Where a search must pick a winner, it is told the times."""

import dataclasses
import errno
import json
import os
import pickle
import stat
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tests.opencl.product_helpers import assert_same, whole
from xpdispatch._cli.commands import main
from xpdispatch.backends.opencl import tune
from xpdispatch.backends.opencl.kernels.gemm import choices as gemm_choices
from xpdispatch.backends.opencl.kernels.gemm import schedule as gemm_schedule
from xpdispatch.backends.opencl.kernels.gemm import tiles_cpu as gemm_tiles_cpu
from xpdispatch.backends.opencl.kernels.gemm import tiles_gpu as gemm_tiles_gpu
from xpdispatch.backends.opencl.kernels.gemm.cut import Shape
from xpdispatch.backends.opencl.runtime import Context, clear_cache, get_context, tuning

CARD = SimpleNamespace(platform="A vendor", name="A card")
TILE = {"tile_m": 32, "tile_n": 64, "depth": 8, "rows": 4, "columns": 4}
REGISTERS = {"rows": 4, "vectors": 1, "depth_bytes": 1024, "scratch_kib": 400}


@pytest.fixture
def file(tmp_path, monkeypatch):
    get_context(None)
    monkeypatch.setenv("XPDISPATCH_CACHE_DIR", str(tmp_path / "cache"))
    return tuning.tuning_file()


@pytest.fixture
def short_search(monkeypatch, file):
    """One kind and one candidate, which seems twice as fast as the defaults."""
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "cpu")
    monkeypatch.setattr(tune, "KINDS", tune.KINDS[:1])
    monkeypatch.setattr(tune, "STAGES", {"cpu": ([{"rows": 4, "vectors": 1}],)})
    monkeypatch.setattr(tune._Search, "_time", lambda _, traits: 1 if traits.tuning else 2)


def reopened():
    context = get_context(None)
    return Context(context.device, context.hardware).traits


def test_a_search_saves_its_winner_for_later_processes(short_search, file, capsys):
    shape = Shape(1, 300, 300, 300, 4, 0)
    assert main(["tune"]) == 0
    out, err = capsys.readouterr()
    assert "float32 matmul: rows=4 vectors=1" in out and "2.00 times as fast" in out
    assert "[####################] 100%" in err
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    clear_cache()
    assert gemm_schedule.schedule(shape, reopened()).macros["ROWS"] == 4
    assert main(["tune", "--show"]) == 0
    assert "rows=4" in capsys.readouterr().out
    assert main(["tune", "--reset"]) == 0
    assert "float32 matmul: the defaults" in capsys.readouterr().out
    assert gemm_schedule.schedule(shape, reopened()).macros["ROWS"] != 4


def test_a_candidate_that_leaves_a_tile_out_is_passed_over(short_search, monkeypatch, capsys):
    right = gemm_tiles_cpu.schedule

    def faulty(shape, traits, choice):
        plan = right(shape, traits, choice)
        return plan._replace(work_groups=plan.work_groups - bool(traits.tuning))

    monkeypatch.setattr(gemm_tiles_cpu, "schedule", faulty)
    assert main(["tune"]) == 0
    assert "it gives wrong results" in capsys.readouterr().out
    assert reopened().tuning == {}


def test_other_backends_and_bad_devices(capsys):
    assert main(["tune", "numpy"]) == 0
    assert "nothing to tune" in capsys.readouterr().out
    assert main(["tune", "opencl:99"]) == 1
    assert "opencl:99" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is damaged"),
        (b'{"format": 1, "devices": {"A ven', "is damaged"),
        (b"\xff\x00\x80", "is damaged"),
        (b"[" * 100_000, "is damaged"),
        (b"[1]", "is damaged"),
        (b'{"format": 1, "devices": {"a": {"b": {"rows": "4"}}}}', "is damaged"),
        (pickle.dumps({"format": 1, "devices": {}}), "is damaged"),
        (b'{"format": 2}', "has format 2"),
    ],
    ids=range(8),
)
def test_a_bad_file_means_the_defaults_and_is_not_lost(file, content, words):
    tuning.write_private(file, content)
    with pytest.warns(RuntimeWarning, match=f"{words}.*default tile sizes.*xpdispatch tune"):
        assert reopened().tuning == {}
    tuning.save_choices(CARD, {"gpu matmul 32": TILE})
    assert tuning.saved_choices(CARD) == {"gpu matmul 32": TILE}
    assert file.with_name("tuning.json.old").read_bytes() == content


def test_a_file_that_others_may_write_is_not_trusted(file):
    tuning.save_choices(CARD, {"gpu matmul 32": TILE})
    file.chmod(0o666)
    with pytest.warns(RuntimeWarning, match="another user"):
        assert tuning.saved_choices(CARD) == {}


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_folder_that_takes_no_file_stops_the_search_at_once(file, monkeypatch, capsys, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    tuning.save_choices(CARD, {"gpu matmul 32": TILE})
    monkeypatch.setattr(os, "replace", refuse)
    assert main(["tune"]) == 1
    err = capsys.readouterr().err
    assert os.strerror(code) in err and "XPDISPATCH_CACHE_DIR" in err and "%" not in err
    assert tuning.saved_choices(CARD) == {"gpu matmul 32": TILE}
    assert os.listdir(file.parent) == [file.name]


def test_eight_processes_lose_no_entry(file):
    program = """if True:
        import sys, types
        from xpdispatch.backends.opencl.runtime import tuning
        card = types.SimpleNamespace(platform="A vendor", name=sys.argv[1])
        print(flush=True), sys.stdin.read()
        for i in range(10):
            tuning.save_choices(card, {str(i): {"rows": i}})
            assert len(tuning.saved_choices(card)) == i + 1
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", program, n], **pipes) for n in "abcdefgh"]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0] * 8
    assert [len(each) for each in json.loads(file.read_text())["devices"].values()] == [10] * 8


@pytest.mark.parametrize(
    "entry",
    [
        {**TILE, "tile_m": 128, "tile_n": 128, "rows": 8, "columns": 8},
        {**TILE, "depth": 32},
        {**TILE, "rows": 0},
        {"rows": 4},
        REGISTERS,
    ],
    ids=["too many work-items", "too much local memory", "no candidate", "partial", "a CPU's"],
)
def test_an_entry_that_does_not_fit_is_ignored(entry):
    limits = {"schedule": "gpu", "max_work_group": 128, "local_memory": 16 << 10}
    plain = dataclasses.replace(get_context(None).traits, **limits, tuning={})

    def plan(choice):
        traits = dataclasses.replace(plain, tuning={"gpu matmul 32": choice})
        return gemm_schedule.schedule(Shape(1, 4096, 4096, 4096, 4, 0), traits)

    assert plan(entry) == plan({}) != plan(TILE)


def test_every_gpu_candidate_has_a_shape_that_the_kernel_can_load():
    families = [*gemm_tiles_gpu.LARGE_TILES, gemm_tiles_gpu.SMALL_TILES]
    tiles = [gemm_tiles_gpu.Tile(**choice) for choice in gemm_choices.ALL_CHOICES["gpu"]]
    for tile in [*tiles, *(tile for family in families for tile in family)]:
        assert tile.tile_m // tile.rows % 4 == tile.tile_n // tile.columns % 8 == 0
        assert max(tile[:2]) <= tile.items <= 8 * min(tile[:2])


@pytest.mark.parametrize(
    ("name", "choice"),
    [("gpu", {**TILE, "depth": 32}), ("cpu", {**REGISTERS, "rows": 6, "vectors": 4})],
    ids=["gpu", "cpu"],
)
def test_tuned_products_are_right(xp, name, choice):
    context, rng = get_context(None), np.random.default_rng(0)
    entries = {f"{name} matmul 32": choice}
    traits = dataclasses.replace(context.traits, schedule=name, compute_units=2, tuning=entries)
    a, b = whole(rng, (125, 300)), whole(rng, (300, 181))
    with context.assuming(dataclasses.replace(traits, ptx=0)):
        assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)

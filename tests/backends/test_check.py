"""`xpdispatch check` on each library's built-in backend."""

import pytest

from tests.backends.conftest import built_in
from xpdispatch.__main__ import main
from xpdispatch._cli.check.library_departures import OF_ITS_NAMESPACE, OF_THE_LIBRARY
from xpdispatch._cli.check.report import matching
from xpdispatch._core.registry import coverage
from xpdispatch._plugins.discovery import load_backend


@pytest.mark.parametrize("name", ["array_api_strict", "torch"])
def test_check(name, capsys):
    with built_in(name):
        assert main(["check", name, "--quick"]) == 0, capsys.readouterr().out


def test_check_on_dask(capsys):
    # Its plugin's tests also check the decompositions, which take most of the time.
    with built_in("dask"):
        own = [op for op, route in coverage(load_backend("dask")).items() if route == "native"]
        assert main(["check", "dask", "--quick", "--ops", *own, "x.*"]) == 0, (
            capsys.readouterr().out
        )


def test_check_on_jax(run_python):
    # JAX compiles each op for each shape, and these settings halve the time that takes.
    has_older_emitters = pytest.importorskip("jax").__version_info__ < (0, 11)
    report = run_python(
        ["-m", "xpdispatch", "check", "jax", "--quick"],
        timeout=900,
        JAX_DISABLE_MOST_OPTIMIZATIONS="1",
        XLA_FLAGS="--xla_cpu_use_fusion_emitters=false" if has_older_emitters else None,
    ).stdout
    assert "An array cannot be written." in report


def test_each_departure_names_ops_that_exist():
    for departures in (*OF_THE_LIBRARY.values(), *OF_ITS_NAMESPACE.values()):
        assert all(matching(each.ops.split()) for each in departures)


@pytest.mark.parametrize(
    ("name", "own"), [("dask", "map_blocks"), ("jax", "bfloat16"), ("torch", "cat")]
)
def test_a_librarys_other_names_work_and_ops_says_they_are_not_portable(name, own, capsys):
    with built_in(name) as xp:
        assert getattr(xp, own) is getattr(load_backend(name)._source, own)
        assert main(["ops", name]) == 0
    assert capsys.readouterr().out.endswith("are its own, and not portable\n")

"""`xpdispatch.typing`, as a user's `mypy --strict` sees it."""

import re
from pathlib import Path
from typing import get_type_hints

import xpdispatch
from tests.needs import need_module
from xpdispatch.typing import Array, Namespace

PROGRAM = """
from typing import Any, TypeVar, assert_type

import array_api_strict
import numpy as np
import numpy.typing as npt

import xpdispatch
import xpdispatch.opencl
from xpdispatch import get_namespace
from xpdispatch.typing import Array, Namespace

A = TypeVar("A", bound=Array)


def centred(x: A) -> A:
    xp = get_namespace(x, None, 2.0)
    scaled = (x - xp.mean(x, axis=0, keepdims=True)) / xp.linalg.svd(x).S[0]
    scaled += 1
    return xp.at(xp.where(~xp.equal(x, 0) & (x > 1), scaled.mT, 0.0))[0, ...].set(xp.pi)


def made(xp: Namespace, n: int) -> Array:
    x = xp.ones((n, 2), dtype=xp.float32)
    return 1 - xp.nn.softmax(xp.arccos(xp.zeros(x.shape, device=x.device)))


def of_ndarrays(x: npt.NDArray[np.float64]) -> npt.NDArray[np.float64]:
    xp = get_namespace(x)
    made(xp, 2)
    return centred(xp.exp(x[~xp.isnan(x)]))


def of_any_dtype(
    a: npt.NDArray[np.bool], b: npt.NDArray[np.uint8], c: npt.NDArray[np.complex64]
) -> list[Array]:
    return [a, b, c, np.ones((2, 3))]


assert_type(centred(xpdispatch.opencl.ones(2)), xpdispatch.opencl.Array)
centred(array_api_strict.ones(2))
assert_type(get_namespace(backend="jax").ones(2), Array)
with xpdispatch.use_device("opencl") as chosen:
    float(abs(made(chosen, 2))[0, 0]), list(chosen.ones(2))


def wrong(x: Array, unknown: Any) -> None:
    xp = get_namespace(x == 0)
    xp.summ(x, axs=0)  # attr-defined
    xp.sum(x, axs=0)  # call-arg
    xp.sum(x, axis="rows")  # arg-type
    xp.exp([1.0])  # arg-type
    xp.linalg.invert(x)  # attr-defined
    xp.linalg.svd(x).V  # attr-defined
    xp.at(x)[0].assign(1)  # attr-defined
    xp.exp(x).sum()  # attr-defined
    get_namespace(unknown).summ(x)  # attr-defined
    centred([1.0])  # type-var
"""


def test_mypy_finds_the_wrong_lines_and_no_others(run_python, tmp_path):
    need_module("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = ["-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    report = run_python(command, status=1, MYPYPATH=Path(xpdispatch.__file__).parents[1]).stdout
    found = re.findall(r"(?m)^.*?:(\d+): error: .*\[([\w-]+)\]$", report)
    marked = [
        (str(number), line.partition("  # ")[2])
        for number, line in enumerate(PROGRAM.splitlines(), 1)
        if "  # " in line
    ]
    assert found == marked, report


def test_the_annotations_can_be_evaluated():
    def function(xp: "Namespace[Array]", x: "Array | None"): ...

    assert get_type_hints(function) == {"xp": Namespace[Array], "x": Array | None}

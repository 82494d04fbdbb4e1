"""The built wheel, run outside the checkout. `python -S` hides the editable install."""

import importlib.metadata
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import xpdispatch
from tests.needs import need_module

ROOT = Path(__file__).parents[1]
PLUGINS = [path.parent.relative_to(ROOT) for path in ROOT.glob("plugins/*/pyproject.toml")]

WITH_OPENCL = """
import numpy as np
import xpdispatch
import xpdispatch.opencl as xp

a, w = np.arange(64, dtype="f4").reshape(8, 8) / 64, np.ones((1, 1, 3, 3), "f4")

def work(a, w):
    xp = xpdispatch.get_namespace(a)
    return xp.tanh(a) * 2 + a, a @ a, xp.nn.conv(xp.reshape(a, (1, 1, 8, 8)), w)

with xpdispatch.fallback("error"), xpdispatch.profile() as counts:
    results = xpdispatch.to_device(work(xp.asarray(a), xp.asarray(w)), "numpy")
assert counts.launches >= 2  # The small steps, and the conv.
for result, expected in zip(results, work(a, w)):
    np.testing.assert_allclose(result, expected, rtol=1e-5)
print(xpdispatch.__file__)
"""

WITHOUT_OPENCL = """
import numpy as np
import xpdispatch

x = np.arange(3.0)
print(xpdispatch.get_namespace(x).sum(x), *xpdispatch.devices())
for ask in (lambda: xpdispatch.to_device(x, "opencl"), lambda: xpdispatch.opencl.zeros(1)):
    try:
        ask()
    except ImportError as error:
        print(error)
"""


def install(project, folder):
    need_module("hatchling")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", folder]
    subprocess.run(build, cwd=project, check=True, capture_output=True)
    (wheel,) = folder.glob("*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install(ROOT, tmp_path_factory.mktemp("installed"))


@pytest.mark.parametrize("project", [".", *sorted(map(str, PLUGINS))])
def test_each_wheel_has_the_version_and_the_licence(project, tmp_path):
    (built,) = importlib.metadata.distributions(path=[str(install(ROOT / project, tmp_path))])
    assert built.version == xpdispatch.__version__
    assert built.metadata["License-Expression"] == "MIT"
    assert built.read_text("licenses/LICENSE") == (ROOT / "LICENSE").read_text()


def test_the_wheel_has_kernels_and_types(installed):
    def data_files(root):
        patterns = ("*.cl", "*.pyi", "py.typed")
        return {f.relative_to(root) for p in patterns for f in (root / "xpdispatch").rglob(p)}

    assert data_files(installed) == data_files(ROOT)
    assert {path.suffix for path in data_files(installed)} >= {".cl", ".typed"}


def test_with_the_extra(installed, run_python):
    libraries = [importlib.metadata.distribution(x).locate_file("") for x in ("pyopencl", "numpy")]
    path = os.pathsep.join(map(str, [installed, *libraries]))
    result = run_python(["-S", "-c", WITH_OPENCL], PYTHONPATH=path)
    assert Path(result.stdout.strip()).is_relative_to(installed)


def test_without_the_extra(installed, run_python, tmp_path):
    (ours,) = importlib.metadata.distributions(path=[str(installed)])
    required = [line.partition(">")[0] for line in ours.requires if "extra ==" not in line]
    assert sorted(required) == ["array-api-compat", "numpy", "pluggy"]
    (libraries := tmp_path / "libraries").mkdir()
    for library in map(importlib.metadata.distribution, required):
        for name in {file.parts[0] for file in library.files} - {".."}:
            (libraries / name).symlink_to(library.locate_file(name))

    path = f"{installed}{os.pathsep}{libraries}"
    first, *errors = run_python(["-S", "-c", WITHOUT_OPENCL], PYTHONPATH=path).stdout.splitlines()
    assert first == "3.0 numpy"
    assert ["[opencl]" in error for error in errors] == [True, True]
    doctor = run_python(["-S", "-m", "xpdispatch", "doctor"], status=1, PYTHONPATH=path)
    assert "[opencl]" in doctor.stdout

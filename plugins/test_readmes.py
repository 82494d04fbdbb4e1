"""The code in each installed plugin's README runs."""

import importlib.metadata
import re
from pathlib import Path

import pytest

INSTALLED = {point.name for point in importlib.metadata.entry_points(group="xpdispatch")}


@pytest.mark.parametrize("name", sorted(INSTALLED & {"dask", "mlx", "torch", "vkfft"}))
def test_readme(name, run_python):
    text = (Path(__file__).parent / f"xpdispatch-{name}" / "README.md").read_text("utf-8")
    (program,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    run_python(program, XPDISPATCH_FALLBACK="error")

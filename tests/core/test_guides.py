"""The code on the pages for users, library authors and backend authors."""

import ast
import re
from pathlib import Path

import pytest

from xpdispatch._plugins.discovery import backend_names

ROOT = Path(__file__).parents[2]


def code_of(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guide" / page).read_text(), re.DOTALL)
    assert blocks
    return "\n".join(blocks)


@pytest.mark.parametrize("page", ["users.md", "backend-authors.md"])
def test_the_code_runs(page, run_python):
    assert not run_python(code_of(page)).stderr


def test_the_librarys_code_runs_and_its_test_passes_on_every_backend(run_python, tmp_path):
    (tmp_path / "test_page.py").write_text(code_of("library-authors.md"))
    assert f"{len(backend_names())} passed" in run_python(["-m", "pytest", "-q"]).stdout


def test_the_tutorial_quotes_the_minimal_backend():
    def definitions(text):
        return {ast.unparse(node) for node in ast.parse(text).body if hasattr(node, "name")}

    sources = (ROOT / "plugins/xpdispatch-minimal/xpdispatch_minimal").glob("*.py")
    quoted = definitions(code_of("backend-authors.md"))
    assert quoted and quoted <= definitions("\n".join(path.read_text() for path in sources))

"""Each distribution under `plugins/` is found by its entry point, and uses only what is public."""

import ast
import importlib.metadata
import tomllib
from pathlib import Path

import pytest

from xpdispatch._plugins.discovery import discover
from xpdispatch._plugins.libraries import LIBRARIES

PLUGINS = sorted((Path(__file__).parents[3] / "plugins").glob("*/pyproject.toml"))
PUBLIC_MODULES = {"numpy", "opencl", "plugin", "testing", "typing"}


def private_uses(source):
    """Return the dotted names of xpdispatch in a module's text that are not public."""
    tree, used = ast.parse(source), set()
    bound = {"xpdispatch": "xpdispatch"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            used |= {prefix + alias.name for alias in node.names}
            bound |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            used.add(f"{bound.get(first)}.{rest}")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            used.add(node.value.replace(":", "."))
    paths = (name.split(".") for name in used if name.startswith("xpdispatch."))
    return {".".join(p) for p in paths if all(map(str.isidentifier, p)) and not is_public(p[1:])}


def is_public(path):
    module = importlib.import_module("xpdispatch")
    if path[0] == "backends" and path[1:2] and path[1] in LIBRARIES:
        return path[2:3] in ([], [LIBRARIES[path[1]].backend])
    if path[0] in PUBLIC_MODULES:
        module, path = importlib.import_module(f"xpdispatch.{path[0]}"), path[1:]
    is_hidden = any(name.startswith("_") and not name.endswith("__") for name in path)
    return not path or (path[0] in module.__all__ and not is_hidden)


@pytest.mark.parametrize("project", PLUGINS, ids=lambda path: path.parent.name)
def test_a_plugin_is_found_by_its_entry_point(project):
    if not any(importlib.metadata.distributions(name=project.parent.name)):
        pytest.skip(f"{project.parent.name} is not installed")
    (name,) = tomllib.loads(project.read_text())["project"]["entry-points"]["xpdispatch"]
    assert name in discover().plugins


@pytest.mark.parametrize("project", PLUGINS, ids=lambda path: path.parent.name)
def test_a_plugin_has_tests_and_uses_only_public_names(project):
    sources = list(project.parent.glob("xpdispatch_*/**/*.py"))
    assert sources and any(project.parent.glob("tests/test_*.py"))
    assert {path: uses for path in sources if (uses := private_uses(path.read_text()))} == {}


def test_private_uses_are_noticed():
    for source in [
        "import xpdispatch.ops",
        "from xpdispatch import _dispatch",
        "from xpdispatch.backends.opencl import array",
        "import xpdispatch as x; x._registry.resolve",
        "from xpdispatch import opencl; opencl.Array._of",
        "load('xpdispatch._core.compat:CompatBackend')",
    ]:
        assert private_uses(source), source
    assert not private_uses("import xpdispatch.opencl as xp; xp.fft.fft; xpdispatch.to_device")

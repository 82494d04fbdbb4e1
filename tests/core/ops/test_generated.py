"""The stubs and the docs keep up with the code."""

import ast
import importlib
import re

import pytest

import xpdispatch
from tools import generate

STALE = "out of date: run `python tools/generate.py`"
STUBS = generate.stubs()


@pytest.mark.parametrize("path", STUBS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stub_is_fresh_and_lists_its_modules_names(path):
    assert path.read_text() == STUBS[path], STALE
    module = f"xpdispatch.{path.parent.name}.{path.stem}".removesuffix(".__init__")
    listed = next(node for node in ast.parse(STUBS[path]).body if isinstance(node, ast.Assign))
    assert ast.literal_eval(listed.value) == importlib.import_module(module).__all__


def test_the_type_of_a_namespace_is_fresh_and_has_its_names():
    text = generate.NAMESPACE_STUB.read_text()
    assert text == generate.namespace_stub(), STALE
    members = re.findall(
        r"(?m)^    (?:def )?(\w+)(?:\(self|: | = )", text.partition("class Namespace")[2]
    )
    # `import *` must not load ml_dtypes, so `__all__` leaves bfloat16 out.
    assert sorted(members) == sorted(
        [*importlib.import_module("xpdispatch.numpy").__all__, "bfloat16"]
    )


def test_the_tables_of_ops_are_fresh():
    assert generate.OPS_PAGE.read_text() == generate.ops_page(), STALE


def test_every_public_name_is_documented():
    code = " ".join(
        re.findall(r"`([^`\n]+)`", (generate.ROOT / "docs/reference/api.md").read_text())
    )
    assert {*xpdispatch.__all__, *xpdispatch.plugin.__all__} <= set(re.findall(r"\w+", code))

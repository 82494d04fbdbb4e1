"""The docs' examples run, and what the docs point at exists."""

import ast
import re
from pathlib import Path

import pytest

from xpdispatch._plugins.discovery import backend_names

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md"), *ROOT.glob("plugins/*/README.md")]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {target for target, _ in links_of(page) if target.suffix == ".md"} - {*reached}
    assert {*ROOT.glob("docs/*/*.md")} <= {*reached}


def test_the_paths_in_the_internals_exist():
    folders = ROOT, ROOT / "xpdispatch", ROOT / "xpdispatch/backends/opencl"
    missing = [
        f"{page.name}: {path}"
        for page in ROOT.glob("docs/internals/*.md")
        for path in re.findall(r"`([\w/]+/(?:\w+\.\w+)?)`", prose_of(page))
        if not any((folder / path).exists() for folder in folders)
    ]
    assert not missing


def code_of(page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks
    return "\n".join(blocks)


@pytest.mark.parametrize(
    "page",
    [
        "guide/backend-authors.md",
        "guide/compile.md",
        "guide/custom-kernels.md",
        "guide/gradients.md",
        "guide/porting.md",
        "guide/speed.md",
        "guide/users.md",
        "internals/pipeline.md",
        "internals/steps.md",
        "reference/api.md",
        "reference/arrays.md",
        "reference/devices.md",
        "reference/errors.md",
        "reference/nn.md",
        "reference/random.md",
    ],
)
def test_the_examples_run(page, run_python):
    assert not run_python(code_of(page), XPDISPATCH_FALLBACK="error").stderr


def test_the_librarys_code_runs_and_its_test_passes_on_every_backend(run_python, tmp_path):
    (tmp_path / "test_page.py").write_text(code_of("guide/library-authors.md"))
    assert f"{len(backend_names())} passed" in run_python(["-m", "pytest", "-q"]).stdout


def test_the_tutorial_quotes_the_minimal_backend():
    def definitions(text):
        return {ast.unparse(node) for node in ast.parse(text).body if hasattr(node, "name")}

    sources = (ROOT / "plugins/xpdispatch-minimal/xpdispatch_minimal").glob("*.py")
    quoted = definitions(code_of("guide/backend-authors.md"))
    assert quoted and quoted <= definitions("\n".join(path.read_text() for path in sources))

"""Text to learn from: a user's file, or the prose that comes with Python."""

from __future__ import annotations

import ast
import re
import sysconfig
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from files import read_bytes


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """Return a file's text, with plain newlines and composed accents, and its encoding."""
    import chardet

    data = read_bytes(path)
    encoding = encoding or chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    if not encoding:
        raise OSError(f"cannot read {path}: it does not look like text; if it is, set --encoding")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown; try one such as cp1252") from None
    except UnicodeDecodeError as error:
        raise OSError(
            f"cannot read {path}: byte {error.start:,} is not {encoding}; set --encoding"
        ) from None
    text = re.sub("\r+\n|\r", "\n", re.sub("[\0\ufeff]", "", text))
    return unicodedata.normalize("NFC", text), encoding


def python_prose() -> str:
    """Return the paragraphs of Python's language reference and of its modules' docstrings.

    Code, tables and headings are left out. So are repeats, which would leak into held-out text.
    """
    paragraphs = []
    for document in _python_documents():
        for block in re.split(r"\n\s*\n", document):
            words = " ".join(block.split())
            is_indented = re.search(r"^[ \t]", block, re.MULTILINE)
            is_wordy = len(re.findall("[A-Za-z ,.]", words)) > 0.9 * len(words)
            if len(words) >= 40 and words.endswith((".", ":")) and is_wordy and not is_indented:
                paragraphs.append(words)
    return "\n".join(dict.fromkeys(paragraphs))


def _python_documents() -> Iterator[str]:
    from pydoc_data.topics import topics

    yield from topics.values()
    for module in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        yield from _docstrings(ast.parse(module.read_bytes()))


def _docstrings(node: ast.Module | ast.ClassDef | ast.FunctionDef) -> Iterator[str]:
    yield ast.get_docstring(node) or ""
    for child in node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef):
            yield from _docstrings(child)

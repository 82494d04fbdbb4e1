"""Checks on the text that users give, and build errors put in terms of it."""

from __future__ import annotations

import re
from typing import Any, Final

from xpdispatch.backends.opencl.runtime import BuildError, Context

_IDENTIFIER: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_RESERVED: Final = re.compile(
    r"(u?(char|short|int|long)|half|float|double)(2|3|4|8|16)?|bool|void|size_t|signed|unsigned"
    r"|if|else|for|while|do|switch|case|default|break|continue|return|goto|sizeof|true|false"
    r"|struct|union|enum|typedef|const|volatile|restrict|static|extern|inline|auto|register"
    r"|kernel|global|local|constant|private|generic|read_only|write_only|read_write|__\w*"
)


def checked_name(op_name: str, what: str, name: Any) -> str:
    """Return a name that C takes as one identifier."""
    if not isinstance(name, str):
        raise TypeError(f"{op_name}: {what} is {name!r}. Pass a str.")
    if not _IDENTIFIER.fullmatch(name) or _RESERVED.fullmatch(name):
        raise ValueError(
            f"{op_name}: {what} is {name!r}. Use ASCII letters, digits and underscores, with no "
            "digit first, and no word that OpenCL C reserves."
        )
    return name


def checked_code(op_name: str, code: Any) -> str:
    """Return C that a driver will receive whole."""
    if not isinstance(code, str):
        raise TypeError(f"{op_name}: the code is a {type(code).__name__}. Pass OpenCL C as a str.")
    if not code.strip() or "\0" in code:
        raise ValueError(f"{op_name}: the code is empty or holds a NUL character. Pass OpenCL C.")
    return code


def numbered(name: str, code: str) -> str:
    """Return code that the compiler will count from line 1 of a file called `name`."""
    return f'\n#line 1 "{name}"\n{code}\n\n'


def build_error(
    context: Context, name: str, file: str, code: str, error: BuildError, note: str = ""
) -> Exception:
    """Return an error with the driver's log, and under each message the line that it is about."""
    lines, report = code.splitlines(), []
    for message in error.log.splitlines():
        report.append(message)
        place = re.search(rf'\b{file}"?(?::|, line |\()(\d+)', message)
        if place and 0 < int(place[1]) <= len(lines):
            report.append(f"{place[1]:>5} | {lines[int(place[1]) - 1]}")
    device = context.device
    return BuildError(
        f"{name}: the OpenCL C does not compile on {device} ({device.name}){note}. "
        "The driver said:\n" + "\n".join(report),
        error.log,
    )

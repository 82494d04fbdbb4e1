"""Checks on the text that users give, and build errors put in terms of it."""

from __future__ import annotations

import re
from typing import Any, Final

from xpdispatch.backends.opencl.runtime import BuildError, Context

_IDENTIFIER: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_PLACE: Final = re.compile(r"([^\s:]+):(\d+)(?=:\d+)")
_OUR_FILE: Final = "<xpdispatch>"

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
    return f'\n#line 1 "{name}"\n{code}\n\n#line 1 "{_OUR_FILE}"\n'


def build_error(
    context: Context, name: str, file: str, code: str, error: BuildError, note: str = ""
) -> Exception:
    """Return an error with the driver's log, and under each message the line that it is about."""
    lines, report = code.split("\n"), []
    # Some drivers pay no heed to `#line`, and count from the start of all that they were given.
    skipped = error.source.partition(f'#line 1 "{file}"')[0].count("\n") + 1
    for message in error.log.splitlines():
        place = _PLACE.search(message)
        number = int(place[2]) - (0 if place[1] == file else skipped) if place else 0
        if place and place[1] != _OUR_FILE and 0 < number <= len(lines) + 1:
            number = min(number, len(lines))  # Unfinished code shows just after its end.
            report.append(f"{message[: place.start()]}{file}:{number}{message[place.end() :]}")
            report.append(f"{number:>5} | {lines[number - 1]}")
        else:
            report.append(message)
    device = context.device
    return BuildError(
        f"{name}: the OpenCL C does not compile on {device} ({device.name}){note}. "
        "The driver said:\n" + "\n".join(report),
        error.log,
    )

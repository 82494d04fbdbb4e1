"""The C of an elementwise routine whose operands all lie along its vectors.

Away from the edges of masks, a copy of the code without them runs.
"""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.codegen.c.masks import Interior, interior
from xpdispatch.backends.opencl.codegen.c.passes import Passes
from xpdispatch.backends.opencl.codegen.c.statements import Statements
from xpdispatch.backends.opencl.codegen.ir import Instruction
from xpdispatch.backends.opencl.codegen.math.scalar_ops import transcendental_calls
from xpdispatch.backends.opencl.codegen.unrolling import without_masks

_SHORT_CODE: Final = 48


def is_short(code: tuple[Instruction, ...]) -> bool:
    """Return whether code takes little longer than the tests for the end of a row."""
    return len(code) <= _SHORT_CODE and not transcendental_calls(code)


def one(text: Statements) -> list[str]:
    """Return a GPU's code, for the vector at the declared indices."""
    lanes, anywhere = text.count_lanes(text.vector_axis), Passes(text).lines()
    if (inner := interior(text.routine)) is None:
        return [lanes, *anywhere]
    tests = " && ".join(_tests(text, inner))
    return [lanes, f"if ({tests}) {{", *_inside(text, inner), "} else {", *anywhere, "}"]


def run(text: Statements) -> list[str]:
    """Return a CPU's code, for all the vectors from `left` on that its row and its batch have.

    Whole vectors get a loop of their own, where that repays the longer build.
    """
    axis, width, code = text.vector_axis, text.width, text.routine.code
    index, extent = f"i{axis}", text.extent(axis)
    lines = [
        f"const xp_index taken = min(end_slot - slot, ({extent} - left - 1) / {width} + 1);",
        f"const xp_index right = min(left + taken * {width}, {extent});",
        "slot += taken - 1;",
        f"XP_LOOP for (xp_index {index} = left; {index} < right; {index} += {width}) {{",
    ]
    anywhere, inner = Passes(text).lines(), interior(text.routine)
    if inner or is_short(code):
        tests = " && ".join([f"{index} + n <= right", *(_tests(text, inner) if inner else ())])
        is_narrow = is_short(code) and text.routine.itemsize <= 2
        lines += [
            '_Pragma("unroll 4")' if is_narrow else "XP_LOOP",
            f"for (const int n = {width}; {tests}; {index} += n) {{",
            *(_inside(text, inner) if inner else anywhere),
            "}",
            f"if ({index} >= right) break;",
        ]
    return [*lines, text.count_lanes(axis), *anywhere, "}"]


def _tests(text: Statements, inner: Interior) -> list[str]:
    """Return the conditions under which a vector lies in the interior."""
    tests = []
    for axis, (start, stop) in inner.ranges.items():
        last = f"i{axis} + n - 1" if axis == text.vector_axis else f"i{axis}"
        tests.append(f"i{axis} >= {text.number(('start', axis), start)}")
        tests.append(f"{last} < {text.number(('stop', axis), stop)}")
    return tests


def _inside(text: Statements, inner: Interior) -> list[str]:
    routine = text.routine
    text.go_on_with(without_masks(routine, inner.holds))
    lines = Passes(text).lines()
    text.go_on_with(routine)
    return lines

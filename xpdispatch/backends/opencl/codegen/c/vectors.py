"""The C of an elementwise routine whose operands all lie along its vectors.

Away from the edges of masks, a copy of the code without them runs.
"""

from __future__ import annotations

from xpdispatch.backends.opencl.codegen.c.masks import Interior, interior
from xpdispatch.backends.opencl.codegen.c.passes import Passes
from xpdispatch.backends.opencl.codegen.c.statements import Statements
from xpdispatch.backends.opencl.codegen.unrolling import without_masks


def on_gpu(text: Statements) -> list[str]:
    """Return the code for a work-item's vectors, in the run that begins at `left`."""
    axis, (members, count, is_dealt) = text.vector_axis, text.routine.run
    if members == 1:
        return [f"const xp_index i{axis} = left;", *_one(text)]
    span, own = members * text.width, f"member % {members} * {1 if is_dealt else text.width}"
    index = f"const xp_index i{axis} = left + {own} + u * {span};"
    checked = [
        f"XP_LOOP for (int u = 0; u < {count}; u++) {{",
        index,
        f"if (i{axis} < {text.extent(axis)}) {{",
        *_one(text),
        "}}",
    ]
    if count == 1:
        return checked
    lanes = [i for i, o in enumerate(text.routine.operands) if o.slot is not None and not is_dealt]
    starts = " | ".join(["0", *(f"at{i}" for i in lanes if text.stride(i, axis) == "1")])
    return [
        f"bool is_whole = left + {count * span} <= {text.extent(axis)};",
        f"{{ const xp_index i{axis} = left;",
        *text.origins(),
        f"is_whole &= (({starts}) & {text.width - 1}) == 0; }}",
        "if (is_whole) {",
        *_together(text, index),
        "} else {",
        *checked,
        "}",
    ]


def _one(text: Statements) -> list[str]:
    lanes, anywhere = text.count_lanes(text.vector_axis), Passes(text).lines()
    if (inner := interior(text.routine)) is None:
        return [lanes, *anywhere]
    tests = " && ".join(_tests(text, inner))
    return [lanes, f"if ({tests}) {{", *_inside(text, inner), "} else {", *anywhere, "}"]


def _together(text: Statements, index: str) -> list[str]:
    """Return the code for whole vectors, whose loads all start first, with no branch among them."""
    routine, count = text.routine, text.routine.run.vectors
    loaded = {i: f"loaded{i}[u]" for i, each in enumerate(routine.code) if each.op == "load"}
    each = [f"XP_UNROLL for (int u = 0; u < {count}; u++) {{", index, *text.origins()]
    with text.whole_vectors():
        return [
            text.count_lanes(text.vector_axis),
            *(f"{text.vector(i)} loaded{i}[{count}];" for i in loaded),
            *each,
            *(f"{name} = {text.expression(i)};" for i, name in loaded.items()),
            "}",
            *each,
            *text.declare(range(len(routine.code)), loaded),
            *text.stores(routine.stores),
            "}",
        ]


def on_cpu(text: Statements) -> list[str]:
    """Return the code for all the vectors from `left` on that its row and its batch have.

    Whole vectors get a loop of their own, where that repays the longer build.
    """
    axis, width, is_short = text.vector_axis, text.width, text.routine.is_short
    index, extent = f"i{axis}", text.extent(axis)
    lines = [
        f"const xp_index taken = min(end_slot - slot, ({extent} - left - 1) / {width} + 1);",
        f"const xp_index right = min(left + taken * {width}, {extent});",
        "slot += taken - 1;",
        f"XP_LOOP for (xp_index {index} = left; {index} < right; {index} += {width}) {{",
    ]
    anywhere, inner = Passes(text).lines(), interior(text.routine)
    if inner or is_short:
        tests = " && ".join([f"{index} + n <= right", *(_tests(text, inner) if inner else ())])
        is_narrow = is_short and text.routine.itemsize <= 2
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
        last = f"i{axis} + (n - 1) * {text.pitch}" if axis == text.vector_axis else f"i{axis}"
        tests.append(f"i{axis} >= {text.number(('start', axis), start)}")
        tests.append(f"{last} < {text.number(('stop', axis), stop)}")
    return tests


def _inside(text: Statements, inner: Interior) -> list[str]:
    routine = text.routine
    text.go_on_with(without_masks(routine, inner.holds))
    lines = Passes(text).lines()
    text.go_on_with(routine)
    return lines

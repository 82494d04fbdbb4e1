"""The C that carries one reduction through a pass over a row."""

from __future__ import annotations

from typing import NamedTuple

from xpdispatch.backends.opencl.codegen.c.statements import Statements
from xpdispatch.backends.opencl.codegen.ir import FLOATS, MOMENTS
from xpdispatch.backends.opencl.codegen.math.scalar_ops import Signature, identity_bits


class Accumulator(NamedTuple):
    """A reduction's statements, by their place in a pass. A step is the `u`th of a bundle."""

    start: str
    step: str
    finish: str
    close_bundle: str = ""
    """Follows the steps that are unrolled together."""
    close_block: str = ""


def accumulator(text: Statements, position: int, bundle: int, *, is_short: bool) -> Accumulator:
    """Return a reduction's statements. A short row has only one block."""
    _, type, args, op = text.routine.code[position]
    if op == MOMENTS:
        return _moments(text, position, bundle)
    vector, total = text.vector(position), f"v{position}"
    combine = text.call(Signature(op, type, type))
    identity = text.splat(type, f"{identity_bits(op, type):#x}UL")
    value = _masked(text, type, f"v{args[0]}", identity)
    start, finish = f"{vector} {total} = {identity};", _across_lanes(text, type, op, total)
    if op != "add" or type not in FLOATS or is_short:
        return Accumulator(start, f"{total} = {combine}({total}, {value});", finish)
    error, block = f"error{position}", f"block{position}"
    start += f" {vector} {error} = {identity}, {block} = {identity};"
    step = f"{block} = {combine}({block}, {value});"
    close = f"XP_ADD_BLOCK({vector}, {total}, {error}, {block}) {block} = {identity};"
    finish = f"{total} = XP_COMPENSATED({vector}, {total}, {error}); {finish}"
    if text.routine.order.block == 1:
        return Accumulator(start, f"{step} {close}", finish)
    return Accumulator(start, step, finish, close_block=close)


def _masked(text: Statements, type: str, value: str, otherwise: str) -> str:
    """Return `value` in the lanes that hold an element."""
    if text.is_gpu or not text.routine.order.along:
        return value
    select = text.call(Signature("select", type, type))
    return f"(n == {text.width} ? {value} : {select}(XP_LANE < n, {value}, {otherwise}))"


def _across_lanes(text: Statements, type: str, op: str, value: str) -> str:
    """Combine a variable over a row's lanes, and leave the result in all of them."""
    along, vector = text.routine.order.along, type + text.lanes
    combine = text.call(Signature(op, type, type))
    code = f"XP_FOLD({combine}, {value});" if along else ""
    if text.is_gpu:
        shared = f"{type}, .s0" if along and text.lanes else f"{vector}, "
        code += f" XP_SHARE({vector}, {shared}, {combine}, {value})"
    return code


def _moments(text: Statements, position: int, bundle: int) -> Accumulator:
    """See `moments.cl`. The arguments are an element, or the moments of a chunk."""
    _, type, args, _ = text.routine.code[position]
    vector, state, parts = text.vector(position), f"moments{position}", f"parts{position}"
    values, nothing = [f"v{arg}" for arg in args], f"({vector})(-0.0f)"
    if len(args) == 1:
        values = [f"({vector})(1)", *values, nothing, nothing]
    # The centre too: a spare lane may hold NaN, which a count of 0 would not cancel.
    zero = f"({vector})(0)"
    values = [each if each == nothing else _masked(text, type, each, zero) for each in values]
    totals = [f"{state}.{name}" for name in ("linear", "square")]
    return Accumulator(
        f"XP_START_MOMENTS({vector}, {state}, {parts}, {bundle}, error{position})",
        f"{parts}[u] = xp_moments_{vector}({', '.join(values)});",
        f"{state}.square = XP_COMPENSATED({vector}, {state}.square, error{position});\n"
        f"{vector} count{position} = {state}.count;\n"
        f"{vector} sum{position} = {state}.count * {state}.centre;\n"
        f"{_across_lanes(text, type, 'add', f'count{position}')}\n"
        f"{_across_lanes(text, type, 'add', f'sum{position}')}\n"
        f"{state} = xp_about_{vector}({state}, XP_DIVIDE(sum{position}, count{position}));\n"
        f"{state}.count = count{position};\n"
        + "".join(f"{_across_lanes(text, type, 'add', total)}\n" for total in totals)
        + f"const {vector} v{position} = xp_spread_{vector}({state});",
        close_bundle=f"XP_ABSORB({vector}, {state}, {parts}, {bundle}, error{position})",
    )

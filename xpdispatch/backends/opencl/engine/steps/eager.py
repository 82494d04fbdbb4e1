"""Computes a small op on stored nodes at once, as a step: it needs no node of its own and no plan.

`ops/shortcuts.py` has quicker forms of the commonest cases.
"""

from __future__ import annotations

from struct import pack
from typing import Any

from xpdispatch.backends.opencl.codegen.bytecode.steps import OWN
from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.forms import (
    IS_SMALL,
    SCALAR,
    Form,
    Forms,
    MapForms,
    ProductForms,
    ReductionForms,
)
from xpdispatch.backends.opencl.engine.steps.program import ADDING, PROGRAMS, Program
from xpdispatch.backends.opencl.engine.steps.scratch import Spot
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import Layout, Shape
from xpdispatch.backends.opencl.graph.node import Node, stored
from xpdispatch.backends.opencl.graph.ops import FILL, VIEW, Map, Reduce, map_op
from xpdispatch.backends.opencl.runtime import Context


def is_ready(node: Node) -> bool:
    """Whether a step can read a node with no plan."""
    return node.base.buffer is not None or node.op is FILL


def applied(
    context: Context, op: Map | Reduce, args: tuple[Any, ...], shape: Shape, dtype: DType
) -> Node:
    """Return the result of an op: stored by a step if it is small, and otherwise pending."""
    is_small = IS_SMALL[shape]
    for arg in args:
        if arg.__class__ is Node and not (is_small and is_ready(arg)):
            return record(context, op, args, shape, dtype)
    program = PROGRAMS[context]
    result = _stepped(program, op, args, shape, dtype) if program.is_open() else None
    return result or record(context, op, args, shape, dtype)


def _stepped(
    program: Program, op: Any, args: tuple[Any, ...], shape: Shape, dtype: DType
) -> Node | None:
    nodes = [arg for arg in args if arg.__class__ is Node]
    forms: Forms
    if type(op) is Map:
        forms, key = _map_forms(program, op, args), (shape, (), *_places(nodes))
    elif type(op) is Reduce and nodes[0].dtype is dtype:
        forms, key = ReductionForms.of(program, op, dtype), _places(nodes)
    else:
        return None
    form = forms[key]
    if form is None or not (form.is_tiny or any(map(_is_stepwise, nodes))):
        return None
    return _result(program, forms, form, args, shape, dtype)


def _result(
    program: Program, forms: Forms, form: Form, args: tuple[Any, ...], shape: Shape, dtype: DType
) -> Node | None:
    with LOCK:
        if program.log and not program.is_open():  # Another thread has just begun to record.
            return None
        spot = program.allocate(form.nbytes)
        _add(program, forms, form, (spot, 0), args)
    result = stored(spot, shape, dtype)
    for arg in args:
        if arg.__class__ is Node:
            result.faults = merged(result.faults, arg.faults)
    return result


def _is_stepwise(node: Node) -> bool:
    return node.op is VIEW or type(node.buffer) is Spot


def _map_forms(program: Program, op: Map, args: tuple[Any, ...]) -> Forms:
    dtypes = tuple([arg.dtype if arg.__class__ is Node else SCALAR for arg in args])
    return MapForms.of(program, op, dtypes, True)


def _places(nodes: list[Node]) -> tuple[Any, ...]:
    """Return the part of a form's key that says how nodes lie."""
    key: list[Any] = []
    for node in nodes:
        key += node.shape, (0,) * len(node.shape) if node.op is FILL else node.geometry
    return tuple(key)


def _location(program: Program, node: Node) -> tuple[Any, int]:
    """Return the buffer of a ready node, and where in that its first element is."""
    if node.op is VIEW:
        return node.args[0].buffer, node.offset * node.dtype.itemsize
    if node.op is not FILL:
        return node.buffer, 0
    # A scalar's bytes are not always an element's.
    forms = _map_forms(program, _copy(node.dtype), node.args)
    form, spot = forms[(), ()], program.allocate(node.dtype.itemsize)
    assert form is not None
    _add(program, forms, form, (spot, 0), node.args)
    return spot, 0


def _copy(dtype: DType) -> Map:
    return map_op("astype", (dtype,), dtype)


def _add(
    program: Program,
    forms: Forms,
    form: Form,
    target: tuple[Any, int],
    args: tuple[Any, ...],
    is_write: bool = False,
) -> None:
    """Add the step that puts an op's result at a place."""
    places = [target, *(arg if type(arg) is bytes else _location(program, arg) for arg in args)]
    program.prepare()
    program.while_doing(ADDING, _append, program, forms, form, places, args, is_write)


def _append(
    program: Program,
    forms: Forms,
    form: Form,
    places: list[Any],
    args: tuple[Any, ...],
    is_write: bool,
) -> None:
    if is_write:
        program.changed.add(places[0][0])
    count, scalars, addresses = max(len(places), 3), b"", []
    for place in places:
        if type(place) is bytes:
            addresses.append(OWN + 8 * count + len(scalars))
            scalars += place
        else:
            addresses.append(program.address(place[0]) + place[1])
    addresses += addresses[-1:] * (count - len(places))
    operands = (pack(f"<{count}q", *addresses) + scalars).ljust(8 * forms.words, b"\0")
    program.code += operands.join(form.pieces)
    if program.log is not None:
        program.log.will_read(arg.base for arg in args if type(arg) is Node and arg.op is not FILL)
        parts = [(arg, p) for arg in args if type(arg) is bytes for p in range(len(arg) // 8)]
        program.note_scalars(8 * (forms.words - count), parts)


def is_small_product(context: Context, dtype: DType, first: Shape, second: Shape) -> bool:
    """Whether `matmul` should be a step."""
    program = PROGRAMS[context]
    return program.is_open() and ProductForms.of(program, dtype)[first, (), second, ()] is not None


def multiplied(context: Context, a: Node, b: Node) -> Node | None:
    """Return a product that `is_small_product`, or None if its operands lie too far apart."""
    evaluate(context, [node for node in (a, b) if not is_ready(node)])
    forms = ProductForms.of(PROGRAMS[context], a.dtype)
    form = forms[_places([a, b])]
    return form and _result(forms.program, forms, form, (a, b), form.shape, a.dtype)


def summed_product(context: Context, op: Reduce, terms: Node, shape: Shape) -> Node | None:
    """Return a sum as a step, if its pending terms are a part of an array times a stored value."""
    dtype, factors = terms.dtype, terms.args
    if terms.op is not map_op("multiply", (dtype, dtype), dtype):
        return None
    for factor in factors:
        if type(factor) is not Node or factor.dtype is not dtype or factor.base.buffer is None:
            return None
    program = PROGRAMS[context]
    if not (any(map(_is_stepwise, factors)) and program.is_open()):
        return None
    forms = ReductionForms.of(program, op, dtype)
    form = forms[factors[0].shape, factors[0].geometry, factors[1].shape, factors[1].geometry]
    return form and _result(program, forms, form, factors, shape, dtype)


def copied(context: Context, node: Node) -> Node | None:
    """Return a stored copy of a small node that is ready, or else None."""
    program = PROGRAMS[context]
    if not (IS_SMALL[node.shape] and is_ready(node) and program.is_open()):
        return None
    return _stepped(program, _copy(node.dtype), (node,), node.shape, node.dtype)


def assign(context: Context, base: Node, layout: Layout, value: Node) -> bool:
    """Write a ready value into a view of a stored node, and return True, if that is a step.

    The caller holds the lock, and knows that nothing reads the old elements, nor does the value.
    """
    program = PROGRAMS[context]
    if not program.is_open():
        return False
    args = value.args if value.op is FILL else (value,)
    forms = _map_forms(program, _copy(value.dtype), args)
    form = forms[(*layout[:2], *(() if value.op is FILL else _places([value])))]
    if form is not None:
        base.faults = merged(base.faults, value.faults)
        target = base.buffer, layout[2] * base.dtype.itemsize
        _add(program, forms, form, target, args, is_write=True)
    return form is not None

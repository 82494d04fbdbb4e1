"""Records the commonest elementwise calls in about a microsecond.

Each function here wraps a general one. It remembers the rule that a call's dtypes resolved to,
and next time adds the step or builds the node directly. Anything unusual goes to the general
function. They are written out from the parts below, so that each does only its own case's work.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Final, TypeAlias

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import MAX_WEIGHT, UNDER_PRESSURE, note, record
from xpdispatch.backends.opencl.engine.steps.forms import IS_SMALL
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import CLOCK, Node
from xpdispatch.backends.opencl.graph.ops import Map
from xpdispatch.backends.opencl.ops.arguments import QUICK_NUMBERS, packed, quick_packer
from xpdispatch.backends.opencl.runtime.straight_line import define_on_first_call
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.quick_steps import Step, computing, writing
from xpdispatch.backends.opencl.state.sizes import checked_shape
from xpdispatch.plugin import broadcast_shapes

Resolve: TypeAlias = Callable[..., Map]
"""Gives the node op for a context and operands."""

Binary: TypeAlias = Callable[[Any, Any], Any]

Lines: TypeAlias = Callable[[], list[str]]

_UNARY: Final = """\
context, op, step = known.get(x._dtype, UNKNOWN)
if context is not x._context:
    op = resolve(x._context, x)
    known[x._dtype] = x._context, op, computing(x._context, op, x._dtype, "a")
    return general(x)
a = x._node
if (a is None or a.buffer) and IS_SMALL[x._shape]:
    if (result := step(x)) is not None: return general(x) if result is NotImplemented else result
if a is None: a = x._storage.read(x._layout)
args, shape, since, faults = (a,), a.shape, a.since, a.faults
"""

_BINARY: Final = """\
if type({other}) is {cls}:
    context, op, step = with_arrays.get({x}._dtype, UNKNOWN)
    if {x}._dtype is not {other}._dtype or not context is {x}._context is {other}._context:
        return learn({x}, {other}, general(x1, x2))
    a, b = x1._node, x2._node
    if (a is None or b is None or a.buffer or b.buffer) and IS_SMALL[x1._shape]:
        if IS_SMALL[x2._shape] and (result := step(x1, x2)) is not None:
            return general(x1, x2) if result is NotImplemented else result
    if a is None: a = x1._storage.read(x1._layout)
    if b is None: b = x2._storage.read(x2._layout)
    faults = a.faults if a.faults is b.faults else merged(a.faults, b.faults)
    shape = a.shape if a.shape == b.shape else broadcast(op, a.shape, b.shape)
    since = a.since if a.since < b.since else b.since
    args = a, b
elif type({other}) in with_numbers:
    context, op, pack, steps = with_numbers[type({other})].get({x}._dtype, UNKNOWN_WITH_NUMBER)
    if context is not {x}._context: return learn({x}, {other}, general(x1, x2))
    try: b = pack({other})
    except (struct.error, OverflowError): b = None
    if b is None: return general(x1, x2)
    a = {x}._node
    if (a is None or a.buffer) and IS_SMALL[{x}._shape]:
        if (result := steps[{side}]({x}, b)) is not None:
            return general(x1, x2) if result is NotImplemented else result
    if a is None: a = {x}._storage.read({x}._layout)
    shape, since, faults = a.shape, a.since, a.faults
    args = {args}
else: return general(x1, x2)
"""

# This is `Array._of(context, record(...))` in half the time. A call to it would add a tenth.
_RECORD: Final = """\
now = CLOCK[0]
if since > now: since = now
if now - since >= MAX_WEIGHT or 0 in shape:
    return Array._of(context, record(context, op, args, shape, op.result))
CLOCK[0] = now + 1.0
node, array = allocate(Node), allocate({cls})
node.op = op
node.args = args
node.since = since
node.faults = faults
node.buffer = None
node.shape = array._shape = shape
node.dtype = array._dtype = op.result
node.keep = 0
if UNDER_PRESSURE: note(node)
array._context = context
array._node = node
array._is_scalar = not shape
return array
"""


@lru_cache(maxsize=1024)
def broadcast(rule: Map, *shapes: Shape) -> Shape:
    """Return the shape of a rule's result. It may exceed the device, as a reduction's input."""
    return checked_shape(rule.name, broadcast_shapes(rule.name, *shapes), rule.result)


_OPTIONS: Final = ("out", "where", "dtype", "casting", "order")
_LISTED: Final = ", ".join(_OPTIONS)

# Keyword-only parameters, or `**options`, would keep Python from its quickest kind of call.
_DEFAULTS: Final = ", ".join(f"{name}=None" for name in _OPTIONS)


def _given(*values: Any) -> dict[str, Any]:
    return {name: value for name, value in zip(_OPTIONS, values) if value is not None}


_SCOPE: Final = {
    "__name__": __name__,
    "Array": Array,
    "CLOCK": CLOCK,
    "IS_SMALL": IS_SMALL,
    "MAX_WEIGHT": MAX_WEIGHT,
    "Node": Node,
    "UNDER_PRESSURE": UNDER_PRESSURE,
    "UNKNOWN": (None,) * 3,
    "UNKNOWN_WITH_NUMBER": (None,) * 4,
    "allocate": object.__new__,
    "broadcast": broadcast,
    "computing": computing,
    "given": _given,
    "merged": merged,
    "note": note,
    "record": record,
    "struct": struct,
}


def _type_tests(x: str, public: type[Array] | None) -> tuple[str, str]:
    """Return the text that tests whether `x` is an array, and the text of its type if so."""
    if public is None:
        return f"isinstance({x}, Array)", f"type({x})"
    return f"type({x}) is Public", "Public"


def _define(
    operands: str, lines: Lines, public: type[Array] | None, **scope: Any
) -> Callable[..., Any]:
    """Return a function of its operands, or given the public array type, one for users.

    That leaves `out` and other options to `general`. It wins back the time that they cost by
    knowing the arrays' own type, and not only its base.
    """
    if public is None:
        return define_on_first_call(f"{operands}, /", operands, lines, **_SCOPE, **scope)

    def with_options() -> list[str]:
        are_given = " or ".join(f"{name} is not None" for name in _OPTIONS)
        return [f"if {are_given}: return general({operands}, **given({_LISTED}))", *lines()]

    parameters, names = f"{operands}, /, {_DEFAULTS}", f"{operands}, {_LISTED}"
    return define_on_first_call(parameters, names, with_options, Public=public, **_SCOPE, **scope)


def unary(
    resolve: Resolve, general: Callable[[Any], Any], *, public: type[Array] | None = None
) -> Callable[[Any], Any]:
    """Return a quicker `general`."""

    def lines() -> list[str]:
        is_array, cls = _type_tests("x", public)
        body = _UNARY + _RECORD.format(cls=cls)
        return [f"if not {is_array}: return general(x)", *body.splitlines()]

    return _define("x", lines, public, general=general, known={}, resolve=resolve)


def binary(resolve: Resolve, general: Binary, *, public: type[Array] | None = None) -> Binary:
    """Return a quicker `general`, either of whose operands may be the array."""

    def lines() -> list[str]:
        is_first_array, first_type = _type_tests("x1", public)
        is_second_array, second_type = _type_tests("x2", public)
        return [
            f"if {is_first_array}:",
            *(f"    {line}" for line in _with_array("x1", "x2", first_type, is_first=True)),
            f"if not {is_second_array}: return general(x1, x2)",
            *_with_array("x2", "x1", second_type, is_first=False),
        ]

    return _binary(lines, resolve, general, public)


def method(resolve: Resolve, general: Binary, *, is_reflected: bool) -> Binary:
    """Return a quicker `general`, which is an array's operator."""

    def lines() -> list[str]:
        if is_reflected:
            return ["x1, x2 = x2, x1", *_with_array("x2", "x1", "type(x2)", is_first=False)]
        return _with_array("x1", "x2", "type(x1)", is_first=True)

    return _binary(lines, resolve, (lambda x1, x2: general(x2, x1)) if is_reflected else general)


def in_place(name: str, resolve: Resolve, forward: Binary, general: Binary) -> Binary:
    """Return a quicker `general`, which is an in-place operator. `forward` is the plain one."""
    known: dict[tuple[Any, ...], tuple[Any, Step]] = {}

    def learn(x: Array, other: Any, key: tuple[Any, ...]) -> tuple[Any, Step]:
        op = resolve(x._context, x, other)
        if type(other) is type(x):
            return known.setdefault(key, (None, writing(x._context, op, x._dtype, "ab")))
        pack = quick_packer(op.operands[1])
        return known.setdefault(key, (pack, writing(x._context, op, x._dtype, "an")))

    def operator(x: Array, other: Any, /) -> Any:
        if x._is_scalar:
            return forward(x, other)
        kind = type(other)
        if kind is type(x):
            is_usual = other._dtype is x._dtype and other._context is x._context
        else:
            is_usual = kind in QUICK_NUMBERS
        if not is_usual:
            return general(x, other)
        if x._node is None and IS_SMALL[x._shape] and not (0 in x._layout[1] and x._is_broadcast()):
            key = x._context, x._dtype, kind
            pack, step = known.get(key) or learn(x, other, key)
            operand = other if kind is type(x) else packed(pack, other)
            if operand is not None and step(x, x._layout, operand):
                return x
        return x._store_result(name, forward(x, other))

    return operator


def _with_array(x: str, other: str, cls: str, *, is_first: bool) -> list[str]:
    """Return the lines for a call in which `x` is an array, and the op's first operand or not."""
    args = "a, b" if is_first else "b, a"
    text = (_BINARY + _RECORD).format(x=x, other=other, cls=cls, args=args, side=int(not is_first))
    return text.splitlines()


def _binary(
    lines: Lines, resolve: Resolve, general: Binary, public: type[Array] | None = None
) -> Binary:
    with_arrays: dict[DType, tuple[Any, ...]] = {}
    with_numbers: dict[type, dict[DType, tuple[Any, ...]]] = {kind: {} for kind in QUICK_NUMBERS}

    def learn(x: Array, other: Any, result: Any) -> Any:
        is_array = isinstance(other, Array)
        if not is_array or other._dtype is x._dtype:
            op = resolve(x._context, x, other)
            first, second = op.operands
            step = partial(computing, x._context, op, x._dtype)
            if first == second and is_array:
                with_arrays[x._dtype] = x._context, op, step("ab")
            elif first == second and (pack := quick_packer(first)):
                with_numbers[type(other)][x._dtype] = x._context, op, pack, (step("an"), step("na"))
        return result

    rules = {"with_arrays": with_arrays, "with_numbers": with_numbers, "learn": learn}
    return _define("x1, x2", lines, public, **rules, general=general)

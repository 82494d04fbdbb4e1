"""Records the commonest elementwise calls in about a microsecond.

Each function here wraps a general one. It remembers the rule that a call's dtypes resolved to,
and next time builds the node directly. Anything unusual goes to the general function.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from xpdispatch.backends.opencl.engine.budget import MAX_WEIGHT, UNDER_PRESSURE, record
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import CLOCK, Node
from xpdispatch.backends.opencl.graph.ops import Map
from xpdispatch.backends.opencl.ops.arguments import quick_packer
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.sizes import checked_shape
from xpdispatch.plugin import broadcast_shapes

Resolve: TypeAlias = Callable[..., Map]
"""Gives the node op for a context and operands."""

_allocate = object.__new__


@lru_cache(maxsize=1024)
def broadcast(rule: Map, *shapes: Shape) -> Shape:
    """Return the shape of a rule's result. It may exceed the device, as a reduction's input."""
    return checked_shape(rule.name, broadcast_shapes(rule.name, *shapes), rule.result)


def _result(x: Array, op: Map, args: tuple[Any, ...], shape: Shape, a: Node, b: Node) -> Array:
    """Return `Array._of(x._context, record(...))` in half the time, given the nodes in `args`."""
    now = CLOCK[0]
    since = a.since if a.since < b.since else b.since
    if now - since >= MAX_WEIGHT or UNDER_PRESSURE or 0 in shape:
        return Array._of(x._context, record(x._context, op, args, shape, op.result))
    CLOCK[0] = now + 1
    node, array = _allocate(Node), _allocate(type(x))
    node.op = op
    node.args = args
    node.since = since if since < now else now
    node.faults = a.faults if a.faults is b.faults else merged(a.faults, b.faults)
    node.buffer = None
    node.shape = array._shape = shape
    node.dtype = array._dtype = op.result
    node.keep = 0
    array._context = x._context
    array._node = node
    array._is_scalar = not shape
    return array


def unary(resolve: Resolve, general: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a quicker `general`."""
    known: dict[Any, tuple[Any, ...]] = {}

    def function(x: Any, /) -> Any:
        if isinstance(x, Array):
            context, op = known.get(x._dtype, (None, None))
            if context is not x._context:
                known[x._dtype] = x._context, resolve(x._context, x)
            else:
                a = x._node or x._storage.read(x._layout)
                return _result(x, op, (a,), a.shape, a, a)
        return general(x)

    return function


def binary(
    resolve: Resolve, general: Callable[[Any, Any], Any], *, is_reflected: bool = False
) -> Callable[[Any, Any], Any]:
    """Return a quicker `general`. A reflected one gets its operands in reverse order."""
    with_arrays: dict[Any, tuple[Any, ...]] = {}
    with_numbers: dict[type, dict[Any, tuple[Any, ...]]] = {float: {}, int: {}}
    unknown = (None, None, None)

    def learn(x: Array, other: Any, result: Any) -> Any:
        is_array = isinstance(other, Array)
        if not is_array or other._dtype is x._dtype:
            op = resolve(x._context, x, other)
            first, second = op.operands
            pack = quick_packer(first)
            if first == second and (pack or is_array):
                rules = with_arrays if is_array else with_numbers[type(other)]
                rules[x._dtype] = x._context, op, pack
        return result

    def function(x1: Any, x2: Any, /) -> Any:
        if type(x1) is type(x2) and isinstance(x1, Array):
            context, op, _ = with_arrays.get(x1._dtype, unknown)
            if x1._dtype is not x2._dtype or not context is x1._context is x2._context:
                return learn(x1, x2, general(x1, x2))
            a = x1._node or x1._storage.read(x1._layout)
            b = x2._node or x2._storage.read(x2._layout)
            shape = a.shape if a.shape == b.shape else broadcast(op, a.shape, b.shape)
            return _result(x1, op, (b, a) if is_reflected else (a, b), shape, a, b)
        x, number = (x1, x2) if isinstance(x1, Array) else (x2, x1)
        rules = with_numbers.get(type(number))
        if rules is None or not isinstance(x, Array):
            return general(x1, x2)
        context, op, pack = rules.get(x._dtype, unknown)
        if context is not x._context:
            return learn(x, number, general(x1, x2))
        a = x._node or x._storage.read(x._layout)
        try:
            packed = pack(number)
        except (struct.error, OverflowError):
            return general(x1, x2)
        is_array_first = (x is x2) if is_reflected else (x is x1)
        return _result(x, op, (a, packed) if is_array_first else (packed, a), a.shape, a, a)

    return function

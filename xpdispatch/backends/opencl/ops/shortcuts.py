"""Records the commonest elementwise calls in about a microsecond.

Each function here wraps a general one. It remembers the rule that a call's dtypes resolved to,
and next time builds the node directly. Anything unusual goes to the general function.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias
from weakref import ref

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.engine.pending import MAX_DEPTH, RECORDED
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import Node, Rule
from xpdispatch.backends.opencl.ops.arguments import quick_packer
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.plugin import broadcast_shapes

Resolve: TypeAlias = Callable[..., tuple[str, Rule]]
"""Gives the node op for a context and operands."""

broadcast = lru_cache(maxsize=1024)(broadcast_shapes)

_allocate = object.__new__
_forget = RECORDED.pop


def _result(context: Context, op: Any, args: tuple[Any, ...], shape: Shape, depth: int) -> Array:
    # This is `Array._of(context, record(...))`, without the three calls that would double its time.
    node, array = _allocate(Node), _allocate(Array)
    node.op = op
    node.args = args
    node.depth = depth + 1
    node.buffer = None
    node.offset = 0
    node.keep = False
    node.shape = array._shape = shape
    node.dtype = array._dtype = op[1].result
    array._node = node
    array._context = RECORDED[ref(node, _forget)] = context
    return array


def unary(resolve: Resolve, general: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a quicker `general`."""
    known: dict[Any, tuple[Any, ...]] = {}

    def function(x: Any, /) -> Any:
        if type(x) is Array:
            context, op = known.get(x._dtype, (None, None))
            if context is not x._context:
                known[x._dtype] = x._context, resolve(x._context, x)
            elif (a := x._node or x._read()).depth < MAX_DEPTH and 0 not in a.shape:
                return _result(x._context, op, (a,), a.shape, a.depth)
        return general(x)

    return function


def binary(
    resolve: Resolve, general: Callable[[Any, Any], Any], *, is_reflected: bool = False
) -> Callable[[Any, Any], Any]:
    """Return a quicker `general`. A reflected one gets its operands in reverse order."""
    known: dict[Any, dict[Any, tuple[Any, ...]]] = {Array: {}, float: {}, int: {}}
    with_arrays, unknown = known[Array], (None, None, None)

    def learn(x: Array, other: Any) -> None:
        op = resolve(x._context, x, other)
        first, second = op[1].operands
        pack = quick_packer(first)
        if first == second and (pack or type(other) is Array):
            known[type(other)][x._dtype] = x._context, op, pack

    def function(x1: Any, x2: Any, /) -> Any:
        if type(x1) is not Array:
            if type(x2) is not Array or type(x1) not in (float, int):
                return general(x1, x2)
            x, other, is_first = x2, x1, is_reflected
        else:
            x, other, is_first = x1, x2, not is_reflected
        kind = type(other)
        if kind is Array:
            if x._dtype is not other._dtype or x._context is not other._context:
                return general(x1, x2)
            context, op, pack = with_arrays.get(x._dtype, unknown)
        elif kind is float or kind is int:
            context, op, pack = known[kind].get(x._dtype, unknown)
        else:
            return general(x1, x2)
        if context is not x._context:
            result = general(x1, x2)
            learn(x, other)
            return result
        a = x._node or x._read()
        shape, depth = a.shape, a.depth
        if kind is Array:
            b = other._node or other._read()
            if b.depth > depth:
                depth = b.depth
            if b.shape != shape:
                shape = broadcast(op[1].name, x1._shape, x2._shape)
        else:
            try:
                b = pack(other)
            except (struct.error, OverflowError):
                return general(x1, x2)
        if depth >= MAX_DEPTH or 0 in shape:
            return general(x1, x2)
        return _result(context, op, (a, b) if is_first else (b, a), shape, depth)

    return function

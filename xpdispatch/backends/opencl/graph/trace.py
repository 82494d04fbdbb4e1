"""Flattens pending work into a list of nodes and the key of its plan."""

from __future__ import annotations

from collections.abc import Iterable
from operator import gt
from sys import getrefcount
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.dtypes import BOOL
from xpdispatch.backends.opencl.graph.node import Node, stored


class Trace(NamedTuple):
    """Everything that some targets depend on."""

    nodes: list[Any]
    """The targets, and then the other nodes in the order that they were found."""
    scalars: list[bytes]
    """The scalar arguments of those nodes, in the same order."""
    held: tuple[bool, ...]
    """For each node, whether anything outside this trace refers to it."""
    structure: tuple[Any, ...]
    """Equal for two traces only if they differ in nothing but data, scalars and the
    offsets of views on stored nodes."""


def _walk(nodes: list[Node]) -> tuple[list[Any], list[bytes], list[int]]:
    """Extend `nodes` with all that they need, and count the references that this explains."""
    index = {nodes[0]: 0} if len(nodes) == 1 else {node: i for i, node in enumerate(nodes)}
    count = len(nodes)
    references = [_OWN_REFERENCES] * count
    first_reference = _OWN_REFERENCES + 1
    structure: list[Any] = [count]
    scalars: list[bytes] = []
    for node in nodes:
        structure.append(node.op)
        if node.buffer is not None:
            continue
        for arg in node.args:
            if type(arg) is bytes:
                scalars.append(arg)
                structure.append(-1)
            elif arg in index:
                structure.append(i := index[arg])
                references[i] += 1
            else:
                structure.append(count)
                index[arg] = count
                count += 1
                nodes.append(arg)
                references.append(first_reference)
        if node.keep:
            structure.append("keep")
        if node.offset and node.args[0].buffer is None:
            structure.append(("offset", node.offset))
    return structure, scalars, references


def _own_references() -> int:
    """Measure the references that `trace` itself holds: Python versions differ."""
    nodes = [stored(None, (), BOOL)]
    return next(map(getrefcount, nodes))


_OWN_REFERENCES = _own_references()


def trace(targets: Iterable[Node]) -> Trace:
    """Trace distinct nodes.

    Reference counts tell what the program can still read, at no cost while recording. A
    stray reference only makes a value look wanted, which is safe.
    """
    nodes = list(targets)
    structure, scalars, references = _walk(nodes)
    held = tuple(map(gt, map(getrefcount, nodes), references))
    return tuple.__new__(Trace, (nodes, scalars, held, tuple(structure)))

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
    has_faults: bool


def _walk(nodes: list[Node], known: int) -> tuple[list[Any], list[bytes], list[int], bool]:
    index = {node: i for i, node in enumerate(nodes)}
    references = [known] * len(nodes)
    structure: list[Any] = [len(nodes)]
    scalars: list[bytes] = []
    note = structure.append
    has_faults = False
    for node in nodes:
        note(node.op)
        if node.buffer is not None:
            if node.faults:
                has_faults = True
            continue
        for arg in node.args:
            if arg.__class__ is bytes:
                scalars.append(arg)
                note(-1)
            elif arg in index:
                i = index[arg]
                references[i] += 1
                note(i)
            else:
                index[arg] = i = len(nodes)
                nodes.append(arg)
                references.append(known + 1)
                note(i)
        if node.keep:
            note("keep")
        if node.offset and node.args[0].buffer is None:
            note(("offset", node.offset))
    return structure, scalars, references, has_faults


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
    structure, scalars, references, has_faults = _walk(nodes, _OWN_REFERENCES)
    held = tuple(map(gt, map(getrefcount, nodes), references))
    return Trace(nodes, scalars, held, tuple(structure), has_faults)

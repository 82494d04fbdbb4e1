"""Flattens pending work into a list of nodes and the key of its plan."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import PRODUCT, VIEW
from xpdispatch.backends.opencl.graph.ownership import are_held


class Trace(NamedTuple):
    """Everything that some targets depend on."""

    nodes: list[Any]
    """The targets, and then the other nodes in the order that they were found."""
    scalars: list[bytes]
    """The scalar arguments of those nodes, in the same order."""
    held: tuple[bool, ...]
    """For each node, whether anything outside this trace refers to it."""
    structure: tuple[Any, ...]
    """The number of targets, and then the ops, the dtypes and how they are connected."""
    sizes: tuple[Any, ...]
    """`sizes_of` each node whose op is sized."""
    products: tuple[Any, ...]
    """The families of the products, which have sizes of their own."""

    @property
    def target_count(self) -> int:
        """How many of the first nodes are targets."""
        count: int = self.structure[0]
        return count


def sizes_of(node: Node) -> tuple[Any, ...]:
    """Return a node's shape, geometry and offset. That of a view on a stored node counts as 0."""
    has_fixed_offset = node.op is VIEW and node.args[0].buffer is None
    return node.shape, node.geometry, node.offset if has_fixed_offset else 0


def _walk(nodes: list[Node]) -> tuple[list[int], list[bytes], list[Any], list[Any], list[Any]]:
    """Extend `nodes` with all that they need, and count the references that this explains."""
    index = {nodes[0]: 0} if len(nodes) == 1 else {node: i for i, node in enumerate(nodes)}
    count = len(nodes)
    references = [0] * count
    structure: list[Any] = [count]
    scalars: list[bytes] = []
    sizes, products = [], []
    for node in nodes:
        op = node.op
        structure.append(op)
        if op.is_sized:
            structure.append(node.dtype)
            sizes.append(sizes_of(node))
            if node.buffer is not None:
                continue
            if op is PRODUCT:
                products.append(node.family)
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
                references.append(1)
        if node.keep:
            structure.append(-1 - node.keep)
    return references, scalars, structure, sizes, products


def trace(targets: Iterable[Node]) -> Trace:
    """Trace distinct nodes."""
    nodes = list(targets)
    references, scalars, structure, sizes, products = _walk(nodes)
    held = are_held(nodes, references)
    fields = (nodes, scalars, held, tuple(structure), tuple(sizes), tuple(products))
    return tuple.__new__(Trace, fields)

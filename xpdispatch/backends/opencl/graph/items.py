"""The planner's copy of a trace: structure and costs, with no data."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from math import prod
from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import MAP, PRODUCT, REDUCE, STORED, VIEW, Rule
from xpdispatch.backends.opencl.graph.trace import Trace
from xpdispatch.backends.opencl.traits import Traits

MAX_COST: Final = 192
"""The cost of one kernel's arithmetic, in additions. It bounds build time and registers."""

SCALAR_COST: Final = 3
"""Charged for each real scalar, so that `MAX_COST` bounds a kernel's arguments too."""

MAX_INPUTS: Final = 12
"""The arrays that one expression may read, which leaves arguments for its outputs."""

_SIMPLE: Final = {
    *("add", "subtract", "multiply", "negative", "positive", "square", "abs", "astype", "where"),
    *("maximum", "minimum", "real", "imag", "conj", "complex"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *("logical_and", "logical_or", "logical_xor", "logical_not"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert"),
}
"""The ops that cost about as much as an addition."""

_PHILOX_COST: Final = 40
"""Ten rounds of two wide products and two three-way XORs."""

_COMPLEX_COSTS: Final = {
    **dict.fromkeys(("exp", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh"), 40),
    **dict.fromkeys(("log", "log1p", "log2", "log10", "atan", "atanh"), 48),
    **dict.fromkeys(("asin", "acos", "asinh", "acosh"), 72),
    "pow": 160,
}
"""The complex functions that lower to several real ones, and to 40 to 300 instructions."""


@dataclass(eq=False)
class Item:
    """A node as the planner sees it."""

    index: int
    op: tuple[Any, ...]
    shape: Shape
    dtype: DType
    size: int
    held: bool
    keep: bool
    offset: int
    args: list[Item | int] = field(default_factory=list)
    """A scalar argument is its position in the trace's scalars."""
    children: list[Item] = field(default_factory=list)
    is_input: bool = False
    """Stored already, or a view of a stored node."""
    is_cut: bool = False
    """Must be stored, because fusing through it would make a kernel too large."""
    own_cost: int = 0
    cone: int = 0
    """One bit for each unit of cost of this item and the pending items that it needs."""
    inputs: frozenset[Item] = frozenset()
    """What those items read."""
    terms: tuple[Item, ...] = ()
    """For a sum that has become a product, the two that it stands for. No kernel meets them."""

    @property
    def kind(self) -> str:
        """The first word of the op."""
        kind: str = self.op[0]
        return kind

    @property
    def cost(self) -> int:
        """The cost of computing one element from stored data."""
        return self.cone.bit_count()

    @property
    def nbytes(self) -> int:
        """The size of the buffer that would hold this item."""
        return self.size * self.dtype.itemsize


def _rule_cost(rule: Rule) -> int:
    cost = 1 if rule.name in _SIMPLE else _PHILOX_COST if rule.name == "philox" else 6
    is_complex = any(dtype.kind == "c" for dtype in rule.operands)
    return _COMPLEX_COSTS.get(rule.name, 4 * cost) if is_complex else cost


def _own_cost(item: Item) -> int:
    if item.kind in (REDUCE, PRODUCT):
        return 8
    scalars = len(item.args) - len(item.children)
    dtypes = item.op[1].operands if item.kind == MAP else (item.dtype,)
    if any(dtype.kind == "c" for dtype in dtypes):
        scalars *= 2
    return SCALAR_COST * scalars + (_rule_cost(item.op[1]) if item.kind == MAP else 0)


def _measure(item: Item, own_bits: int) -> None:
    """Fill in an item's cone, cutting its costliest arguments until a kernel can hold it."""
    while True:
        item.cone, item.inputs = own_bits, frozenset()
        fused = []
        for child in item.children if item.kind != PRODUCT else ():
            if child.is_input or child.is_cut:
                item.inputs |= {child}
            else:
                item.cone |= child.cone
                item.inputs |= child.inputs
                fused.append(child)
        if item.cost <= MAX_COST and len(item.inputs) <= MAX_INPUTS:
            return
        max(fused, key=lambda c: c.cost / MAX_COST + len(c.inputs) / MAX_INPUTS).is_cut = True


def _join_products(items: list[Item], targets: int, traits: Traits) -> None:
    """Make one product of `a @ b + c @ d`, where nothing else needs the terms."""
    uses = Counter(child for item in items for child in item.children)

    def is_term(child: Item, total: Item) -> bool:
        is_private = uses[child] == 1 and not child.held and child.index >= targets
        is_alike = (child.shape, child.dtype) == (total.shape, total.dtype)
        return child.kind == PRODUCT and is_private and is_alike

    for item in items:
        name = item.op[1].name if item.kind == MAP else None
        if name in ("add", "subtract") and sum(is_term(c, item) for c in item.children) == 2:
            first, second = item.children
            both = first.op[1].summed_with(second.op[1], traits, is_subtracted=name == "subtract")
            if both is not None:
                item.op, item.terms = (PRODUCT, both, item.shape), (first, second)
                item.children = first.children + second.children
                item.args = [*item.children]


def describe(traced: Trace, traits: Traits | None = None) -> list[Item]:
    """Return a trace's items, each after its arguments. Given a device, products may be joined."""
    items = {
        node: Item(
            i, node.op, node.shape, node.dtype, prod(node.shape), held, node.keep, node.offset
        )
        for i, (node, held) in enumerate(zip(traced.nodes, traced.held, strict=True))
    }
    scalars = iter(range(len(traced.scalars)))
    for node, item in items.items():
        item.args = [next(scalars) if isinstance(a, bytes) else items[a] for a in node.args]
        item.children = [arg for arg in item.args if isinstance(arg, Item)]
        viewed = item.children[0] if item.kind == VIEW else item
        item.is_input = viewed.kind == STORED
    if traits is not None:
        _join_products([*items.values()], traced.structure[0], traits)

    ordered: dict[Item, None] = {}
    used_bits = 0

    def visit(item: Item) -> None:
        nonlocal used_bits
        if item in ordered:
            return
        for child in item.children:
            visit(child)
        ordered[item] = None
        if not item.is_input:
            item.own_cost = _own_cost(item)
            _measure(item, ((1 << item.own_cost) - 1) << used_bits)
            used_bits += item.own_cost

    joined = {term for item in items.values() for term in item.terms}
    for item in items.values():
        if item not in joined:
            visit(item)
    return list(ordered)

"""The planner's copy of a trace: structure, sizes and costs, with no data."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import prod
from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.ops import (
    GATHER,
    JOIN,
    PRODUCT,
    STORED,
    VIEW,
    Call,
    Compound,
    Map,
    Reduce,
)
from xpdispatch.backends.opencl.graph.trace import Trace
from xpdispatch.backends.opencl.runtime.traits import Traits

MAX_COST: Final = 4800
"""The cost of one kernel's arithmetic, in additions. It bounds the time of a build."""

MAX_INPUTS: Final = 12
"""The buffers that one expression may read, which leaves arguments for its outputs."""

CHEAP: Final = 5
"""The cost of one op with a scalar."""

_MAX_JOIN_DEPTH: Final = 4
"""The joins that a kernel may see through, each by way of a view in the next, as in a 4-d `pad`.

Every level can multiply the pieces, and with them the time of planning and of a build.
"""

_SCALAR_COST: Final = 3
"""Charged for each real scalar, which takes a word of the kernel's arguments."""

_SCALING_COST: Final = 150
"""Of a complex division by a scalar, much of which is the same for every element."""

_SIMPLE: Final = {
    *("add", "subtract", "multiply", "negative", "positive", "square", "abs", "astype", "where"),
    *("maximum", "minimum", "real", "imag", "conj", "complex", "wrap_index"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *("logical_and", "logical_or", "logical_xor", "logical_not"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert"),
}
"""The ops that cost about as much as an addition."""

_LONG_FORMULAS: Final = {"philox": 400, "floor_divide": 24, "remainder": 24, "ldexp": 24}
"""The real functions that lower to many instructions."""

_COMPLEX_COSTS: Final = {
    **dict.fromkeys(("exp", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh"), 1000),
    **dict.fromkeys(("log", "log1p", "log2", "log10", "atan", "atanh"), 1200),
    **dict.fromkeys(("asin", "acos", "asinh", "acosh"), 1800),
    "divide": 600,
    "pow": 4000,
}
"""The complex functions that lower to several real ones, and to 40 to 300 instructions."""


@dataclass(eq=False)
class Item:
    """A node as the planner sees it."""

    index: int
    op: Any
    dtype: DType
    held: bool
    keep: int
    family: Any = None
    shape: Shape = ()
    geometry: tuple[Any, ...] = ()
    offset: int = 0
    """Of a view. That of a view on a stored node is an argument, and no part of the plan."""
    size: int = 0
    args: list[Item | int] = field(default_factory=list)
    """A scalar argument is its position in the trace's scalars."""
    children: list[Item] = field(default_factory=list)
    is_input: bool = False
    """Stored already, or a view of a stored node."""
    is_cut: bool = False
    """Must be stored, because fusing through it would make a kernel too large."""
    own_cost: int = 0
    cost: int = 0
    """Of computing one element from stored data."""
    is_cheap: bool = True
    """Whether that is so little that it is computed again, rather than stored."""
    needs: int = 0
    """A bit for this item, and for each pending item that it would be computed from."""
    inputs: frozenset[Item] = frozenset()
    """What those items read."""
    join_depth: int = 0
    """1 if they include a join, and 1 more for each view through which that is seen."""
    summands: tuple[Item, ...] = ()
    """For a sum that has become a product, the two that it stands for. No kernel meets them."""

    @property
    def base(self) -> Item:
        """The item that this is a view of, or else itself."""
        return self.children[0] if self.op is VIEW else self

    @property
    def is_anchor(self) -> bool:
        """Whether it is a reduction or a product, around whose loops a kernel is built."""
        return self.op is PRODUCT or type(self.op) is Reduce

    @property
    def nbytes(self) -> int:
        """The size of the buffer that would hold this item."""
        return self.size * self.dtype.itemsize


def formula_cost(op: Map) -> int:
    """Return about how many additions take as long to build."""
    if isinstance(op, Compound):
        return sum(formula_cost(part) for part, _ in op.parts)
    cost = 1 if op.name in _SIMPLE else _LONG_FORMULAS.get(op.name, 6)
    is_complex = any(dtype.kind == "c" for dtype in op.operands)
    return _COMPLEX_COSTS.get(op.name, 4 * cost) if is_complex else cost


def _own_cost(item: Item) -> int:
    if isinstance(item.op, Reduce | Call):
        return 8
    if item.op in (JOIN, GATHER):
        return len(item.children) - 1
    is_map = isinstance(item.op, Map)
    scalars = len(item.args) - len(item.children)
    if any(dtype.kind == "c" for dtype in (item.op.operands if is_map else (item.dtype,))):
        scalars *= 2
    if is_map and item.op.name == "divide" and isinstance(item.args[1], int):
        return _SCALAR_COST * scalars + min(formula_cost(item.op), _SCALING_COST)
    return _SCALAR_COST * scalars + (formula_cost(item.op) if is_map else 0)


def _measure(item: Item, by_cost: dict[int, int]) -> None:
    """Find what an item needs, cutting its costliest arguments until a kernel can hold it.

    `by_cost` has, for each cost, a bit for each item that has it.
    """
    while True:
        item.needs, item.inputs = 1 << item.index, frozenset()
        fused = []
        for child in () if type(item.op) is Call else item.children:
            if child.is_input or child.is_cut:
                item.inputs |= {child}
            else:
                item.needs |= child.needs
                item.inputs |= child.inputs
                fused.append(child)
        item.cost = sum(cost * (bits & item.needs).bit_count() for cost, bits in by_cost.items())
        buffers = {each.base if each.is_input else each for each in item.inputs}
        if not fused or (item.cost <= MAX_COST and len(buffers) <= MAX_INPUTS):
            return
        max(fused, key=lambda c: c.cost / MAX_COST + len(c.inputs) / MAX_INPUTS).is_cut = True


def _limit_join_depth(item: Item) -> None:
    """Find an item's `join_depth`. A view that would be too deep cuts what it is a view of."""
    if item.op is VIEW and item.base.join_depth > _MAX_JOIN_DEPTH:
        item.base.is_cut = True
    below = max((child.join_depth for child in item.children if not child.is_cut), default=0)
    item.join_depth = below + (item.op is VIEW) if below else int(item.op is JOIN)


def _join_products(items: list[Item], targets: int, traits: Traits) -> None:
    """Make one product of `a @ b + c @ d`, where nothing else needs the terms."""
    uses = Counter(child for item in items for child in item.children)

    def is_summand(child: Item, total: Item) -> bool:
        is_private = uses[child] == 1 and not child.held and child.index >= targets
        is_product = child.op is PRODUCT and not child.summands
        return (
            is_product and is_private and (child.shape, child.dtype) == (total.shape, total.dtype)
        )

    for item in items:
        name = item.op.name if type(item.op) is Map else None
        if name in ("add", "subtract") and sum(is_summand(c, item) for c in item.children) == 2:
            first, second = item.children
            both = first.family.summed_with(second.family, traits, is_subtracted=name == "subtract")
            if both is not None:
                item.op, item.family, item.geometry = PRODUCT, both, first.geometry
                item.summands, item.children = (first, second), first.children + second.children
                item.args = [*item.children]


def _in_order(items: list[Item]) -> list[Item]:
    """Return the items, each after its arguments."""
    ordered: dict[Item, None] = {}
    stack = [(item, False) for item in reversed(items)]
    while stack:
        item, is_ready = stack.pop()
        if is_ready:
            ordered[item] = None
        elif item not in ordered:
            stack += [(item, True), *((child, False) for child in reversed(item.children))]
    return list(ordered)


def _broadcast(shapes: list[Shape]) -> Shape:
    longest = max(shapes, key=len)
    result = [*longest]
    for shape in shapes:
        for axis in range(-len(shape), 0):
            if result[axis] == 1:
                result[axis] = shape[axis]
    return tuple(result)


def describe(traced: Trace, traits: Traits | None = None) -> list[Item]:
    """Return a trace's items, each after its arguments. Given a device, products may be joined.

    Every size is taken from `traced.sizes`, whose integers may be symbolic.
    """
    items = {
        node: Item(i, node.op, node.dtype, held, node.keep)
        for i, (node, held) in enumerate(zip(traced.nodes, traced.held, strict=True))
    }
    scalars, sizes = iter(range(len(traced.scalars))), iter(traced.sizes)
    for node, item in items.items():
        item.args = [next(scalars) if isinstance(a, bytes) else items[a] for a in node.args]
        item.children = [arg for arg in item.args if isinstance(arg, Item)]
        item.is_input = item.base.op is STORED
        if item.op.is_sized:
            item.shape, item.geometry, item.offset = next(sizes)
        if item.op is PRODUCT:
            item.family = node.family
    ordered = _in_order([*items.values()])
    for item in ordered:
        if not item.op.is_sized:
            item.shape = _broadcast([(), *(child.shape for child in item.children)])
        item.size = prod(item.shape)
    if traits is not None and len(traced.products) > 1:
        _join_products(ordered, traced.target_count, traits)
        joined = {summand for item in ordered for summand in item.summands}
        ordered = [item for item in ordered if item not in joined]

    by_cost: dict[int, int] = defaultdict(int)
    for item in ordered:
        if not item.is_input:
            item.own_cost = _own_cost(item)
            by_cost[item.own_cost] |= 1 << item.index
            _limit_join_depth(item)
            _measure(item, by_cost)
            # An element of a join comes from only one of its pieces.
            only_moves = item.op in (JOIN, VIEW) and all(
                c.is_cheap or c.is_cut for c in item.children
            )
            item.is_cheap = only_moves or item.cost <= CHEAP
    return ordered

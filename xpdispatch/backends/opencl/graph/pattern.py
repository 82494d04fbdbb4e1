"""Recognises a trace's structure again, in a third of the time that tracing takes.

A pattern is straight-line Python, written for one structure: it has no loop, builds no key and
hashes nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from xpdispatch.backends.opencl.graph.ops import PRODUCT, VIEW
from xpdispatch.backends.opencl.graph.ownership import OF_A_LOCAL, references
from xpdispatch.backends.opencl.graph.trace import Trace
from xpdispatch.backends.opencl.runtime.straight_line import define, listed

Pattern: TypeAlias = Callable[..., tuple[list[Any], list[bytes], tuple[Any, ...]] | None]
"""Takes distinct targets. If `trace` would find the same structure and holders, it returns the
nodes and scalars that `trace` would. It either compares the sizes too, or returns them."""


def _compared(node: Any, at_any_size: bool) -> dict[str, str]:
    """Return the fields of a node that a trace's key holds, and how to tell that each differs."""
    fields = {"op": "is not"}
    if node.op.is_sized and node.op is not VIEW:  # A view's follows from the rest.
        fields["dtype"] = "is not"
    if node.buffer is None:
        fields["keep"] = "!="
    if at_any_size or not node.op.is_sized:
        return fields
    fields["shape"] = "!="
    if node.op is PRODUCT:
        fields["family"] = "is not"  # An equal one is found by way of a trace.
    elif node.buffer is None:
        fields["geometry"] = "!="
    if _has_fixed_offset(node):
        fields["offset"] = "!="
    return fields


def _has_fixed_offset(node: Any) -> bool:
    return node.op is VIEW and node.args[0].buffer is None


def _sizes(names: dict[Any, str]) -> str:
    """Return the expression for a trace's sizes."""
    sizes = [
        f"({name}.shape, {name}.geometry, {f'{name}.offset' if _has_fixed_offset(node) else 0})"
        for node, name in names.items()
        if node.op.is_sized
    ]
    return listed(sizes)


class Matcher:
    """Writes the lines that give each node and scalar of a trace a name, or else return None."""

    def __init__(self, traced: Trace, *, at_any_size: bool = False) -> None:
        self._at_any_size = at_any_size
        self._is_held = dict(zip(traced.nodes, traced.held, strict=True))
        self.names = {node: f"n{i}" for i, node in enumerate(traced.nodes)}
        self.scalars = [
            f"{name}_{i}"
            for node, name in self.names.items()
            for i, arg in enumerate(node.args)
            if type(arg) is bytes
        ]
        self.scope: dict[str, Any] = {"references": references}

    def lines(
        self, targets: list[Any], only_holder_of: Any = None, args: Mapping[Any, Any] = {}
    ) -> list[str]:
        """Return the lines, which follow those that name the targets.

        The node `only_holder_of` is named already too, and may have just one holder outside the
        graph. Some nodes may be matched with other `args` than they have now.
        """
        uses = Counter([] if only_holder_of is None else [only_holder_of])
        found, lines = [*targets, *uses], []
        known, spare = set(found), set()
        for node in found:
            name, bound, tests = self.names[node], [], []
            lines.append(self._comparison(node))
            for i, arg in enumerate(args.get(node, node.args)):
                if isinstance(arg, bytes):
                    bound.append(f"{name}_{i}")
                    tests.append(f"type({name}_{i}) is not bytes")
                    continue
                uses[arg] += 1
                if arg in known:
                    bound.append(f"again{i}")
                    tests.append(f"again{i} is not {self.names[arg]}")
                    spare.add(f"again{i}")
                else:
                    known.add(arg)
                    found.append(arg)
                    bound.append(self.names[arg])
            lines += [f"{listed(bound)} = {name}.args"] * bool(bound)
            lines += [f"if {' or '.join(tests)}: return None"] * bool(tests)
        lines += [f"del {name}" for name in sorted(spare)]

        # A node that nothing else holds cannot stand in two places: its count would be too high.
        held = [*targets]
        for node in found[len(targets) :]:
            is_held = self._is_held[node] and node is not only_holder_of
            differs, expected = "<=" if is_held else "!=", uses[node] + OF_A_LOCAL
            lines.append(f"if references({self.names[node]}) {differs} {expected}: return None")
            held += [node] * is_held
        if len({(node.op, self._at_any_size or node.shape) for node in held}) < len(held):
            named = ", ".join(map(self.names.__getitem__, held))
            lines.append(f"if len({{{named}}}) < {len(held)}: return None")
        # A scalar has no `op`, where the pattern has a node. Some ops take any number of arguments.
        handler = "except (AttributeError, ValueError): return None"
        return ["try:", *(f"    {line}" for line in lines), handler]

    def _comparison(self, node: Any) -> str:
        name, fields = self.names[node], _compared(node, self._at_any_size)
        self.scope |= {f"{field}_{name}": getattr(node, field) for field in fields}
        tests = [f"{name}.{field} {differs} {field}_{name}" for field, differs in fields.items()]
        return f"if {' or '.join(tests)}: return None"


def pattern_of(traced: Trace, *, at_any_size: bool = False) -> Pattern:
    """Return the pattern of a trace."""
    matcher, count = Matcher(traced, at_any_size=at_any_size), traced.target_count
    lines, names = matcher.lines(traced.nodes[:count]), [*matcher.names.values()]
    sizes = _sizes(matcher.names) if at_any_size else "()"
    lines.append(f"return [{', '.join(names)}], [{', '.join(matcher.scalars)}], {sizes}")
    return define(", ".join(names[:count]), lines, **matcher.scope)

"""Recognises a trace's structure again, in a third of the time that tracing takes.

A pattern is straight-line Python, written for one structure: it has no loop, builds no key and
hashes nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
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


def pattern_of(traced: Trace, *, at_any_size: bool = False) -> Pattern:
    """Return the pattern of a trace."""
    count = traced.target_count
    names = {node: f"n{i}" for i, node in enumerate(traced.nodes)}
    known, uses = set(traced.nodes[:count]), Counter[Any]()
    scope: dict[str, Any] = {"references": references}
    lines: list[str] = []
    scalars: list[str] = []
    spare: set[str] = set()
    for node, name in names.items():
        fields = _compared(node, at_any_size)
        scope |= {f"{field}_{name}": getattr(node, field) for field in fields}
        tests = [f"{name}.{field} {differs} {field}_{name}" for field, differs in fields.items()]
        lines.append(f"if {' or '.join(tests)}: return None")
        args, tests = [], []
        for i, arg in enumerate(node.args):
            if isinstance(arg, bytes):
                scalars.append(f"s{len(scalars)}")
                args.append(scalars[-1])
                tests.append(f"type({scalars[-1]}) is not bytes")
                continue
            uses[arg] += 1
            if arg in known:
                args.append(f"again{i}")
                tests.append(f"again{i} is not {names[arg]}")
                spare.add(f"again{i}")
            else:
                known.add(arg)
                args.append(names[arg])
        lines += [f"{listed(args)} = {name}.args"] * bool(args)
        lines += [f"if {' or '.join(tests)}: return None"] * bool(tests)
    lines += [f"del {name}" for name in sorted(spare)]

    # A node that nothing else holds cannot stand in two places: its count would be too high.
    held = [*traced.nodes[:count]]
    for node, is_held in zip(traced.nodes[count:], traced.held[count:], strict=True):
        differs = "<=" if is_held else "!="
        expected = uses[node] + OF_A_LOCAL
        lines.append(f"if references({names[node]}) {differs} {expected}: return None")
        held += [node] * is_held
    if len({(node.op, at_any_size or node.shape) for node in held}) < len(held):
        lines.append(
            f"if len({{{', '.join(map(names.__getitem__, held))}}}) < {len(held)}: return None"
        )
    sizes = _sizes(names) if at_any_size else "()"
    lines.append(f"return [{', '.join(names.values())}], [{', '.join(scalars)}], {sizes}")
    # A scalar has no `op`, where the pattern has a node. Some ops take any number of arguments.
    handler = "except (AttributeError, ValueError): return None"
    body = ["try:", *(f"    {line}" for line in lines), handler]
    return define(", ".join(list(names.values())[:count]), body, **scope)

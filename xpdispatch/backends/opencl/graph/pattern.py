"""Recognises a trace's structure again, in a third of the time that tracing takes.

A pattern is straight-line Python, written for one structure: it has no loop, builds no key and
hashes nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from sys import getrefcount
from typing import Any, TypeAlias

from xpdispatch.backends.opencl.graph.node import VIEW
from xpdispatch.backends.opencl.graph.trace import Trace

Pattern: TypeAlias = Callable[..., tuple[list[Any], list[bytes]] | None]
"""Takes distinct targets. If `trace` would find the same structure and the same nodes held, it
returns the nodes and scalars that `trace` would."""


def _own_references() -> int:
    """Measure the references of a local variable that is being counted: Python versions differ."""
    local = object()
    return getrefcount(local)


_OWN_REFERENCES = _own_references()


def pattern_of(traced: Trace) -> Pattern:
    """Return the pattern of a trace."""
    count = traced.structure[0]
    names = {node: f"n{i}" for i, node in enumerate(traced.nodes)}
    known, uses = set(traced.nodes[:count]), Counter[Any]()
    scope: dict[str, Any] = {"getrefcount": getrefcount}
    lines, scalars = [], []
    for node, name in names.items():
        scope[f"op_{name}"] = node.op
        tests = [f"{name}.op != op_{name}"]
        if node.buffer is None:
            tests.append(f"{name}.keep is not {node.keep}")
        if node.op[0] == VIEW and node.args[0].buffer is None:
            tests.append(f"{name}.offset != {node.offset}")
        steps = []
        for i, arg in enumerate(node.args):
            place = f"{name}.args[{i}]"
            if isinstance(arg, bytes):
                scalars.append(place)
                tests.append(f"type({place}) is not bytes")
                continue
            uses[arg] += 1
            if arg in known:
                tests.append(f"{place} is not {names[arg]}")
            else:
                known.add(arg)
                steps += [f"if {' or '.join(tests)}: return None"] * bool(tests)
                steps.append(f"{names[arg]} = {place}")
                tests = []
        lines += steps + [f"if {' or '.join(tests)}: return None"] * bool(tests)

    # A node that nothing else holds cannot stand in two places: its count would be too high.
    held = [*traced.nodes[:count]]
    for node, is_held in zip(traced.nodes[count:], traced.held[count:], strict=True):
        differs = "<=" if is_held else "!="
        expected = uses[node] + _OWN_REFERENCES
        lines.append(f"if getrefcount({names[node]}) {differs} {expected}: return None")
        held += [node] * is_held
    if len({node.op for node in held}) < len(held):
        lines.append(
            f"if len({{{', '.join(map(names.__getitem__, held))}}}) < {len(held)}: return None"
        )
    lines.append(f"return [{', '.join(names.values())}], [{', '.join(scalars)}]")
    body = "".join(f"\n        {line}" for line in lines)
    targets = ", ".join(list(names.values())[:count])
    # A scalar has no `op`, where the pattern has a node.
    exec(
        f"def match({targets}):\n    try:{body}\n    except AttributeError:\n        return None",
        scope,
    )
    pattern: Pattern = scope["match"]
    return pattern

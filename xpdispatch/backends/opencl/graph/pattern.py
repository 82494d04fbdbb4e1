"""Recognises a trace's structure again, in a third of the time that tracing takes.

A pattern is straight-line Python, written for one structure: it has no loop, builds no key and
hashes nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from sys import getrefcount
from typing import Any, TypeAlias

from xpdispatch.backends.opencl.graph.node import MAP, VIEW
from xpdispatch.backends.opencl.graph.trace import Trace
from xpdispatch.backends.opencl.straight_line import define, listed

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
    lines: list[str] = []
    scalars: list[str] = []
    spare: set[str] = set()
    for node, name in names.items():
        scope[f"op_{name}"] = node.op
        tests = [f"{name}.op {'is not' if node.op[0] == MAP else '!='} op_{name}"]
        if node.buffer is None:
            tests.append(f"{'not ' * node.keep}{name}.keep")
        if node.op[0] == VIEW and node.args[0].buffer is None:
            tests.append(f"{name}.offset != {node.offset}")
        lines.append(f"if {' or '.join(tests)}: return None")
        # The op fixes the number of arguments.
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
        expected = uses[node] + _OWN_REFERENCES
        lines.append(f"if getrefcount({names[node]}) {differs} {expected}: return None")
        held += [node] * is_held
    if len({node.op for node in held}) < len(held):
        lines.append(
            f"if len({{{', '.join(map(names.__getitem__, held))}}}) < {len(held)}: return None"
        )
    lines.append(f"return [{', '.join(names.values())}], [{', '.join(scalars)}]")
    # A scalar has no `op`, where the pattern has a node.
    body = ["try:", *(f"    {line}" for line in lines), "except AttributeError: return None"]
    return define(", ".join(list(names.values())[:count]), body, **scope)

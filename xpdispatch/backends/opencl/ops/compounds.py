"""Elementwise decompositions, each recorded as one node.

Following one takes the host a few microseconds for each of its ops, which is often longer than its
kernel. So it is followed once for each dtype, on stand-ins, and kept as a `Compound`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final

from xpdispatch.backends.opencl.engine.steps.forms import IS_SMALL
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import FILL, Compound, Map, map_op
from xpdispatch.backends.opencl.ops.arguments import filled
from xpdispatch.backends.opencl.ops.elementwise import record_map
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import OPS, may_decline, overridable_ops

_NAMES: Final = """
    angle bitwise_count cbrt deg2rad degrees divmod exp2 fabs float_power fmax fmin fmod heaviside
    i0 isclose iscomplex isneginf isposinf isreal logaddexp2 modf nan_to_num rad2deg radians rint
    sinc nn.gelu nn.gelu_grad nn.relu_grad nn.sigmoid_grad nn.silu special.digamma special.entr
    special.erfinv special.gamma special.logit special.ndtr special.ndtri special.polygamma
    special.xlogy
"""
"""The ops whose decompositions are elementwise, and never look at a value or a shape."""

_STAND_IN: Final = (1 << 16,)
"""A shape that is too large for a step, so that all the work stays pending."""

_MOST_STEPS: Final = 32
"""On small arrays, so many ops are quicker as steps than as one node, which needs a plan."""


def _kind(name: str, value: Any) -> Any:
    """Return what decides an argument's part in a compound, or None if it can have none.

    A number would become a constant, and so each new one would need a kernel.
    """
    if isinstance(value, Array):
        return value._dtype if value._shape and 0 not in value._shape else None
    is_order = name == "special.polygamma" and type(value) is int
    return (type(value), value) if is_order or type(value) in (bool, str) else None


def _compound(name: str, result: Node, inputs: list[Node]) -> Compound | None:
    """Return the maps between some nodes and a result, if nothing else lies there."""
    # The planner takes long to import, and steps do not need it.
    from xpdispatch.backends.opencl.planner.items import MAX_COST, formula_cost

    places = {node: place for place, node in enumerate(inputs)}
    parts, waiting = [], [result]
    while waiting:
        node = waiting[-1]
        if node.buffer is not None or not (type(node.op) in (Map, Compound) or node.op is FILL):
            return None
        if missing := [arg for arg in node.args if isinstance(arg, Node) and arg not in places]:
            waiting += reversed(missing)  # So that a condition comes before its branches.
        elif waiting.pop() not in places:
            op: Any = map_op("astype", (node.dtype,), node.dtype) if node.op is FILL else node.op
            parts.append((op, tuple(places.get(arg, arg) for arg in node.args)))
            places[node] = len(places)
    rule = Compound(name, tuple(node.dtype for node in inputs), result.dtype, tuple(parts))
    return rule if parts and result.faults is None and 2 * formula_cost(rule) < MAX_COST else None


@lru_cache(maxsize=1024)
def _rules(
    name: str, context: Context, keywords: tuple[str, ...], *kinds: Any
) -> tuple[Compound, ...]:
    """Return a compound for each result of a call, or none. The last arguments have keywords."""
    if any(OPS[each].is_elementwise for each in overridable_ops("opencl")):
        return ()
    values = [
        kind[1] if isinstance(kind, tuple) else filled(name, context, _STAND_IN, 1, kind)
        for kind in kinds
    ]
    inputs = [x._read() for x in values if isinstance(x, Array)]
    count = len(values) - len(keywords)
    decomposition: Any = OPS[name].decomposition
    try:
        result = decomposition(xp, *values[:count], **dict(zip(keywords, values[count:])))
    except (TypeError, ValueError):
        return ()  # The decomposition words the error.
    results = result if isinstance(result, tuple) else (result,)
    if any(x is value for x in results for value in values):  # It works in place.
        return ()
    rules = [_compound(name, x._read(), inputs) for x in results]
    return tuple(rule for rule in rules if rule) if all(rules) else ()


def _function(name: str) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        values = (*args, *kwargs.values())
        arrays = [x for x in values if isinstance(x, Array)]
        kinds = [_kind(name, value) for value in values]
        if not arrays or any(kind is None for kind in kinds):
            return NotImplemented
        context = arrays[0]._context
        rules = _rules(name, context, tuple(kwargs), *kinds)
        if not rules or any(x._context is not context for x in arrays):
            return NotImplemented
        if len(rules[0].parts) <= _MOST_STEPS and all(IS_SMALL[x._shape] for x in arrays):
            return NotImplemented
        results = [record_map(context, rule, arrays) for rule in rules]
        return results[0] if len(results) == 1 else tuple(results)

    return function


for _name in _NAMES.split():
    implements(_name)(may_decline(_function(_name)))

"""Norms, softmaxes and gradients' formulas, whose Python runs only once for each kind of call.

Checking the arguments of `layer_norm` and recording its ops one by one takes ten times as long as
making their nodes. So the decomposition runs on placeholders, and later calls copy that graph.
Unlike a compound, it has reductions, and so holds only for the same shapes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from operator import itemgetter
from types import FunctionType, SimpleNamespace
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import begin, note
from xpdispatch.backends.opencl.engine.streams import RECORDING
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import PLACEHOLDER, VIEW, Op
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import OPS, may_decline, overridable_ops

TEMPLATED: Final = (
    "nn.rms_norm",
    *(
        f"nn.{name}{suffix}"
        for name in ("batch_norm", "layer_norm", "log_softmax", "logsumexp", "softmax")
        for suffix in ("", "_grad")
    ),
)
"""Their graphs depend on nothing but shapes, dtypes and plain arguments, and have no checks."""

_PLAIN: Final = frozenset({bool, int, float, str, type(None), FunctionType})

_NO_STEPS: Final = SimpleNamespace(takes_steps=False)
"""A recording under which even small ops stay pending."""

_allocate: Final = object.__new__


class _Entry(NamedTuple):
    """One node of a template."""

    op: Op
    pick: Callable[[list[Any]], Any]
    """Takes its arguments from the values so far. One alone comes in no tuple."""
    is_unary: bool
    shape: Shape
    dtype: DType
    geometry: tuple[Any, ...]
    offset: int
    inputs: int
    """A bit for each input that it depends on."""


class _Template:
    """A graph over some inputs. Its *values* are the inputs, then its scalars, then its nodes."""

    def __init__(self, inputs: Sequence[Node], result: Any) -> None:
        self._is_tuple = type(result) is tuple
        results = result if self._is_tuple else (result,)
        roots = [x._read() for x in results]
        nodes: dict[Node, int] = {node: 1 << i for i, node in enumerate(inputs)}
        for root in roots:
            _list_in_order(root, nodes)
        made = [*nodes][len(inputs) :]
        self._scalars = [arg for node in made for arg in node.args if type(arg) is bytes]
        places = {node: i + len(self._scalars) * (i >= len(inputs)) for i, node in enumerate(nodes)}
        scalar_places = iter(range(len(inputs), len(inputs) + len(self._scalars)))
        self._entries = []
        for node in made:
            args = [next(scalar_places) if type(a) is bytes else places[a] for a in node.args]
            pick = itemgetter(*args) if args else lambda _: ()
            geometry = node.geometry if node.op.is_sized else ()
            sizes = node.shape, node.dtype, geometry, node.offset if node.op is VIEW else 0
            self._entries.append(_Entry(node.op, pick, len(args) == 1, *sizes, nodes[node]))
        self._dependencies = {nodes[node] for node in made}
        self._weight = sum(node.op.weight for node in made)
        self._results = [places[root] for root in roots]

    def applied(self, context: Context, inputs: list[Node]) -> Any:
        """Return what the decomposition would."""
        since = begin(context, inputs, self._weight)
        values: list[Any] = inputs + self._scalars
        faults = self._faults(inputs)
        for op, pick, is_unary, shape, dtype, geometry, offset, depends_on in self._entries:
            node = _allocate(Node)
            node.op = op
            node.args = (pick(values),) if is_unary else pick(values)
            node.shape = shape
            node.dtype = dtype
            node.geometry = geometry
            node.offset = offset
            node.since = since
            node.faults = faults and faults[depends_on]
            node.buffer = None
            node.keep = 0
            values.append(node)
        results = [_result(context, values[place]) for place in self._results]
        return tuple(results) if self._is_tuple else results[0]

    def _faults(self, inputs: list[Node]) -> dict[int, Any] | None:
        """Return the faults of each set of inputs, or None if no input has any."""
        found = [(1 << i, node.faults) for i, node in enumerate(inputs) if node.faults is not None]
        if not found:
            return None
        return {
            bits: reduce(merged, [faults for bit, faults in found if bit & bits], None)
            for bits in self._dependencies
        }


def _result(context: Context, node: Node) -> Array:
    """Return a node as an array. A view holds its base, so that plans store that in passing."""
    if node.op is VIEW and node.shape and node.args[0].buffer is None:
        return _result(context, node.args[0])._view(node.layout)
    note(node)
    return Array._of(context, node)


def _list_in_order(node: Node, nodes: dict[Node, int]) -> int:
    """Add a node after all that it needs. Return a bit for each input among those."""
    if node not in nodes:
        bits = 0
        for arg in node.args:
            bits |= 0 if type(arg) is bytes else _list_in_order(arg, nodes)
        nodes[node] = bits
    return nodes[node]


def _described(value: Any) -> Any:
    """Return what stands for a plain value in a key, or None for any other."""
    if type(value) in _PLAIN:
        return type(value), value, str(value) if value == 0 else None  # -0.0 equals 0.0.
    if type(value) is tuple and all(type(each) is int for each in value):
        return tuple, value, None
    return None


@lru_cache(maxsize=1024)
def _template(name: str, keywords: tuple[str, ...], *described: Any) -> _Template:
    inputs, values = [], []
    for each in described:
        if isinstance(each[0], Context):
            context, shape, dtype = each
            inputs.append(node := Node(PLACEHOLDER, (), shape, dtype))
            values.append(Array._of(context, node))
        else:
            values.append(each[1])
    count = len(values) - len(keywords)
    decomposition: Any = OPS[name].decomposition
    args, kwargs = values[:count], dict(zip(keywords, values[count:]))
    outside = RECORDING.set(_NO_STEPS)
    try:
        return _Template(inputs, decomposition(xp, *args, **kwargs))
    finally:
        RECORDING.reset(outside)


def _templated(name: str) -> Callable[..., Any]:
    @may_decline
    def function(*args: Any, **kwargs: Any) -> Any:
        arrays, described = [], []
        for value in (*args, *kwargs.values()):
            if isinstance(value, Array) and value._shape and 0 not in value._shape:
                arrays.append(value)
                described.append((value._context, value._shape, value._dtype))
            elif (plain := _described(value)) is not None:
                described.append(plain)
            else:
                return NotImplemented
        if not arrays:
            return NotImplemented
        template = _template(name, (*kwargs,), *described)
        return template.applied(arrays[0]._context, [x._node or x._read() for x in arrays])

    return function


# A plugin's override of an op that they use could be switched on between two calls.
if all(name.startswith(("fft.", "linalg.")) for name in overridable_ops("opencl")):
    for _name in (*TEMPLATED, "_formula"):
        implements(_name)(_templated(_name))

"""Adds the commonest small steps straight from arrays' handles, in about a microsecond.

`engine/steps/eager.py` does the same for nodes, and serves wherever these decline. Each function is
written out from the parts below, so that it does only its own case's work.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from struct import Struct
from typing import Any, Final

from xpdispatch.backends.opencl.codegen.bytecode.steps import OWN
from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import store_if_affordable
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.eager import is_ready
from xpdispatch.backends.opencl.engine.steps.forms import (
    SCALAR,
    Forms,
    MapForms,
    ProductForms,
    ReductionForms,
)
from xpdispatch.backends.opencl.engine.steps.program import ADDING, PROGRAMS, plain_operands
from xpdispatch.backends.opencl.engine.steps.scratch import HIGH, Spot
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import may_overlap
from xpdispatch.backends.opencl.graph.node import CLOCK, NEVER, Node
from xpdispatch.backends.opencl.graph.ops import STORED, Map, Reduce, map_op
from xpdispatch.backends.opencl.graph.ownership import OF_A_LOCAL, references
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.settings import SCHEDULE_KEY, TIER, read_raw
from xpdispatch.backends.opencl.runtime.straight_line import define
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.storage import Storage

Step = Callable[..., Any]

_PATIENCE: Final = 128.0
"""How long, by the `CLOCK`, small ops leave an operand pending in the hope of fusing with it."""

_PLACE: Final = """\
{n} = {x}._node
if {n} is None:
    storage = {x}._storage
    {n}_shape, {n}_strides, {n}_at = {x}._layout
    is_plain = type(storage) is Storage and not (storage.writes or storage.is_exported)
    {n} = storage.node if is_plain else UNREADY
    is_stepwise = True
else:
    {n}_shape, {n}_strides, {n}_at = {n}.shape, (), 0
{n}_buffer = {n}.buffer
"""

_OPEN: Final = """\
if (read_raw(TIER_KEY), read_raw(SCHEDULE_KEY), recording()) != program.settings:
    if not program.is_open(): return {declined}
    if recording(): return {recorded}
"""

# A log here is another thread's, which began to record after `_OPEN`.
_ADD: Final = """\
if program.doing or program.log: return {declined}
if len(code) >= program.due or scratch.top > HIGH: program.make_room()
try:
    program.doing = ADDING
{adding}    program.doing = None
except BaseException:
    program.doing = None
    raise
"""

_ADDRESS: Final = "({n}_buffer.address or address({n}_buffer)) + {n}_at * itemsize"

# The spot is listed before the step is added, so Ctrl-C can only waste it.
_SPOT: Final = """\
spot.address = top = scratch.top
spot.nbytes, spot._pool = nbytes, pool
scratch.top = top + (nbytes + 63 & -64)
spots.append(spot)
"""

_RESULT: Final = """\
node.op = STORED
node.args = node.geometry = ()
node.since = NEVER
node.faults = faults
node.buffer = spot
node.shape = array._shape = shape
node.dtype = array._dtype = dtype
node.keep = 0
array._context = context
array._node = node
array._is_scalar = not shape
return array
"""

_UNREADY: Final = Node(STORED, (), (), None)  # type: ignore[arg-type]

_pack_with_number: Final = Struct("<3q8s").pack


def _indented(text: str) -> str:
    return "".join(f"    {line}\n" for line in text.splitlines())


def _adding(text: str, *, declined: bool | None) -> str:
    """Return `Program.prepare` and `Program.while_doing`, written out round the text of a step."""
    return _ADD.format(adding=_indented(text), declined=declined)


def _written(parameters: str, text: str, forms: Forms, itemsize: int, dtype: DType) -> Step:
    program = forms.program
    return define(
        parameters,
        text.splitlines(),
        **_SCOPE,
        forms=forms,
        program=program,
        context=program.context,
        pool=program.pool,
        code=program.code,
        add=program.code.extend,
        scratch=program.scratch,
        spots=program.scratch.spots,
        changes=program.changed.add,
        originals=program.originals,
        address=program.address,
        itemsize=itemsize,
        dtype=dtype,
    )


def _operands(target: str, order: str) -> str:
    """Return the text of a step's operands. In `order`, a and b are arrays and n is a number."""
    places = ["OWN + 24" if n == "n" else _ADDRESS.format(n=n) for n in order]
    if len(places) == 1:  # A plain step loads two operands, whether or not it uses both.
        places = [f"(only := {places[0]})", "only"]
    listed = ", ".join([target, *places])
    return f"pack_with_number({listed}, y)" if "n" in order else f"pack({listed})"


@cache
def _computing(order: str) -> str:
    """Return the body of a function of `x` and `y` that gives a new array."""
    arrays = dict(zip(sorted(order.replace("n", "")), "xy"))
    key = ", ".join(f"{n}_shape, {n}_strides" for n in order if n != "n")
    is_stepwise = " or ".join(["is_stepwise", *(f"type({n}_buffer) is Spot" for n in arrays)])
    is_unready = " or ".join(f"{n}_buffer is None" for n in arrays)
    faults = "a.faults if a.faults is b.faults else merged(a.faults, b.faults)"
    return (
        "is_stepwise = False\n"
        + "".join(_PLACE.format(n=n, x=x) for n, x in arrays.items())
        + _OPEN.format(declined=None, recorded="NotImplemented")
        + f"if (form := forms[{key}]) is None: return None\n"
        + "pieces, shape, nbytes, is_tiny = form\n"
        + f"if {is_unready}:\n"
        + f"    return readied({', '.join(arrays.values())}) if {is_stepwise} else None\n"
        + f"if not (is_tiny or {is_stepwise}): return None\n"
        + "spot, node, array = allocate(Spot), allocate(Node), allocate(type(x))\n"
        + "with LOCK:\n"
        + _indented(_adding(_SPOT + f"add({_operands('top', order)}.join(pieces))", declined=None))
        + f"faults = {faults if 'b' in arrays else 'a.faults'}\n"
        + _RESULT
    )


@cache
def _writing(order: str) -> str:
    """Return the body of a function that writes to a `layout` of `x`, which is a in `order`."""
    key = "".join(f", {n}_shape, {n}_strides" for n in order if n != "n")
    operands = _operands(_ADDRESS.format(n="a"), order)
    text = (
        "storage = x._storage\n"
        "if type(storage) is not Storage or storage.writes or storage.is_exported: return False\n"
        "a = storage.node\n"
        "a_shape, a_strides, a_at = layout\n"
        "if (a_buffer := a.buffer) is None or (a.faults and not a.faults.is_clear): return False\n"
    )
    if "b" in order:
        text += _PLACE.format(n="b", x="y") + (
            "if b_buffer is None or (b.faults and not b.faults.is_clear): return False\n"
            "if b_buffer is a_buffer:\n"
            "    if y._node or may_overlap(layout, y._layout): return False\n"
            "del b\n"
        )
    return (
        _OPEN.format(declined=False, recorded=False)
        + "with LOCK:\n"
        + _indented(
            text
            + "if references(a) != OF_THE_STORAGE: return False\n"
            + f"if (form := forms[a_shape, a_strides{key}]) is None: return False\n"
            + _adding(f"changes(a_buffer)\nadd({operands}.join(form[0]))", declined=False)
        )
        + "return True\n"
    )


_COPY_ELEMENT: Final = (
    f"add({_operands('top', 'a')}.join(pieces))\noriginals[top] = a_buffer, a_at * itemsize"
)

_READING: Final = (
    "storage = x._storage\n"
    "if type(storage) is not Storage or storage.writes or storage.is_exported: return None\n"
    "a = storage.node\n"
    "if (a_buffer := a.buffer) is None: return None\n"
    + _OPEN.format(declined=None, recorded=None)
    + "pieces, shape, nbytes, _ = forms[(), ()]\n"
    + "spot, node, array = allocate(Spot), allocate(Node), allocate(type(x))\n"
    + "with LOCK:\n"
    + _indented(_adding(_SPOT + _COPY_ELEMENT, declined=None))
    + "faults = a.faults\n"
    + _RESULT
)


def _readied(*arrays: Array) -> Any:
    """Return NotImplemented if a small op should be a step, but by the general way. Else None.

    An operand that has long been pending is computed, or a loop would never leave the graph.
    """
    for x in arrays:
        node = x._node or x._storage.root.node
        is_old = CLOCK[0] - node.since >= _PATIENCE
        if not (is_ready(node) or (is_old and store_if_affordable(x._context, node))):
            return None
    return NotImplemented


_SCOPE: Final = {
    "ADDING": ADDING,
    "HIGH": HIGH,
    "LOCK": LOCK,
    "NEVER": NEVER,
    "Node": Node,
    "OF_THE_STORAGE": OF_A_LOCAL + 1,
    "OWN": OWN,
    "SCHEDULE_KEY": SCHEDULE_KEY,
    "STORED": STORED,
    "Spot": Spot,
    "Storage": Storage,
    "TIER_KEY": TIER.key,
    "UNREADY": _UNREADY,
    "allocate": object.__new__,
    "may_overlap": may_overlap,
    "merged": merged,
    "pack": plain_operands,
    "pack_with_number": _pack_with_number,
    "read_raw": read_raw,
    "readied": _readied,
    "recording": recording,
    "references": references,
}


def _declines(*_: Any) -> None:
    return None


def _map_forms(context: Context, op: Map, dtype: DType, order: str, writes: bool) -> Forms:
    dtypes = tuple([SCALAR if n == "n" else dtype for n in order])
    return MapForms.of(PROGRAMS[context], op, dtypes, writes)


def computing(context: Context, op: Map, dtype: DType, order: str) -> Step:
    """Return what applies an op to an array `x`, and to any array or scalar's 8 bytes `y`.

    `order` has the op's arguments: a for `x`, and b or n for `y`. The function returns the result,
    or None if that should be pending, or NotImplemented to leave it to the general way.
    """
    forms = _map_forms(context, op, dtype, order, False)
    parameters = "x, y" if len(order) > 1 else "x"
    return _written(parameters, _computing(order), forms, dtype.itemsize, op.result)


def writing(context: Context, op: Map, dtype: DType, order: str) -> Step:
    """Return the same for a result that goes into `x`'s storage. It says whether it has done so."""
    if op.result is not dtype:
        return _declines
    forms = _map_forms(context, op, dtype, order, True)
    return _written("x, layout, y", _writing(order), forms, dtype.itemsize, dtype)


class _ByType(dict[tuple[Context, DType], Step]):
    def __init__(self, make: Callable[[Context, DType], Step]) -> None:
        self._make = make

    def __missing__(self, key: tuple[Context, DType]) -> Step:
        return self.setdefault(key, self._make(*key))


def _copy(dtype: DType) -> Map:
    return map_op("astype", (dtype,), dtype)


def _reader(context: Context, dtype: DType) -> Step:
    forms = _map_forms(context, _copy(dtype), dtype, "a", False)
    return _written("x, a_at", _READING, forms, dtype.itemsize, dtype)


def _multiplier(context: Context, dtype: DType) -> Step:
    forms = ProductForms.of(PROGRAMS[context], dtype)
    return _written("x, y", _computing("ab"), forms, dtype.itemsize, dtype)


@cache
def reducing(context: Context, op: Reduce, dtype: DType) -> Step:
    """Return what reduces an array to its own dtype, as `computing` does, and drops those axes."""
    forms = ReductionForms.of(PROGRAMS[context], op, dtype)
    return _written("x", _computing("a"), forms, dtype.itemsize, dtype)


ELEMENT: Final = _ByType(_reader)
"""What copies the element at an offset in an array's storage, or returns None."""

ASSIGN: Final = _ByType(lambda context, dtype: writing(context, _copy(dtype), dtype, "b"))
"""What writes an array of the same dtype."""

FILL: Final = _ByType(lambda context, dtype: writing(context, _copy(dtype), dtype, "n"))
"""What writes a real scalar."""

MATMUL: Final = _ByType(_multiplier)
"""What multiplies vectors and matrices of one dtype."""

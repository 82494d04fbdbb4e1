"""Launching a user's own kernel on arrays."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import combinations
from math import prod
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.custom.text import build_error, checked_code, checked_name, numbered
from xpdispatch.backends.opencl.dtypes import STORED, DType
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.streams import launcher
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import contiguous, may_overlap
from xpdispatch.backends.opencl.ops.arguments import common_context, upload
from xpdispatch.backends.opencl.ops.calls import dense
from xpdispatch.backends.opencl.runtime import BuildError, Context
from xpdispatch.backends.opencl.runtime.programs.user_kernel import (
    LocalMemory,
    Parameter,
    UserKernel,
)
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.storage import Storage
from xpdispatch.plugin import as_integer, as_integers

_DTYPES: Final = {c: dtype for dtype, c in STORED.items() if dtype.kind in "iuf"}
_TYPE: Final = re.compile(f"({'|'.join(_DTYPES)})(2|3|4|8|16)?")


def kernel(source: str, name: str, /) -> Callable[..., None]:
    """Return a function that launches the kernel `name` of an OpenCL C program.

    Call it as `launch(*args, global_size, local_size=None)`, with the kernel's arguments in order:
    an array for each `global` or `constant` pointer, a number of bytes for each `local` one, and
    a number for each value. The kernel sees each array in C order. It may write to those whose
    pointers are not `const`, and runs in order with all other work on them.

    Example:
        >>> source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }"
        >>> xp.kernel(source, "twice")(x, global_size=x.size)
    """
    source, name = checked_code("kernel", source), checked_name("kernel", "name", name)

    def launch(
        *args: Any, global_size: int | Sequence[int], local_size: int | Sequence[int] | None = None
    ) -> None:
        context = common_context(name, args)
        built = _build(context, source, name)
        if len(args) != len(built.parameters):
            names = ", ".join(parameter.name for parameter in built.parameters)
            raise TypeError(f"{name}: takes the arguments ({names}), and got {len(args)}.")
        sizes = _sizes(name, context.hardware.max_work_group, global_size, local_size)
        values = [_argument(name, context, *pair) for pair in zip(built.parameters, args)]
        wanted = built.local_bytes
        wanted += sum(value.nbytes for value in values if isinstance(value, LocalMemory))
        if wanted > context.traits.local_memory:
            raise ValueError(
                f"{name}: asks for {wanted} bytes of local memory, and {context.device} has "
                f"{context.traits.local_memory}. Use smaller groups."
            )
        if 0 not in sizes[0]:
            _run(context, built, sizes, values)

    launch.__name__ = launch.__qualname__ = name
    return launch


@cache
def _build(context: Context, source: str, name: str) -> UserKernel:
    try:
        return UserKernel(context, numbered("source", source), name)
    except BuildError as error:
        raise build_error(context, name, "source", source, error) from None


def _sizes(name: str, most: int, global_size: Any, local_size: Any) -> tuple[Any, Any]:
    whole = as_integers(name, "global_size", global_size)
    if not 1 <= len(whole) <= 3 or min(whole) < 0 or prod(whole) >= 2**63:
        raise ValueError(f"{name}: global_size is {whole}. Give 1 to 3 counts of work-items.")
    if local_size is None:
        return whole, None
    group = as_integers(name, "local_size", local_size)
    divides = len(group) == len(whole) and all(g > 0 and n % g == 0 for n, g in zip(whole, group))
    if not divides or prod(group) > most:
        raise ValueError(
            f"{name}: local_size is {group}. It must divide global_size {whole} on each "
            f"axis, and hold at most {most} work-items."
        )
    return whole, group


def _argument(name: str, context: Context, parameter: Parameter, value: Any) -> Any:
    """Return an array, local memory or bytes, having checked it against the parameter."""
    what = f"{name}: {parameter.name}"
    known = _TYPE.fullmatch(parameter.type)  # A typedef or a struct cannot be checked.
    if parameter.role == "local":
        nbytes = as_integer(name, f"{parameter.name}, a number of bytes,", value)
        if nbytes <= 0:
            raise ValueError(f"{what} is local memory of {nbytes} bytes. Ask for at least one.")
        return LocalMemory(nbytes)
    if parameter.role == "value":
        if known and not known[2]:
            return _number(what, value, _DTYPES[known[1]])
        if not isinstance(value, np.generic | np.ndarray) or value.dtype.hasobject:
            raise TypeError(
                f"{what} is a {parameter.type}. Pass a NumPy scalar or ndarray with its bytes, "
                f"not a {type(value).__name__}."
            )
        return value.tobytes()
    if parameter.role == "read" and isinstance(value, np.ndarray):
        value = upload(name, context, value)
    if not isinstance(value, Array):
        raise TypeError(
            f"{what} is a pointer, and got a {type(value).__name__}. Pass an OpenCL array."
        )
    if known and STORED[value.dtype] != known[1]:
        raise TypeError(
            f"{what} points to {parameter.type}, and got an array of {value.dtype}. "
            f"Convert it with xp.astype(x, xp.{_DTYPES[known[1]]})."
        )
    if parameter.role == "written":
        value._check_writable(f"{what} is not const")
    return value


def _number(what: str, value: Any, dtype: DType) -> bytes:
    if isinstance(value, np.generic | np.ndarray | Array) and not value.shape:
        value = value.item()
    if not isinstance(value, int | float if dtype.kind == "f" else int):
        raise TypeError(f"{what} takes one {dtype}, and got a {type(value).__name__}.")
    try:
        return np.asarray(value, dtype).tobytes()
    except OverflowError:
        raise OverflowError(f"{what} takes one {dtype}, which cannot hold {value}.") from None


def _lies_in_c_order(x: Array) -> bool:
    return isinstance(x._shared(), Storage) and x._layout == contiguous(x.shape)


def _check_apart(built: UserKernel, outputs: dict[int, Array]) -> None:
    """Refuse outputs of which one's copy would be written back over the other's results."""
    for (i, a), (j, b) in combinations(outputs.items(), 2):
        if a is b or not (a.size and b.size) or a._shared().root is not b._shared().root:
            continue
        is_copied = not (_lies_in_c_order(a) and _lies_in_c_order(b))
        # Indices on the device could put the two anywhere. Parts are counted in other units.
        are_comparable = a.dtype == b.dtype and not (a._storage.indices or b._storage.indices)
        if is_copied and (not are_comparable or may_overlap(a._where(), b._where())):
            raise ValueError(
                f"{built.name}: {built.parameters[i].name} and {built.parameters[j].name} are "
                "views that may overlap, and neither is const. Pass a copy for one of them, or "
                "pass the whole array and index it in the kernel."
            )


def _run(context: Context, built: UserKernel, sizes: tuple[Any, Any], values: list[Any]) -> None:
    roles = [parameter.role for parameter in built.parameters]
    outputs = {i: values[i] for i, role in enumerate(roles) if role == "written"}
    _check_apart(built, outputs)
    with LOCK:
        # Holding these makes an output that shares their memory leave them the old elements.
        nodes = {i: dense(values[i]) for i, role in enumerate(roles) if role == "read"}
        evaluate(context, [node.base for node in nodes.values()])
        nodes = {i: node.base for i, node in nodes.items()}
        stand_ins = {id(x): x.copy() for x in outputs.values() if not _lies_in_c_order(x)}
        storages = {i: stand_ins.get(id(x), x)._shared().root for i, x in outputs.items()}
        for storage in storages.values():
            storage.exclusive()
        nodes |= {i: storage.node for i, storage in storages.items()}
        # An output is an input too, so its deferred errors may reach the others.
        faults = reduce(merged, (node.faults for node in nodes.values()), None)
        for i in outputs:
            nodes[i].faults = faults

        def run(stream: Any, *arrays: Placed) -> None:
            buffers = {i: array.buffer for i, array in zip(nodes, arrays, strict=True)}
            arguments = [buffers.get(i, value) for i, value in enumerate(values)]
            launcher(stream, built).launch(built.name, *sizes, arguments)

        call(context, run, [*nodes.values()], [], changes=[nodes[i] for i in outputs])
        nodes.clear()
        for i, x in outputs.items():
            if id(x) in stand_ins:
                x[...] = stand_ins[id(x)]
            elif storages[i].is_exported:
                context.finish()

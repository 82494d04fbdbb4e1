"""The `custom` instruction: a user's scalar C function, applied to each lane."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.codegen.ir import Instruction, Value
from xpdispatch.backends.opencl.codegen.math import casts
from xpdispatch.backends.opencl.dtypes import COMPUTED, STORED, DType, working_dtype
from xpdispatch.backends.opencl.graph.ops import Map


class Function(NamedTuple):
    """The `detail` of the instruction."""

    name: str
    source: str
    """Defines the scalar function `<name>_1`."""
    operands: tuple[str, ...]
    result: str


@dataclass(frozen=True, eq=False)
class CustomRule(Map):
    """A rule with no formula."""

    function: Function

    def apply(self, args: Sequence[Any]) -> Value:
        """Emit the call on registers."""
        positions = tuple(arg.position for arg in args)
        value = args[0].code.emit("custom", self.function.result, positions, self.function)
        return casts.rounded(value, self.result)


def _c_type(dtype: DType) -> str:
    return "bool" if dtype.kind == "b" else STORED[working_dtype(dtype)]


def make_function(
    body: str, parameters: dict[str, DType], shared: DType, result: DType
) -> Function:
    """Return the function with some statements as its body, in which `T` is `shared`."""
    declared = ", ".join(f"{_c_type(dtype)} {name}" for name, dtype in parameters.items())
    rest = f"({declared}) {{\ntypedef {_c_type(shared)} T;\n{body}\n}}\n"
    name = "xp_custom_" + hashlib.sha256(f"{result}{rest}".encode()).hexdigest()[:16]
    source = f"static inline {_c_type(result)} {name}_1{rest}"
    return Function(
        name, source, tuple(map(COMPUTED.__getitem__, parameters.values())), COMPUTED[result]
    )


def definition(function: Function, width: int) -> str:
    """Return the scalar function, and the one on vectors that calls it."""
    name, source, operands, result = function
    if width == 1:
        return f"{source}#define {name} ({result}){name}_1\n"
    parameters = ", ".join(f"{type}{width} v{i}" for i, type in enumerate(operands))
    spills = "".join(
        f"    {type} a{i}[{width}];\n    vstore{width}(v{i}, 0, a{i});\n"
        for i, type in enumerate(operands)
    )
    lanes = ", ".join(f"a{i}[i]" for i in range(len(operands)))
    return (
        f"{source}static inline {result}{width} {name}({parameters}) {{\n{spills}"
        f"    {result} r[{width}];\n"
        f"    for (int i = 0; i < {width}; i++) r[i] = {name}_1({lanes});\n"
        f"    return vload{width}(0, r);\n}}\n"
    )


def definitions(code: Iterable[Instruction], width: int) -> str:
    """Return the functions that some code calls."""
    functions = {each.detail: None for each in code if each.op == "custom"}
    return "".join(definition(function, width) for function in functions)


def probe(function: Function) -> str:
    """Return the source of a kernel `probe`, which builds only if the function does."""
    arguments = ", ".join(f"({type})m[{i}]" for i, type in enumerate(function.operands))
    call = f"{function.name}_1({arguments})"
    return f"{function.source}kernel void probe(global int *m) {{ m[0] = {call}; }}\n"

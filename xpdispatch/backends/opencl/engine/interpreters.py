"""Finds the interpreter for some bytecode. Each takes seconds to build, so a larger one serves."""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.codegen.bytecode.assembler import Needs, interpreter_source
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.traits import Traits

_FURTHER_TYPES: Final = ((), ("float",), ("double",), ("float", "double"))


def built_interpreter(context: Context, needs: Needs, traits: Traits) -> str | None:
    """Return the source of the smallest one that meets some needs and takes no compiling."""
    for types in dict.fromkeys(map(needs.transcendental.union, _FURTHER_TYPES)):
        if traits.fp64 or "double" not in types:
            source = interpreter_source(needs._replace(transcendental=types), traits)
            if context.is_built(source):
                return source
    return None


def interpreter(context: Context, needs: Needs, traits: Traits) -> str:
    """Return that source, or else that of the smallest to build."""
    return built_interpreter(context, needs, traits) or interpreter_source(needs, traits)

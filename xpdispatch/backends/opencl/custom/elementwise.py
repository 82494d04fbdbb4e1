"""Elementwise ops made from scalar OpenCL C."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.codegen.math import custom
from xpdispatch.backends.opencl.custom.text import build_error, checked_code, checked_name, numbered
from xpdispatch.backends.opencl.dtypes import DType, dtype_kind
from xpdispatch.backends.opencl.ops.arguments import as_dtype, available
from xpdispatch.backends.opencl.ops.elementwise import as_operands, kind_of, record_map
from xpdispatch.backends.opencl.planner.items import MAX_INPUTS
from xpdispatch.backends.opencl.runtime import BuildError, Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import promoted_dtype

_NOT_CODE: Final = re.compile(r"""//[^\n]*|/\*.*?\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'""", re.S)
_WEAK: Final = {"bool": False, "int": 0, "float": 0.0, "complex": 0j}


def elementwise(
    expression: str,
    /,
    inputs: Sequence[str] | Mapping[str, Any],
    *,
    dtype: Any = None,
    name: str = "elementwise",
) -> Callable[..., Any]:
    """Return an op that computes scalar OpenCL C for each element, and fuses like a built-in one.

    The op takes one array or scalar for each input, and broadcasts them.

    Args:
        expression: A C expression, or statements that end in `return`.
        inputs: The names of the op's arguments, or a mapping from each name to its dtype or to
            None. Those with no dtype are promoted together, and the C calls that type `T`.
        dtype: The result's dtype, if it is not `T`.
        name: What profiles and errors call the op.

    Example:
        >>> softplus = xp.elementwise("x > 20 ? x : log1p(exp(x))", ["x"])
        >>> y = xp.sum(softplus(2 * x), axis=-1)
    """
    # Equal definitions give one op, so making it again costs no plan and no build.
    name, code = checked_name("elementwise", "name", name), checked_code("elementwise", expression)
    return _define(name, code, _declared(inputs), _real_dtype(dtype))


def _real_dtype(dtype: Any) -> str | None:
    # By name, because a dtype compares equal to None.
    if dtype is not None and dtype_kind(np.dtype(dtype)) not in "biuf":
        raise TypeError(
            f"elementwise: got {np.dtype(dtype)}, but C computes on real numbers. "
            "Pass a complex array as xp.real(z) and xp.imag(z)."
        )
    return None if dtype is None else np.dtype(dtype).name


def _declared(inputs: Any) -> tuple[tuple[str, str | None], ...]:
    if isinstance(inputs, str) or not isinstance(inputs, Sequence | Mapping):
        raise TypeError(f"elementwise: inputs is {inputs!r}. Pass names, as in ['x', 'y'].")
    names = [checked_name("elementwise", "an input's name", name) for name in inputs]
    is_ours = any(name == "T" or name.lower().startswith("xp_") for name in names)
    if is_ours or len(set(names)) != len(names) or not 0 < len(names) <= MAX_INPUTS:
        raise ValueError(
            f"elementwise: the inputs are {names}. Give 1 to {MAX_INPUTS} distinct names, "
            "none of which is T or starts with xp_."
        )
    dtypes = inputs if isinstance(inputs, Mapping) else {}
    return tuple((name, _real_dtype(dtypes.get(name))) for name in names)


def _body(name: str, code: str) -> str:
    """Return the code as statements, which must not reach the code that it is fused with."""
    bare = _NOT_CODE.sub(" ", code.replace("\\\n", ""))
    depth = 0
    for brace in re.findall("[{}]", bare):
        depth += 1 if brace == "{" else -1
        if depth < 0:
            break
    if depth or "#" in bare:
        raise ValueError(
            f"elementwise: the code of {name} has unmatched braces or a preprocessor directive. "
            "It is the inside of one function; xp.kernel takes a whole program."
        )
    if not re.search(r"\breturn\b|;.*[^\s;]", bare, re.S):
        return "return" + numbered(name, f"{code}\n;")
    # C lets a path return nothing, which would give any value.
    if not re.search(r"(^|[;}])\s*return\b[^;]*;?\s*$", bare):
        raise ValueError(
            f"elementwise: the code of {name} is neither one expression nor statements that end "
            "in a `return` outside any `if` or loop."
        )
    return numbered(name, f"{code}\n;")


@cache
def _define(
    name: str, code: str, inputs: tuple[tuple[str, str | None], ...], result: str | None
) -> Callable[..., Any]:
    body = _body(name, code)

    @cache
    def resolve(context: Context, kinds: tuple[Any, ...]) -> custom.CustomRule:
        free = [kind for kind, (_, given) in zip(kinds, inputs) if given is None]
        shared = _promoted(name, context, free or [np.dtype(given) for _, given in inputs], kinds)
        dtypes = {n: as_dtype(name, given or shared, context) for n, given in inputs}
        dtype = as_dtype(name, result or shared, context)
        function = custom.make_function(body, dtypes, shared, dtype)
        try:
            context.kernel("probe", custom.probe(function))
        except BuildError as error:
            note = ", with " + ", ".join(f"{n} as {each}" for n, each in dtypes.items())
            raise build_error(context, name, name, code, error, note) from None
        return custom.CustomRule(name, tuple(dtypes.values()), dtype, function)

    def op(*values: Any) -> Array:
        if len(values) != len(inputs):
            names = ", ".join(n for n, _ in inputs)
            raise TypeError(f"{name}: takes the arguments ({names}), and got {len(values)}.")
        context, operands = as_operands(name, values)
        return record_map(context, resolve(context, tuple(map(kind_of, operands))), operands)

    op.__name__ = op.__qualname__ = name
    op.__doc__ = f"Compute, for each element of {', '.join(n for n, _ in inputs)}:\n\n{code}"
    return op


def _promoted(name: str, context: Context, free: list[Any], kinds: tuple[Any, ...]) -> DType:
    """Return `T`, for operands that are dtypes or the names of Python's scalar types."""

    def promote(some: Sequence[Any]) -> DType:
        return promoted_dtype(*(_WEAK[kind[0]] if type(kind) is tuple else kind for kind in some))

    if promote(kinds).kind == "c":
        raise TypeError(
            f"{name}: got a complex argument, but C computes on real numbers. "
            "Pass it as xp.real(z) and xp.imag(z)."
        )
    return available(context, promote(free))

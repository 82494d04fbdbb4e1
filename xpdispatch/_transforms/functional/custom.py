"""`custom_vjp`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from xpdispatch._transforms.functional.trees import (
    as_array,
    checked_function,
    is_array,
    leaves_of,
    map_tree,
    split_arrays,
    spread,
)
from xpdispatch._transforms.tracing import transforms
from xpdispatch.ops.checks import as_integers


def custom_vjp(fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> Any:
    """Return `fun` with a method `defvjp(fwd, bwd)`, which gives it a gradient of your own.

    `fwd` takes the arguments of `fun`, and returns its result and any residuals. `bwd` takes the
    arguments at `nondiff_argnums`, the residuals and the result's cotangent. It returns a tuple
    with a cotangent, or None for zero, for each other argument.
    """
    checked_function("custom_vjp", fun)
    fixed = sorted(as_integers("custom_vjp", "nondiff_argnums", nondiff_argnums))

    @functools.wraps(fun)
    def customized(*args: Any, **kwargs: Any) -> Any:
        rules = vars(customized)
        if "fwd" not in rules:
            raise TypeError("custom_vjp: the function has no rule yet. Call its defvjp(fwd, bwd).")
        bound = inspect.signature(fun).bind(*args, **kwargs)
        bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(f"custom_vjp: {[*bound.kwargs]} cannot be passed by position.")
        return _call(fun, rules["fwd"], rules["bwd"], fixed, bound.args)

    def defvjp(fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """Set the forward and the backward pass."""
        checked_function("defvjp", fwd)
        checked_function("defvjp", bwd)
        vars(customized).update(fwd=fwd, bwd=bwd)

    vars(customized)["defvjp"] = defvjp
    return customized


def _call(fun: Any, fwd: Any, bwd: Any, fixed: list[int], args: tuple[Any, ...]) -> Any:
    if not all(0 <= place < len(args) for place in fixed):
        raise TypeError(
            f"custom_vjp: nondiff_argnums is {fixed}, but must count from 0 among the function's "
            f"{len(args)} arguments."
        )
    statics = {place: args[place] for place in fixed}
    arrays, fill_arguments = split_arrays(
        tuple([x for i, x in enumerate(args) if i not in statics])
    )
    if not arrays:
        return fun(*args)
    shapes, count = [tuple(x.shape) for x in arrays], len(args)
    marked = fill_arguments([_ARRAY] * len(arrays))
    fills: dict[str, Any] = {}

    def arguments(given: Sequence[Any]) -> list[Any]:
        own = iter(fill_arguments(given))
        return [statics[place] if place in statics else next(own) for place in range(count)]

    def outputs_of(result: Any, given: Sequence[Any]) -> Sequence[Any]:
        outputs, fills["result"] = split_arrays(map_tree(lambda x: as_array(x, given), result))
        return outputs

    def function(given: Sequence[Any]) -> Sequence[Any]:
        return outputs_of(fun(*arguments(given)), given)

    def forward(given: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        pair = fwd(*arguments(given))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError("custom_vjp: fwd must return a pair, (result, residuals).")
        residuals, fills["residuals"] = split_arrays(pair[1])
        return outputs_of(pair[0], given), residuals

    def backward(residuals: Sequence[Any], cotangents: Sequence[Any]) -> Sequence[Any]:
        results = bwd(*statics.values(), fills["residuals"](residuals), fills["result"](cotangents))
        if not isinstance(results, tuple | list) or len(results) != len(marked):
            raise TypeError(
                f"custom_vjp: bwd must return a tuple of {len(marked)} cotangents, one for each "
                "argument that is not in nondiff_argnums."
            )
        given = spread("custom_vjp: the result of bwd", results, marked, is_whole=True)
        pairs = zip(given, leaves_of(marked))
        found = [as_array(g, cotangents) for g, leaf in pairs if leaf is _ARRAY]
        for g, shape in zip(found, shapes):
            if g is not None and not (is_array(g) and tuple(g.shape) == shape):
                what = f"the shape {tuple(g.shape)}" if is_array(g) else f"a {type(g).__name__}"
                raise ValueError(f"custom_vjp: bwd gave {what} for an argument of shape {shape}.")
        return found

    results = transforms.custom_vjp(function, forward, backward, arrays)
    return fills["result"](results)


_ARRAY = object()

"""`vmap`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from xpdispatch._core.dispatch import get_namespace
from xpdispatch._transforms.functional.trees import (
    as_array,
    checked_function,
    is_array,
    leaves_of,
    rebuilt,
    skeleton_of,
    spread,
)
from xpdispatch._transforms.tracing import transforms
from xpdispatch.ops.checks import as_integer, normalize_axis
from xpdispatch.ops.decompositions.support import device_of


def vmap(
    fun: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0, *, axis_size: int | None = None
) -> Callable[..., Any]:
    """Return a function that gives the stacked results of `fun` on each example of a batch.

    `in_axes` says along which axis of each positional argument the examples lie, with None for
    what they all share. It is one axis, or is nested as the arguments are. Keyword arguments are
    mapped along axis 0. `out_axes` says the same of the results. `axis_size` is needed only if no
    argument is mapped. `fun` is called once.
    """
    checked_function("vmap", fun)

    @functools.wraps(fun)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, form = leaves_of((args, kwargs)), skeleton_of((args, kwargs))
        axes = spread("vmap: in_axes", (in_axes, 0), (args, kwargs))
        batches = [_batch_first(x, axis) for x, axis in zip(leaves, axes) if axis is not None]
        size = _batch_size(batches, axis_size)
        if not batches:
            like = next(filter(is_array, leaves), np.empty(0))
            batches = [get_namespace(like).arange(size, device=device_of(like))]
        result_form = None
        targets: list[Any] = []
        shared: list[Any] = []

        def on_examples(examples: Sequence[Any]) -> Sequence[Any]:
            nonlocal result_form
            own = iter(examples)
            given = [x if axis is None else next(own) for x, axis in zip(leaves, axes)]
            positional, named = rebuilt(form, given)
            result = fun(*positional, **named)
            result_form, targets[:] = (
                skeleton_of(result),
                spread("vmap: out_axes", out_axes, result),
            )
            pairs = [*zip(leaves_of(result), targets)]
            shared[:] = [_shared(x, examples) for x, axis in pairs if axis is None]
            return [_result(x, examples) for x, axis in pairs if axis is not None]

        stacks = iter(transforms.vmap(on_examples, batches))
        constants = iter(shared)
        results = [next(constants) if to is None else _moved(next(stacks), 0, to) for to in targets]
        return rebuilt(result_form, results)

    return mapped


def _moved(x: Any, source: Any, target: Any) -> Any:
    source, target = (normalize_axis("vmap", axis, x.ndim) for axis in (source, target))
    return x if source == target else get_namespace(x).moveaxis(x, source, target)


def _batch_first(x: Any, axis: Any) -> Any:
    if not is_array(x) or not x.ndim:
        found = "a 0-d array" if is_array(x) else f"a {type(x).__name__}"
        raise ValueError(
            f"vmap: cannot map along axis {axis} of {found}. Give that argument None in in_axes."
        )
    return _moved(x, axis, 0)


def _batch_size(batches: Sequence[Any], axis_size: int | None) -> int:
    sizes = [int(x.shape[0]) for x in batches]
    sizes += [] if axis_size is None else [as_integer("vmap", "axis_size", axis_size)]
    if not sizes:
        raise ValueError("vmap: no argument is mapped. Give one an axis, or pass axis_size.")
    if sizes[-1] < 0:
        raise ValueError(f"vmap: axis_size is {axis_size}, but must not be negative.")
    if len({*sizes}) > 1:
        raise ValueError(
            f"vmap: the batch sizes differ: {', '.join(map(str, sizes))}. Map each argument along "
            "an axis of the same length, and give those that are shared None in in_axes."
        )
    return sizes[0]


def _result(x: Any, examples: Sequence[Any]) -> Any:
    if not is_array(x := as_array(x, examples)):
        raise TypeError(f"vmap: the function returned a {type(x).__name__}, which has no stack.")
    return x


def _shared(x: Any, examples: Sequence[Any]) -> Any:
    if is_array(x) and (x := transforms.unbatched(x, examples[0])) is None:
        raise ValueError("vmap: out_axes is None for a result that differs between the examples.")
    return x

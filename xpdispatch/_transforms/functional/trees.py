"""Nested arguments and results.

Unlike `to_device`, a transform treats each place as its own, even if a container occurs twice.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from xpdispatch._core.dispatch import get_namespace
from xpdispatch._core.nesting import attributes_of, is_nested, map_leaves
from xpdispatch._core.owners import backend_of


def map_tree(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to each leaf."""
    if not is_nested(tree):
        return function(tree)
    return map_leaves(functools.partial(map_tree, function), tree, lambda each: each is not tree)


def leaves_of(tree: Any) -> list[Any]:
    """Return the leaves, but for None, which holds nothing."""
    found: list[Any] = []
    map_tree(found.append, tree)
    return [leaf for leaf in found if leaf is not None]


def skeleton_of(tree: Any) -> Any:
    """Return a tree with the same nesting, which keeps no array alive."""
    return map_tree(lambda leaf: None if leaf is None else ..., tree)


def rebuilt(tree: Any, leaves: Iterable[Any]) -> Any:
    """Return a tree with new leaves."""
    new = iter(leaves)
    return map_tree(lambda leaf: None if leaf is None else next(new), tree)


def _children(tree: Any) -> dict[Any, Any]:
    items = (
        tree
        if isinstance(tree, dict)
        else dict(enumerate(tree) if isinstance(tree, list | tuple) else ())
    )
    attributes = {} if type(tree) in (dict, list, tuple) else attributes_of(tree)
    return {**items, **{("attribute", name): x for name, x in attributes.items()}}


def spread(what: str, prefix: Any, tree: Any, *, is_whole: bool = False) -> list[Any]:
    """Return for each leaf of `tree` the leaf of `prefix` that lies at or above it.

    With `is_whole`, only None may stand for a container.
    """
    if is_whole and is_nested(tree) and not (prefix is None or is_nested(prefix)):
        raise ValueError(
            f"{what} has one value where it must have the entries {[*_children(tree)]}."
        )
    if tree is None or not is_nested(prefix):
        return [prefix] * len(leaves_of(tree))
    given, needed = _children(prefix), _children(tree) if is_nested(tree) else None
    if needed is None or given.keys() != needed.keys():
        found = "one array" if needed is None else f"the entries {[*needed]}"
        raise ValueError(f"{what} has the entries {[*given]} where it must match {found}.")
    parts = [spread(what, given[key], child, is_whole=is_whole) for key, child in needed.items()]
    return [leaf for part in parts for leaf in part]


def is_array(leaf: Any) -> bool:
    """Return whether a leaf is an array of some backend."""
    return not isinstance(leaf, type) and backend_of(leaf) is not None


def is_number(leaf: Any) -> bool:
    """Return whether a leaf is a Python number."""
    return isinstance(leaf, int | float | complex) and not isinstance(leaf, np.generic)


def as_array(leaf: Any, neighbours: Sequence[Any]) -> Any:
    """Return a number as an array beside the first that is one. An array stays as it is."""
    arrays = [x for x in neighbours if is_array(x) and not isinstance(x, np.generic)]
    if not (is_number(leaf) or (isinstance(leaf, np.generic) and arrays)):
        return leaf
    if not arrays:
        return np.asarray(leaf)[()]
    return get_namespace(arrays[0]).asarray(leaf, device=getattr(arrays[0], "device", None))[()]


def checked_function(name: str, fun: Any) -> None:
    """Raise unless a transform was given a function."""
    if not callable(fun):
        raise TypeError(f"{name}: got a {type(fun).__name__}. Pass a function.")


def split_arrays(tree: Any) -> tuple[list[Any], Callable[[Iterable[Any]], Any]]:
    """Return a tree's arrays, and a function that puts others in their places."""
    arrays, hole = [*filter(is_array, leaves_of(tree))], object()
    rest = map_tree(lambda leaf: hole if is_array(leaf) else leaf, tree)

    def fill(others: Iterable[Any]) -> Any:
        new = iter(others)
        return map_tree(lambda leaf: next(new) if leaf is hole else leaf, rest)

    return arrays, fill

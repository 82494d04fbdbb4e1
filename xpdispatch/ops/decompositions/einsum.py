"""`einsum` as a sequence of batched matrix products."""

from __future__ import annotations

import itertools
import math
import re
import string
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from xpdispatch.ops.checks import as_integer
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    as_arrays,
    cast,
    device_of,
    fresh,
    is_scalar,
    widened,
)
from xpdispatch.ops.types import Array, DType, Namespace

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = re.compile(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*")


class _Term(NamedTuple):
    """An array and the label of each axis. Those under an ellipsis are "-1", "-2" and so on."""

    array: Array
    labels: list[str]


@decomposition("einsum")
def einsum(
    xp: Namespace, *operands: Any, dtype: DType | None = None, optimize: Any = False
) -> Array:
    subscripts, given = _as_subscripts(operands)
    arrays = _as_arrays(xp, given)
    inputs, output = _parse(subscripts, [x.ndim for x in arrays])
    sizes = _sizes(subscripts, inputs, arrays)
    dtype = xp.result_type(*arrays) if dtype is None else dtype
    terms = [
        _distinct(xp, _Term(cast(xp, x, dtype), labels), sizes)
        for x, labels in zip(arrays, inputs, strict=True)
    ]
    axes = [[label] for label in output]
    if len(terms) == 1 and set(terms[0].labels) <= set(output):
        # With no sum this is a view. A sum over axes of size 1 has the same elements, anew.
        view = _arranged(xp, terms[0], axes, sizes)
        return view if set(inputs[0]) == set(output) else fresh(xp, view)
    terms = [_Term(widened(xp, x), labels) for x, labels in terms]

    def needed_beyond(*used: int) -> set[str]:
        return set(output).union(*(t.labels for i, t in enumerate(terms) if i not in used))

    def size_of_product(pair: tuple[int, int]) -> int:
        labels = needed_beyond(*pair) & {*terms[pair[0]].labels, *terms[pair[1]].labels}
        return math.prod(sizes[label] for label in labels)

    terms = [_summed(xp, term, needed_beyond(i)) for i, term in enumerate(terms)]
    while len(terms) > 1:
        i, j = min(itertools.combinations(range(len(terms)), 2), key=size_of_product)
        terms[i] = _product(xp, terms[i], terms[j], needed_beyond(i, j), sizes)
        del terms[j]
    return cast(xp, _arranged(xp, terms[0], axes, sizes), dtype)


def _as_subscripts(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Return the subscripts and the arrays, also of the form `a, [0, 1], b, [1, 2], [0, 2]`."""
    if len(operands) < 2:
        raise ValueError("einsum: give the subscripts, such as 'ij,jk->ik', and then the arrays.")
    if isinstance(operands[0], str):
        return operands[0], operands[1:]

    def letter(label: Any) -> str:
        if label is ...:
            return "..."
        if not 0 <= as_integer("einsum", "a label", label) < len(_LETTERS):
            raise ValueError(f"einsum: the label {label} must lie between 0 and 51.")
        return _LETTERS[label]

    subscripts = ",".join("".join(map(letter, labels)) for labels in operands[1::2])
    if len(operands) % 2:
        subscripts += "->" + "".join(map(letter, operands[-1]))
    return subscripts, operands[:-1:2]


def _as_arrays(xp: Namespace, given: Sequence[Any]) -> list[Array]:
    def is_python(x: object) -> bool:
        return is_scalar(x) or isinstance(x, list | tuple)

    arrays = as_arrays(xp, "einsum", *(x for x in given if not is_python(x)))
    device, rest = device_of(arrays[0]) if arrays else None, iter(arrays)
    return [xp.asarray(x, device=device) if is_python(x) else next(rest) for x in given]


def _parse(subscripts: str, ranks: Sequence[int]) -> tuple[list[list[str]], list[str]]:
    """Return the labels of each operand, and of the result."""

    def refuse(problem: str) -> ValueError:
        return ValueError(f"einsum: cannot apply {subscripts!r} to the ranks {ranks}. {problem}.")

    def labels_of(text: str, rank: int) -> list[str]:
        head, ellipsis, tail = text.partition("...")
        unnamed = rank - len(head) - len(tail)
        if unnamed < 0 or (unnamed and not ellipsis):
            raise refuse(f"{text!r} must name {rank} axes, or fewer beside an ellipsis")
        return [*head, *map(str, range(-unnamed, 0)), *tail]

    left, arrow, right = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    if not all(map(_TERM.fullmatch, [*texts, right])):
        raise refuse("A term holds letters and at most one ellipsis")
    if len(texts) != len(ranks):
        raise refuse("Give one term for each array")
    inputs = list(map(labels_of, texts, ranks))
    every = [label for labels in inputs for label in labels]
    letters = sorted(filter(str.isalpha, every))
    if not arrow:
        right = "..." + "".join(letter for letter in letters if letters.count(letter) == 1)
    output = labels_of(right, len(right.replace("...", "")) + len({*every} - {*letters}))
    if len(set(output)) != len(output) or not set(output) <= set(every):
        raise refuse("Each letter of the result must occur once there, and also in an operand")
    return inputs, output


def _sizes(subscripts: str, inputs: Sequence[list[str]], arrays: Sequence[Array]) -> dict[str, int]:
    """Return each label's size. An axis of size 1 broadcasts against other operands."""
    sizes: dict[str, int] = {}
    for labels, x in zip(inputs, arrays, strict=True):
        for label, size in zip(labels, x.shape, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            if size not in (1, sizes[label]) or size != x.shape[labels.index(label)]:
                shapes = " and ".join(str(tuple(x.shape)) for x in arrays)
                raise ValueError(
                    f"einsum: cannot apply {subscripts!r} to the shapes {shapes}. The axes "
                    f"labelled {label if label.isalpha() else '...'!r} must have the same size."
                )
    return sizes


def _arranged(
    xp: Namespace, term: _Term, groups: Sequence[Sequence[str]], sizes: dict[str, int]
) -> Array:
    """Return the array with one axis for each group of labels. A label it lacks has size 1."""
    x, labels = term
    groups = [[label for label in group if label in labels] for group in groups]
    order = tuple(labels.index(label) for group in groups for label in group)
    shape = tuple(math.prod(sizes[label] for label in group) for group in groups)
    x = x if order == tuple(range(x.ndim)) else xp.permute_dims(x, order)
    return x if x.shape == shape else xp.reshape(x, shape)


def _distinct(xp: Namespace, term: _Term, sizes: dict[str, int]) -> _Term:
    """Drop the axes of size 1, and take the diagonal of each pair with the same label."""
    x = term.array
    labels = [label for label, size in zip(term.labels, x.shape, strict=True) if size != 1]
    if len(labels) < x.ndim:
        x = xp.reshape(x, tuple(sizes[label] for label in labels))
    while repeated := [label for label in labels if labels.count(label) > 1]:
        first, second, *_ = (axis for axis, label in enumerate(labels) if label == repeated[0])
        x = xp.linalg.diagonal(xp.moveaxis(x, (first, second), (-2, -1)))
        labels = [*labels[:first], *labels[first + 1 : second], *labels[second + 1 :], repeated[0]]
    return _Term(x, labels)


def _summed(xp: Namespace, term: _Term, needed: Collection[str]) -> _Term:
    """Sum over the labels that are not needed, without widening integers."""
    x = term.array
    if axes := tuple(axis for axis, label in enumerate(term.labels) if label not in needed):
        x = xp.any(x, axis=axes) if x.dtype == xp.bool else xp.sum(x, axis=axes, dtype=x.dtype)
    return _Term(x, [label for label in term.labels if label in needed])


def _product(xp: Namespace, a: _Term, b: _Term, needed: set[str], sizes: dict[str, int]) -> _Term:
    shared = [label for label in a.labels if label in b.labels]
    batch = [label for label in shared if label in needed]
    inner = [label for label in shared if label not in needed]
    rows, columns = ([label for label in t.labels if label not in shared] for t in (a, b))
    if not inner or not (rows or columns):
        # Outer and inner products gain nothing from a GEMM, and this way they fuse.
        labels = [*a.labels, *columns]
        x, y = (_arranged(xp, t, [[label] for label in labels], sizes) for t in (a, b))
        return _summed(xp, _Term(x & y if x.dtype == xp.bool else x * y, labels), needed)
    stack = [[label] for label in batch]
    product = xp.matmul(
        _arranged(xp, a, [*stack, rows, inner], sizes),
        _arranged(xp, b, [*stack, inner, columns], sizes),
    )
    labels = [*batch, *rows, *columns]
    shape = tuple(sizes[label] for label in labels)
    return _Term(product if product.shape == shape else xp.reshape(product, shape), labels)

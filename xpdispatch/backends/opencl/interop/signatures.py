"""The signatures of NumPy's functions. Before 2.4, it gives none for those written in C."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Final

import numpy as np

WRITTEN_IN_C: Final[dict[Callable[..., Any], Callable[..., None]]] = {
    np.arange: lambda start_or_stop, /, stop=None, step=1, *, dtype=None, device=None: None,
    np.array: lambda object, dtype=None, *, copy=True, order="K", subok=False, ndmin=0: None,
    np.asanyarray: lambda a, dtype=None, order=None, *, device=None, copy=None: None,
    np.asarray: lambda a, dtype=None, order=None, *, device=None, copy=None: None,
    np.ascontiguousarray: lambda a, dtype=None: None,
    np.asfortranarray: lambda a, dtype=None: None,
    np.bincount: lambda x, /, weights=None, minlength=0: None,
    np.can_cast: lambda from_, to, casting="safe": None,
    np.concatenate: lambda arrays, /, axis=0, out=None, *, dtype=None, casting="same_kind": None,
    np.copyto: lambda dst, src, casting="same_kind", where=True: None,
    np.dot: lambda a, b, out=None: None,
    np.empty: lambda shape, dtype=None, order="C", *, device=None: None,
    np.empty_like: (
        lambda prototype, /, dtype=None, order="K", subok=True, shape=None, *, device=None: None
    ),
    np.frombuffer: lambda buffer, dtype=None, count=-1, offset=0: None,
    np.fromfile: lambda file, dtype=None, count=-1, sep="", offset=0: None,
    np.fromiter: lambda iter, dtype, count=-1: None,
    np.inner: lambda a, b, /: None,
    np.lexsort: lambda keys, axis=-1: None,
    np.may_share_memory: lambda a, b, /, max_work=0: None,
    np.packbits: lambda a, /, axis=None, bitorder="big": None,
    np.promote_types: lambda type1, type2, /: None,
    np.putmask: lambda a, /, mask, values: None,
    np.ravel_multi_index: lambda multi_index, dims, mode="raise", order="C": None,
    np.result_type: lambda *arrays_and_dtypes: None,
    np.shares_memory: lambda a, b, /, max_work=-1: None,
    np.unpackbits: lambda a, /, axis=None, count=None, bitorder="big": None,
    np.unravel_index: lambda indices, shape, order="C": None,
    np.vdot: lambda a, b, /: None,
    np.where: lambda condition, x=None, y=None, /: None,
    np.zeros: lambda shape, dtype=None, order="C", *, device=None: None,
}
"""Each such function that a device can compute, and a stand-in that has its parameters."""


def numpy_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return a NumPy function's signature, which is empty if it is not known."""
    try:
        return inspect.signature(function)
    except ValueError:
        return inspect.signature(WRITTEN_IN_C.get(function, lambda: None))


def annotations_met(
    signature: inspect.Signature, count: int, names: tuple[str, ...]
) -> list[str] | None:
    """Return the annotation that each argument of a call meets, or None if it does not fit."""
    try:
        bound = signature.bind(*range(count), **{name: count + i for i, name in enumerate(names)})
    except TypeError:
        return None
    found = [""] * (count + len(names))
    for name, places in bound.arguments.items():
        places = places.values() if isinstance(places, dict) else places
        for place in [places] if isinstance(places, int) else places:
            found[place] = str(signature.parameters[name].annotation)
    return found

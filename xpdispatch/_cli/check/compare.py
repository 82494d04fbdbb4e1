"""Making one call on a device and on NumPy, and putting the differences into words."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from xpdispatch._cli.check.departures import DEPARTURES, standard_result
from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import Arguments, Call
from xpdispatch._core.nesting import flatten
from xpdispatch._core.owners import backend_of
from xpdispatch._core.placement import resolve_device
from xpdispatch._plugins.discovery import load_backend
from xpdispatch._plugins.overrides import without_overrides
from xpdispatch.ops.dtypes import STANDARD_DTYPES
from xpdispatch.ops.table import OPS

NO_ERROR = "raised no error"

_EPSILONS = 100
"""The tolerance. It is relative to each result of an elementwise op, and else to the largest."""

_DEFAULT_KINDS = {
    "int64": "integral",
    "uint64": "integral",
    "float64": "real floating",
    "complex128": "complex floating",
}
_GIVING_DEFAULT_INTEGERS = """argmax argmin argsort count_nonzero nn.one_hot nonzero searchsorted
    unique_all unique_counts unique_inverse"""


class Reference(NamedTuple):
    """The NumPy backend's results of a call, and the arrays that it was given."""

    results: list[Any]
    operands: list[Any]


def reference(call: Call, like: Inputs, log: list[Arguments] | None = None) -> Reference:
    """Make a call on the NumPy backend."""
    inputs = Inputs(resolve_device("check", "numpy"), like.dtype_name, like.layout)
    with without_overrides(), warnings.catch_warnings(action="ignore"):
        return Reference(leaves(call(inputs, log)), inputs.made)


def difference(call: Call, inputs: Inputs, expected: Reference | None = None) -> str | None:
    """Return how a call's results differ from the reference's, or None if they agree."""
    wanted, operands = expected or reference(call, inputs)
    to_numpy = load_backend(inputs.device.backend).to_numpy
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        results = leaves(call(inputs))
        if len(results) != len(wanted):
            return f"got {len(results)} results, expected {len(wanted)}"
        for number, (got, want) in enumerate(zip(results, wanted)):
            if not isinstance(want, np.ndarray | np.generic):
                found = None if got == want else f"got {got!r}, expected {want!r}"
            elif not (found := _wrong_kind(call.op, got, np.asarray(want), inputs)):
                values = np.asarray(to_numpy(got))
                found = _wrong_values(call.op, values, np.asarray(want), operands)
            if found:
                return f"result {number}: {found}" if len(wanted) > 1 else found
    if call.op not in OPS or OPS[call.op].is_primitive:
        for got, want in zip(inputs.made, operands):
            if not np.array_equal(to_numpy(got), want, equal_nan=True):
                return "an argument was changed"
    return None


def acceptance(call: Call, inputs: Inputs) -> str | None:
    """Return None if a call raises, at once or when its results are read."""
    backend = load_backend(inputs.device.backend)
    try:
        with warnings.catch_warnings(action="ignore"):
            for result in filter(backend_of, leaves(call(inputs))):
                backend.to_numpy(result)
    except Exception:  # The standard leaves the type open.
        return None
    return NO_ERROR


def leaves(value: Any) -> list[Any]:
    """Return what nested lists, tuples and dicts hold."""
    return flatten(value)[0]


def _wrong_kind(op_name: str, got: Any, want: np.ndarray[Any, Any], inputs: Inputs) -> str | None:
    xp, backend = inputs.xp, load_backend(inputs.device.backend)
    if backend_of(got) is not backend:
        return f"got a {type(got).__name__}, not an array of {backend.name}"
    if (device := backend.device_of(got)) != inputs.device:
        return f"got an array on {device}, expected {inputs.device}"
    name = want.dtype.name
    allowed = [getattr(xp, name)] if name in backend.dtypes(device) else []
    follows_input = name == inputs.dtype_name and op_name not in _GIVING_DEFAULT_INTEGERS.split()
    if name in _DEFAULT_KINDS and not follows_input:
        # NumPy chose its default, so the backend may choose its own.
        default = xp.__array_namespace_info__().default_dtypes()[_DEFAULT_KINDS[name]]
        allowed += [_unsigned(xp, default) if name == "uint64" else default]
    if not any(got.dtype == each for each in allowed):
        names = (n for n in STANDARD_DTYPES if hasattr(xp, n) and getattr(xp, n) == got.dtype)
        return f"got dtype {next(names, got.dtype)}, expected {name}"
    return None


def _unsigned(xp: Any, dtype: Any) -> Any:
    """Return the unsigned integer of the same width, or without one the dtype itself."""
    found = xp.__array_namespace_info__().dtypes(kind="unsigned integer")
    return found.get(f"uint{xp.iinfo(dtype).bits}", dtype)


def _wrong_values(
    op_name: str, got: np.ndarray[Any, Any], want: np.ndarray[Any, Any], operands: list[Any]
) -> str | None:
    if got.shape != want.shape:
        return f"got shape {got.shape}, expected {want.shape}"
    is_elementwise = _is_elementwise(op_name)
    agrees = _agrees(op_name, got, want)
    departs = any(departure.op == op_name for departure in DEPARTURES)
    if departs and [x.shape for x in operands] == [want.shape] * OPS[op_name].arity:
        # Where the two part, the standard's result is as good as NumPy's.
        agrees |= _agrees(op_name, got, standard_result(op_name, *operands))
    if agrees.all():
        return None
    at = tuple(int(index) for index in np.argwhere(~agrees)[0])
    given = [x[at] for x in operands if is_elementwise and x.shape == want.shape]
    place = f"for {', '.join(map(str, given))}" if given else f"at {list(at)}"
    return (
        f"{np.count_nonzero(~agrees)} of {want.size} values differ; "
        f"{place} got {got[at]}, expected {want[at]}"
    )


def _agrees(op_name: str, got: Any, want: Any) -> Any:
    if got.dtype.kind not in "fc":
        return np.asarray(got == want)
    tolerance = 0 if op_name == "nextafter" else _EPSILONS * float(np.finfo(got.dtype).eps)
    if _is_elementwise(op_name):
        return np.asarray(np.isclose(got, want, tolerance, tolerance / 10, equal_nan=True))
    scale = np.abs(want[np.isfinite(want)]).max(initial=0)
    return np.asarray(np.isclose(got, want, 0, tolerance * scale, equal_nan=True))


def _is_elementwise(name: str) -> bool:
    return name in OPS and OPS[name].is_elementwise

"""What NumPy's ufuncs and functions have in common: `out=`, other array types, and the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.dtypes import CANONICAL
from xpdispatch.backends.opencl.interop.order import is_fortran, laid_out, slowest_first
from xpdispatch.backends.opencl.ops.arguments import available, common_context, upload
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.transfer import to_numpy
from xpdispatch.plugin import Symbol, keeps_its_type, report_fallback, value_of


def is_foreign(cls: type, protocol: str) -> bool:
    """Return whether a type has its own say in a protocol, as a wrapper of our arrays does."""
    own = getattr(np.ndarray, protocol)
    return not issubclass(cls, Array | Symbol) and getattr(cls, protocol, own) is not own


def is_weak(value: Any) -> bool:
    """Return whether a value is a Python number, which takes the precision of an array by it."""
    return type(value_of(value)) in (int, float, complex)


def as_scalar(result: Any) -> Any:
    """Return a 0-d result as a scalar, and any other as it is."""
    return result._value() if isinstance(result, Array) and not result._shape else result


def store(name: str, result: Array, out: Any, casting: Any = "same_kind", where: Any = True) -> Any:
    """Put a result in `out`, and return that. An ndarray takes a download."""
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"{name}: out is a {type(out).__name__}. Pass an array.")
    if out.shape != result.shape:
        raise ValueError(f"{name}: out has shape {out.shape}, and the result {result.shape}.")
    if not np.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(
            f"{name}: cannot store {result.dtype} values in an array of {out.dtype} with "
            f"casting={casting!r}. Convert one of them with xp.astype."
        )
    if isinstance(out, np.ndarray):
        np.copyto(out, to_numpy(result), casting, np.asarray(where))
    elif where is True:
        out[...] = result
    else:
        out[...] = np.where(where, result.astype(out.dtype), out)
    return out


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return function(value)
    return getattr(type(value), "_make", type(value))([_map(function, item) for item in value])


def _downloaded(x: Array, order: Any) -> np.ndarray[Any, Any]:
    """Return a copy on the host, from which NumPy takes the same `order` as it would from `x`."""
    if order is None or x._is_broadcast() or not (order in ("K", "k") or is_fortran(x, "A")):
        return to_numpy(x)
    axes = slowest_first(x)
    return to_numpy(x.transpose(axes)).transpose(np.argsort(axes))


def run_on_host(name: str, context: Context, function: Any, args: Any, kwargs: Any) -> Any:
    """Call NumPy on copies of the arrays, as the fallback policy allows, and upload its results.

    What it writes to a copy, as `numpy.put` and `out=` do, is written to the array.
    """
    leaves: list[Any] = []
    _map(leaves.append, [args, list(kwargs.values())])
    arrays = {id(x): x for x in leaves if isinstance(x, Array)}
    if arrays:
        context = common_context(name, arrays.values())
    report_fallback("opencl", name)
    order = "K" if name == "numpy.require" else kwargs.get("order")
    originals = {key: _downloaded(x, order) for key, x in arrays.items()}
    copies = {key: host.copy("K") for key, host in originals.items()}
    given = {id(copies[key]): x for key, x in arrays.items()}
    _map(lambda out: given.setdefault(id(out), out), kwargs.get("out"))

    def download(value: Any) -> Any:
        return copies.get(id(value), value)

    def to_device(value: Any) -> Any:
        if id(value) in given:
            return given[id(value)]
        if not isinstance(value, np.ndarray | np.generic) or value.dtype not in CANONICAL:
            return value
        if keeps_its_type(value):
            return value
        result = upload(name, context, value, available(context, value.dtype))
        if order is not None:
            result = laid_out(name, result, "K", value)
        return result[()] if isinstance(value, np.generic) else result

    result = function(*_map(download, args), **{k: _map(download, v) for k, v in kwargs.items()})
    for key, x in arrays.items():
        if copies[key].tobytes() != originals[key].tobytes():
            x[...] = copies[key]
    return _map(to_device, result)

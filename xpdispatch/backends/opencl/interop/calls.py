"""What NumPy's ufuncs and functions have in common: `out=`, other array types, and the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.interop.order import is_fortran, laid_out, slowest_first
from xpdispatch.backends.opencl.ops.arguments import as_array
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.transfer import to_numpy
from xpdispatch.plugin import HostCall, Symbol, value_of

_WEAK: Final = (int, float, complex)


def is_foreign(cls: type, protocol: str) -> bool:
    """Return whether a type has its own say in a protocol, as a wrapper of our arrays does."""
    own = getattr(np.ndarray, protocol)
    return not issubclass(cls, Array | Symbol) and getattr(cls, protocol, own) is not own


def is_weak(value: Any) -> bool:
    """Return whether a value is a Python number, which takes the precision of an array by it."""
    return type(value_of(value)) in _WEAK


def with_an_array(name: str, context: Context, operands: Sequence[Any]) -> list[Any]:
    """Return a ufunc's operands, of which at least one is an array, with their promotion kept."""
    values = list(operands)
    if not any(isinstance(value, Array) for value in values):
        # Among Python's numbers alone, that of the highest kind decides the dtype.
        ranks = [_WEAK.index(type(value_of(v))) if is_weak(v) else len(_WEAK) for v in values]
        place = ranks.index(max(ranks))
        values[place] = as_array(name, context, values[place])
    return values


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
    if isinstance(where, Array | np.ndarray) and where.dtype.kind != "b":
        raise TypeError(f"{name}: where holds {where.dtype}, not bool. Pass `where != 0`.")
    if isinstance(out, np.ndarray):
        np.copyto(out, to_numpy(result), casting, np.asarray(where))
    elif where is True:
        out[...] = result
    else:
        out[...] = np.where(where, result.astype(out.dtype), out)
    return out


class _InOrder(HostCall):
    """A call with an `order`, which NumPy takes from how the arrays lie and gives its results."""

    order: Any

    def download(self, x: Array) -> np.ndarray[Any, Any]:
        if x._is_broadcast() or not (self.order in ("K", "k") or is_fortran(x, "A")):
            return to_numpy(x)
        axes = slowest_first(x)
        return to_numpy(x.transpose(axes)).transpose(np.argsort(axes))

    def upload(self, host: np.ndarray[Any, Any]) -> Array:
        uploaded: Array = super().upload(host)
        return laid_out(self.name, uploaded, "K", host)


def run_on_host(name: str, x: Array, function: Any, args: Any, kwargs: Any) -> Any:
    """Pass a call that came to `x` on to the host fallback."""
    if (order := "K" if name == "numpy.require" else kwargs.get("order")) is None:
        return HostCall.beside(name, x, (args, kwargs)).run(function, args, kwargs)
    call = _InOrder.beside(name, x, (args, kwargs))
    call.order = order
    return call.run(function, args, kwargs)

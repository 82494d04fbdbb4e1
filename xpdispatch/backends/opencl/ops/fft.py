"""The Fourier transforms along one axis. The core builds the rest of `fft` from them."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from xpdispatch.backends.opencl.dtypes import COMPLEX64, COMPLEX128, dtype_kind, part_dtype
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops.arguments import as_arrays, available, cast
from xpdispatch.backends.opencl.ops.calls import called, dense
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import as_integer, normalize_axis

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.fft import transform as family
else:
    family = on_first_use("fft.transform")

_TRANSFORMS: Final[dict[str, tuple[family.Domain, family.Domain, int]]] = {
    "fft": ("complex", "complex", -1),
    "ifft": ("complex", "complex", 1),
    "rfft": ("real", "half", -1),
    "ihfft": ("real", "half", 1),
    "hfft": ("half", "real", -1),
    "irfft": ("half", "real", 1),
}
"""What each one takes and gives, and the sign of its exponent."""

_NORMS: Final = ("backward", "ortho", "forward")


def _scale(name: str, norm: str | None, n: int, sign: int) -> float:
    if norm is not None and norm not in _NORMS:
        listed = ", ".join(map(repr, _NORMS))
        raise ValueError(f"{name}: norm is {norm!r}, but must be one of {listed}.")
    if norm == "ortho":
        return float(n**-0.5)
    return 1 / n if (norm == "forward") == (sign < 0) else 1.0


def _transform(
    name: str, source: family.Domain, target: family.Domain, sign: int
) -> Callable[..., Array]:
    def function(
        x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Array:
        (x,) = as_arrays(name, x)
        context, shape, kind = x._context, x._shape, dtype_kind(x._dtype)
        axis = normalize_axis(name, axis, len(shape))
        if source == "real" and kind == "c":
            raise TypeError(f"{name}: x is {x.dtype}, but must be real. Take xp.real(x) first.")
        if n is None:
            n = 2 * (shape[axis] - 1) if source == "half" else shape[axis]
        n = as_integer(name, "n", n)
        if n < 1:
            raise ValueError(f"{name}: the signal's length is {n}, but must be at least 1.")
        scale = _scale(name, norm, n, sign)

        whole = np.promote_types(x._dtype, COMPLEX64) if kind in "fc" else COMPLEX128
        whole = available(context, whole)
        part = part_dtype(whole)
        taken = "real" if source == "complex" and kind != "c" else source
        given = min(shape[axis], n // 2 + 1 if source == "half" else n)
        if given < shape[axis]:
            x = x[(*[slice(None)] * axis, slice(given))]
        operand = dense(cast(x, part if taken == "real" else whole))

        before, after = shape[:axis], shape[axis + 1 :]
        shape = (*before, n // 2 + 1 if target == "half" else n, *after)
        transform = family.Transform(
            taken, target, part, prod(before), given, prod(after), n, sign, scale
        )

        def run(stream: Any, signal: Placed, out: Any) -> None:
            transform.run(stream, context, name, signal.buffer, out)

        return called(context, run, shape, part if target == "real" else whole, operand)

    function.__name__ = function.__qualname__ = name.removeprefix("fft.")
    function.__module__ = "xpdispatch.opencl.fft"
    return function


for _name, _kind in _TRANSFORMS.items():
    implements(f"fft.{_name}")(_transform(f"fft.{_name}", *_kind))

"""A few real ops of each kernel family, compared with NumPy.

`xpdispatch doctor` runs this module in a process of its own, which a faulty driver is free to
crash. It prints a line of JSON as each family starts, and another if that family fails.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np

from xpdispatch.plugin import namespace

Ops = Callable[[Any, Any], Sequence[Any]]
"""Takes a namespace and a square float32 matrix of it, and returns arrays."""

_ORDER: Final = 37
"""No multiple of a vector's width or a tile's side, and more elements than fill a work-group."""

_TOLERANCE: Final = 1e-4
"""As a share of a result's largest element."""


def _fused(xp: Any, x: Any) -> Sequence[Any]:
    e = xp.exp(x + 1)
    return e / xp.sum(e, axis=1, keepdims=True), xp.argmax(x.T, axis=1)


def _images(xp: Any, x: Any) -> Sequence[Any]:
    image, filters = x[None, None, ...], xp.reshape(x[:6, :3], (2, 1, 3, 3))
    return xp.nn.conv(image, filters, padding=1), xp.nn.max_pool(image, 2)


def _indexing(xp: Any, x: Any) -> Sequence[Any]:
    rows = xp.asarray([5, 0, 5])
    return xp.take(x, rows, axis=0), x[x > 0], xp.nn.scatter_add(x, 0, rows, x[:3, :])


def _ordering(xp: Any, x: Any) -> Sequence[Any]:
    ordered = xp.sort(xp.reshape(x, (-1,)))
    return ordered, xp.searchsorted(ordered, x[0, :])


def _vectors(xp: Any, x: Any) -> Sequence[Any]:
    line = xp.reshape(xp.concat([x, 2 * x]), (-1,))
    sums, _ = xp.histogram(line, 9, (-4, 4), weights=line)
    return sums, xp.partition(line, 999)[999], xp.convolve(line, x[0, :])


def _factorisations(xp: Any, x: Any) -> Sequence[Any]:
    dominant = x + _ORDER * xp.eye(_ORDER, dtype=xp.float32)
    q, r = xp.linalg.qr(x)
    return xp.linalg.solve(dominant, x), q @ r, xp.linalg.svdvals(x)


FAMILIES: Final[dict[str, tuple[str, Ops]]] = {
    "interpreted ops": ("generic", _fused),
    "fused ops": ("specialised", _fused),
    "products": ("auto", lambda xp, x: [x @ x]),
    "conv and pooling": ("auto", _images),
    "indexing": ("auto", _indexing),
    "scans": ("auto", lambda xp, x: [xp.cumulative_sum(xp.reshape(x, (-1,)))]),
    "sorting": ("auto", _ordering),
    "functions of vectors": ("auto", _vectors),
    "FFT": ("auto", lambda xp, x: [xp.fft.rfft(x, n=32)]),
    "linear algebra": ("auto", _factorisations),
    "random numbers": ("auto", lambda xp, x: [xp.random.default_rng(0).random(99, xp.float32)]),
}
"""Each family's tier and ops."""


def find_fault(ops: Ops) -> str | None:
    """Run ops on the default device, and return how they fail or differ from NumPy's, or None."""
    host = np.random.default_rng(0).standard_normal((_ORDER, _ORDER), np.float32)
    xp = namespace("opencl")
    try:
        results = [np.asarray(result) for result in ops(xp, xp.asarray(host))]
    except Exception as error:  # A driver or a binding may fail in any way.
        return f"{type(error).__name__}: {error}"
    for got, want in zip(results, ops(namespace("numpy"), host), strict=True):
        if got.shape != want.shape:
            return f"a result has shape {got.shape}, where NumPy's has {want.shape}"
        wrong = ~np.isclose(got, want, rtol=0, atol=_TOLERANCE * np.abs(want).max())
        if wrong.any():
            return (
                f"{np.count_nonzero(wrong)} of {want.size} values are wrong, such as "
                f"{got[wrong][0]:.6g} where NumPy gives {want[wrong][0]:.6g}"
            )
    return None


def main() -> None:
    """Try each family, and print what `runtime/doctor.py` reads."""
    for family, (tier, ops) in FAMILIES.items():
        os.environ["XPDISPATCH_OPENCL_TIER"] = tier
        print(json.dumps({"family": family, "fault": None}), flush=True)
        if fault := find_fault(ops):
            print(json.dumps({"family": family, "fault": fault}), flush=True)


if __name__ == "__main__":
    main()

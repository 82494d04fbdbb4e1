"""NumPy's reductions, made to compute bfloat16 in float32.

ml_dtypes rounds after each term, so that a sum of ones stops at 256, and NumPy's functions that
skip NaN do not know that bfloat16 has any.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from xpdispatch.plugin import is_bfloat16

REDUCTIONS = (
    *("sum", "prod", "mean", "var", "std", "cumulative_sum", "cumulative_prod"),
    *("cumsum", "cumprod", "nansum", "nanprod", "nanmean", "nanvar", "nanstd"),
    *("nancumsum", "nancumprod", "nanargmax", "nanargmin", "nanmedian"),
    *("linalg.norm", "linalg.vector_norm", "linalg.matrix_norm"),
)


def in_float32(name: str, reduce: Callable[..., Any]) -> Callable[..., Any]:
    """Return one of `REDUCTIONS` as it is, but for an array of bfloat16."""

    @functools.wraps(reduce)
    def reduction(*args: Any, **kwargs: Any) -> Any:
        if not (args and type(args[0]) is np.ndarray and is_bfloat16(args[0].dtype)):
            return reduce(*args, **kwargs)
        x, *rest = args
        asked = kwargs.get("dtype")
        if asked is not None and is_bfloat16(np.dtype(asked)):
            asked = kwargs["dtype"] = None
        result = reduce(x.astype(np.float32), *rest, **kwargs)
        has_own_dtype = asked is not None or any(
            result is each for each in (*rest, *kwargs.values())
        )
        return result if has_own_dtype or result.dtype != np.float32 else result.astype(x.dtype)

    reduction.__module__ = f"xpdispatch.numpy.{name}".rpartition(".")[0]  # Where pickle looks.
    return reduction

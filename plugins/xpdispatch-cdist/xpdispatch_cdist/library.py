"""A library's function, which knows of no plugin."""

from typing import Any

import xpdispatch

__all__ = ["cdist"]


@xpdispatch.dispatchable
def cdist(x: Any, y: Any) -> Any:
    """Return the Euclidean distance from each row of `x` to each row of `y`."""
    xp = xpdispatch.get_namespace(x, y)
    if x.ndim != 2 or y.ndim != 2 or x.shape[1] != y.shape[1]:
        raise ValueError(f"cdist: the shapes {x.shape} and {y.shape} must be (N, D) and (M, D).")
    return xp.linalg.vector_norm(x[:, None, :] - y[None, :, :], axis=-1)

"""The override of `library.cdist` for NumPy arrays."""

from typing import Any

import numpy as np
from scipy.spatial import distance

__all__ = ["cdist"]


def cdist(x: Any, y: Any) -> Any:
    """Compute in SciPy, or leave the call to the library: other dtypes, and the errors."""
    if x.dtype == y.dtype == np.float64 and x.ndim == y.ndim == 2 and x.shape[1] == y.shape[1]:
        return distance.cdist(x, y)
    return NotImplemented

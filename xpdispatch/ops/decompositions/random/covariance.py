"""The factor that gives independent normals a covariance."""

from __future__ import annotations

from xpdispatch.ops.types import Array, Namespace


def square_root(xp: Namespace, cov: Array, tolerance: float) -> tuple[Array, Array, Array]:
    """Return `r` with `r.T @ r == cov`, whether `cov` is a covariance, and whether a regular one.

    `r` is the correlations' symmetric root, which no choice of eigenvectors changes, times the
    deviations. So a small variance beside a large one keeps its digits.
    """
    deviations = xp.sqrt(xp.abs(xp.linalg.diagonal(cov)))
    units = xp.where(deviations > 0, deviations, 1.0)
    correlations = cov / units / units[:, None]
    values, vectors = xp.linalg.eigh(correlations)
    rounding = 4 * float(xp.finfo(cov.dtype).eps)
    sizes = xp.abs(values)
    # The root of an eigenvalue that is only rounding would be far more than rounding.
    kept = xp.where(sizes <= xp.max(sizes) * rounding, 0.0, sizes)
    root = xp.matmul(vectors * xp.sqrt(kept), xp.matrix_transpose(vectors))
    error = xp.abs(xp.matmul(root, root) - correlations)
    allowed = tolerance / units / units[:, None] + (tolerance + 8 * cov.shape[0] * rounding)
    return root * deviations, xp.all(error <= allowed), xp.all(values > 0)

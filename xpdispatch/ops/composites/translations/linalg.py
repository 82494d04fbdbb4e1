"""Linear algebra whose arguments in NumPy are not the standard's."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.ops.composites.arguments import array_of
from xpdispatch.ops.composites.maths.linalg import adjoint
from xpdispatch.ops.composites.maths.promotion import inexact
from xpdispatch.ops.composites.translations.table import translates, translates_each
from xpdispatch.ops.decompositions.support import as_matrices, check_choice, device_of, widest_float
from xpdispatch.ops.types import Array, Namespace


@translates("tensordot")
def tensordot(xp: Namespace, a: Array, b: Array, axes: Any = 2) -> Array:
    if np.iterable(axes):
        axes = tuple(list(each) if np.iterable(each) else [each] for each in axes)
    return xp.tensordot(a, b, axes=axes)


@translates_each("linalg.eigh", "linalg.eigvalsh")
def eigh(name: str, xp: Namespace, a: Array, UPLO: str = "L") -> Any:
    check_choice(name, "UPLO", UPLO.upper(), ("L", "U"))
    lower = a if UPLO.upper() == "L" else adjoint(xp, as_matrices(xp, name, a))
    return xp.linalg.eigh(lower) if name == "linalg.eigh" else xp.linalg.eigvalsh(lower)


@translates("linalg.qr")
def qr(xp: Namespace, a: Array, mode: str = "reduced") -> Any:
    if mode == "raw":
        v, taus, r = xp._reflections(inexact(xp, as_matrices(xp, "linalg.qr", a)))
        count = v.shape[-1]
        below = xp.concat(
            [xp.tril(v[..., :count, :], k=-1), xp.zeros_like(r[..., count:])], axis=-1
        )
        is_tall = a.shape[-2] > count
        both = xp.concat([r + below, v[..., count:, :]], axis=-2) if is_tall else r + below
        return xp.matrix_transpose(both), taus
    return xp.linalg.qr(a).R if mode == "r" else xp.linalg.qr(a, mode=mode)


def _completed(xp: Namespace, op_name: str, a: Array, hermitian: bool) -> Array:
    """Return a matrix. Of one that is said to be Hermitian, NumPy reads only the lower triangle."""
    if not hermitian:
        return a
    return xp.tril(as_matrices(xp, op_name, a, square=True)) + adjoint(xp, xp.tril(a, k=-1))


@translates("linalg.svd")
def svd(
    xp: Namespace,
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
) -> Any:
    a = _completed(xp, "linalg.svd", a, hermitian)
    return xp.linalg.svd(a, full_matrices=full_matrices) if compute_uv else xp.linalg.svdvals(a)


@translates("linalg.pinv")
def pinv(
    xp: Namespace, a: Array, rcond: Any = None, hermitian: bool = False, **options: Any
) -> Array:
    if "rtol" in options and rcond is not None:
        raise ValueError("linalg.pinv: got both rcond and rtol, which are one. Pass either.")
    # NumPy's default suits the double precision in which it factors every matrix. On a device
    # without that it would invert rounding noise, and the standard's cut-off takes its place.
    if rcond is None and widest_float(xp, device_of(a)) != xp.float32:
        rcond = 1e-15
    a = _completed(xp, "linalg.pinv", a, hermitian)
    return xp.linalg.pinv(a, rtol=options.get("rtol", rcond))


@translates("linalg.matrix_rank")
def matrix_rank(
    xp: Namespace, A: Array, tol: Any = None, hermitian: bool = False, rtol: Any = None
) -> Array:
    if tol is not None and rtol is not None:
        raise ValueError("linalg.matrix_rank: got both tol and rtol. Pass either.")
    if A.ndim < 2:
        return xp.count_nonzero(xp.any(A))
    A = _completed(xp, "linalg.matrix_rank", A, hermitian)
    if tol is None:
        return xp.linalg.matrix_rank(A, rtol=rtol)
    is_kept = xp.linalg.svdvals(A) > array_of(xp, tol, device_of(A))[..., None]
    return xp.count_nonzero(is_kept, axis=-1)

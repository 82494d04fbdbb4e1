"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from xpdispatch.ops.checks import normalize_axes, normalize_axis
from xpdispatch.ops.composites.arguments import array_of, arrays_of
from xpdispatch.ops.composites.maths.promotion import available, common
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import conjugated, device_of, flattened, padded
from xpdispatch.ops.types import Array, ArrayLike, DType, Namespace


@composite(scalars=True)
def dot(xp: Namespace, a: ArrayLike, b: ArrayLike) -> Array:
    """Sum the products over the last axis of `a` and the last but one, or the only one, of `b`."""
    a, b = common(xp, a, b)
    if not (a.ndim and b.ndim):
        return a * b
    if b.ndim <= 2:
        return xp.matmul(a, b)
    return xp.tensordot(a, b, axes=([a.ndim - 1], [b.ndim - 2]))


@composite(scalars=True)
def inner(xp: Namespace, a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sum the products over the last axis of each."""
    a, b = arrays_of(xp, a, b)
    return xp.dot(a, xp.matrix_transpose(b) if a.ndim and b.ndim > 1 else b)


@composite(scalars=True)
def vdot(xp: Namespace, a: ArrayLike, b: ArrayLike, /) -> Array:
    """Return `sum(conj(a) * b)` of the flattened arrays."""
    a, b = common(xp, a, b)
    return xp.matmul(conjugated(xp, flattened(xp, a)), flattened(xp, b))


@composite()
def outer(xp: Namespace, a: ArrayLike, b: ArrayLike) -> Array:
    """Return the matrix of `a[i] * b[j]`, of the flattened arrays."""
    a, b = common(xp, a, b)
    return flattened(xp, a)[:, None] * flattened(xp, b)


@composite(scalars=True)
def kron(xp: Namespace, a: ArrayLike, b: ArrayLike) -> Array:
    """Return the Kronecker product: a block `a[i, j] * b` for each element of `a`."""
    a, b = common(xp, a, b)
    ndim = max(a.ndim, b.ndim)
    blocks, block = ((1,) * (ndim - x.ndim) + tuple(x.shape) for x in (a, b))
    a = xp.reshape(a, tuple(size for count in blocks for size in (count, 1)))
    b = xp.reshape(b, tuple(size for count in block for size in (1, count)))
    return xp.reshape(a * b, tuple(m * n for m, n in zip(blocks, block)))


@composite()
def matvec(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Multiply each matrix of `x1` by each vector of `x2`."""
    matrices, vectors = common(xp, x1, x2)
    _check_ranks("matvec", matrices, vectors)
    return xp.matmul(matrices, vectors[..., None])[..., 0]


@composite()
def vecmat(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Multiply the conjugate of each vector of `x1` by each matrix of `x2`."""
    vectors, matrices = common(xp, x1, x2)
    _check_ranks("vecmat", matrices, vectors)
    return xp.matmul(conjugated(xp, vectors)[..., None, :], matrices)[..., 0, :]


def _check_ranks(op_name: str, matrices: Array, vectors: Array) -> None:
    if matrices.ndim < 2 or vectors.ndim < 1:
        raise ValueError(
            f"{op_name}: the matrices have shape {tuple(matrices.shape)} and the vectors "
            f"{tuple(vectors.shape)}, but they need two axes and one."
        )


@composite()
def cross(
    xp: Namespace,
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """Return the cross product of 3-vectors. Of two 2-vectors, it is the third component."""
    a, b = common(xp, a, b)
    if axis is not None:
        axisa = axisb = axisc = axis
    a = xp.moveaxis(a, normalize_axis("cross", axisa, a.ndim), -1)
    b = xp.moveaxis(b, normalize_axis("cross", axisb, b.ndim), -1)
    if not {a.shape[-1], b.shape[-1]} <= {2, 3}:
        raise ValueError(
            f"cross: the vectors have {a.shape[-1]} and {b.shape[-1]} elements, but need 2 or 3."
        )
    if a.shape[-1] == b.shape[-1] == 2:
        return (a[..., :1] * b[..., 1:] - a[..., 1:] * b[..., :1])[..., 0]
    a, b = xp.broadcast_arrays(*(padded(xp, x, x.ndim - 1, 0, 3 - x.shape[-1]) for x in (a, b)))
    return xp.moveaxis(xp.linalg.cross(a, b), -1, normalize_axis("cross", axisc, a.ndim))


@composite(scalars=True)
def trace(
    xp: Namespace,
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DType | None = None,
) -> Array:
    """Sum the diagonal that lies `offset` above the main one of two axes."""
    a = array_of(xp, a)
    matrices = xp.moveaxis(a, normalize_axes("trace", (axis1, axis2), a.ndim), (-2, -1))
    dtype = None if dtype is None else available(xp, dtype, device_of(a))
    return xp.sum(xp.linalg.diagonal(matrices, offset=offset), axis=-1, dtype=dtype)

"""The types in op signatures. The stub of each namespace makes the aliases concrete."""

from typing import Any, NamedTuple, TypeAlias

Array: TypeAlias = Any
ArrayLike: TypeAlias = Any
DType: TypeAlias = Any
DeviceLike: TypeAlias = Any
Namespace: TypeAlias = Any


class UniqueAllResult(NamedTuple):
    """The result of `unique_all`."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    """The result of `unique_counts`."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """The result of `unique_inverse`."""

    values: Array
    inverse_indices: Array


class EigResult(NamedTuple):
    """The result of `linalg.eig`."""

    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    """The result of `linalg.eigh`."""

    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    """The result of `linalg.qr`."""

    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    """The result of `linalg.slogdet`."""

    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    """The result of `linalg.svd`."""

    U: Array
    S: Array
    Vh: Array


class FloatInfo(NamedTuple):
    """The result of `finfo`. `tiny` and `resolution` are NumPy's additions."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType
    tiny: float
    resolution: float


class IntInfo(NamedTuple):
    """The result of `iinfo`."""

    bits: int
    max: int
    min: int
    dtype: DType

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


class At:
    """The result of `at`, which is to be indexed."""

    def __init__(self, xp: Namespace, x: Array) -> None:
        self._xp, self._x = xp, x

    def __getitem__(self, key: Any, /) -> "Selection":
        return Selection(self._xp, self._x, key)

    __iter__ = None  # Python would otherwise index it without end.


class Selection:
    """Some elements of an array. Each method returns a new array, of the same shape and dtype."""

    def __init__(self, xp: Namespace, x: Array, key: Any) -> None:
        self._xp, self._x, self._key = xp, x, key

    def set(self, values: ArrayLike, /) -> Array:
        """Replace them. Of repeated indices, the last wins."""
        return self._xp._updated(self._x, self._key, values, "set")

    def add(self, values: ArrayLike, /) -> Array:
        """Add to them."""
        return self._xp._updated(self._x, self._key, values, "add")

    def multiply(self, values: ArrayLike, /) -> Array:
        """Multiply them."""
        return self._xp._updated(self._x, self._key, values, "multiply")

    def min(self, values: ArrayLike, /) -> Array:
        """Lower them to the values, where those are less."""
        return self._xp._updated(self._x, self._key, values, "min")

    def max(self, values: ArrayLike, /) -> Array:
        """Raise them to the values, where those are greater."""
        return self._xp._updated(self._x, self._key, values, "max")

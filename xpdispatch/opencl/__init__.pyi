# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

import builtins
from collections.abc import Sequence
from typing import Any
from typing import Literal
from typing import TypeAlias
import numpy as np
from xpdispatch import Device
from xpdispatch._core.inspection import NamespaceInfo
from xpdispatch.ops.types import UniqueAllResult
from xpdispatch.ops.types import UniqueCountsResult
from xpdispatch.ops.types import UniqueInverseResult
from xpdispatch.ops.types import FloatInfo
from xpdispatch.ops.types import IntInfo
from xpdispatch.backends.opencl.array import Array as Array
from xpdispatch.backends.opencl.custom.elementwise import elementwise as elementwise
from xpdispatch.backends.opencl.custom.kernel import kernel as kernel
from xpdispatch.backends.opencl.interop.sharing import to_pyopencl as to_pyopencl
from xpdispatch.backends.opencl.interop.sharing import from_pyopencl as from_pyopencl
from xpdispatch.backends.opencl.runtime.context import memory_info as memory_info
from xpdispatch.backends.opencl.runtime.context import empty_cache as empty_cache
from xpdispatch.opencl import fft, linalg, nn, random, special
from numpy import euler_gamma as euler_gamma
from numpy import index_exp as index_exp
from numpy import ndindex as ndindex
from numpy import s_ as s_
from numpy import get_printoptions as get_printoptions
from numpy import printoptions as printoptions
from numpy import set_printoptions as set_printoptions

_Array: TypeAlias = Array
_DType: TypeAlias = np.dtype[Any] | type
_DeviceLike: TypeAlias = Device | str

__all__ = [
    "Array",
    "__array_api_version__",
    "__array_namespace_info__",
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "all",
    "any",
    "arange",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "argmax",
    "argmin",
    "argsort",
    "asarray",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "bincount",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "bool",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "can_cast",
    "ceil",
    "clip",
    "complex128",
    "complex64",
    "concat",
    "concatenate",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "divide",
    "e",
    "einsum",
    "elementwise",
    "empty",
    "empty_cache",
    "empty_like",
    "equal",
    "euler_gamma",
    "exp",
    "expand_dims",
    "expm1",
    "eye",
    "fft",
    "finfo",
    "flip",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "from_dlpack",
    "from_pyopencl",
    "full",
    "full_like",
    "get_printoptions",
    "greater",
    "greater_equal",
    "hypot",
    "iinfo",
    "imag",
    "index_exp",
    "inf",
    "int16",
    "int32",
    "int64",
    "int8",
    "invert",
    "isdtype",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "kernel",
    "left_shift",
    "less",
    "less_equal",
    "linalg",
    "linspace",
    "log",
    "log10",
    "log1p",
    "log2",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "matmul",
    "matrix_transpose",
    "max",
    "maximum",
    "mean",
    "median",
    "memory_info",
    "meshgrid",
    "min",
    "minimum",
    "mod",
    "moveaxis",
    "multiply",
    "nan",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "ndindex",
    "negative",
    "newaxis",
    "nextafter",
    "nn",
    "nonzero",
    "not_equal",
    "ones",
    "ones_like",
    "pad",
    "permute_dims",
    "pi",
    "positive",
    "pow",
    "power",
    "printoptions",
    "prod",
    "quantile",
    "random",
    "real",
    "reciprocal",
    "remainder",
    "repeat",
    "reshape",
    "result_type",
    "right_shift",
    "roll",
    "round",
    "s_",
    "searchsorted",
    "set_printoptions",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sort",
    "special",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "to_pyopencl",
    "transpose",
    "tril",
    "triu",
    "true_divide",
    "trunc",
    "uint16",
    "uint32",
    "uint64",
    "uint8",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unstack",
    "var",
    "vecdot",
    "where",
    "zeros",
    "zeros_like",
]

__array_api_version__: str
e: float
inf: float
nan: float
newaxis: None
pi: float
bool: np.dtype[np.bool]
int8: np.dtype[np.int8]
int16: np.dtype[np.int16]
int32: np.dtype[np.int32]
int64: np.dtype[np.int64]
uint8: np.dtype[np.uint8]
uint16: np.dtype[np.uint16]
uint32: np.dtype[np.uint32]
uint64: np.dtype[np.uint64]
float32: np.dtype[np.float32]
float64: np.dtype[np.float64]
complex64: np.dtype[np.complex64]
complex128: np.dtype[np.complex128]
float16: np.dtype[np.float16]

def __array_namespace_info__() -> NamespaceInfo: ...

def abs(x: _Array, /) -> _Array:
    """Return the magnitude of `x`, which is real for complex `x`."""

def acos(x: _Array, /) -> _Array:
    """Return the inverse cosine, in radians."""

def acosh(x: _Array, /) -> _Array:
    """Return the inverse hyperbolic cosine."""

def add(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 + x2`."""

def all(x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False) -> _Array:
    """Return whether no element is zero."""

def any(x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False) -> _Array:
    """Return whether some element is not zero."""

def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: _DType | None = None,
    device: _DeviceLike | None = None,
) -> _Array:
    """Return `start, start + step, ...` short of `stop`; `arange(3)` is `[0, 1, 2]`."""

def argmax(x: _Array, /, *, axis: int | None = None, keepdims: builtins.bool = False) -> _Array:
    """Return the position of the first greatest element, or of the first NaN."""

def argmin(x: _Array, /, *, axis: int | None = None, keepdims: builtins.bool = False) -> _Array:
    """Return the position of the first least element, or of the first NaN."""

def argsort(x: _Array, /, *, axis: int = -1, descending: builtins.bool = False, stable: builtins.bool = True) -> _Array:
    """Return the indices that sort `x`. If `stable`, equal elements keep their order."""

def asarray(
    obj: object,
    /,
    *,
    dtype: _DType | None = None,
    device: _DeviceLike | None = None,
    copy: builtins.bool | None = None,
) -> _Array:
    """Convert an array, a scalar, nested sequences or a buffer to an array.

    `copy=True` always copies, and `copy=False` raises `ValueError` if it would have to.
    """

def asin(x: _Array, /) -> _Array:
    """Return the inverse sine, in radians."""

def asinh(x: _Array, /) -> _Array:
    """Return the inverse hyperbolic sine."""

def astype(
    x: _Array, dtype: _DType, /, *, copy: builtins.bool = True, device: _DeviceLike | None = None
) -> _Array:
    """Convert `x` to `dtype`. With `copy=False`, `x` itself is returned if nothing changes."""

def atan(x: _Array, /) -> _Array:
    """Return the inverse tangent, in radians."""

def atan2(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the angle of the point `(x2, x1)`, from -pi to pi."""

def atanh(x: _Array, /) -> _Array:
    """Return the inverse hyperbolic tangent."""

def bincount(x: _Array, /, weights: _Array | None = None, minlength: int = 0) -> _Array:
    """Count how often each of 0, 1, ... occurs in the 1-d `x`, or sum the `weights` of each."""

def bitwise_and(x1: _Array | int, x2: _Array | int, /) -> _Array:
    """Return `x1 & x2`."""

def bitwise_invert(x: _Array, /) -> _Array:
    """Return `~x`."""

def bitwise_left_shift(x1: _Array | int, x2: _Array | int, /) -> _Array:
    """Return `x1 << x2`."""

def bitwise_or(x1: _Array | int, x2: _Array | int, /) -> _Array:
    """Return `x1 | x2`."""

def bitwise_right_shift(x1: _Array | int, x2: _Array | int, /) -> _Array:
    """Return `x1 >> x2`, keeping the sign."""

def bitwise_xor(x1: _Array | int, x2: _Array | int, /) -> _Array:
    """Return `x1 ^ x2`."""

def broadcast_arrays(*arrays: _Array) -> tuple[_Array, ...]:
    """Broadcast the arrays to their common shape."""

def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that all of `shapes` broadcast to."""

def broadcast_to(x: _Array, /, shape: Sequence[int]) -> _Array:
    """Broadcast `x` to `shape`."""

def can_cast(from_: _DType | _Array, to: _DType, /) -> builtins.bool:
    """Return whether promotion takes `from_` to `to`."""

def ceil(x: _Array, /) -> _Array:
    """Return the least whole number not below `x`."""

def clip(x: _Array, /, min: _Array | float | None = None, max: _Array | float | None = None) -> _Array:
    """Return `x` limited to the bounds that are given. NaN in any of the three gives NaN."""

def concat(arrays: Sequence[_Array], /, *, axis: int | None = 0) -> _Array:
    """Join arrays along an axis they have. With `axis=None` they are flattened first."""

def concatenate(arrays: Sequence[Any], /, axis: int | None=0, out: _Array | None=None, *, dtype: _DType | None=None, casting: str='same_kind') -> _Array:
    """Join arrays along an axis that they have. `axis=None` flattens them first."""

def conj(x: _Array, /) -> _Array:
    """Return the complex conjugate."""

def copysign(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the magnitude of `x1` with the sign bit of `x2`."""

def cos(x: _Array, /) -> _Array:
    """Return the cosine of `x` radians."""

def cosh(x: _Array, /) -> _Array:
    """Return the hyperbolic cosine."""

def count_nonzero(
    x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False
) -> _Array:
    """Count the elements that are not zero."""

def cumprod(x: _Array, /, axis: int | None = None, dtype: _DType | None = None) -> _Array:
    """Return the running products. `axis=None` flattens first."""

def cumsum(x: _Array, /, axis: int | None = None, dtype: _DType | None = None) -> _Array:
    """Return the running sums. `axis=None` flattens first."""

def cumulative_prod(
    x: _Array,
    /,
    *,
    axis: int | None = None,
    dtype: _DType | None = None,
    include_initial: builtins.bool = False,
) -> _Array:
    """Return the running products along `axis`, after a leading 1 if `include_initial`."""

def cumulative_sum(
    x: _Array,
    /,
    *,
    axis: int | None = None,
    dtype: _DType | None = None,
    include_initial: builtins.bool = False,
) -> _Array:
    """Return the running sums along `axis`, after a leading 0 if `include_initial`."""

def diff(
    x: _Array,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: _Array | None = None,
    append: _Array | None = None,
) -> _Array:
    """Subtract each element from the next, `n` times, after joining on `prepend` and `append`."""

def divide(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 / x2`."""

def einsum(*operands: Any, dtype: _DType | None = None, optimize: Any = False) -> _Array:
    """Multiply arrays and sum over labelled axes: `einsum("ij,jk->ik", a, b)` is `a @ b`.

    `optimize` is a hint, which only NumPy's own function needs.
    """

def empty(
    shape: int | Sequence[int], *, dtype: _DType | None = None, device: _DeviceLike | None = None
) -> _Array:
    """Return an array whose values are unspecified."""

def empty_like(
    x: _Array, /, *, dtype: _DType | None = None, device: _DeviceLike | None = None
) -> _Array:
    """Return unspecified values with the shape, dtype and device of `x`."""

def equal(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 == x2`."""

def exp(x: _Array, /) -> _Array:
    """Return `e ** x`."""

def expand_dims(x: _Array, /, axis: int | tuple[int, ...]) -> _Array:
    """Insert axes of size 1 at these positions of the result."""

def expm1(x: _Array, /) -> _Array:
    """Return `exp(x) - 1`, accurately near zero."""

def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: _DType | None = None,
    device: _DeviceLike | None = None,
) -> _Array:
    """Return a matrix of zeros with ones on the `k`-th diagonal above the main one."""

def finfo(type: _DType | _Array, /) -> FloatInfo:
    """Return the precision and range of a floating dtype, or of a complex one's parts."""

def flip(x: _Array, /, *, axis: int | tuple[int, ...] | None = None) -> _Array:
    """Reverse the order along these axes, by default all."""

def floor(x: _Array, /) -> _Array:
    """Return the greatest whole number not above `x`."""

def floor_divide(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 // x2`, the quotient rounded down."""

def from_dlpack(
    x: object, /, *, device: _DeviceLike | None = None, copy: builtins.bool | None = None
) -> _Array:
    """Import another library's array through DLPack."""

def full(
    shape: int | Sequence[int],
    fill_value: complex,
    *,
    dtype: _DType | None = None,
    device: _DeviceLike | None = None,
) -> _Array:
    """Return an array of `fill_value`, by default in the default dtype of its kind."""

def full_like(
    x: _Array,
    /,
    fill_value: complex,
    *,
    dtype: _DType | None = None,
    device: _DeviceLike | None = None,
) -> _Array:
    """Return `fill_value` with the shape, dtype and device of `x`."""

def greater(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 > x2`."""

def greater_equal(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 >= x2`."""

def hypot(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `sqrt(x1**2 + x2**2)` without overflowing."""

def iinfo(type: _DType | _Array, /) -> IntInfo:
    """Return the width and range of an integer dtype."""

def imag(x: _Array, /) -> _Array:
    """Return the imaginary part."""

def isdtype(dtype: _DType, kind: _DType | str | tuple[_DType | str, ...]) -> builtins.bool:
    """Return whether `dtype` is that dtype, is of that kind, or matches any in a tuple.

    The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric".
    """

def isfinite(x: _Array, /) -> _Array:
    """Return whether `x` is neither infinite nor NaN."""

def isin(x1: _Array | int, x2: _Array | int, /, *, invert: builtins.bool = False) -> _Array:
    """Return whether each element of `x1` is anywhere in `x2`, or with `invert` is not."""

def isinf(x: _Array, /) -> _Array:
    """Return whether `x`, or either part of it, is infinite."""

def isnan(x: _Array, /) -> _Array:
    """Return whether `x`, or either part of it, is NaN."""

def less(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 < x2`."""

def less_equal(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 <= x2`."""

def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: _DType | None = None,
    device: _DeviceLike | None = None,
    endpoint: builtins.bool = True,
) -> _Array:
    """Return `num` even steps from `start` to `stop`, or short of it if not `endpoint`."""

def log(x: _Array, /) -> _Array:
    """Return the natural logarithm."""

def log10(x: _Array, /) -> _Array:
    """Return the logarithm to base 10."""

def log1p(x: _Array, /) -> _Array:
    """Return `log(1 + x)`, accurately near zero."""

def log2(x: _Array, /) -> _Array:
    """Return the logarithm to base 2."""

def logaddexp(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `log(exp(x1) + exp(x2))` without overflowing."""

def logical_and(x1: _Array | builtins.bool, x2: _Array | builtins.bool, /) -> _Array:
    """Return whether both are true."""

def logical_not(x: _Array, /) -> _Array:
    """Return whether `x` is false."""

def logical_or(x1: _Array | builtins.bool, x2: _Array | builtins.bool, /) -> _Array:
    """Return whether either is true."""

def logical_xor(x1: _Array | builtins.bool, x2: _Array | builtins.bool, /) -> _Array:
    """Return whether exactly one is true."""

def matmul(x1: _Array, x2: _Array, /) -> _Array:
    """Return `x1 @ x2`. Axes before the last two broadcast, and a 1-d operand is a vector."""

def matrix_transpose(x: _Array, /) -> _Array:
    """Swap the last two axes."""

def max(x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False) -> _Array:
    """Return the greatest element, or NaN if there is one."""

def maximum(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the greater of the two, or NaN if either is NaN."""

def mean(
    x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False
) -> _Array:
    """Return the arithmetic mean, which is NaN for no elements."""

def median(
    x: _Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: builtins.bool = False
) -> _Array:
    """Return the middle element or the mean of the middle two, or NaN if there is one."""

def meshgrid(*arrays: _Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[_Array, ...]:
    """Spread each 1-d array over the grid of them all. `"xy"` swaps the first two axes."""

def min(x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False) -> _Array:
    """Return the least element, or NaN if there is one."""

def minimum(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the lesser of the two, or NaN if either is NaN."""

def moveaxis(
    x: _Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> _Array:
    """Move axes to new positions, keeping the order of the rest."""

def multiply(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 * x2`."""

def nanargmax(x: _Array, /, axis: int | None = None, *, keepdims: builtins.bool = False) -> _Array:
    """Return the position of the first greatest element that is not NaN. There must be one."""

def nanargmin(x: _Array, /, axis: int | None = None, *, keepdims: builtins.bool = False) -> _Array:
    """Return the position of the first least element that is not NaN. There must be one."""

def nancumprod(x: _Array, /, axis: int | None = None, dtype: _DType | None = None) -> _Array:
    """Return the running products, with NaN counted as 1. `axis=None` flattens first."""

def nancumsum(x: _Array, /, axis: int | None = None, dtype: _DType | None = None) -> _Array:
    """Return the running sums, with NaN counted as 0. `axis=None` flattens first."""

def nanmax(
    x: _Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: builtins.bool = False
) -> _Array:
    """Return the greatest element that is not NaN, or NaN if there is none."""

def nanmean(
    x: _Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: _DType | None = None,
    *,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the `mean` of the elements that are not NaN."""

def nanmedian(
    x: _Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: builtins.bool = False
) -> _Array:
    """Return the `median` of the elements that are not NaN."""

def nanmin(
    x: _Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: builtins.bool = False
) -> _Array:
    """Return the least element that is not NaN, or NaN if there is none."""

def nanprod(
    x: _Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: _DType | None = None,
    *,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the `prod` of the elements that are not NaN."""

def nanquantile(
    x: _Array,
    /,
    q: _Array | float | Sequence[float],
    axis: int | tuple[int, ...] | None = None,
    *,
    method: str = "linear",
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the `quantile` of the elements that are not NaN."""

def nanstd(
    x: _Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: _DType | None = None,
    *,
    ddof: float = 0,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the square root of `nanvar`."""

def nansum(
    x: _Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: _DType | None = None,
    *,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the `sum` of the elements that are not NaN."""

def nanvar(
    x: _Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: _DType | None = None,
    *,
    ddof: float = 0,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the `var` of the elements that are not NaN, with `ddof` as its correction."""

def negative(x: _Array, /) -> _Array:
    """Return `-x`."""

def nextafter(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the float next to `x1` in the direction of `x2`."""

def nonzero(x: _Array, /) -> tuple[_Array, ...]:
    """Return the indices of the non-zero elements in C order, as one array for each axis."""

def not_equal(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 != x2`."""

def ones(
    shape: int | Sequence[int], *, dtype: _DType | None = None, device: _DeviceLike | None = None
) -> _Array:
    """Return an array of ones, by default in the default float dtype."""

def ones_like(
    x: _Array, /, *, dtype: _DType | None = None, device: _DeviceLike | None = None
) -> _Array:
    """Return ones with the shape, dtype and device of `x`."""

def pad(x: _Array, /, pad_width: Any, mode: str = "constant", **options: Any) -> _Array:
    """Extend each axis by `(before, after)` elements, which `mode` says how to fill.

    The options are `constant_values`, `end_values`, `stat_length` and `reflect_type`.
    """

def permute_dims(x: _Array, /, axes: Sequence[int]) -> _Array:
    """Reorder the axes: axis `i` of the result is axis `axes[i]` of `x`."""

def positive(x: _Array, /) -> _Array:
    """Return `+x`, a copy."""

def pow(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 ** x2`."""

def prod(
    x: _Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: _DType | None = None,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the product. Integers are widened to 64 bits unless `dtype` is given."""

def quantile(
    x: _Array,
    /,
    q: _Array | float | Sequence[float],
    axis: int | tuple[int, ...] | None = None,
    *,
    method: str = "linear",
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the value below which a share `q` of the elements lie. The axes of `q` come first."""

def real(x: _Array, /) -> _Array:
    """Return the real part."""

def reciprocal(x: _Array, /) -> _Array:
    """Return `1 / x`."""

def remainder(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 % x2`, which has the sign of `x2`."""

def repeat(x: _Array, repeats: int | _Array, /, *, axis: int | None = None) -> _Array:
    """Repeat each slice along `axis`: `[1, 2]` twice is `[1, 1, 2, 2]`. None flattens first."""

def reshape(x: _Array, /, shape: Sequence[int], *, copy: builtins.bool | None = None) -> _Array:
    """Return the same elements, in C order, with another shape. One size may be -1."""

def result_type(*arrays_and_dtypes: _Array | _DType | complex) -> np.dtype[Any]:
    """Return the dtype that the arguments promote to. A Python scalar counts only by kind."""

def roll(
    x: _Array, /, shift: int | tuple[int, ...], *, axis: int | tuple[int, ...] | None = None
) -> _Array:
    """Shift elements toward higher indices, wrapping round. None rolls the flattened array."""

def round(x: _Array, /) -> _Array:
    """Return the nearest whole number, and the even one at a tie."""

def searchsorted(
    x1: _Array,
    x2: _Array | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: _Array | None = None,
) -> _Array:
    """Return where each of `x2` would go in the ascending 1-d `x1`, or in `x1[sorter]`.

    `side` says whether that is before or after the elements that equal it.
    """

def sign(x: _Array, /) -> _Array:
    """Return `x / abs(x)`: -1 or 1 for real `x`, and 0 at zero."""

def signbit(x: _Array, /) -> _Array:
    """Return whether the sign bit is set, as it is in -0.0."""

def sin(x: _Array, /) -> _Array:
    """Return the sine of `x` radians."""

def sinh(x: _Array, /) -> _Array:
    """Return the hyperbolic sine."""

def sort(x: _Array, /, *, axis: int = -1, descending: builtins.bool = False, stable: builtins.bool = True) -> _Array:
    """Return `x` sorted along `axis`. NaN counts as greater than any number."""

def sqrt(x: _Array, /) -> _Array:
    """Return the square root with a non-negative real part."""

def square(x: _Array, /) -> _Array:
    """Return `x * x`."""

def squeeze(x: _Array, /, axis: int | tuple[int, ...]) -> _Array:
    """Remove these axes, which must have size 1."""

def stack(arrays: Sequence[_Array], /, *, axis: int = 0) -> _Array:
    """Join arrays of one shape along a new axis."""

def std(
    x: _Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: float = 0.0,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the standard deviation: the square root of `var`."""

def subtract(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 - x2`."""

def sum(
    x: _Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: _DType | None = None,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the sum. Integers are widened to 64 bits unless `dtype` is given."""

def take(x: _Array, indices: _Array, /, *, axis: int | None = None) -> _Array:
    """Return the slices of `x` at `indices` along `axis`, which a 1-d `x` may leave out."""

def take_along_axis(x: _Array, indices: _Array, /, *, axis: int = -1) -> _Array:
    """Pick from each lane of `x` along `axis` by the matching lane of `indices`."""

def tan(x: _Array, /) -> _Array:
    """Return the tangent of `x` radians."""

def tanh(x: _Array, /) -> _Array:
    """Return the hyperbolic tangent."""

def tensordot(
    x1: _Array, x2: _Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> _Array:
    """Sum products over pairs of axes: those listed, or the last of `x1` and first of `x2`."""

def tile(x: _Array, repetitions: Sequence[int], /) -> _Array:
    """Repeat the whole array along each axis: `[1, 2]` twice is `[1, 2, 1, 2]`."""

def transpose(x: _Array, /, axes: Sequence[int] | None = None) -> _Array:
    """Put the axes in another order, by default reversed."""

def tril(x: _Array, /, *, k: int = 0) -> _Array:
    """Return each matrix with zeros above its `k`-th diagonal."""

def triu(x: _Array, /, *, k: int = 0) -> _Array:
    """Return each matrix with zeros below its `k`-th diagonal."""

def trunc(x: _Array, /) -> _Array:
    """Return `x` rounded toward zero."""

def unique_all(x: _Array, /) -> UniqueAllResult:
    """Return the distinct values, where each first occurs, their inverse and their counts."""

def unique_counts(x: _Array, /) -> UniqueCountsResult:
    """Return the distinct values, and how often each occurs."""

def unique_inverse(x: _Array, /) -> UniqueInverseResult:
    """Return the distinct values, and the indices into them that rebuild `x`."""

def unique_values(x: _Array, /) -> _Array:
    """Return the distinct values. Each NaN is distinct, and 0.0 is the same as -0.0."""

def unstack(x: _Array, /, *, axis: int = 0) -> tuple[_Array, ...]:
    """Split `x` into its slices along `axis`."""

def var(
    x: _Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: float = 0.0,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the sum of squared deviations from the mean, over the count less `correction`."""

def vecdot(x1: _Array, x2: _Array, /, *, axis: int = -1) -> _Array:
    """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""

def where(condition: _Array, x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1` where `condition` holds, and `x2` elsewhere."""

def zeros(
    shape: int | Sequence[int], *, dtype: _DType | None = None, device: _DeviceLike | None = None
) -> _Array:
    """Return an array of zeros, by default in the default float dtype."""

def zeros_like(
    x: _Array, /, *, dtype: _DType | None = None, device: _DeviceLike | None = None
) -> _Array:
    """Return zeros with the shape, dtype and device of `x`."""
absolute = abs
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
bitwise_not = bitwise_invert
conjugate = conj
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
right_shift = bitwise_right_shift
true_divide = divide

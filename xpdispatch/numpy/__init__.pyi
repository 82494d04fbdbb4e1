# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

import builtins
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
from typing import Any
from typing import Literal
from typing import TypeAlias
import numpy as np
import numpy.typing as npt
from xpdispatch._core.inspection import NamespaceInfo
from xpdispatch.ops.types import UniqueAllResult
from xpdispatch.ops.types import UniqueCountsResult
from xpdispatch.ops.types import UniqueInverseResult
from xpdispatch.ops.types import FloatInfo
from xpdispatch.ops.types import IntInfo
from xpdispatch.ops.types import At
from xpdispatch.numpy import fft, linalg, nn, random, special
from numpy import errstate as errstate
from numpy import euler_gamma as euler_gamma
from numpy import index_exp as index_exp
from numpy import iterable as iterable
from numpy import ndindex as ndindex
from numpy import s_ as s_
from numpy import complexfloating as complexfloating
from numpy import floating as floating
from numpy import generic as generic
from numpy import inexact as inexact
from numpy import integer as integer
from numpy import number as number
from numpy import signedinteger as signedinteger
from numpy import unsignedinteger as unsignedinteger
from numpy import get_printoptions as get_printoptions
from numpy import printoptions as printoptions
from numpy import set_printoptions as set_printoptions

_Array: TypeAlias = npt.NDArray[Any]
_DType: TypeAlias = np.dtype[Any] | type
_DeviceLike: TypeAlias = Literal["cpu"]

__all__ = [
    "__array_api_version__",
    "__array_namespace_info__",
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "all",
    "allclose",
    "amax",
    "amin",
    "angle",
    "any",
    "append",
    "apply_along_axis",
    "apply_over_axes",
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
    "argpartition",
    "argsort",
    "argwhere",
    "around",
    "array",
    "array_equal",
    "array_equiv",
    "array_repr",
    "array_split",
    "array_str",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "asin",
    "asinh",
    "astype",
    "at",
    "atan",
    "atan2",
    "atanh",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "average",
    "bartlett",
    "bincount",
    "bitwise_and",
    "bitwise_count",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "blackman",
    "block",
    "bool",
    "bool_",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "c_",
    "can_cast",
    "cbrt",
    "ceil",
    "choose",
    "clip",
    "column_stack",
    "complex128",
    "complex64",
    "complexfloating",
    "compress",
    "concat",
    "concatenate",
    "conj",
    "conjugate",
    "convolve",
    "copy",
    "copysign",
    "copyto",
    "corrcoef",
    "correlate",
    "cos",
    "cosh",
    "count_nonzero",
    "cov",
    "cross",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "deg2rad",
    "degrees",
    "delete",
    "diag",
    "diag_indices",
    "diag_indices_from",
    "diagflat",
    "diagonal",
    "diff",
    "digitize",
    "divide",
    "divmod",
    "dot",
    "double",
    "dsplit",
    "dstack",
    "e",
    "ediff1d",
    "einsum",
    "empty",
    "empty_like",
    "equal",
    "errstate",
    "euler_gamma",
    "exp",
    "exp2",
    "expand_dims",
    "expm1",
    "extract",
    "eye",
    "fabs",
    "fft",
    "fill_diagonal",
    "finfo",
    "fix",
    "flatnonzero",
    "flip",
    "fliplr",
    "flipud",
    "float16",
    "float32",
    "float64",
    "float_power",
    "floating",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "from_dlpack",
    "frombuffer",
    "fromfile",
    "fromfunction",
    "fromiter",
    "full",
    "full_like",
    "gcd",
    "generic",
    "geomspace",
    "get_printoptions",
    "gradient",
    "greater",
    "greater_equal",
    "hamming",
    "hanning",
    "heaviside",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "hsplit",
    "hstack",
    "hypot",
    "i0",
    "identity",
    "iinfo",
    "imag",
    "index_exp",
    "indices",
    "inexact",
    "inf",
    "inner",
    "insert",
    "int16",
    "int32",
    "int64",
    "int8",
    "int_",
    "integer",
    "interp",
    "intersect1d",
    "intp",
    "invert",
    "isclose",
    "iscomplex",
    "iscomplexobj",
    "isdtype",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "isrealobj",
    "isscalar",
    "issubdtype",
    "iterable",
    "ix_",
    "kaiser",
    "kron",
    "lcm",
    "ldexp",
    "left_shift",
    "less",
    "less_equal",
    "lexsort",
    "lib",
    "linalg",
    "linspace",
    "load",
    "loadtxt",
    "log",
    "log10",
    "log1p",
    "log2",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logspace",
    "mask_indices",
    "matmul",
    "matrix_transpose",
    "matvec",
    "max",
    "maximum",
    "may_share_memory",
    "mean",
    "median",
    "meshgrid",
    "mgrid",
    "min",
    "minimum",
    "mod",
    "modf",
    "moveaxis",
    "multiply",
    "nan",
    "nan_to_num",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "ndarray",
    "ndim",
    "ndindex",
    "negative",
    "newaxis",
    "nextafter",
    "nn",
    "nonzero",
    "not_equal",
    "number",
    "ogrid",
    "ones",
    "ones_like",
    "outer",
    "packbits",
    "pad",
    "partition",
    "percentile",
    "permute_dims",
    "pi",
    "piecewise",
    "place",
    "poly",
    "polyadd",
    "polyder",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "positive",
    "pow",
    "power",
    "printoptions",
    "prod",
    "promote_types",
    "ptp",
    "put",
    "put_along_axis",
    "putmask",
    "quantile",
    "r_",
    "rad2deg",
    "radians",
    "random",
    "ravel",
    "ravel_multi_index",
    "real",
    "reciprocal",
    "remainder",
    "repeat",
    "reshape",
    "resize",
    "result_type",
    "right_shift",
    "rint",
    "roll",
    "rollaxis",
    "roots",
    "rot90",
    "round",
    "s_",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
    "searchsorted",
    "select",
    "set_printoptions",
    "setdiff1d",
    "setxor1d",
    "shape",
    "shares_memory",
    "sign",
    "signbit",
    "signedinteger",
    "sin",
    "sinc",
    "single",
    "sinh",
    "size",
    "sort",
    "sort_complex",
    "special",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "trace",
    "transpose",
    "trapezoid",
    "tri",
    "tril",
    "tril_indices",
    "tril_indices_from",
    "trim_zeros",
    "triu",
    "triu_indices",
    "triu_indices_from",
    "true_divide",
    "trunc",
    "uint16",
    "uint32",
    "uint64",
    "uint8",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unpackbits",
    "unravel_index",
    "unsignedinteger",
    "unstack",
    "unwrap",
    "vander",
    "var",
    "vdot",
    "vecdot",
    "vecmat",
    "vsplit",
    "vstack",
    "where",
    "zeros",
    "zeros_like",
]

c_: Any
lib: Any
mgrid: Any
ndarray: Any
ogrid: Any
r_: Any
__array_api_version__: str
e: float
inf: float
nan: float
newaxis: None
pi: float
bool: TypeAlias = np.bool
int8: TypeAlias = np.int8
int16: TypeAlias = np.int16
int32: TypeAlias = np.int32
int64: TypeAlias = np.int64
uint8: TypeAlias = np.uint8
uint16: TypeAlias = np.uint16
uint32: TypeAlias = np.uint32
uint64: TypeAlias = np.uint64
float32: TypeAlias = np.float32
float64: TypeAlias = np.float64
complex64: TypeAlias = np.complex64
complex128: TypeAlias = np.complex128
float16: TypeAlias = np.float16
bfloat16: Any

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

def allclose(a: Any, b: Any, rtol: Any=1e-05, atol: Any=1e-08, equal_nan: builtins.bool=False) -> builtins.bool:
    """Return whether `isclose` holds everywhere, as a Python bool."""

def amax(a: Any, axis: Any=None, out: _Array | None=None, keepdims: builtins.bool=False) -> _Array:
    """Return the greatest element along some axes."""

def amin(a: Any, axis: Any=None, out: _Array | None=None, keepdims: builtins.bool=False) -> _Array:
    """Return the least element along some axes."""

def angle(z: Any, deg: builtins.bool=False) -> _Array:
    """Return the argument of a complex number, in radians or in degrees."""

def any(x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False) -> _Array:
    """Return whether some element is not zero."""

def append(arr: Any, values: Any, axis: int | None=None) -> _Array:
    """Return a copy with values at the end of an axis. `axis=None` flattens both first."""

def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> _Array:
    """Call a function on each vector along an axis. The axes of its results replace that one."""

def apply_over_axes(func: Callable[..., Any], a: Any, axes: Any) -> _Array:
    """Call `func(a, axis)` for each axis in turn, keeping any axis that it removes."""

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

def argpartition(a: Any, kth: Any, axis: int | None=-1, kind: str='introselect') -> _Array:
    """Return indices that would `partition` the array."""

def argsort(x: _Array, /, *, axis: int = -1, descending: builtins.bool = False, stable: builtins.bool = True) -> _Array:
    """Return the indices that sort `x`. If `stable`, equal elements keep their order."""

def argwhere(a: Any, *, size: int | None=None, fill_value: Any=None) -> _Array:
    """Return the indices of the elements that are not zero, one element to a row."""

def around(a: Any, decimals: int=0, out: _Array | None=None) -> _Array:
    """Round to a number of decimal places, with halves to even."""

def array(object: Any, dtype: _DType | None=None, *, copy: builtins.bool | None=True, order: str | None=None, subok: builtins.bool=False, ndmin: int=0, like: _Array | None=None) -> _Array:
    """Return a new array of these values, with `ndmin` axes or more."""

def array_equal(a1: Any, a2: Any, equal_nan: builtins.bool=False) -> builtins.bool:
    """Return whether two arrays have the same shape and elements."""

def array_equiv(a1: Any, a2: Any) -> builtins.bool:
    """Return whether two arrays broadcast together and are then equal."""

def array_repr(arr: _Array, *args: Any, **options: Any) -> Any:
    """Return NumPy's `repr` of the values."""

def array_split(ary: Any, indices_or_sections: Any, axis: int=0) -> list[_Array]:
    """Cut an axis at some indices, or into that many views of nearly equal length."""

def array_str(a: _Array, *args: Any, **options: Any) -> Any:
    """Return NumPy's `str` of the values."""

def asanyarray(a: Any, dtype: _DType | None=None, order: str | None=None, *, device: Any=None, copy: builtins.bool | None=None) -> _Array:
    """Return the values as an array, with no copy unless one is needed."""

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

def ascontiguousarray(a: Any, dtype: _DType | None=None, *, like: _Array | None=None) -> _Array:
    """Return the values in C order, with one axis or more."""

def asfortranarray(a: Any, dtype: _DType | None=None, *, like: _Array | None=None) -> _Array:
    """Return the values in Fortran's order, with one axis or more."""

def asin(x: _Array, /) -> _Array:
    """Return the inverse sine, in radians."""

def asinh(x: _Array, /) -> _Array:
    """Return the inverse hyperbolic sine."""

def astype(
    x: _Array, dtype: _DType, /, *, copy: builtins.bool = True, device: _DeviceLike | None = None
) -> _Array:
    """Convert `x` to `dtype`. With `copy=False`, `x` itself is returned if nothing changes."""

def at(x: _Array, /) -> At:
    """Return a maker of updated copies, as in `at(x)[key].set(v)`. `x` stays as it is.

    The key is any of NumPy's. `add`, `multiply`, `min` and `max` apply once for each time that an
    index occurs, in a fixed order. For `set`, the last one wins.
    """

def atan(x: _Array, /) -> _Array:
    """Return the inverse tangent, in radians."""

def atan2(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the angle of the point `(x2, x1)`, from -pi to pi."""

def atanh(x: _Array, /) -> _Array:
    """Return the inverse hyperbolic tangent."""

def atleast_1d(*arys: Any) -> Any:
    """Give an array, or each of several, one axis if it has none."""

def atleast_2d(*arys: Any) -> Any:
    """Give an array, or each of several, leading axes until it has two."""

def atleast_3d(*arys: Any) -> Any:
    """Give an array, or each of several, three axes: `(n,)` becomes `(1, n, 1)`."""

def average(a: Any, axis: int | tuple[int, ...] | None=None, weights: Any | None=None, returned: builtins.bool=False, *, keepdims: builtins.bool=False) -> Any:
    """Return the weighted mean and, if `returned`, the sum of the weights, which must not be 0."""

def bartlett(M: int) -> _Array:
    """Return the triangular window of `M` points."""

def bincount(
    x: _Array, /, weights: _Array | None = None, minlength: int = 0, *, length: int | None = None
) -> _Array:
    """Count how often each of 0, 1, ... occurs in the 1-d `x`, or sum the `weights` of each.

    `length` fixes the number of bins, and leaves out any element beyond them.
    """

def bitwise_and(x1: _Array | int, x2: _Array | int, /) -> _Array:
    """Return `x1 & x2`."""

def bitwise_count(x: Any, /) -> _Array:
    """Count the bits that are set in `abs(x)`, as uint8."""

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

def blackman(M: int) -> _Array:
    """Return Blackman's window of `M` points."""

def block(arrays: Any) -> _Array:
    """Assemble an array from nested lists of blocks. The innermost lists join on the last axis."""

def broadcast_arrays(*arrays: _Array) -> tuple[_Array, ...]:
    """Broadcast the arrays to their common shape."""

def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that all of `shapes` broadcast to."""

def broadcast_to(x: _Array, /, shape: Sequence[int]) -> _Array:
    """Broadcast `x` to `shape`."""

def can_cast(from_: _DType | _Array, to: _DType, /) -> builtins.bool:
    """Return whether promotion takes `from_` to `to`."""

def cbrt(x: Any, /) -> _Array:
    """Return the real cube root."""

def ceil(x: _Array, /) -> _Array:
    """Return the least whole number not below `x`."""

def choose(a: Any, choices: Sequence[Any], out: _Array | None=None, mode: str='raise') -> _Array:
    """Return, at each place, the element of the choice that `a` names there."""

def clip(x: _Array, /, min: _Array | float | None = None, max: _Array | float | None = None) -> _Array:
    """Return `x` limited to the bounds that are given. NaN in any of the three gives NaN."""

def column_stack(tup: Sequence[Any]) -> _Array:
    """Join arrays along their second axis, with vectors as columns."""

def compress(condition: Any, a: Any, axis: int | None=None, out: _Array | None=None, *, size: int | None=None, fill_value: Any=0) -> _Array:
    """Return the slices along an axis at which a vector is true. `axis=None` flattens first."""

def concat(arrays: Sequence[_Array], /, *, axis: int | None = 0) -> _Array:
    """Join arrays along an axis they have. With `axis=None` they are flattened first."""

def concatenate(arrays: Sequence[Any], /, axis: int | None=0, out: _Array | None=None, *, dtype: _DType | None=None, casting: str='same_kind') -> _Array:
    """Join arrays along an axis that they have. `axis=None` flattens them first."""

def conj(x: _Array, /) -> _Array:
    """Return the complex conjugate."""

def convolve(a: Any, v: Any, mode: str='full') -> _Array:
    """Return the convolution of two vectors: "full", the "same" length, or the "valid" part."""

def copy(a: Any, order: str | None=None, subok: builtins.bool=False) -> _Array:
    """Return an array that later writes to `a` do not reach."""

def copysign(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the magnitude of `x1` with the sign bit of `x2`."""

def copyto(dst: Any, src: Any, casting: str='same_kind', where: Any=True) -> Any:
    """Copy values into `dst`, broadcast to its shape, wherever `where` is true."""

def corrcoef(x: Any, y: Any | None=None, rowvar: builtins.bool=True, *, dtype: _DType | None=None) -> _Array:
    """Return Pearson's correlations of the variables that `cov` takes."""

def correlate(a: Any, v: Any, mode: str='valid') -> _Array:
    """Return `sum(a[n + k] * conj(v[n]))` for each `k`, with the modes of `convolve`."""

def cos(x: _Array, /) -> _Array:
    """Return the cosine of `x` radians."""

def cosh(x: _Array, /) -> _Array:
    """Return the hyperbolic cosine."""

def count_nonzero(
    x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False
) -> _Array:
    """Count the elements that are not zero."""

def cov(m: Any, y: Any | None=None, rowvar: builtins.bool=True, bias: builtins.bool=False, ddof: int | None=None, fweights: Any | None=None, aweights: Any | None=None, *, dtype: _DType | None=None) -> _Array:
    """Return the covariances of the rows of `m` and `y`, or of their columns if not `rowvar`."""

def cross(a: Any, b: Any, axisa: int=-1, axisb: int=-1, axisc: int=-1, axis: int | None=None) -> _Array:
    """Return the cross product of 3-vectors. Of two 2-vectors, it is the third component."""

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

def deg2rad(x: Any, /) -> _Array:
    """Convert degrees to radians."""

def degrees(x: Any, /) -> _Array:
    """Convert radians to degrees."""

def delete(arr: Any, obj: Any, axis: int | None=None) -> _Array:
    """Return a copy without some indices of an axis. `axis=None` flattens first."""

def diag(v: Any, k: int=0) -> _Array:
    """Return the diagonal `k` of a matrix, or a matrix that has a vector there."""

def diag_indices(n: int, ndim: int=2) -> tuple[_Array, ...]:
    """Return the indices of the main diagonal."""

def diag_indices_from(arr: _Array) -> tuple[_Array, ...]:
    """Return the indices of the main diagonal of an array whose axes are equally long."""

def diagflat(v: Any, k: int=0) -> _Array:
    """Return a matrix with the elements on its diagonal `k`, and zeros elsewhere."""

def diagonal(a: Any, offset: int=0, axis1: int=0, axis2: int=1) -> _Array:
    """Return the diagonals between two axes, along a new last axis."""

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

def digitize(x: Any, bins: Any, right: builtins.bool=False) -> _Array:
    """Return the bin of each element, among edges that ascend or descend."""

def divide(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 / x2`."""

def divmod(x1: Any, x2: Any, /) -> tuple[_Array, _Array]:
    """Return `x1 // x2` and `x1 % x2`."""

def dot(a: Any, b: Any) -> _Array:
    """Sum the products over the last axis of `a` and the last but one, or the only one, of `b`."""

def dsplit(ary: Any, indices_or_sections: Any) -> list[_Array]:
    """`split` the third axis."""

def dstack(tup: Sequence[Any]) -> _Array:
    """Join arrays along their third axis, as `atleast_3d` gives it."""

def ediff1d(ary: Any, to_end: Any | None=None, to_begin: Any | None=None) -> _Array:
    """Return the differences of the flattened array, between `to_begin` and `to_end`."""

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

def exp2(x: Any, /) -> _Array:
    """Return `2 ** x`."""

def expand_dims(x: _Array, /, axis: int | tuple[int, ...]) -> _Array:
    """Insert axes of size 1 at these positions of the result."""

def expm1(x: _Array, /) -> _Array:
    """Return `exp(x) - 1`, accurately near zero."""

def extract(condition: Any, arr: Any, *, size: int | None=None, fill_value: Any=0) -> _Array:
    """Return the elements at whose flat index a condition is true."""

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

def fabs(x: Any, /) -> _Array:
    """Return the magnitude of a real number, as a float."""

def fill_diagonal(a: Any, val: Any, wrap: builtins.bool=False) -> Any:
    """Write values, repeated as needed, on the diagonal. `wrap` restarts it in a tall matrix."""

def finfo(type: _DType | _Array, /) -> FloatInfo:
    """Return the precision and range of a floating dtype, or of a complex one's parts."""

def fix(x: Any) -> _Array:
    """Round towards zero."""

def flatnonzero(a: Any, *, size: int | None=None, fill_value: Any=None) -> _Array:
    """Return the flat indices of the elements that are not zero."""

def flip(x: _Array, /, *, axis: int | tuple[int, ...] | None = None) -> _Array:
    """Reverse the order along these axes, by default all."""

def fliplr(m: Any) -> _Array:
    """Return a view with the second axis reversed."""

def flipud(m: Any) -> _Array:
    """Return a view with the first axis reversed."""

def float_power(x1: Any, x2: Any, /) -> _Array:
    """Return `x1 ** x2` in double precision."""

def floor(x: _Array, /) -> _Array:
    """Return the greatest whole number not above `x`."""

def floor_divide(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 // x2`, the quotient rounded down."""

def fmax(x1: Any, x2: Any, /) -> _Array:
    """Return the greater of two numbers, or the one that is not NaN."""

def fmin(x1: Any, x2: Any, /) -> _Array:
    """Return the lesser of two numbers, or the one that is not NaN."""

def fmod(x1: Any, x2: Any, /) -> _Array:
    """Return the remainder that has the sign of `x1`, as C's does."""

def frexp(x: Any, /) -> tuple[_Array, _Array]:
    """Return `m` and an int32 `e` with `x == m * 2 ** e`, and `abs(m)` from 0.5 to below 1."""

def from_dlpack(
    x: object, /, *, device: _DeviceLike | None = None, copy: builtins.bool | None = None
) -> _Array:
    """Import another library's array through DLPack."""

def frombuffer(buffer: Any, dtype: _DType | None=None, count: int=-1, offset: int=0, *, like: _Array | None=None) -> _Array:
    """Return a copy of the elements that a buffer on the host holds."""

def fromfile(file: Any, *args: Any, **options: Any) -> Any:
    """Read a vector from raw bytes or text."""

def fromfunction(function: Callable[..., Any], shape: Sequence[int], *, dtype: _DType | None=None, **kwargs: Any) -> Any:
    """Call a function once, with an array of indices for each axis. These are floats by default."""

def fromiter(iter: Iterable[Any], dtype: _DType, count: int=-1, *, like: _Array | None=None) -> _Array:
    """Return a vector of the numbers that an iterable gives."""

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

def gcd(x1: Any, x2: Any, /) -> _Array:
    """Return the greatest common divisor."""

def geomspace(start: Any, stop: Any, num: int=50, endpoint: builtins.bool=True, dtype: _DType | None=None, axis: int=0) -> _Array:
    """Return `num` numbers in geometric progression. The new axis comes at `axis`."""

def gradient(f: Any, *varargs: Any, axis: int | tuple[int, ...] | None=None, edge_order: int=1) -> Any:
    """Return central differences along each axis: a tuple, or one array for one axis.

    `varargs` are the spacings: one number for all axes, or a number or coordinates for each.
    """

def greater(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 > x2`."""

def greater_equal(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 >= x2`."""

def hamming(M: int) -> _Array:
    """Return Hamming's window of `M` points."""

def hanning(M: int) -> _Array:
    """Return Hann's window of `M` points."""

def heaviside(x1: Any, x2: Any, /) -> _Array:
    """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""

def histogram(a: Any, bins: Any=10, range: Any=None, density: builtins.bool | None=None, weights: Any | None=None) -> tuple[_Array, _Array]:
    """Return the count, or the sum of `weights`, in each bin, and the bins' edges.

    `bins` is their number, their edges, or a rule for their width such as "auto".
    """

def histogram2d(x: Any, y: Any, bins: Any=10, range: Any=None, density: builtins.bool | None=None, weights: Any | None=None) -> tuple[_Array, _Array, _Array]:
    """Return the `histogramdd` of the points `(x, y)`, and the edges of `x` and of `y`."""

def histogram_bin_edges(a: Any, bins: Any=10, range: Any=None, weights: Any | None=None) -> _Array:
    """Return the edges that `histogram` would use."""

def histogramdd(sample: Any, bins: Any=10, range: Any=None, density: builtins.bool | None=None, weights: Any | None=None) -> tuple[_Array, list[_Array]]:
    """Return the histogram of points, as floats, and the edges on each axis.

    `sample` is an array with a row for each point, or a sequence with an array for each axis.
    """

def hsplit(ary: Any, indices_or_sections: Any) -> list[_Array]:
    """`split` the second axis, or a vector's only one."""

def hstack(tup: Sequence[Any], *, dtype: _DType | None=None, casting: str='same_kind') -> _Array:
    """Join arrays along their second axis, or vectors end to end."""

def hypot(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `sqrt(x1**2 + x2**2)` without overflowing."""

def i0(x: Any) -> _Array:
    """Return the modified Bessel function of the first kind and of order 0."""

def identity(n: int, dtype: _DType | None=None, *, like: _Array | None=None) -> _Array:
    """Return the identity matrix."""

def iinfo(type: _DType | _Array, /) -> IntInfo:
    """Return the width and range of an integer dtype."""

def imag(x: _Array, /) -> _Array:
    """Return the imaginary part."""

def indices(dimensions: Sequence[int], dtype: _DType | None=None, sparse: builtins.bool=False) -> Any:
    """Return each element's index on each axis: stacked, or with `sparse` ready to broadcast."""

def inner(a: Any, b: Any, /) -> _Array:
    """Sum the products over the last axis of each."""

def insert(arr: Any, obj: Any, values: Any, axis: int | None=None) -> _Array:
    """Return a copy with values before some indices of an axis. `axis=None` flattens first."""

def interp(x: Any, xp: Any, fp: Any, left: Any | None=None, right: Any | None=None, period: float | None=None) -> _Array:
    """Interpolate linearly between the points `(xp, fp)`, of which `xp` ascends.

    Beyond the ends the result is `left` and `right`, by default the end values.
    """

def intersect1d(ar1: Any, ar2: Any, assume_unique: builtins.bool=False, return_indices: builtins.bool=False, *, size: int | None=None, fill_value: Any=None) -> Any:
    """Return the distinct elements that are in both arrays, and if asked their first indices."""

def isclose(a: Any, b: Any, rtol: Any=1e-05, atol: Any=1e-08, equal_nan: builtins.bool=False) -> _Array:
    """Return where `abs(a - b) <= atol + rtol * abs(b)`, or both are the same infinity."""

def iscomplex(x: Any) -> _Array:
    """Return where the imaginary part is not zero."""

def iscomplexobj(x: Any) -> builtins.bool:
    """Return whether the dtype is complex, whatever the values."""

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

def isneginf(x: Any) -> _Array:
    """Return where `x` is negative infinity."""

def isposinf(x: Any) -> _Array:
    """Return where `x` is positive infinity."""

def isreal(x: Any) -> _Array:
    """Return where the imaginary part is zero."""

def isrealobj(x: Any) -> builtins.bool:
    """Return whether the dtype is not complex."""

def isscalar(element: Any) -> builtins.bool:
    """Return whether a value is a number, such as a full reduction gives, and not a 0-d array."""

def issubdtype(arg1: _DType, arg2: _DType) -> builtins.bool:
    """Return whether a dtype is another, or is of a kind such as `floating`."""

def ix_(*args: Any) -> tuple[_Array, ...]:
    """Shape vectors of indices, or masks, so that together they select every combination."""

def kaiser(M: int, beta: float) -> _Array:
    """Return Kaiser's window of `M` points, which a greater `beta` narrows."""

def kron(a: Any, b: Any) -> _Array:
    """Return the Kronecker product: a block `a[i, j] * b` for each element of `a`."""

def lcm(x1: Any, x2: Any, /) -> _Array:
    """Return the least common multiple."""

def ldexp(x1: Any, x2: Any, /) -> _Array:
    """Return `x1 * 2 ** x2` for integers `x2`, rounded once."""

def less(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 < x2`."""

def less_equal(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 <= x2`."""

def lexsort(keys: Sequence[Any], axis: int=-1) -> _Array:
    """Return the indices that sort by the last key, with ties settled by the keys before it."""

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

def load(file: Any, *args: Any, **options: Any) -> Any:
    """Read the array of a .npy file. The arrays of a .npz file stay NumPy's."""

def loadtxt(fname: Any, *args: Any, **options: Any) -> Any:
    """Read an array from rows of text."""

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

def logaddexp2(x1: Any, x2: Any, /) -> _Array:
    """Return `log2(2 ** x1 + 2 ** x2)` without overflowing."""

def logical_and(x1: _Array | builtins.bool, x2: _Array | builtins.bool, /) -> _Array:
    """Return whether both are true."""

def logical_not(x: _Array, /) -> _Array:
    """Return whether `x` is false."""

def logical_or(x1: _Array | builtins.bool, x2: _Array | builtins.bool, /) -> _Array:
    """Return whether either is true."""

def logical_xor(x1: _Array | builtins.bool, x2: _Array | builtins.bool, /) -> _Array:
    """Return whether exactly one is true."""

def logspace(start: Any, stop: Any, num: int=50, endpoint: builtins.bool=True, base: Any=10.0, dtype: _DType | None=None, axis: int=0) -> _Array:
    """Return `base ** linspace(start, stop, num)`. The new axis comes at `axis`."""

def mask_indices(n: int, mask_func: Callable[..., Any], k: int=0) -> tuple[_Array, ...]:
    """Return the indices that a function such as `triu` keeps of an `n` by `n` matrix."""

def matmul(x1: _Array, x2: _Array, /) -> _Array:
    """Return `x1 @ x2`. Axes before the last two broadcast, and a 1-d operand is a vector."""

def matrix_transpose(x: _Array, /) -> _Array:
    """Swap the last two axes."""

def matvec(x1: Any, x2: Any, /) -> _Array:
    """Multiply each matrix of `x1` by each vector of `x2`."""

def max(x: _Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: builtins.bool = False) -> _Array:
    """Return the greatest element, or NaN if there is one."""

def maximum(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the greater of the two, or NaN if either is NaN."""

def may_share_memory(a: Any, b: Any, /, max_work: int=0) -> builtins.bool:
    """Return whether the spans of memory of two arrays overlap."""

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

def modf(x: Any, /) -> tuple[_Array, _Array]:
    """Return the fractional and the whole part, each with the sign of `x`."""

def moveaxis(
    x: _Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> _Array:
    """Move axes to new positions, keeping the order of the rest."""

def multiply(x1: _Array | complex, x2: _Array | complex, /) -> _Array:
    """Return `x1 * x2`."""

def nan_to_num(x: Any, copy: builtins.bool=True, nan: Any=0.0, posinf: Any | None=None, neginf: Any | None=None) -> _Array:
    """Replace NaN, and the infinities, by default with the largest finite numbers.

    With `copy=False` the result is written to `x`.
    """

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

def nanpercentile(a: Any, q: Any, axis: int | tuple[int, ...] | None=None, *, method: str='linear', keepdims: builtins.bool=False) -> _Array:
    """Return the `percentile` of the elements that are not NaN."""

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

def ndim(a: Any) -> int:
    """Return the number of axes."""

def negative(x: _Array, /) -> _Array:
    """Return `-x`."""

def nextafter(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return the float next to `x1` in the direction of `x2`."""

def nonzero(x: _Array, /, *, size: int | None = None, fill_value: Any = None) -> tuple[_Array, ...]:
    """Return the indices of the non-zero elements in C order, as one array for each axis.

    `size` cuts or pads them to that length, with 0, a `fill_value`, or one for each axis.
    """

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

def outer(a: Any, b: Any) -> _Array:
    """Return the matrix of `a[i] * b[j]`, of the flattened arrays."""

def packbits(a: Any, /, axis: int | None=None, bitorder: str='big') -> _Array:
    """Pack each eight truth values along an axis into a uint8. `axis=None` flattens first."""

def pad(x: _Array, /, pad_width: Any, mode: str = "constant", **options: Any) -> _Array:
    """Extend each axis by `(before, after)` elements, which `mode` says how to fill.

    The options are `constant_values`, `end_values`, `stat_length` and `reflect_type`.
    """

def partition(a: Any, kth: Any, axis: int | None=-1, kind: str='introselect') -> _Array:
    """Put each `kth` element where sorting would, with none greater before it or lesser after."""

def percentile(a: Any, q: Any, axis: int | tuple[int, ...] | None=None, *, method: str='linear', keepdims: builtins.bool=False) -> _Array:
    """Return the `quantile` at `q / 100`."""

def permute_dims(x: _Array, /, axes: Sequence[int]) -> _Array:
    """Reorder the axes: axis `i` of the result is axis `axes[i]` of `x`."""

def piecewise(x: Any, condlist: Any, funclist: Sequence[Callable[..., Any] | complex], *args: Any, **kw: Any) -> _Array:
    """Apply each function, or constant, where its condition is true. One more serves elsewhere."""

def place(arr: Any, mask: Any, vals: Any) -> Any:
    """Write values in turn, repeated as needed, where a mask is true."""

def poly(seq_of_zeros: Any) -> Any:
    """Return the polynomial that has these roots, or a square matrix's characteristic one."""

def polyadd(a1: Any, a2: Any) -> _Array:
    """Add two polynomials."""

def polyder(p: Any, m: int=1) -> _Array:
    """Return the derivative of order `m`."""

def polyfit(x: Any, y: Any, deg: int, rcond: float | None=None, full: builtins.bool=False, w: Any | None=None, cov: builtins.bool | str=False) -> Any:
    """Fit a polynomial of degree `deg` by least squares, with the weights `w` on the residuals.

    `full` adds the diagnostics of `linalg.lstsq` and `rcond`; `cov` adds the covariance matrix.
    """

def polyint(p: Any, m: int=1, k: Any | None=None) -> _Array:
    """Integrate `m` times, with the constants `k`: one for all, or one for each time."""

def polymul(a1: Any, a2: Any) -> _Array:
    """Multiply two polynomials, without their leading zeros."""

def polysub(a1: Any, a2: Any) -> _Array:
    """Subtract the second polynomial from the first."""

def polyval(p: Any, x: Any) -> _Array:
    """Evaluate a polynomial by Horner's rule."""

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

def promote_types(type1: _DType, type2: _DType, /) -> np.dtype[Any]:
    """Return the smallest dtype that holds the values of two others."""

def ptp(a: Any, axis: int | tuple[int, ...] | None=None, *, keepdims: builtins.bool=False) -> _Array:
    """Return the greatest element less the least."""

def put(a: Any, ind: Any, v: Any, mode: str='raise') -> Any:
    """Write values, repeated as needed, at flat indices."""

def put_along_axis(arr: Any, indices: _Array, values: Any, axis: int | None) -> Any:
    """Write values at the places that `take_along_axis` would read."""

def putmask(a: Any, /, mask: Any, values: Any) -> Any:
    """Where a mask is true, write the value of the same flat index. The values repeat as needed."""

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

def rad2deg(x: Any, /) -> _Array:
    """Convert radians to degrees."""

def radians(x: Any, /) -> _Array:
    """Convert degrees to radians."""

def ravel(a: Any, order: str='C') -> _Array:
    """Return the elements along one axis: a view, if they are contiguous in that order."""

def ravel_multi_index(multi_index: Sequence[Any], dims: Any, mode: Any='raise', order: str='C') -> _Array:
    """Return the flat indices that indices on each axis of a shape stand for."""

def real(x: _Array, /) -> _Array:
    """Return the real part."""

def reciprocal(x: _Array, /) -> _Array:
    """Return `1 / x`."""

def remainder(x1: _Array | float, x2: _Array | float, /) -> _Array:
    """Return `x1 % x2`, which has the sign of `x2`."""

def repeat(
    x: _Array,
    repeats: int | _Array,
    /,
    *,
    axis: int | None = None,
    total_repeat_length: int | None = None,
) -> _Array:
    """Repeat each slice along `axis`: `[1, 2]` twice is `[1, 1, 2, 2]`. None flattens first.

    `total_repeat_length` cuts the axis to that length, or pads it with the last slice of `x`.
    """

def reshape(x: _Array, /, shape: Sequence[int], *, copy: builtins.bool | None = None) -> _Array:
    """Return the same elements, in C order, with another shape. One size may be -1."""

def resize(a: Any, new_shape: Any) -> _Array:
    """Return an array of another shape, filled with the elements over and over."""

def result_type(*arrays_and_dtypes: _Array | _DType | complex) -> np.dtype[Any]:
    """Return the dtype that the arguments promote to. A Python scalar counts only by kind."""

def rint(x: Any, /) -> _Array:
    """Round to the nearest whole number, with ties to even, as a float."""

def roll(
    x: _Array, /, shift: int | tuple[int, ...], *, axis: int | tuple[int, ...] | None = None
) -> _Array:
    """Shift elements toward higher indices, wrapping round. None rolls the flattened array."""

def rollaxis(a: Any, axis: int, start: int=0) -> _Array:
    """Return a view with an axis moved to just before the axis `start`."""

def roots(p: Any) -> _Array:
    """Return a polynomial's roots, as the eigenvalues of its companion matrix."""

def rot90(m: Any, k: int=1, axes: Sequence[int]=(0, 1)) -> _Array:
    """Return a view after `k` quarter turns, from the first of two axes towards the second."""

def round(x: _Array, /) -> _Array:
    """Return the nearest whole number, and the even one at a tie."""

def save(file: Any, arr: Any, *args: Any, **options: Any) -> None:
    """Write an array to a .npy file."""

def savetxt(fname: Any, X: Any, *args: Any, **options: Any) -> None:
    """Write an array as rows of text."""

def savez(file: Any, *args: Any, **kwds: Any) -> None:
    """Write arrays to a .npz file."""

def savez_compressed(file: Any, *args: Any, **kwds: Any) -> None:
    """Write arrays to a compressed .npz file."""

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

def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any=0) -> _Array:
    """Return, at each place, the choice of the first condition that is true there."""

def setdiff1d(ar1: Any, ar2: Any, assume_unique: builtins.bool=False, *, size: int | None=None, fill_value: Any=None) -> _Array:
    """Return the distinct elements of one array that are not in another."""

def setxor1d(ar1: Any, ar2: Any, assume_unique: builtins.bool=False, *, size: int | None=None, fill_value: Any=None) -> _Array:
    """Return the distinct elements that are in just one of two arrays."""

def shape(a: Any) -> tuple[int, ...]:
    """Return the length of each axis."""

def shares_memory(a: Any, b: Any, /, max_work: int=-1) -> builtins.bool:
    """Return whether two arrays have an element in common."""

def sign(x: _Array, /) -> _Array:
    """Return `x / abs(x)`: -1 or 1 for real `x`, and 0 at zero."""

def signbit(x: _Array, /) -> _Array:
    """Return whether the sign bit is set, as it is in -0.0."""

def sin(x: _Array, /) -> _Array:
    """Return the sine of `x` radians."""

def sinc(x: Any) -> _Array:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at 0."""

def sinh(x: _Array, /) -> _Array:
    """Return the hyperbolic sine."""

def size(a: Any, axis: Any=None) -> int:
    """Return the number of elements, in all or along some axes."""

def sort(x: _Array, /, *, axis: int = -1, descending: builtins.bool = False, stable: builtins.bool = True) -> _Array:
    """Return `x` sorted along `axis`. NaN counts as greater than any number."""

def sort_complex(a: Any) -> _Array:
    """Sort the last axis by real and then imaginary parts, into a complex array."""

def split(ary: Any, indices_or_sections: Any, axis: int=0) -> list[_Array]:
    """Cut an axis at some indices, or into that many views of equal length."""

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

def swapaxes(a: Any, axis1: int, axis2: int) -> _Array:
    """Return a view with two axes exchanged."""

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

def trace(a: Any, offset: int=0, axis1: int=0, axis2: int=1, dtype: _DType | None=None) -> _Array:
    """Sum the diagonal that lies `offset` above the main one of two axes."""

def transpose(x: _Array, /, axes: Sequence[int] | None = None) -> _Array:
    """Put the axes in another order, by default reversed."""

def trapezoid(y: Any, x: Any | None=None, dx: Any=1.0, axis: int=-1) -> _Array:
    """Integrate by the trapezoidal rule, over the points `x` or in steps of `dx`."""

def tri(N: int, M: int | None=None, k: int=0, dtype: _DType | None=None, *, like: _Array | None=None) -> _Array:
    """Return a matrix with ones on and below the diagonal `k`, and zeros above."""

def tril(x: _Array, /, *, k: int = 0) -> _Array:
    """Return each matrix with zeros above its `k`-th diagonal."""

def tril_indices(n: int, k: int=0, m: int | None=None) -> tuple[_Array, ...]:
    """Return the indices on and below the diagonal `k` of an `n` by `m` matrix."""

def tril_indices_from(arr: _Array, k: int=0) -> tuple[_Array, ...]:
    """Return the indices on and below the diagonal `k` of a matrix."""

def trim_zeros(filt: Any, trim: str='fb', axis: Any=None) -> _Array:
    """Return a view without the zeros at the front ("f") or the back ("b") of some axes."""

def triu(x: _Array, /, *, k: int = 0) -> _Array:
    """Return each matrix with zeros below its `k`-th diagonal."""

def triu_indices(n: int, k: int=0, m: int | None=None) -> tuple[_Array, ...]:
    """Return the indices on and above the diagonal `k` of an `n` by `m` matrix."""

def triu_indices_from(arr: _Array, k: int=0) -> tuple[_Array, ...]:
    """Return the indices on and above the diagonal `k` of a matrix."""

def trunc(x: _Array, /) -> _Array:
    """Return `x` rounded toward zero."""

def union1d(ar1: Any, ar2: Any, *, size: int | None=None, fill_value: Any=None) -> _Array:
    """Return the distinct elements that are in either array."""

def unique(ar: Any, return_index: builtins.bool=False, return_inverse: builtins.bool=False, return_counts: builtins.bool=False, axis: int | None=None, *, equal_nan: builtins.bool=True, sorted: builtins.bool=True, size: int | None=None, fill_value: Any=None) -> Any:
    """Return the distinct elements, or slices along an axis, in ascending order.

    Then, as asked: where each first occurs, which of them each element is, and their counts.
    """

def unique_all(x: _Array, /, *, size: int | None = None, fill_value: Any = None) -> UniqueAllResult:
    """Return the distinct values, where each first occurs, their inverse and their counts."""

def unique_counts(
    x: _Array, /, *, size: int | None = None, fill_value: Any = None
) -> UniqueCountsResult:
    """Return the distinct values, and how often each occurs."""

def unique_inverse(
    x: _Array, /, *, size: int | None = None, fill_value: Any = None
) -> UniqueInverseResult:
    """Return the distinct values, and the indices into them that rebuild `x`."""

def unique_values(x: _Array, /, *, size: int | None = None, fill_value: Any = None) -> _Array:
    """Return the distinct values. Each NaN is distinct, and 0.0 is the same as -0.0."""

def unpackbits(a: Any, /, axis: int | None=None, count: int | None=None, bitorder: str='big') -> _Array:
    """Return the bits of uint8 elements along an axis. `axis=None` flattens first."""

def unravel_index(indices: Any, shape: Any, order: str='C') -> tuple[_Array, ...]:
    """Return, for each axis of a shape, the indices that flat ones stand for."""

def unstack(x: _Array, /, *, axis: int = 0) -> tuple[_Array, ...]:
    """Split `x` into its slices along `axis`."""

def unwrap(p: Any, discont: float | None=None, axis: int=-1, *, period: float=6.283185307179586) -> _Array:
    """Add whole periods, so that no step exceeds `discont` or half a period."""

def vander(x: Any, N: int | None=None, increasing: builtins.bool=False) -> _Array:
    """Return the matrix whose columns are the first `N` powers of `x`, by default descending."""

def var(
    x: _Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: float = 0.0,
    keepdims: builtins.bool = False,
) -> _Array:
    """Return the sum of squared deviations from the mean, over the count less `correction`."""

def vdot(a: Any, b: Any, /) -> _Array:
    """Return `sum(conj(a) * b)` of the flattened arrays."""

def vecdot(x1: _Array, x2: _Array, /, *, axis: int = -1) -> _Array:
    """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""

def vecmat(x1: Any, x2: Any, /) -> _Array:
    """Multiply the conjugate of each vector of `x1` by each matrix of `x2`."""

def vsplit(ary: Any, indices_or_sections: Any) -> list[_Array]:
    """`split` the first of two or more axes."""

def vstack(tup: Sequence[Any], *, dtype: _DType | None=None, casting: str='same_kind') -> _Array:
    """Join arrays along their first axis, with vectors as rows."""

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
bool_ = bool
conjugate = conj
double = float64
int_ = int64
intp = int64
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
right_shift = bitwise_right_shift
single = float32
true_divide = divide

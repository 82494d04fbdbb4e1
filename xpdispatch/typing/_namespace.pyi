# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

import builtins
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
from typing import Any
from typing import Literal
from xpdispatch.ops.decompositions.random.draws import Generator
from xpdispatch._core.inspection import NamespaceInfo
from xpdispatch.ops.types import FloatInfo
from xpdispatch.ops.types import IntInfo
from typing import Generic, NamedTuple
from typing_extensions import TypeVar
from xpdispatch.typing._array import Array

A = TypeVar("A", covariant=True, default=Array)

class UniqueAllResult(NamedTuple, Generic[A]):
    values: A
    indices: A
    inverse_indices: A
    counts: A

class UniqueCountsResult(NamedTuple, Generic[A]):
    values: A
    counts: A

class UniqueInverseResult(NamedTuple, Generic[A]):
    values: A
    inverse_indices: A

class EigResult(NamedTuple, Generic[A]):
    eigenvalues: A
    eigenvectors: A

class EighResult(NamedTuple, Generic[A]):
    eigenvalues: A
    eigenvectors: A

class QRResult(NamedTuple, Generic[A]):
    Q: A
    R: A

class SlogdetResult(NamedTuple, Generic[A]):
    sign: A
    logabsdet: A

class SVDResult(NamedTuple, Generic[A]):
    U: A
    S: A
    Vh: A

class At(Generic[A]):
    def __getitem__(self, key: Any, /) -> Selection[A]:
        ...

class Selection(Generic[A]):
    def set(self, values: Any, /) -> A:
        """Replace them. Of repeated indices, the last wins."""
    def add(self, values: Any, /) -> A:
        """Add to them."""
    def multiply(self, values: Any, /) -> A:
        """Multiply them."""
    def min(self, values: Any, /) -> A:
        """Lower them to the values, where those are less."""
    def max(self, values: Any, /) -> A:
        """Raise them to the values, where those are greater."""

class _Linalg(Generic[A]):
    LinAlgError: type[Exception]
    def cholesky(self, x: Array, /, *, upper: builtins.bool=False) -> A:
        """Return the lower triangular `L` with `L @ conj(L).mT == x`, or `conj(L).mT` if `upper`."""
    def cond(self, x: Any, p: float | str | None=None) -> A:
        """Return the condition number in the norm `p`, by default 2. A singular matrix's is inf."""
    def cross(self, x1: Array, x2: Array, /, *, axis: int=-1) -> A:
        """Return the cross product of the 3-vectors along `axis`."""
    def det(self, x: Array, /) -> A:
        """Return the determinant."""
    def diagonal(self, x: Array, /, *, offset: int=0) -> A:
        """Return the diagonal that lies `offset` above the main one."""
    def eig(self, x: Array, /) -> EigResult[A]:
        """Return the eigenvalues, and the eigenvectors as columns. Both are always complex."""
    def eigh(self, x: Array, /) -> EighResult[A]:
        """Return a Hermitian matrix's ascending eigenvalues, and its eigenvectors as columns."""
    def eigvals(self, x: Array, /) -> A:
        """Return the eigenvalues, which are always complex."""
    def eigvalsh(self, x: Array, /) -> A:
        """Return a Hermitian matrix's eigenvalues in ascending order."""
    def inv(self, x: Array, /) -> A:
        """Return the inverse. A singular matrix raises `LinAlgError`."""
    def lstsq(self, a: Any, b: Any, rcond: float | None=None) -> tuple[A, A, A, A]:
        """Return the shortest `x` that brings `a @ x` nearest to `b`, with three diagnostics.

        They are the squared residuals (empty unless `a` is tall and of full rank), the rank and the
        singular values. Those up to `rcond` times the largest count as zero.
        """
    def matmul(self, x1: Array, x2: Array, /) -> A:
        """Return `x1 @ x2`. Axes before the last two broadcast, and a 1-d operand is a vector."""
    def matrix_norm(self, x: Array, /, *, keepdims: builtins.bool=False, ord: float | Literal['fro', 'nuc'] | None='fro') -> A:
        """Return a norm of each matrix.

        `ord` is "fro", "nuc" (the sum of the singular values), 1 (the greatest column sum of
        magnitudes), inf (row sum) or 2 (singular value). A negative one takes the least instead.
        """
    def matrix_power(self, x: Array, n: int, /) -> A:
        """Return the product of `n` copies of `x`, or of its inverse if `n` is negative."""
    def matrix_rank(self, x: Array, /, *, rtol: Array | float | None=None) -> A:
        """Count the singular values above `rtol` times the largest; by default `max(M, N) * eps`."""
    def matrix_transpose(self, x: Array, /) -> A:
        """Swap the last two axes."""
    def multi_dot(self, arrays: Sequence[Any]) -> A:
        """Multiply a chain of matrices in the cheapest order. The first and last may be vectors."""
    def norm(self, x: Any, ord: float | str | None=None, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False) -> A:
        """Return the `vector_norm` over one axis or the `matrix_norm` over two; by default over all."""
    def outer(self, x1: Array, x2: Array, /) -> A:
        """Return the matrix of `x1[i] * x2[j]`."""
    def pinv(self, x: Array, /, *, rtol: Array | float | None=None) -> A:
        """Return the pseudo-inverse, from the singular values that `matrix_rank` would count."""
    def qr(self, x: Array, /, *, mode: Literal['reduced', 'complete']='reduced') -> QRResult[A]:
        """Factor `x` into orthonormal columns `Q`, square if "complete", and an upper triangle `R`."""
    def slogdet(self, x: Array, /) -> SlogdetResult[A]:
        """Return the determinant's sign and the logarithm of its magnitude."""
    def solve(self, x1: Array, x2: Array, /) -> A:
        """Return `y` with `x1 @ y == x2`. Only a 1-d `x2` is taken as a vector."""
    def solve_triangular(self, a: Any, b: Any, trans: int | str=0, lower: builtins.bool=False, unit_diagonal: builtins.bool=False, overwrite_b: builtins.bool=False, check_finite: builtins.bool=True) -> A:
        """Return `x` with `a @ x == b`, reading only the upper triangle of `a`, or the `lower`.

        `trans` "T" (1) takes its transpose, and "C" (2) its adjoint. `b` is never overwritten.
        """
    def svd(self, x: Array, /, *, full_matrices: builtins.bool=True) -> SVDResult[A]:
        """Factor `x` into `U`, descending singular values `S`, and `Vh`."""
    def svdvals(self, x: Array, /) -> A:
        """Return the singular values in descending order."""
    def tensordot(self, x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]]=2) -> A:
        """Sum products over pairs of axes: those listed, or the last of `x1` and first of `x2`."""
    def tensorinv(self, a: Any, ind: int=2) -> A:
        """Return the inverse for `tensordot` over `ind` axes."""
    def tensorsolve(self, a: Any, b: Any, axes: Sequence[int] | None=None) -> A:
        """Return `x` with `tensordot(a, x, x.ndim) == b`, after moving `axes` of `a` to its end."""
    def trace(self, x: Array, /, *, offset: int=0, dtype: Any | None=None) -> A:
        """Return the sum of the diagonal that lies `offset` above the main one."""
    def vecdot(self, x1: Array, x2: Array, /, *, axis: int=-1) -> A:
        """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
    def vector_norm(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False, ord: float=2) -> A:
        """Return `sum(abs(x) ** ord) ** (1 / ord)`; for 0 the count of non-zeros, for inf the max."""

class _Fft(Generic[A]):
    def fft(self, x: Array, /, *, n: int | None=None, axis: int=-1, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the discrete Fourier transform along one axis."""
    def fft2(self, a: Any, s: Sequence[int] | None=None, axes: Sequence[int] | None=(-2, -1), norm: str | None=None) -> A:
        """Return the Fourier transform over two axes."""
    def fftfreq(self, n: int, /, *, d: float=1.0, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return the frequency of each output of `fft`, for `n` samples spaced `d` apart."""
    def fftn(self, x: Array, /, *, s: Sequence[int] | None=None, axes: Sequence[int] | None=None, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the discrete Fourier transform along several axes, by default all."""
    def fftshift(self, x: Array, /, *, axes: int | Sequence[int] | None=None) -> A:
        """Roll the zero frequency to the middle."""
    def hfft(self, x: Array, /, *, n: int | None=None, axis: int=-1, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the real transform of a Hermitian signal, given its first half."""
    def ifft(self, x: Array, /, *, n: int | None=None, axis: int=-1, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the inverse of `fft`."""
    def ifft2(self, a: Any, s: Sequence[int] | None=None, axes: Sequence[int] | None=(-2, -1), norm: str | None=None) -> A:
        """Return the inverse of `fft2`."""
    def ifftn(self, x: Array, /, *, s: Sequence[int] | None=None, axes: Sequence[int] | None=None, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the inverse of `fftn`."""
    def ifftshift(self, x: Array, /, *, axes: int | Sequence[int] | None=None) -> A:
        """Return the inverse of `fftshift`."""
    def ihfft(self, x: Array, /, *, n: int | None=None, axis: int=-1, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the inverse of `hfft`."""
    def irfft(self, x: Array, /, *, n: int | None=None, axis: int=-1, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the inverse of `rfft`: `n` real values, by default `2 * (m - 1)` from `m`."""
    def irfft2(self, a: Any, s: Sequence[int] | None=None, axes: Sequence[int] | None=(-2, -1), norm: str | None=None) -> A:
        """Return the inverse of `rfft2`."""
    def irfftn(self, x: Array, /, *, s: Sequence[int] | None=None, axes: Sequence[int] | None=None, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the inverse of `rfftn`."""
    def rfft(self, x: Array, /, *, n: int | None=None, axis: int=-1, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the `n // 2 + 1` non-negative frequencies of a real signal's transform."""
    def rfft2(self, a: Any, s: Sequence[int] | None=None, axes: Sequence[int] | None=(-2, -1), norm: str | None=None) -> A:
        """Return the transform of real numbers over two axes, with half of the last."""
    def rfftfreq(self, n: int, /, *, d: float=1.0, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return the frequency of each output of `rfft`, for `n` samples spaced `d` apart."""
    def rfftn(self, x: Array, /, *, s: Sequence[int] | None=None, axes: Sequence[int] | None=None, norm: Literal['backward', 'ortho', 'forward']='backward') -> A:
        """Return the transform of a real array, halved along the last of `axes` as by `rfft`."""

class _Nn(Generic[A]):
    def avg_pool(self, x: Array, size: int | Sequence[int], /, *, stride: int | Sequence[int] | None=None, padding: int | Sequence[int]=0, ceil_mode: builtins.bool=False) -> A:
        """Return the mean of each window of `x` of (N, C, *space), counting the padding as zeros.

        `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
        """
    def avg_pool_grad(self, grad: Array, x: Array, size: int | Sequence[int], /, *, stride: int | Sequence[int] | None=None, padding: int | Sequence[int]=0, ceil_mode: builtins.bool=False) -> A:
        """Return the gradient of `avg_pool`. Only the shape and dtype of `x` matter."""
    def batch_norm(self, x: Array, running_mean: Array | None, running_var: Array | None, /, weight: Array | None=None, bias: Array | None=None, training: builtins.bool=False, *, eps: float=1e-05) -> A:
        """Normalise each channel of `x` of (N, C, ...), then scale and shift it.

        The other arrays have shape (C,). In `training` the batch's own mean and variance are used,
        and the running ones may be None: they are never updated.
        """
    def batch_norm_grad(self, grad: Array, x: Array, running_mean: Array | None, running_var: Array | None, /, weight: Array | None=None, bias: Array | None=None, training: builtins.bool=False, *, eps: float=1e-05) -> tuple[A, A, A]:
        """Return the gradients of `batch_norm` with respect to `x`, `weight` and `bias`."""
    def conv(self, x: Array, w: Array, /, *, stride: int | Sequence[int]=1, padding: int | Sequence[int] | Literal['valid', 'same']=0, dilation: int | Sequence[int]=1, groups: int=1) -> A:
        """Cross-correlate `x` of (N, C, *space) with `w` of (O, C/groups, *kernel).

        The result is (N, O, *space), and the padding is zeros on both sides of each spatial axis.
        """
    def conv_grad_input(self, grad: Array, w: Array, input_shape: Sequence[int], /, *, stride: int | Sequence[int]=1, padding: int | Sequence[int] | Literal['valid', 'same']=0, dilation: int | Sequence[int]=1, groups: int=1) -> A:
        """Return the gradient of `conv` with respect to an `x` of `input_shape`.

        This is also the transposed convolution of `grad` with `w`.
        """
    def conv_grad_weight(self, grad: Array, x: Array, weight_shape: Sequence[int], /, *, stride: int | Sequence[int]=1, padding: int | Sequence[int] | Literal['valid', 'same']=0, dilation: int | Sequence[int]=1, groups: int=1) -> A:
        """Return the gradient of `conv` with respect to a `w` of `weight_shape`."""
    def cross_entropy(self, x: Array, target: Array, /, weight: Array | None=None, *, ignore_index: int=-100, reduction: Literal['mean', 'sum', 'none']='mean', label_smoothing: float=0.0) -> A:
        """Return the cross entropy of logits `x` of (N, C, ...) or (C,), and `target`.

        `target` holds labels, and lacks the axis of classes, or probabilities in the shape of `x`.
        `weight` has shape (C,). Labels that equal `ignore_index` count for nothing.
        """
    def fold(self, x: Array, /, output_size: int | Sequence[int], kernel_size: int | Sequence[int], dilation: int | Sequence[int]=1, padding: int | Sequence[int]=0, stride: int | Sequence[int]=1) -> A:
        """Add the columns of `x` of (N, C * taps, windows) into images of (N, C, *output_size).

        An integer `output_size` means a square. `fold` and `unfold` are each other's gradients.
        """
    def gelu(self, x: Array, /, approximate: Literal['none', 'tanh']='none') -> A:
        """Return `x` times the normal distribution function of `x`, or its approximation by tanh."""
    def gelu_grad(self, grad: Array, x: Array, /, approximate: Literal['none', 'tanh']='none') -> A:
        """Return the gradient of `gelu`."""
    def layer_norm(self, x: Array, normalized_shape: int | Sequence[int], /, weight: Array | None=None, bias: Array | None=None, eps: float=1e-05) -> A:
        """Normalise `x` over its last axes, which have `normalized_shape`, then scale and shift it."""
    def layer_norm_grad(self, grad: Array, x: Array, normalized_shape: int | Sequence[int], /, weight: Array | None=None, bias: Array | None=None, eps: float=1e-05) -> tuple[A, A, A]:
        """Return the gradients of `layer_norm` with respect to `x`, `weight` and `bias`."""
    def local_response_norm(self, x: Array, /, size: int, alpha: float=0.0001, beta: float=0.75, k: float=1.0) -> A:
        """Divide `x` of (N, C, ...) by `(k + alpha * m) ** beta`.

        `m` is the mean square of `size` neighbouring channels, with zeros beyond the ends.
        """
    def local_response_norm_grad(self, grad: Array, x: Array, /, size: int, alpha: float=0.0001, beta: float=0.75, k: float=1.0) -> A:
        """Return the gradient of `local_response_norm`."""
    def log_softmax(self, x: Array, /, axis: int | tuple[int, ...]=-1) -> A:
        """Return the logarithm of `softmax`, without underflowing."""
    def log_softmax_grad(self, grad: Array, x: Array, /, axis: int | tuple[int, ...]=-1) -> A:
        """Return the gradient of `log_softmax`."""
    def logsumexp(self, x: Array, /, axis: int | tuple[int, ...] | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return `log(sum(exp(x)))` along `axis`, or over all of `x`, without overflowing."""
    def logsumexp_grad(self, grad: Array, x: Array, /, axis: int | tuple[int, ...] | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the gradient of `logsumexp`."""
    def max_pool(self, x: Array, size: int | Sequence[int], /, *, stride: int | Sequence[int] | None=None, padding: int | Sequence[int]=0, ceil_mode: builtins.bool=False) -> A:
        """Return the maximum of each window of `x` of (N, C, *space), ignoring the padding.

        `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
        """
    def max_pool_grad(self, grad: Array, x: Array, size: int | Sequence[int], /, *, stride: int | Sequence[int] | None=None, padding: int | Sequence[int]=0, ceil_mode: builtins.bool=False) -> A:
        """Return the gradient of `max_pool`. It goes to each window's first maximum or last NaN."""
    def one_hot(self, x: Array, /, num_classes: int=-1) -> A:
        """Return integers of (*x.shape, num_classes) that are 1 at each label in `x`, and else 0.

        With -1, `num_classes` is one more than the largest label, which is read from the device.
        """
    def relu(self, x: Array, /) -> A:
        """Return `maximum(x, 0)`."""
    def relu_grad(self, grad: Array, x: Array, /) -> A:
        """Return the gradient of `relu`: 0 where `x <= 0`. `relu(x)` may stand in for `x`."""
    def rms_norm(self, x: Array, normalized_shape: int | Sequence[int], /, weight: Array | None=None, eps: float | None=None) -> A:
        """Divide `x` by its root mean square over its last axes, of `normalized_shape`, and scale it.

        `eps` is added to the mean square. By default it is the precision of the computation.
        """
    def scaled_dot_product_attention(self, query: Array, key: Array, value: Array, /, attn_mask: Array | None=None, dropout_p: float=0.0, is_causal: builtins.bool=False, *, scale: float | None=None, enable_gqa: builtins.bool=False) -> A:
        """Return `softmax(query @ key.mT * scale + attn_mask) @ value`.

        `query` is (..., L, E), `key` is (..., S, E) and `value` is (..., S, Ev). `scale` is
        `E ** -0.5` by default. A mask of bools is true where a query sees a key. With `is_causal`,
        query `i` sees keys up to `i`. A query that sees no key gives zeros. With `enable_gqa`, each
        head (axis -3) of `key` and `value` serves a run of the heads of `query`.
        """
    def scatter_add(self, x: Array, axis: int, index: Array, source: Array, /) -> A:
        """Return a copy of `x` with `source` added at `index` along `axis`, in a repeatable order.

        If `source` has the shape that NumPy's `take(x, index, axis)` would, each index places a whole
        slice, as an embedding's gradient needs. Otherwise all three have one rank, and each index
        places one element, as in `torch.scatter_add`.
        """
    def sigmoid(self, x: Array, /) -> A:
        """Return `1 / (1 + exp(-x))`."""
    def sigmoid_grad(self, grad: Array, x: Array, /) -> A:
        """Return the gradient of `sigmoid`."""
    def silu(self, x: Array, /) -> A:
        """Return `x * sigmoid(x)`."""
    def softmax(self, x: Array, /, axis: int | tuple[int, ...]=-1) -> A:
        """Return `exp(x)` over its sum along `axis`, without overflowing."""
    def softmax_grad(self, grad: Array, x: Array, /, axis: int | tuple[int, ...]=-1) -> A:
        """Return the gradient of `softmax`."""
    def unfold(self, x: Array, /, kernel_size: int | Sequence[int], dilation: int | Sequence[int]=1, padding: int | Sequence[int]=0, stride: int | Sequence[int]=1) -> A:
        """Return the windows of `x` of (N, C, *space) as columns: (N, C * taps, windows)."""

class _Random(Generic[A]):
    def choice(self, a: Array | Sequence[float] | int, size: int | Sequence[int] | None=None, replace: builtins.bool=True, p: Array | Sequence[float] | None=None) -> A:
        """Return a sample of a vector, or of `arange(a)`, whose probabilities `p` holds."""
    def default_rng(self, seed: int | Sequence[int] | Generator | None=None, *, device: Any | None=None) -> Generator:
        """Return a generator with NumPy's method names, whose draws are computed on `device`.

        One seed gives the same numbers on every backend. None takes a seed from the system.
        """
    def normal(self, loc: Array | float=0.0, scale: Array | float=1.0, size: int | Sequence[int] | None=None) -> A:
        """Return normal floats of mean `loc` and standard deviation `scale`."""
    def permutation(self, x: Array | Sequence[float] | int) -> A:
        """Return a copy of `x` shuffled along its first axis; for an integer, `arange(x)` shuffled."""
    def rand(self, *shape: int) -> A:
        """Return floats that are uniform in [0, 1), given the size of each axis."""
    def randint(self, low: Array | int, high: Array | int | None=None, size: int | Sequence[int] | None=None, dtype: Any | None=None) -> A:
        """Return integers in [`low`, `high`), or in [0, `low`); int64 by default."""
    def randn(self, *shape: int) -> A:
        """Return standard normal floats, given the size of each axis."""
    def random(self, size: int | Sequence[int] | None=None) -> A:
        """Return floats that are uniform in [0, 1)."""
    def seed(self, seed: int | Sequence[int] | None=None) -> None:
        """Restart the default device's shared generator, from which the functions here draw."""
    def shuffle(self, x: Array | list[Any]) -> None:
        """Shuffle an array along its first axis, or a list, in place."""
    def uniform(self, low: Array | float=0.0, high: Array | float=1.0, size: int | Sequence[int] | None=None) -> A:
        """Return floats that are uniform between `low` and `high`, whichever is greater."""

class _Special(Generic[A]):
    def digamma(self, x: Array, /) -> A:
        """Return the derivative of `gammaln`."""
    def entr(self, x: Array, /) -> A:
        """Return `-x * log(x)`, a term of an entropy. It is 0 at 0, and -inf below."""
    def erf(self, x: Array, /) -> A:
        """Return the error function: `2 / sqrt(pi)` times the integral of `exp(-t**2)` from 0."""
    def erfc(self, x: Array, /) -> A:
        """Return `1 - erf(x)`, without its loss of precision for large `x`."""
    def erfinv(self, x: Array, /) -> A:
        """Return the inverse of `erf`."""
    def expit(self, x: Array, /) -> A:
        """Return the logistic function, `1 / (1 + exp(-x))`."""
    def gamma(self, x: Array, /) -> A:
        """Return the gamma function, which is `(x - 1)!` at whole numbers and NaN at negative ones."""
    def gammaln(self, x: Array, /) -> A:
        """Return the logarithm of the gamma function's magnitude."""
    def logit(self, x: Array, /) -> A:
        """Return `log(x / (1 - x))`, the inverse of `expit`."""
    def ndtr(self, x: Array, /) -> A:
        """Return the probability that a standard normal variable is below `x`."""
    def ndtri(self, x: Array, /) -> A:
        """Return the inverse of `ndtr`: the quantile of a standard normal variable."""
    def polygamma(self, n: Array | int, x: Array, /) -> A:
        """Return the derivative of order `n` of `digamma`, in the float dtype of `x`.

        An array of orders widens that to the default float, as in SciPy.
        """
    def xlogy(self, x: Array | complex, y: Array | complex, /) -> A:
        """Return `x * log(y)`, which is 0 where `x` is 0 and `y` is not NaN."""

class Namespace(Generic[A]):
    """What `get_namespace` returns. `Namespace[T]` is one whose ops return `T`."""
    __array_api_version__: str
    def __array_namespace_info__(self) -> NamespaceInfo: ...
    linalg: _Linalg[A]
    fft: _Fft[A]
    nn: _Nn[A]
    random: _Random[A]
    special: _Special[A]
    e: float
    inf: float
    nan: float
    newaxis: None
    pi: float
    bool: Any
    int8: Any
    int16: Any
    int32: Any
    int64: Any
    uint8: Any
    uint16: Any
    uint32: Any
    uint64: Any
    float32: Any
    float64: Any
    complex64: Any
    complex128: Any
    float16: Any
    bfloat16: Any
    errstate: Any
    euler_gamma: Any
    index_exp: Any
    iterable: Any
    ndindex: Any
    s_: Any
    complexfloating: Any
    floating: Any
    generic: Any
    inexact: Any
    integer: Any
    number: Any
    signedinteger: Any
    unsignedinteger: Any
    get_printoptions: Any
    printoptions: Any
    set_printoptions: Any
    c_: Any
    lib: Any
    mgrid: Any
    ndarray: Any
    ogrid: Any
    r_: Any
    def abs(self, x: Array, /) -> A:
        """Return the magnitude of `x`, which is real for complex `x`."""
    def acos(self, x: Array, /) -> A:
        """Return the inverse cosine, in radians."""
    def acosh(self, x: Array, /) -> A:
        """Return the inverse hyperbolic cosine."""
    def add(self, x1: Array | complex, x2: Array | complex, /) -> A:
        """Return `x1 + x2`."""
    def all(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False) -> A:
        """Return whether no element is zero."""
    def allclose(self, a: Any, b: Any, rtol: Any=1e-05, atol: Any=1e-08, equal_nan: builtins.bool=False) -> builtins.bool:
        """Return whether `isclose` holds everywhere, as a Python bool."""
    def amax(self, a: Any, axis: Any=None, out: Array | None=None, keepdims: builtins.bool=False) -> A:
        """Return the greatest element along some axes."""
    def amin(self, a: Any, axis: Any=None, out: Array | None=None, keepdims: builtins.bool=False) -> A:
        """Return the least element along some axes."""
    def angle(self, z: Any, deg: builtins.bool=False) -> A:
        """Return the argument of a complex number, in radians or in degrees."""
    def any(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False) -> A:
        """Return whether some element is not zero."""
    def append(self, arr: Any, values: Any, axis: int | None=None) -> A:
        """Return a copy with values at the end of an axis. `axis=None` flattens both first."""
    def apply_along_axis(self, func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> A:
        """Call a function on each vector along an axis. The axes of its results replace that one."""
    def apply_over_axes(self, func: Callable[..., Any], a: Any, axes: Any) -> A:
        """Call `func(a, axis)` for each axis in turn, keeping any axis that it removes."""
    def arange(self, start: float, /, stop: float | None=None, step: float=1, *, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return `start, start + step, ...` short of `stop`; `arange(3)` is `[0, 1, 2]`."""
    def argmax(self, x: Array, /, *, axis: int | None=None, keepdims: builtins.bool=False) -> A:
        """Return the position of the first greatest element, or of the first NaN."""
    def argmin(self, x: Array, /, *, axis: int | None=None, keepdims: builtins.bool=False) -> A:
        """Return the position of the first least element, or of the first NaN."""
    def argpartition(self, a: Any, kth: Any, axis: int | None=-1, kind: str='introselect') -> A:
        """Return indices that would `partition` the array."""
    def argsort(self, x: Array, /, *, axis: int=-1, descending: builtins.bool=False, stable: builtins.bool=True) -> A:
        """Return the indices that sort `x`. If `stable`, equal elements keep their order."""
    def argwhere(self, a: Any, *, size: int | None=None, fill_value: Any=None) -> A:
        """Return the indices of the elements that are not zero, one element to a row."""
    def around(self, a: Any, decimals: int=0, out: Array | None=None) -> A:
        """Round to a number of decimal places, with halves to even."""
    def array(self, object: Any, dtype: Any | None=None, *, copy: builtins.bool | None=True, order: str | None=None, subok: builtins.bool=False, ndmin: int=0, like: Array | None=None) -> A:
        """Return a new array of these values, with `ndmin` axes or more."""
    def array_equal(self, a1: Any, a2: Any, equal_nan: builtins.bool=False) -> builtins.bool:
        """Return whether two arrays have the same shape and elements."""
    def array_equiv(self, a1: Any, a2: Any) -> builtins.bool:
        """Return whether two arrays broadcast together and are then equal."""
    def array_repr(self, arr: Array, *args: Any, **options: Any) -> Any:
        """Return NumPy's `repr` of the values."""
    def array_split(self, ary: Any, indices_or_sections: Any, axis: int=0) -> list[A]:
        """Cut an axis at some indices, or into that many views of nearly equal length."""
    def array_str(self, a: Array, *args: Any, **options: Any) -> Any:
        """Return NumPy's `str` of the values."""
    def asanyarray(self, a: Any, dtype: Any | None=None, order: str | None=None, *, device: Any=None, copy: builtins.bool | None=None) -> A:
        """Return the values as an array, with no copy unless one is needed."""
    def asarray(self, obj: object, /, *, dtype: Any | None=None, device: Any | None=None, copy: builtins.bool | None=None) -> A:
        """Convert an array, a scalar, nested sequences or a buffer to an array.

        `copy=True` always copies, and `copy=False` raises `ValueError` if it would have to.
        """
    def ascontiguousarray(self, a: Any, dtype: Any | None=None, *, like: Array | None=None) -> A:
        """Return the values in C order, with one axis or more."""
    def asfortranarray(self, a: Any, dtype: Any | None=None, *, like: Array | None=None) -> A:
        """Return the values in Fortran's order, with one axis or more."""
    def asin(self, x: Array, /) -> A:
        """Return the inverse sine, in radians."""
    def asinh(self, x: Array, /) -> A:
        """Return the inverse hyperbolic sine."""
    def astype(self, x: Array, dtype: Any, /, *, copy: builtins.bool=True, device: Any | None=None) -> A:
        """Convert `x` to `dtype`. With `copy=False`, `x` itself is returned if nothing changes."""
    def at(self, x: Array, /) -> At[A]:
        """Return a maker of updated copies, as in `at(x)[key].set(v)`. `x` stays as it is.

        The key is any of NumPy's. `add`, `multiply`, `min` and `max` apply once for each time that an
        index occurs, in a fixed order. For `set`, the last one wins.
        """
    def atan(self, x: Array, /) -> A:
        """Return the inverse tangent, in radians."""
    def atan2(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return the angle of the point `(x2, x1)`, from -pi to pi."""
    def atanh(self, x: Array, /) -> A:
        """Return the inverse hyperbolic tangent."""
    def atleast_1d(self, *arys: Any) -> Any:
        """Give an array, or each of several, one axis if it has none."""
    def atleast_2d(self, *arys: Any) -> Any:
        """Give an array, or each of several, leading axes until it has two."""
    def atleast_3d(self, *arys: Any) -> Any:
        """Give an array, or each of several, three axes: `(n,)` becomes `(1, n, 1)`."""
    def average(self, a: Any, axis: int | tuple[int, ...] | None=None, weights: Any | None=None, returned: builtins.bool=False, *, keepdims: builtins.bool=False) -> Any:
        """Return the weighted mean and, if `returned`, the sum of the weights, which must not be 0."""
    def bartlett(self, M: int) -> A:
        """Return the triangular window of `M` points."""
    def bincount(self, x: Array, /, weights: Array | None=None, minlength: int=0, *, length: int | None=None) -> A:
        """Count how often each of 0, 1, ... occurs in the 1-d `x`, or sum the `weights` of each.

        `length` fixes the number of bins, and leaves out any element beyond them.
        """
    def bitwise_and(self, x1: Array | int, x2: Array | int, /) -> A:
        """Return `x1 & x2`."""
    def bitwise_count(self, x: Any, /) -> A:
        """Count the bits that are set in `abs(x)`, as uint8."""
    def bitwise_invert(self, x: Array, /) -> A:
        """Return `~x`."""
    def bitwise_left_shift(self, x1: Array | int, x2: Array | int, /) -> A:
        """Return `x1 << x2`."""
    def bitwise_or(self, x1: Array | int, x2: Array | int, /) -> A:
        """Return `x1 | x2`."""
    def bitwise_right_shift(self, x1: Array | int, x2: Array | int, /) -> A:
        """Return `x1 >> x2`, keeping the sign."""
    def bitwise_xor(self, x1: Array | int, x2: Array | int, /) -> A:
        """Return `x1 ^ x2`."""
    def blackman(self, M: int) -> A:
        """Return Blackman's window of `M` points."""
    def block(self, arrays: Any) -> A:
        """Assemble an array from nested lists of blocks. The innermost lists join on the last axis."""
    def broadcast_arrays(self, *arrays: Array) -> tuple[A, ...]:
        """Broadcast the arrays to their common shape."""
    def broadcast_shapes(self, *shapes: tuple[int, ...]) -> tuple[int, ...]:
        """Return the shape that all of `shapes` broadcast to."""
    def broadcast_to(self, x: Array, /, shape: Sequence[int]) -> A:
        """Broadcast `x` to `shape`."""
    def can_cast(self, from_: Any | Array, to: Any, /) -> builtins.bool:
        """Return whether promotion takes `from_` to `to`."""
    def cbrt(self, x: Any, /) -> A:
        """Return the real cube root."""
    def ceil(self, x: Array, /) -> A:
        """Return the least whole number not below `x`."""
    def choose(self, a: Any, choices: Sequence[Any], out: Array | None=None, mode: str='raise') -> A:
        """Return, at each place, the element of the choice that `a` names there."""
    def clip(self, x: Array, /, min: Array | float | None=None, max: Array | float | None=None) -> A:
        """Return `x` limited to the bounds that are given. NaN in any of the three gives NaN."""
    def column_stack(self, tup: Sequence[Any]) -> A:
        """Join arrays along their second axis, with vectors as columns."""
    def compress(self, condition: Any, a: Any, axis: int | None=None, out: Array | None=None, *, size: int | None=None, fill_value: Any=0) -> A:
        """Return the slices along an axis at which a vector is true. `axis=None` flattens first."""
    def concat(self, arrays: Sequence[Array], /, *, axis: int | None=0) -> A:
        """Join arrays along an axis they have. With `axis=None` they are flattened first."""
    def concatenate(self, arrays: Sequence[Any], /, axis: int | None=0, out: Array | None=None, *, dtype: Any | None=None, casting: str='same_kind') -> A:
        """Join arrays along an axis that they have. `axis=None` flattens them first."""
    def conj(self, x: Array, /) -> A:
        """Return the complex conjugate."""
    def convolve(self, a: Any, v: Any, mode: str='full') -> A:
        """Return the convolution of two vectors: "full", the "same" length, or the "valid" part."""
    def copy(self, a: Any, order: str | None=None, subok: builtins.bool=False) -> A:
        """Return an array that later writes to `a` do not reach."""
    def copysign(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return the magnitude of `x1` with the sign bit of `x2`."""
    def copyto(self, dst: Any, src: Any, casting: str='same_kind', where: Any=True) -> Any:
        """Copy values into `dst`, broadcast to its shape, wherever `where` is true."""
    def corrcoef(self, x: Any, y: Any | None=None, rowvar: builtins.bool=True, *, dtype: Any | None=None) -> A:
        """Return Pearson's correlations of the variables that `cov` takes."""
    def correlate(self, a: Any, v: Any, mode: str='valid') -> A:
        """Return `sum(a[n + k] * conj(v[n]))` for each `k`, with the modes of `convolve`."""
    def cos(self, x: Array, /) -> A:
        """Return the cosine of `x` radians."""
    def cosh(self, x: Array, /) -> A:
        """Return the hyperbolic cosine."""
    def count_nonzero(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False) -> A:
        """Count the elements that are not zero."""
    def cov(self, m: Any, y: Any | None=None, rowvar: builtins.bool=True, bias: builtins.bool=False, ddof: int | None=None, fweights: Any | None=None, aweights: Any | None=None, *, dtype: Any | None=None) -> A:
        """Return the covariances of the rows of `m` and `y`, or of their columns if not `rowvar`."""
    def cross(self, a: Any, b: Any, axisa: int=-1, axisb: int=-1, axisc: int=-1, axis: int | None=None) -> A:
        """Return the cross product of 3-vectors. Of two 2-vectors, it is the third component."""
    def cumprod(self, x: Array, /, axis: int | None=None, dtype: Any | None=None) -> A:
        """Return the running products. `axis=None` flattens first."""
    def cumsum(self, x: Array, /, axis: int | None=None, dtype: Any | None=None) -> A:
        """Return the running sums. `axis=None` flattens first."""
    def cumulative_prod(self, x: Array, /, *, axis: int | None=None, dtype: Any | None=None, include_initial: builtins.bool=False) -> A:
        """Return the running products along `axis`, after a leading 1 if `include_initial`."""
    def cumulative_sum(self, x: Array, /, *, axis: int | None=None, dtype: Any | None=None, include_initial: builtins.bool=False) -> A:
        """Return the running sums along `axis`, after a leading 0 if `include_initial`."""
    def deg2rad(self, x: Any, /) -> A:
        """Convert degrees to radians."""
    def degrees(self, x: Any, /) -> A:
        """Convert radians to degrees."""
    def delete(self, arr: Any, obj: Any, axis: int | None=None) -> A:
        """Return a copy without some indices of an axis. `axis=None` flattens first."""
    def diag(self, v: Any, k: int=0) -> A:
        """Return the diagonal `k` of a matrix, or a matrix that has a vector there."""
    def diag_indices(self, n: int, ndim: int=2) -> tuple[A, ...]:
        """Return the indices of the main diagonal."""
    def diag_indices_from(self, arr: Array) -> tuple[A, ...]:
        """Return the indices of the main diagonal of an array whose axes are equally long."""
    def diagflat(self, v: Any, k: int=0) -> A:
        """Return a matrix with the elements on its diagonal `k`, and zeros elsewhere."""
    def diagonal(self, a: Any, offset: int=0, axis1: int=0, axis2: int=1) -> A:
        """Return the diagonals between two axes, along a new last axis."""
    def diff(self, x: Array, /, n: int=1, axis: int=-1, *, prepend: Array | None=None, append: Array | None=None) -> A:
        """Subtract each element from the next, `n` times, after joining on `prepend` and `append`."""
    def digitize(self, x: Any, bins: Any, right: builtins.bool=False) -> A:
        """Return the bin of each element, among edges that ascend or descend."""
    def divide(self, x1: Array | complex, x2: Array | complex, /) -> A:
        """Return `x1 / x2`."""
    def divmod(self, x1: Any, x2: Any, /) -> tuple[A, A]:
        """Return `x1 // x2` and `x1 % x2`."""
    def dot(self, a: Any, b: Any) -> A:
        """Sum the products over the last axis of `a` and the last but one, or the only one, of `b`."""
    def dsplit(self, ary: Any, indices_or_sections: Any) -> list[A]:
        """`split` the third axis."""
    def dstack(self, tup: Sequence[Any]) -> A:
        """Join arrays along their third axis, as `atleast_3d` gives it."""
    def ediff1d(self, ary: Any, to_end: Any | None=None, to_begin: Any | None=None) -> A:
        """Return the differences of the flattened array, between `to_begin` and `to_end`."""
    def einsum(self, *operands: Any, dtype: Any | None=None, optimize: Any=False) -> A:
        """Multiply arrays and sum over labelled axes: `einsum("ij,jk->ik", a, b)` is `a @ b`.

        `optimize` is a hint, which only NumPy's own function needs.
        """
    def empty(self, shape: int | Sequence[int], *, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return an array whose values are unspecified."""
    def empty_like(self, x: Array, /, *, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return unspecified values with the shape, dtype and device of `x`."""
    def equal(self, x1: Array | complex, x2: Array | complex, /) -> A:
        """Return `x1 == x2`."""
    def exp(self, x: Array, /) -> A:
        """Return `e ** x`."""
    def exp2(self, x: Any, /) -> A:
        """Return `2 ** x`."""
    def expand_dims(self, x: Array, /, axis: int | tuple[int, ...]) -> A:
        """Insert axes of size 1 at these positions of the result."""
    def expm1(self, x: Array, /) -> A:
        """Return `exp(x) - 1`, accurately near zero."""
    def extract(self, condition: Any, arr: Any, *, size: int | None=None, fill_value: Any=0) -> A:
        """Return the elements at whose flat index a condition is true."""
    def eye(self, n_rows: int, n_cols: int | None=None, /, *, k: int=0, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return a matrix of zeros with ones on the `k`-th diagonal above the main one."""
    def fabs(self, x: Any, /) -> A:
        """Return the magnitude of a real number, as a float."""
    def fill_diagonal(self, a: Any, val: Any, wrap: builtins.bool=False) -> Any:
        """Write values, repeated as needed, on the diagonal. `wrap` restarts it in a tall matrix."""
    def finfo(self, type: Any | Array, /) -> FloatInfo:
        """Return the precision and range of a floating dtype, or of a complex one's parts."""
    def fix(self, x: Any) -> A:
        """Round towards zero."""
    def flatnonzero(self, a: Any, *, size: int | None=None, fill_value: Any=None) -> A:
        """Return the flat indices of the elements that are not zero."""
    def flip(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None) -> A:
        """Reverse the order along these axes, by default all."""
    def fliplr(self, m: Any) -> A:
        """Return a view with the second axis reversed."""
    def flipud(self, m: Any) -> A:
        """Return a view with the first axis reversed."""
    def float_power(self, x1: Any, x2: Any, /) -> A:
        """Return `x1 ** x2` in double precision."""
    def floor(self, x: Array, /) -> A:
        """Return the greatest whole number not above `x`."""
    def floor_divide(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return `x1 // x2`, the quotient rounded down."""
    def fmax(self, x1: Any, x2: Any, /) -> A:
        """Return the greater of two numbers, or the one that is not NaN."""
    def fmin(self, x1: Any, x2: Any, /) -> A:
        """Return the lesser of two numbers, or the one that is not NaN."""
    def fmod(self, x1: Any, x2: Any, /) -> A:
        """Return the remainder that has the sign of `x1`, as C's does."""
    def frexp(self, x: Any, /) -> tuple[A, A]:
        """Return `m` and an int32 `e` with `x == m * 2 ** e`, and `abs(m)` from 0.5 to below 1."""
    def from_dlpack(self, x: object, /, *, device: Any | None=None, copy: builtins.bool | None=None) -> A:
        """Import another library's array through DLPack."""
    def frombuffer(self, buffer: Any, dtype: Any | None=None, count: int=-1, offset: int=0, *, like: Array | None=None) -> A:
        """Return a copy of the elements that a buffer on the host holds."""
    def fromfile(self, file: Any, *args: Any, **options: Any) -> Any:
        """Read a vector from raw bytes or text."""
    def fromfunction(self, function: Callable[..., Any], shape: Sequence[int], *, dtype: Any | None=None, **kwargs: Any) -> Any:
        """Call a function once, with an array of indices for each axis. These are floats by default."""
    def fromiter(self, iter: Iterable[Any], dtype: Any, count: int=-1, *, like: Array | None=None) -> A:
        """Return a vector of the numbers that an iterable gives."""
    def full(self, shape: int | Sequence[int], fill_value: complex, *, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return an array of `fill_value`, by default in the default dtype of its kind."""
    def full_like(self, x: Array, /, fill_value: complex, *, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return `fill_value` with the shape, dtype and device of `x`."""
    def gcd(self, x1: Any, x2: Any, /) -> A:
        """Return the greatest common divisor."""
    def geomspace(self, start: Any, stop: Any, num: int=50, endpoint: builtins.bool=True, dtype: Any | None=None, axis: int=0) -> A:
        """Return `num` numbers in geometric progression. The new axis comes at `axis`."""
    def gradient(self, f: Any, *varargs: Any, axis: int | tuple[int, ...] | None=None, edge_order: int=1) -> Any:
        """Return central differences along each axis: a tuple, or one array for one axis.

        `varargs` are the spacings: one number for all axes, or a number or coordinates for each.
        """
    def greater(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return `x1 > x2`."""
    def greater_equal(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return `x1 >= x2`."""
    def hamming(self, M: int) -> A:
        """Return Hamming's window of `M` points."""
    def hanning(self, M: int) -> A:
        """Return Hann's window of `M` points."""
    def heaviside(self, x1: Any, x2: Any, /) -> A:
        """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""
    def histogram(self, a: Any, bins: Any=10, range: Any=None, density: builtins.bool | None=None, weights: Any | None=None) -> tuple[A, A]:
        """Return the count, or the sum of `weights`, in each bin, and the bins' edges.

        `bins` is their number, their edges, or a rule for their width such as "auto".
        """
    def histogram2d(self, x: Any, y: Any, bins: Any=10, range: Any=None, density: builtins.bool | None=None, weights: Any | None=None) -> tuple[A, A, A]:
        """Return the `histogramdd` of the points `(x, y)`, and the edges of `x` and of `y`."""
    def histogram_bin_edges(self, a: Any, bins: Any=10, range: Any=None, weights: Any | None=None) -> A:
        """Return the edges that `histogram` would use."""
    def histogramdd(self, sample: Any, bins: Any=10, range: Any=None, density: builtins.bool | None=None, weights: Any | None=None) -> tuple[A, list[A]]:
        """Return the histogram of points, as floats, and the edges on each axis.

        `sample` is an array with a row for each point, or a sequence with an array for each axis.
        """
    def hsplit(self, ary: Any, indices_or_sections: Any) -> list[A]:
        """`split` the second axis, or a vector's only one."""
    def hstack(self, tup: Sequence[Any], *, dtype: Any | None=None, casting: str='same_kind') -> A:
        """Join arrays along their second axis, or vectors end to end."""
    def hypot(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return `sqrt(x1**2 + x2**2)` without overflowing."""
    def i0(self, x: Any) -> A:
        """Return the modified Bessel function of the first kind and of order 0."""
    def identity(self, n: int, dtype: Any | None=None, *, like: Array | None=None) -> A:
        """Return the identity matrix."""
    def iinfo(self, type: Any | Array, /) -> IntInfo:
        """Return the width and range of an integer dtype."""
    def imag(self, x: Array, /) -> A:
        """Return the imaginary part."""
    def indices(self, dimensions: Sequence[int], dtype: Any | None=None, sparse: builtins.bool=False) -> Any:
        """Return each element's index on each axis: stacked, or with `sparse` ready to broadcast."""
    def inner(self, a: Any, b: Any, /) -> A:
        """Sum the products over the last axis of each."""
    def insert(self, arr: Any, obj: Any, values: Any, axis: int | None=None) -> A:
        """Return a copy with values before some indices of an axis. `axis=None` flattens first."""
    def interp(self, x: Any, xp: Any, fp: Any, left: Any | None=None, right: Any | None=None, period: float | None=None) -> A:
        """Interpolate linearly between the points `(xp, fp)`, of which `xp` ascends.

        Beyond the ends the result is `left` and `right`, by default the end values.
        """
    def intersect1d(self, ar1: Any, ar2: Any, assume_unique: builtins.bool=False, return_indices: builtins.bool=False, *, size: int | None=None, fill_value: Any=None) -> Any:
        """Return the distinct elements that are in both arrays, and if asked their first indices."""
    def isclose(self, a: Any, b: Any, rtol: Any=1e-05, atol: Any=1e-08, equal_nan: builtins.bool=False) -> A:
        """Return where `abs(a - b) <= atol + rtol * abs(b)`, or both are the same infinity."""
    def iscomplex(self, x: Any) -> A:
        """Return where the imaginary part is not zero."""
    def iscomplexobj(self, x: Any) -> builtins.bool:
        """Return whether the dtype is complex, whatever the values."""
    def isdtype(self, dtype: Any, kind: Any | str | tuple[Any | str, ...]) -> builtins.bool:
        """Return whether `dtype` is that dtype, is of that kind, or matches any in a tuple.

        The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating",
        "complex floating" and "numeric".
        """
    def isfinite(self, x: Array, /) -> A:
        """Return whether `x` is neither infinite nor NaN."""
    def isin(self, x1: Array | int, x2: Array | int, /, *, invert: builtins.bool=False) -> A:
        """Return whether each element of `x1` is anywhere in `x2`, or with `invert` is not."""
    def isinf(self, x: Array, /) -> A:
        """Return whether `x`, or either part of it, is infinite."""
    def isnan(self, x: Array, /) -> A:
        """Return whether `x`, or either part of it, is NaN."""
    def isneginf(self, x: Any) -> A:
        """Return where `x` is negative infinity."""
    def isposinf(self, x: Any) -> A:
        """Return where `x` is positive infinity."""
    def isreal(self, x: Any) -> A:
        """Return where the imaginary part is zero."""
    def isrealobj(self, x: Any) -> builtins.bool:
        """Return whether the dtype is not complex."""
    def isscalar(self, element: Any) -> builtins.bool:
        """Return whether a value is a number, such as a full reduction gives, and not a 0-d array."""
    def issubdtype(self, arg1: Any, arg2: Any) -> builtins.bool:
        """Return whether a dtype is another, or is of a kind such as `floating`."""
    def ix_(self, *args: Any) -> tuple[A, ...]:
        """Shape vectors of indices, or masks, so that together they select every combination."""
    def kaiser(self, M: int, beta: float) -> A:
        """Return Kaiser's window of `M` points, which a greater `beta` narrows."""
    def kron(self, a: Any, b: Any) -> A:
        """Return the Kronecker product: a block `a[i, j] * b` for each element of `a`."""
    def lcm(self, x1: Any, x2: Any, /) -> A:
        """Return the least common multiple."""
    def ldexp(self, x1: Any, x2: Any, /) -> A:
        """Return `x1 * 2 ** x2` for integers `x2`, rounded once."""
    def less(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return `x1 < x2`."""
    def less_equal(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return `x1 <= x2`."""
    def lexsort(self, keys: Sequence[Any], axis: int=-1) -> A:
        """Return the indices that sort by the last key, with ties settled by the keys before it."""
    def linspace(self, start: complex, stop: complex, /, num: int, *, dtype: Any | None=None, device: Any | None=None, endpoint: builtins.bool=True) -> A:
        """Return `num` even steps from `start` to `stop`, or short of it if not `endpoint`."""
    def load(self, file: Any, *args: Any, **options: Any) -> Any:
        """Read the array of a .npy file. The arrays of a .npz file stay NumPy's."""
    def loadtxt(self, fname: Any, *args: Any, **options: Any) -> Any:
        """Read an array from rows of text."""
    def log(self, x: Array, /) -> A:
        """Return the natural logarithm."""
    def log10(self, x: Array, /) -> A:
        """Return the logarithm to base 10."""
    def log1p(self, x: Array, /) -> A:
        """Return `log(1 + x)`, accurately near zero."""
    def log2(self, x: Array, /) -> A:
        """Return the logarithm to base 2."""
    def logaddexp(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return `log(exp(x1) + exp(x2))` without overflowing."""
    def logaddexp2(self, x1: Any, x2: Any, /) -> A:
        """Return `log2(2 ** x1 + 2 ** x2)` without overflowing."""
    def logical_and(self, x1: Array | builtins.bool, x2: Array | builtins.bool, /) -> A:
        """Return whether both are true."""
    def logical_not(self, x: Array, /) -> A:
        """Return whether `x` is false."""
    def logical_or(self, x1: Array | builtins.bool, x2: Array | builtins.bool, /) -> A:
        """Return whether either is true."""
    def logical_xor(self, x1: Array | builtins.bool, x2: Array | builtins.bool, /) -> A:
        """Return whether exactly one is true."""
    def logspace(self, start: Any, stop: Any, num: int=50, endpoint: builtins.bool=True, base: Any=10.0, dtype: Any | None=None, axis: int=0) -> A:
        """Return `base ** linspace(start, stop, num)`. The new axis comes at `axis`."""
    def mask_indices(self, n: int, mask_func: Callable[..., Any], k: int=0) -> tuple[A, ...]:
        """Return the indices that a function such as `triu` keeps of an `n` by `n` matrix."""
    def matmul(self, x1: Array, x2: Array, /) -> A:
        """Return `x1 @ x2`. Axes before the last two broadcast, and a 1-d operand is a vector."""
    def matrix_transpose(self, x: Array, /) -> A:
        """Swap the last two axes."""
    def matvec(self, x1: Any, x2: Any, /) -> A:
        """Multiply each matrix of `x1` by each vector of `x2`."""
    def max(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False) -> A:
        """Return the greatest element, or NaN if there is one."""
    def maximum(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return the greater of the two, or NaN if either is NaN."""
    def may_share_memory(self, a: Any, b: Any, /, max_work: int=0) -> builtins.bool:
        """Return whether the spans of memory of two arrays overlap."""
    def mean(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False) -> A:
        """Return the arithmetic mean, which is NaN for no elements."""
    def median(self, x: Array, /, axis: int | tuple[int, ...] | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the middle element or the mean of the middle two, or NaN if there is one."""
    def meshgrid(self, *arrays: Array, indexing: Literal['xy', 'ij']='xy') -> tuple[A, ...]:
        """Spread each 1-d array over the grid of them all. `"xy"` swaps the first two axes."""
    def min(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False) -> A:
        """Return the least element, or NaN if there is one."""
    def minimum(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return the lesser of the two, or NaN if either is NaN."""
    def modf(self, x: Any, /) -> tuple[A, A]:
        """Return the fractional and the whole part, each with the sign of `x`."""
    def moveaxis(self, x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /) -> A:
        """Move axes to new positions, keeping the order of the rest."""
    def multiply(self, x1: Array | complex, x2: Array | complex, /) -> A:
        """Return `x1 * x2`."""
    def nan_to_num(self, x: Any, copy: builtins.bool=True, nan: Any=0.0, posinf: Any | None=None, neginf: Any | None=None) -> A:
        """Replace NaN, and the infinities, by default with the largest finite numbers.

        With `copy=False` the result is written to `x`.
        """
    def nanargmax(self, x: Array, /, axis: int | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the position of the first greatest element that is not NaN. There must be one."""
    def nanargmin(self, x: Array, /, axis: int | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the position of the first least element that is not NaN. There must be one."""
    def nancumprod(self, x: Array, /, axis: int | None=None, dtype: Any | None=None) -> A:
        """Return the running products, with NaN counted as 1. `axis=None` flattens first."""
    def nancumsum(self, x: Array, /, axis: int | None=None, dtype: Any | None=None) -> A:
        """Return the running sums, with NaN counted as 0. `axis=None` flattens first."""
    def nanmax(self, x: Array, /, axis: int | tuple[int, ...] | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the greatest element that is not NaN, or NaN if there is none."""
    def nanmean(self, x: Array, /, axis: int | tuple[int, ...] | None=None, dtype: Any | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the `mean` of the elements that are not NaN."""
    def nanmedian(self, x: Array, /, axis: int | tuple[int, ...] | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the `median` of the elements that are not NaN."""
    def nanmin(self, x: Array, /, axis: int | tuple[int, ...] | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the least element that is not NaN, or NaN if there is none."""
    def nanpercentile(self, a: Any, q: Any, axis: int | tuple[int, ...] | None=None, *, method: str='linear', keepdims: builtins.bool=False) -> A:
        """Return the `percentile` of the elements that are not NaN."""
    def nanprod(self, x: Array, /, axis: int | tuple[int, ...] | None=None, dtype: Any | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the `prod` of the elements that are not NaN."""
    def nanquantile(self, x: Array, /, q: Array | float | Sequence[float], axis: int | tuple[int, ...] | None=None, *, method: str='linear', keepdims: builtins.bool=False) -> A:
        """Return the `quantile` of the elements that are not NaN."""
    def nanstd(self, x: Array, /, axis: int | tuple[int, ...] | None=None, dtype: Any | None=None, *, ddof: float=0, keepdims: builtins.bool=False) -> A:
        """Return the square root of `nanvar`."""
    def nansum(self, x: Array, /, axis: int | tuple[int, ...] | None=None, dtype: Any | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the `sum` of the elements that are not NaN."""
    def nanvar(self, x: Array, /, axis: int | tuple[int, ...] | None=None, dtype: Any | None=None, *, ddof: float=0, keepdims: builtins.bool=False) -> A:
        """Return the `var` of the elements that are not NaN, with `ddof` as its correction."""
    def ndim(self, a: Any) -> int:
        """Return the number of axes."""
    def negative(self, x: Array, /) -> A:
        """Return `-x`."""
    def nextafter(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return the float next to `x1` in the direction of `x2`."""
    def nonzero(self, x: Array, /, *, size: int | None=None, fill_value: Any=None) -> tuple[A, ...]:
        """Return the indices of the non-zero elements in C order, as one array for each axis.

        `size` cuts or pads them to that length, with 0, a `fill_value`, or one for each axis.
        """
    def not_equal(self, x1: Array | complex, x2: Array | complex, /) -> A:
        """Return `x1 != x2`."""
    def ones(self, shape: int | Sequence[int], *, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return an array of ones, by default in the default float dtype."""
    def ones_like(self, x: Array, /, *, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return ones with the shape, dtype and device of `x`."""
    def outer(self, a: Any, b: Any) -> A:
        """Return the matrix of `a[i] * b[j]`, of the flattened arrays."""
    def packbits(self, a: Any, /, axis: int | None=None, bitorder: str='big') -> A:
        """Pack each eight truth values along an axis into a uint8. `axis=None` flattens first."""
    def pad(self, x: Array, /, pad_width: Any, mode: str='constant', **options: Any) -> A:
        """Extend each axis by `(before, after)` elements, which `mode` says how to fill.

        The options are `constant_values`, `end_values`, `stat_length` and `reflect_type`.
        """
    def partition(self, a: Any, kth: Any, axis: int | None=-1, kind: str='introselect') -> A:
        """Put each `kth` element where sorting would, with none greater before it or lesser after."""
    def percentile(self, a: Any, q: Any, axis: int | tuple[int, ...] | None=None, *, method: str='linear', keepdims: builtins.bool=False) -> A:
        """Return the `quantile` at `q / 100`."""
    def permute_dims(self, x: Array, /, axes: Sequence[int]) -> A:
        """Reorder the axes: axis `i` of the result is axis `axes[i]` of `x`."""
    def piecewise(self, x: Any, condlist: Any, funclist: Sequence[Callable[..., Any] | complex], *args: Any, **kw: Any) -> A:
        """Apply each function, or constant, where its condition is true. One more serves elsewhere."""
    def place(self, arr: Any, mask: Any, vals: Any) -> Any:
        """Write values in turn, repeated as needed, where a mask is true."""
    def poly(self, seq_of_zeros: Any) -> Any:
        """Return the polynomial that has these roots, or a square matrix's characteristic one."""
    def polyadd(self, a1: Any, a2: Any) -> A:
        """Add two polynomials."""
    def polyder(self, p: Any, m: int=1) -> A:
        """Return the derivative of order `m`."""
    def polyfit(self, x: Any, y: Any, deg: int, rcond: float | None=None, full: builtins.bool=False, w: Any | None=None, cov: builtins.bool | str=False) -> Any:
        """Fit a polynomial of degree `deg` by least squares, with the weights `w` on the residuals.

        `full` adds the diagnostics of `linalg.lstsq` and `rcond`; `cov` adds the covariance matrix.
        """
    def polyint(self, p: Any, m: int=1, k: Any | None=None) -> A:
        """Integrate `m` times, with the constants `k`: one for all, or one for each time."""
    def polymul(self, a1: Any, a2: Any) -> A:
        """Multiply two polynomials, without their leading zeros."""
    def polysub(self, a1: Any, a2: Any) -> A:
        """Subtract the second polynomial from the first."""
    def polyval(self, p: Any, x: Any) -> A:
        """Evaluate a polynomial by Horner's rule."""
    def positive(self, x: Array, /) -> A:
        """Return `+x`, a copy."""
    def pow(self, x1: Array | complex, x2: Array | complex, /) -> A:
        """Return `x1 ** x2`."""
    def prod(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, dtype: Any | None=None, keepdims: builtins.bool=False) -> A:
        """Return the product. Integers are widened to 64 bits unless `dtype` is given."""
    def promote_types(self, type1: Any, type2: Any, /) -> Any:
        """Return the smallest dtype that holds the values of two others."""
    def ptp(self, a: Any, axis: int | tuple[int, ...] | None=None, *, keepdims: builtins.bool=False) -> A:
        """Return the greatest element less the least."""
    def put(self, a: Any, ind: Any, v: Any, mode: str='raise') -> Any:
        """Write values, repeated as needed, at flat indices."""
    def put_along_axis(self, arr: Any, indices: Array, values: Any, axis: int | None) -> Any:
        """Write values at the places that `take_along_axis` would read."""
    def putmask(self, a: Any, /, mask: Any, values: Any) -> Any:
        """Where a mask is true, write the value of the same flat index. The values repeat as needed."""
    def quantile(self, x: Array, /, q: Array | float | Sequence[float], axis: int | tuple[int, ...] | None=None, *, method: str='linear', keepdims: builtins.bool=False) -> A:
        """Return the value below which a share `q` of the elements lie. The axes of `q` come first."""
    def rad2deg(self, x: Any, /) -> A:
        """Convert radians to degrees."""
    def radians(self, x: Any, /) -> A:
        """Convert degrees to radians."""
    def ravel(self, a: Any, order: str='C') -> A:
        """Return the elements along one axis: a view, if they are contiguous in that order."""
    def ravel_multi_index(self, multi_index: Sequence[Any], dims: Any, mode: Any='raise', order: str='C') -> A:
        """Return the flat indices that indices on each axis of a shape stand for."""
    def real(self, x: Array, /) -> A:
        """Return the real part."""
    def reciprocal(self, x: Array, /) -> A:
        """Return `1 / x`."""
    def remainder(self, x1: Array | float, x2: Array | float, /) -> A:
        """Return `x1 % x2`, which has the sign of `x2`."""
    def repeat(self, x: Array, repeats: int | Array, /, *, axis: int | None=None, total_repeat_length: int | None=None) -> A:
        """Repeat each slice along `axis`: `[1, 2]` twice is `[1, 1, 2, 2]`. None flattens first.

        `total_repeat_length` cuts the axis to that length, or pads it with the last slice of `x`.
        """
    def reshape(self, x: Array, /, shape: Sequence[int], *, copy: builtins.bool | None=None) -> A:
        """Return the same elements, in C order, with another shape. One size may be -1."""
    def resize(self, a: Any, new_shape: Any) -> A:
        """Return an array of another shape, filled with the elements over and over."""
    def result_type(self, *arrays_and_dtypes: Array | Any | complex) -> Any:
        """Return the dtype that the arguments promote to. A Python scalar counts only by kind."""
    def rint(self, x: Any, /) -> A:
        """Round to the nearest whole number, with ties to even, as a float."""
    def roll(self, x: Array, /, shift: int | tuple[int, ...], *, axis: int | tuple[int, ...] | None=None) -> A:
        """Shift elements toward higher indices, wrapping round. None rolls the flattened array."""
    def rollaxis(self, a: Any, axis: int, start: int=0) -> A:
        """Return a view with an axis moved to just before the axis `start`."""
    def roots(self, p: Any) -> A:
        """Return a polynomial's roots, as the eigenvalues of its companion matrix."""
    def rot90(self, m: Any, k: int=1, axes: Sequence[int]=(0, 1)) -> A:
        """Return a view after `k` quarter turns, from the first of two axes towards the second."""
    def round(self, x: Array, /) -> A:
        """Return the nearest whole number, and the even one at a tie."""
    def save(self, file: Any, arr: Any, *args: Any, **options: Any) -> None:
        """Write an array to a .npy file."""
    def savetxt(self, fname: Any, X: Any, *args: Any, **options: Any) -> None:
        """Write an array as rows of text."""
    def savez(self, file: Any, *args: Any, **kwds: Any) -> None:
        """Write arrays to a .npz file."""
    def savez_compressed(self, file: Any, *args: Any, **kwds: Any) -> None:
        """Write arrays to a compressed .npz file."""
    def searchsorted(self, x1: Array, x2: Array | float, /, *, side: Literal['left', 'right']='left', sorter: Array | None=None) -> A:
        """Return where each of `x2` would go in the ascending 1-d `x1`, or in `x1[sorter]`.

        `side` says whether that is before or after the elements that equal it.
        """
    def select(self, condlist: Sequence[Any], choicelist: Sequence[Any], default: Any=0) -> A:
        """Return, at each place, the choice of the first condition that is true there."""
    def setdiff1d(self, ar1: Any, ar2: Any, assume_unique: builtins.bool=False, *, size: int | None=None, fill_value: Any=None) -> A:
        """Return the distinct elements of one array that are not in another."""
    def setxor1d(self, ar1: Any, ar2: Any, assume_unique: builtins.bool=False, *, size: int | None=None, fill_value: Any=None) -> A:
        """Return the distinct elements that are in just one of two arrays."""
    def shape(self, a: Any) -> tuple[int, ...]:
        """Return the length of each axis."""
    def shares_memory(self, a: Any, b: Any, /, max_work: int=-1) -> builtins.bool:
        """Return whether two arrays have an element in common."""
    def sign(self, x: Array, /) -> A:
        """Return `x / abs(x)`: -1 or 1 for real `x`, and 0 at zero."""
    def signbit(self, x: Array, /) -> A:
        """Return whether the sign bit is set, as it is in -0.0."""
    def sin(self, x: Array, /) -> A:
        """Return the sine of `x` radians."""
    def sinc(self, x: Any) -> A:
        """Return `sin(pi * x) / (pi * x)`, which is 1 at 0."""
    def sinh(self, x: Array, /) -> A:
        """Return the hyperbolic sine."""
    def size(self, a: Any, axis: Any=None) -> int:
        """Return the number of elements, in all or along some axes."""
    def sort(self, x: Array, /, *, axis: int=-1, descending: builtins.bool=False, stable: builtins.bool=True) -> A:
        """Return `x` sorted along `axis`. NaN counts as greater than any number."""
    def sort_complex(self, a: Any) -> A:
        """Sort the last axis by real and then imaginary parts, into a complex array."""
    def split(self, ary: Any, indices_or_sections: Any, axis: int=0) -> list[A]:
        """Cut an axis at some indices, or into that many views of equal length."""
    def sqrt(self, x: Array, /) -> A:
        """Return the square root with a non-negative real part."""
    def square(self, x: Array, /) -> A:
        """Return `x * x`."""
    def squeeze(self, x: Array, /, axis: int | tuple[int, ...]) -> A:
        """Remove these axes, which must have size 1."""
    def stack(self, arrays: Sequence[Array], /, *, axis: int=0) -> A:
        """Join arrays of one shape along a new axis."""
    def std(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, correction: float=0.0, keepdims: builtins.bool=False) -> A:
        """Return the standard deviation: the square root of `var`."""
    def subtract(self, x1: Array | complex, x2: Array | complex, /) -> A:
        """Return `x1 - x2`."""
    def sum(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, dtype: Any | None=None, keepdims: builtins.bool=False) -> A:
        """Return the sum. Integers are widened to 64 bits unless `dtype` is given."""
    def swapaxes(self, a: Any, axis1: int, axis2: int) -> A:
        """Return a view with two axes exchanged."""
    def take(self, x: Array, indices: Array, /, *, axis: int | None=None) -> A:
        """Return the slices of `x` at `indices` along `axis`, which a 1-d `x` may leave out."""
    def take_along_axis(self, x: Array, indices: Array, /, *, axis: int=-1) -> A:
        """Pick from each lane of `x` along `axis` by the matching lane of `indices`."""
    def tan(self, x: Array, /) -> A:
        """Return the tangent of `x` radians."""
    def tanh(self, x: Array, /) -> A:
        """Return the hyperbolic tangent."""
    def tensordot(self, x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]]=2) -> A:
        """Sum products over pairs of axes: those listed, or the last of `x1` and first of `x2`."""
    def tile(self, x: Array, repetitions: Sequence[int], /) -> A:
        """Repeat the whole array along each axis: `[1, 2]` twice is `[1, 2, 1, 2]`."""
    def trace(self, a: Any, offset: int=0, axis1: int=0, axis2: int=1, dtype: Any | None=None) -> A:
        """Sum the diagonal that lies `offset` above the main one of two axes."""
    def transpose(self, x: Array, /, axes: Sequence[int] | None=None) -> A:
        """Put the axes in another order, by default reversed."""
    def trapezoid(self, y: Any, x: Any | None=None, dx: Any=1.0, axis: int=-1) -> A:
        """Integrate by the trapezoidal rule, over the points `x` or in steps of `dx`."""
    def tri(self, N: int, M: int | None=None, k: int=0, dtype: Any | None=None, *, like: Array | None=None) -> A:
        """Return a matrix with ones on and below the diagonal `k`, and zeros above."""
    def tril(self, x: Array, /, *, k: int=0) -> A:
        """Return each matrix with zeros above its `k`-th diagonal."""
    def tril_indices(self, n: int, k: int=0, m: int | None=None) -> tuple[A, ...]:
        """Return the indices on and below the diagonal `k` of an `n` by `m` matrix."""
    def tril_indices_from(self, arr: Array, k: int=0) -> tuple[A, ...]:
        """Return the indices on and below the diagonal `k` of a matrix."""
    def trim_zeros(self, filt: Any, trim: str='fb', axis: Any=None) -> A:
        """Return a view without the zeros at the front ("f") or the back ("b") of some axes."""
    def triu(self, x: Array, /, *, k: int=0) -> A:
        """Return each matrix with zeros below its `k`-th diagonal."""
    def triu_indices(self, n: int, k: int=0, m: int | None=None) -> tuple[A, ...]:
        """Return the indices on and above the diagonal `k` of an `n` by `m` matrix."""
    def triu_indices_from(self, arr: Array, k: int=0) -> tuple[A, ...]:
        """Return the indices on and above the diagonal `k` of a matrix."""
    def trunc(self, x: Array, /) -> A:
        """Return `x` rounded toward zero."""
    def union1d(self, ar1: Any, ar2: Any, *, size: int | None=None, fill_value: Any=None) -> A:
        """Return the distinct elements that are in either array."""
    def unique(self, ar: Any, return_index: builtins.bool=False, return_inverse: builtins.bool=False, return_counts: builtins.bool=False, axis: int | None=None, *, equal_nan: builtins.bool=True, sorted: builtins.bool=True, size: int | None=None, fill_value: Any=None) -> Any:
        """Return the distinct elements, or slices along an axis, in ascending order.

        Then, as asked: where each first occurs, which of them each element is, and their counts.
        """
    def unique_all(self, x: Array, /, *, size: int | None=None, fill_value: Any=None) -> UniqueAllResult[A]:
        """Return the distinct values, where each first occurs, their inverse and their counts."""
    def unique_counts(self, x: Array, /, *, size: int | None=None, fill_value: Any=None) -> UniqueCountsResult[A]:
        """Return the distinct values, and how often each occurs."""
    def unique_inverse(self, x: Array, /, *, size: int | None=None, fill_value: Any=None) -> UniqueInverseResult[A]:
        """Return the distinct values, and the indices into them that rebuild `x`."""
    def unique_values(self, x: Array, /, *, size: int | None=None, fill_value: Any=None) -> A:
        """Return the distinct values. Each NaN is distinct, and 0.0 is the same as -0.0."""
    def unpackbits(self, a: Any, /, axis: int | None=None, count: int | None=None, bitorder: str='big') -> A:
        """Return the bits of uint8 elements along an axis. `axis=None` flattens first."""
    def unravel_index(self, indices: Any, shape: Any, order: str='C') -> tuple[A, ...]:
        """Return, for each axis of a shape, the indices that flat ones stand for."""
    def unstack(self, x: Array, /, *, axis: int=0) -> tuple[A, ...]:
        """Split `x` into its slices along `axis`."""
    def unwrap(self, p: Any, discont: float | None=None, axis: int=-1, *, period: float=6.283185307179586) -> A:
        """Add whole periods, so that no step exceeds `discont` or half a period."""
    def vander(self, x: Any, N: int | None=None, increasing: builtins.bool=False) -> A:
        """Return the matrix whose columns are the first `N` powers of `x`, by default descending."""
    def var(self, x: Array, /, *, axis: int | tuple[int, ...] | None=None, correction: float=0.0, keepdims: builtins.bool=False) -> A:
        """Return the sum of squared deviations from the mean, over the count less `correction`."""
    def vdot(self, a: Any, b: Any, /) -> A:
        """Return `sum(conj(a) * b)` of the flattened arrays."""
    def vecdot(self, x1: Array, x2: Array, /, *, axis: int=-1) -> A:
        """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
    def vecmat(self, x1: Any, x2: Any, /) -> A:
        """Multiply the conjugate of each vector of `x1` by each matrix of `x2`."""
    def vsplit(self, ary: Any, indices_or_sections: Any) -> list[A]:
        """`split` the first of two or more axes."""
    def vstack(self, tup: Sequence[Any], *, dtype: Any | None=None, casting: str='same_kind') -> A:
        """Join arrays along their first axis, with vectors as rows."""
    def where(self, condition: Array, x1: Array | complex, x2: Array | complex, /) -> A:
        """Return `x1` where `condition` holds, and `x2` elsewhere."""
    def zeros(self, shape: int | Sequence[int], *, dtype: Any | None=None, device: Any | None=None) -> A:
        """Return an array of zeros, by default in the default float dtype."""
    def zeros_like(self, x: Array, /, *, dtype: Any | None=None, device: Any | None=None) -> A:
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

"""Calls of the standard's ops and our extensions, on the dtypes for which they are settled."""

from __future__ import annotations

from typing import Any

from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import ANY, FLOATING, INTEGER, NUMERIC, REAL, calls
from xpdispatch.ops.decompositions.support import conjugated


def _matrix(f: Any, a: Inputs) -> Any:
    return f(a("mn"))


def _pair(f: Any, a: Inputs) -> Any:
    return f(a("mn"), a("mn"))


def _rows(f: Any, a: Inputs) -> Any:
    return f(a("mn"), axis=a.last)


def _square(f: Any, a: Inputs) -> Any:
    return f(a.matrices())


# Elementwise

calls("abs negative positive round sign square", NUMERIC, _matrix)
calls("ceil floor trunc", REAL, _matrix)
calls("isfinite isinf isnan", NUMERIC, _matrix)
calls(
    """acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 reciprocal sin sinh
    sqrt tan tanh conj real""",
    FLOATING,
    _matrix,
)
calls("imag", "c", _matrix)
calls(
    """signbit special.entr special.erf special.erfc special.expit special.gammaln special.logit
    special.ndtr""",
    "f",
    _matrix,
)
calls("bitwise_invert", "biu", _matrix)
calls("logical_not", "b", _matrix)
calls("add multiply subtract", NUMERIC, _pair)
calls("divide", FLOATING, _pair)
calls("equal not_equal", ANY, _pair)
calls("greater greater_equal less less_equal maximum minimum", REAL, _pair)
calls("atan2 copysign hypot logaddexp nextafter special.xlogy floor_divide remainder", "f", _pair)
calls("bitwise_and bitwise_or bitwise_xor", "biu", _pair)
calls("logical_and logical_or logical_xor", "b", _pair)
calls("pow", FLOATING, lambda f, a: f(a.positive("mn"), a("mn")))
calls(
    "bitwise_left_shift bitwise_right_shift floor_divide pow remainder",
    INTEGER,
    lambda f, a: f(a("mn"), a.positive("mn")),
)
calls("add multiply maximum less equal pow", REAL, lambda f, a: f(a("mn"), 2))
calls("subtract divide", FLOATING, lambda f, a: f(2.5, a("mn")))
calls("clip", REAL, lambda f, a: f(a("mn"), 0, a.positive("n")))
calls("where", ANY, lambda f, a: f(a.mask("mn"), a("mn"), a("n")))

# Creation and dtypes

calls("asarray from_dlpack ones_like zeros_like", ANY, _matrix)
calls("tril triu", ANY, _matrix, k=2)
calls("ones zeros", ANY, lambda f, a: f(a.shape("mn"), dtype=a.dtype))
calls("full", NUMERIC, lambda f, a: f(a.shape("mn"), 3, dtype=a.dtype))
calls("full_like", NUMERIC, lambda f, a: f(a("mn"), 2))
calls("empty", ANY, lambda f, a: tuple(f(a.shape("mn"), dtype=a.dtype).shape))
calls("empty_like", ANY, lambda f, a: tuple(f(a("mn")).shape))
calls("arange", "f", lambda f, a: f(a.size("mn")))
calls("arange", REAL, lambda f, a: f(2, 99, 3, dtype=a.dtype))
calls("linspace", FLOATING, lambda f, a: f(-1, 2, a.size("mn"), dtype=a.dtype), endpoint=False)
calls("eye", NUMERIC, lambda f, a: f(a.size("mh"), dtype=a.dtype), k=1)
calls("meshgrid", NUMERIC, lambda f, a: f(a("m"), a("n")), indexing="ij")
calls("astype", "biuf", lambda f, a: [f(a("mn"), t) for t in (a.xp.float32, a.xp.int32, a.xp.bool)])
calls("astype", "c", lambda f, a: f(a("mn"), a.xp.complex64))
calls("can_cast", "f", lambda f, a: (f(a("mn"), a.xp.float32), f(a.xp.float32, a.dtype)))
calls("result_type", ANY, lambda f, a: f(a("mn"), a.dtype) == a.dtype)
calls("result_type", "iu", lambda f, a: f(a.dtype, a.xp.uint8) == a.dtype)
calls("isdtype", ANY, lambda f, a: [f(a.dtype, k) for k in ("integral", "real floating", "bool")])
calls("finfo", FLOATING, lambda f, a: (f(a("mn")).bits, f(a.dtype).eps, f(a.dtype).max))
calls("iinfo", INTEGER, lambda f, a: (f(a("mn")).bits, f(a.dtype).min, f(a.dtype).max))
calls("random.default_rng", "f", lambda f, a: f(0).normal(a("mn"), dtype=a.dtype))

# Manipulation and indexing

calls("matrix_transpose linalg.matrix_transpose transpose", ANY, _matrix)
calls("flip unstack", ANY, _matrix, axis=1)
calls("repeat roll", ANY, lambda f, a: f(a("mn"), 2), axis=1)
calls("pad", ANY, lambda f, a: f(a("mn"), 2), mode="reflect")
calls("tile", ANY, lambda f, a: f(a("mn"), (2, 3)))
calls("reshape", ANY, lambda f, a: f(a("mn"), (-1,)))
calls("squeeze expand_dims", ANY, lambda f, a: f(a("m1n"), axis=1))
calls("moveaxis", ANY, lambda f, a: f(a("m3n"), 0, -1))
calls("permute_dims", ANY, lambda f, a: f(a("m3n"), (1, 2, 0) if a.last else ()))
calls("broadcast_to", ANY, lambda f, a: f(a("m1"), a.shape("3mn")))
calls("broadcast_arrays", ANY, lambda f, a: f(a("mn"), a("n")))
calls("broadcast_shapes", "f", lambda f, a: tuple(f(a.shape("m1"), a.shape("n"))))
calls("concat stack", ANY, lambda f, a: f([a("mn"), a("mn")]), axis=1)
calls("take", ANY, lambda f, a: f(a("mk"), a.indices("n"), axis=-1))
calls("at", ANY, lambda f, a: f(x := a("mk"))[(slice(1, -1),) * x.ndim].set(True))
calls("at", ANY, lambda f, a: f(a("mk"))[1:-1, ::-2].set(a("1")))
calls("at", NUMERIC, lambda f, a: f(a("mk"))[a.indices("h")].add(a("hk")))
calls("at", REAL, lambda f, a: f(a("mk"))[:, a.indices("h")].max(a("mh")))
calls("take_along_axis", ANY, lambda f, a: f(a("mk"), a.xp.astype(a.indices("mn"), _index(a))))


def _index(a: Inputs) -> Any:
    return a.xp.__array_namespace_info__().default_dtypes()["indexing"]


# Reductions, scans, searching, sorting and sets

calls("sum", NUMERIC, _rows, keepdims=True)
calls("max min argmax argmin", REAL, _rows, keepdims=True)
calls("mean", FLOATING, _rows, keepdims=True)
calls("std var", "f", _rows, correction=1)
calls("median nn.logsumexp", "f", _rows, keepdims=True)
calls("sum max min argmax argmin mean std var median", "f", _matrix, axis=0)
calls("max min sum mean", "f", lambda f, a: f(a.with_nans("n3"), axis=1))
calls("all any count_nonzero", ANY, lambda f, a: f(a.with_zeros("mn"), axis=a.last), keepdims=True)
calls("nonzero", ANY, lambda f, a: f(a.with_zeros("mn")))
calls("prod", NUMERIC, lambda f, a: f(a.near_one("mn"), axis=a.last), keepdims=True)
calls("cumulative_sum", NUMERIC, _rows, include_initial=True)
calls(
    "cumulative_prod", NUMERIC, lambda f, a: f(a.near_one("mn"), axis=a.last), include_initial=True
)
calls("cumsum", NUMERIC, _matrix, axis=0)
calls("cumprod", NUMERIC, lambda f, a: f(a.near_one("mn"), axis=a.last))
calls("diff", "ifc", _matrix, n=2, axis=0)
calls(
    "nanargmax nanargmin nanmax nanmean nanmedian nanmin nanstd nansum nanvar nancumsum",
    "f",
    lambda f, a: f(a.with_nans("mn"), axis=a.last),
)
calls("nanprod nancumprod", "f", lambda f, a: f(a.with_nans("mn", near_one=True), axis=a.last))
calls("quantile", "f", lambda f, a: f(a("mn"), 0.3, a.last), method="higher")
calls("nanquantile", "f", lambda f, a: f(a.with_nans("mn"), 0.3, a.last))
calls("sort argsort", REAL, _matrix, axis=0, descending=True)
calls("searchsorted", REAL, lambda f, a: f(a.ascending("n"), a("mn")), side="right")
calls("unique_all unique_counts unique_inverse unique_values", REAL, _matrix)
calls("isin", REAL, lambda f, a: f(a("mn"), a("3")), invert=True)
calls("bincount", "f", lambda f, a: (f(a.indices("n"), a("n")), f(a.indices("m"))), minlength=6)

# Products and linear algebra

calls("matmul linalg.matmul", "ifc", lambda f, a: f(a("mkn"), a("nk")))
calls("tensordot linalg.tensordot", "ifc", lambda f, a: f(a("mkh"), a("khn")))
calls("vecdot linalg.vecdot", FLOATING, lambda f, a: f(a("mn"), a("n")))
calls("einsum", FLOATING, lambda f, a: f("...,...", a("mn"), a("n")))
calls("einsum", FLOATING, lambda f, a: f("mkh,hn->nm", a("mkh"), a("hn")))
calls("linalg.outer", NUMERIC, lambda f, a: f(a("m"), a("n")))
calls("linalg.cross", "ifc", lambda f, a: f(a("mn3"), a("n3")))
calls("linalg.diagonal linalg.trace", NUMERIC, _matrix, offset=1)
calls("linalg.matrix_norm linalg.vector_norm", FLOATING, _matrix, ord=1, keepdims=True)
calls("linalg.cholesky", FLOATING, _square, upper=True)
calls(
    """linalg.det linalg.eigvalsh linalg.inv linalg.matrix_rank linalg.pinv linalg.slogdet
    linalg.svdvals""",
    FLOATING,
    _square,
)
calls("linalg.matrix_power", FLOATING, lambda f, a: f(a.matrices(), 3))
calls("linalg.solve", FLOATING, lambda f, a: f(a.matrices(), a("mhk")))


def _qr(f: Any, a: Inputs) -> Any:
    q, r = f(a.matrices())
    return abs(q), abs(r), q @ r  # The sign of each column is free.


# A vector's sign is free, and its error grows as the values near each other. So vectors are
# held to their definition: they are orthonormal, and give the matrix back.
def _svd(f: Any, a: Inputs) -> Any:
    u, s, vh = f(a.matrices())
    return s, (u * s[:, None, :]) @ vh, u @ _adjoint(a, u), vh @ _adjoint(a, vh)


def _eigh(f: Any, a: Inputs) -> Any:
    w, v = f(a.matrices())
    return w, (v * w[:, None, :]) @ _adjoint(a, v), v @ _adjoint(a, v)


def _eig(f: Any, a: Inputs) -> Any:
    """Each vector has length 1, and its residual vanishes beside the matrix."""
    w, v = f(x := a.matrices())
    x = a.xp.astype(x, v.dtype)
    return a.xp.sort(abs(w)), a.xp.sum(abs(v) ** 2, axis=1), x @ v - v * w[:, None, :] + x


def _adjoint(a: Inputs, x: Any) -> Any:
    return a.xp.matrix_transpose(conjugated(a.xp, x))


calls("linalg.qr", FLOATING, _qr)
calls("linalg.svd", FLOATING, _svd)
calls("linalg.eigh", FLOATING, _eigh)
# The order of a general matrix's eigenvalues is free.
calls("linalg.eigvals", FLOATING, lambda f, a: a.xp.sort(abs(f(a.matrices()))))
calls("linalg.eig", FLOATING, _eig)

# FFT

calls("fft.fft fft.ifft fft.irfft fft.hfft", "c", _matrix, n=12, axis=0, norm="ortho")
calls("fft.rfft fft.ihfft", "f", _matrix, n=12, axis=0, norm="forward")
calls("fft.fftn fft.ifftn fft.irfftn", "c", lambda f, a: f(a("mhk"), axes=(1, 2)), s=(16, 72))
calls("fft.rfftn", "f", lambda f, a: f(a("mhk"), axes=(1, 2)), s=(16, 72))
calls("fft.fftshift fft.ifftshift", FLOATING, _matrix, axes=(1,))
calls("fft.fftfreq fft.rfftfreq", "f", lambda f, a: f(a.size("n"), dtype=a.dtype), d=0.25)
calls("fft.fftfreq fft.rfftfreq", "b", lambda f, a: f(a.size("k")))

# Neural networks

calls("nn.conv", "f", lambda f, a: f(a("m3hh"), a("c333"), padding=1), stride=2, dilation=2)
calls("nn.conv", "f", lambda f, a: f(a("mch"), a("c13"), groups=4))
calls("nn.conv_grad_input", "f", lambda f, a: f(a("mchh"), a("c333"), a.shape("m3hh"), padding=1))
calls("nn.conv_grad_weight", "f", lambda f, a: f(a("mchh"), a("m3hh"), a.shape("c333"), padding=1))
calls("nn.max_pool nn.avg_pool", "f", lambda f, a: f(a("m3hh"), 3), padding=1, ceil_mode=True)
calls("nn.unfold nn.local_response_norm", "f", lambda f, a: f(a("m3hh"), 3))
calls(
    "nn.max_pool_grad nn.avg_pool_grad",
    "f",
    lambda f, a: f(a("m3hh"), a("m3hh"), 3, stride=1, padding=1),
)
calls("nn.fold", "f", lambda f, a: f(a("m3n"), a.shape("n1"), (3, 1), padding=(1, 0)))
calls("nn.relu nn.sigmoid nn.silu", "f", _matrix)
calls("nn.relu_grad nn.sigmoid_grad", "f", _pair)
calls("nn.gelu", "f", _matrix, approximate="tanh")
calls("nn.gelu_grad", "f", _pair, approximate="tanh")
calls("nn.softmax nn.log_softmax", "f", _matrix, axis=0)
calls("nn.softmax_grad nn.log_softmax_grad", "f", _pair, axis=0)
calls("nn.logsumexp_grad", "f", lambda f, a: f(a("m"), a("mn"), a.last))
calls(
    "nn.batch_norm",
    "f",
    lambda f, a: f(a("mcn"), a("c"), a.positive("c"), a("c"), a("c")),
    training=True,
)
calls(
    "nn.batch_norm_grad",
    "f",
    lambda f, a: f(a("mcn"), a("mcn"), a("c"), a.positive("c"), a("c"), a("c")),
    training=True,
)
calls("nn.layer_norm", "f", lambda f, a: f(a("mn"), a.shape("n"), a("n"), a("n")), eps=0.5)
calls("nn.layer_norm_grad", "f", lambda f, a: f(a("mn"), a("mn"), a.shape("n"), a("n"), a("n")))
calls("nn.rms_norm", "f", lambda f, a: f(a("mn"), a.shape("n"), a("n")), eps=0.5)
calls("nn.one_hot", "i", lambda f, a: f(a.indices("mn"), 6))
calls("nn.cross_entropy", "f", lambda f, a: f(a("mh"), a.indices("m")), ignore_index=2)
calls(
    "nn.scaled_dot_product_attention",
    "f",
    lambda f, a: f(a("m3hc"), a("m3kc"), a("m3k3")),
    is_causal=True,
    scale=0.25,
)
calls("nn.local_response_norm_grad", "f", lambda f, a: f(a("mcn"), a("mcn"), 3), alpha=0.5)
calls("nn.scatter_add", "f", lambda f, a: f(a("mk"), -1, a.indices("n"), a("mn")))

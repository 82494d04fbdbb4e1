"""Variants that give each op the keywords which its first calls leave at their defaults."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import FLOATING, Apply, variants
from xpdispatch.ops.decompositions.support import conjugated


def _matrix(f: Any, a: Inputs) -> Any:
    return f(a("mh"))


def _stack(f: Any, a: Inputs) -> Any:
    return f(a("m3h"))


def _with_nans(f: Any, a: Inputs) -> Any:
    return f(a.with_nans("mh", near_one=True))


def _float32(a: Inputs) -> Any:
    return a.xp.float32


def _complex64(a: Inputs) -> Any:
    return a.xp.complex64


def _int16(a: Inputs) -> Any:
    return a.xp.int16


def _placed(apply: Apply) -> Apply:
    """Return a call that names a device, and gives whether its result is there."""

    def call(f: Any, a: Inputs) -> Any:
        return a.is_elsewhere(apply(lambda *x, **k: f(*x, **k, device=a.elsewhere()), a))

    return call


def _after_changing_the_result(f: Any, a: Inputs) -> Any:
    result = f(x := a("mh"))
    result += 1
    return x, result


# Creation and dtypes

_LIKE = "asarray ones_like zeros_like"
variants(_LIKE, "f", _matrix, {"dtype": _int16}, {"dtype": _complex64})
variants("full_like", "i", lambda f, a: f(a("mh"), 2.5, dtype=a.xp.float32))
variants("empty_like", "f", lambda f, a: a.xp.zeros_like(f(a("mh"), dtype=a.xp.int16)))
variants("asarray", "if", lambda f, a: f([[1, -2], [3, 4]], dtype=a.dtype))
variants("asarray", "b", lambda f, a: [f(x) for x in (True, -1, 2.5, 1j, [1, 2.5], [], (1, 2))])
variants("asarray", "f", _after_changing_the_result, {"copy": True})
variants("asarray", "f", _matrix, {"copy": False})
variants("from_dlpack", "f", _after_changing_the_result, {"copy": True})
variants("from_dlpack", "if", lambda f, a: f(np.arange(6, dtype=a.dtype_name).reshape(2, 3)))
variants("astype", "f", lambda f, a: _after_changing_the_result(lambda x: f(x, a.dtype), a))
variants("astype", "f", lambda f, a: f(x := a("mh"), a.dtype, copy=False) is x)
variants("astype", "f", lambda f, a: f(a("mh"), a.xp.int16, copy=False))
variants("eye", "f", lambda f, a: f(3, 5, dtype=a.dtype), {"k": -1}, {"k": 7})
variants("arange", "if", lambda f, a: f(1, stop=9, step=2, dtype=a.dtype))

variants(f"{_LIKE} empty_like from_dlpack", "f", _placed(_matrix))
variants("empty ones zeros eye arange fft.fftfreq fft.rfftfreq", "b", _placed(lambda f, a: f(3)))
variants("full", "b", _placed(lambda f, a: f(3, 1)))
variants("full_like", "f", _placed(lambda f, a: f(a("mh"), 1)))
variants("linspace", "b", _placed(lambda f, a: f(0, 1, 3)))
variants("astype", "f", _placed(lambda f, a: f(a("mh"), a.xp.int32)))
variants("random.default_rng", "b", _placed(lambda f, a: f(0).integers(5, size=3)))

# Manipulation

variants("transpose", "f", _stack, {"axes": (1, 0, 2)})
variants(
    "reshape", "f", lambda f, a: _after_changing_the_result(lambda x: f(x, (-1,), copy=True), a)
)
variants("reshape", "f", lambda f, a: f(a("mh"), (19, 9), copy=False))
variants("pad", "f", lambda f, a: f(a("mh"), ((1, 0), (2, 3)), constant_values=7))
variants("take_along_axis", "f", lambda f, a: f(a("mh"), a.xp.argsort(a("mh"), axis=0), axis=0))

# Reductions, scans, searching and sorting

_ACCUMULATING = "sum prod cumulative_sum cumulative_prod cumsum cumprod"
variants(_ACCUMULATING, "f", lambda f, a: f(a.near_one("mh"), axis=0), {"dtype": _complex64})
variants(_ACCUMULATING, "i", lambda f, a: f(a.near_one("mh"), axis=0), {"dtype": _float32})
# The elements are cast first, and not the result.
variants(_ACCUMULATING, "f", lambda f, a: f(a.given([1.75, 2.75, 3.5]), axis=0), {"dtype": _int16})
variants("std var", "f", _matrix, {"axis": 0, "keepdims": True})
variants("diff", "f", lambda f, a: f(a("mh"), prepend=a("m1"), append=a("m3")))
variants(
    "nanargmax nanargmin nanmax nanmean nanmedian nanmin nanprod nanstd nansum nanvar",
    "f",
    _with_nans,
    {"axis": 0, "keepdims": True},
)
variants("nancumprod nancumsum nanmean nanprod nansum", "f", _with_nans, {"dtype": _complex64})
variants("nanstd nanvar", "f", _with_nans, {"dtype": _float32, "ddof": 1})
variants("quantile", "f", lambda f, a: f(a("mh"), 0.3, 0, keepdims=True))
variants(
    "nanquantile", "f", lambda f, a: f(a.with_nans("mh"), 0.3, 0, method="lower", keepdims=True)
)
variants("sort", "f", _matrix, {"stable": False})
variants(
    "argsort",
    "f",
    lambda f, a: a.xp.take_along_axis(x := a("mh"), f(x), axis=-1),  # Ties may fall either way.
    {"stable": False},
    {"stable": False, "descending": True},
)
variants("searchsorted", "f", lambda f, a: f(x := a("h"), a("mh"), sorter=a.xp.argsort(x)))

# Products, linear algebra and FFT


def _reduced_qr(f: Any, a: Inputs) -> Any:
    q, r = f(a("mhc"))
    return q @ r, a.xp.matrix_transpose(conjugated(a.xp, q)) @ q, a.xp.triu(r) == r


def _svd_of(axes: str) -> Apply:
    def call(f: Any, a: Inputs) -> Any:
        u, s, vh = f(a(axes))
        rank = s.shape[-1]
        return s, (u[..., :rank] * s[..., None, :]) @ vh[..., :rank, :], *u.shape, *vh.shape

    return call


def _graded(a: Inputs) -> Any:
    return a.given(np.diag([4, 2, 0.125]))


variants(
    "tensordot linalg.tensordot",
    "f",
    lambda f, a: f(a("m3h"), a("h3m")),
    {"axes": 1},
    {"axes": ((0, 2), (2, 0))},
)
variants("vecdot linalg.vecdot linalg.cross", "f", lambda f, a: f(a("3h"), a("3h"), axis=-2))
variants(
    "einsum", "f", lambda f, a: f("mh,h", a("mh"), a("h"), dtype=a.xp.complex64, optimize=True)
)
variants("linalg.trace", "i", _matrix, {"dtype": _float32})
variants("linalg.vector_norm", "f", _stack, {"axis": 0}, {"axis": (0, -1), "ord": np.inf})
variants("linalg.matrix_rank linalg.pinv", "f", lambda f, a: f(_graded(a), rtol=0.25))
variants("linalg.qr", FLOATING, _reduced_qr, {}, {"mode": "complete"}, topic="oblong")
variants("linalg.svd", FLOATING, _svd_of("mhc"), {}, {"full_matrices": False}, topic="oblong")
variants("linalg.svd", "f", _svd_of("ch"), {}, {"full_matrices": False}, topic="oblong")
variants("fft.fft fft.ifft", "c", _matrix, {"n": 24}, {"norm": "forward"}, {"axis": -2})
variants("fft.fftn fft.ifftn fft.irfftn", "c", _matrix, {"norm": "ortho"})
variants("fft.rfftn", "f", _matrix, {"norm": "ortho"})

# Neural networks

_SPARSE = {"stride": 2, "dilation": 2, "groups": 2}
_WINDOWS = {"dilation": 2, "padding": 1, "stride": 2}
_RESPONSE = {"alpha": 0.5, "beta": 0.5, "k": 2.0}


def _normalised(a: Inputs) -> tuple[Any, ...]:
    return a("mch"), a("c"), a.positive("c")


variants("nn.conv_grad_input", "f", lambda f, a: f(a("3c3"), a("c13"), (3, 2, 9)), _SPARSE)
variants("nn.conv_grad_weight", "f", lambda f, a: f(a("3c3"), a("3cm"), (4, 2, 3)), _SPARSE)
variants("nn.max_pool nn.avg_pool", "f", lambda f, a: f(a("m3h"), 3, stride=2))
variants(
    "nn.max_pool_grad nn.avg_pool_grad", "f", lambda f, a: f(a("m33"), a("m3m"), 4, ceil_mode=True)
)
variants("nn.unfold", "f", lambda f, a: f(a("33mm"), 3), _WINDOWS)
variants("nn.fold", "f", lambda f, a: f(a("3mc"), (5, 5), 3), _WINDOWS)
variants("nn.logsumexp_grad", "f", lambda f, a: f(a("m1"), a("mh"), 1, keepdims=True))
variants("nn.batch_norm", "f", lambda f, a: f(*_normalised(a), eps=0.5))
variants("nn.batch_norm_grad", "f", lambda f, a: f(a("mch"), *_normalised(a), eps=0.5))
variants("nn.layer_norm_grad", "f", lambda f, a: f(a("mh"), a("mh"), (19,), eps=0.5))
variants(
    "nn.cross_entropy",
    "f",
    lambda f, a: f(a("mch"), a.indices("mh"), a.positive("c")),
    {"reduction": "none", "ignore_index": 1},
    {"label_smoothing": 0.25},
)
variants(
    "nn.cross_entropy",
    "f",
    lambda f, a: f(a("mc"), a.positive("mc"), a.positive("c")),
    {"reduction": "sum", "label_smoothing": 0.25},
    topic="probabilities",
)
variants(
    "nn.scaled_dot_product_attention",
    "f",
    lambda f, a: f(a("3mh3"), a("33k3"), a("33kc"), a("hk")),
    {"enable_gqa": True},
)
variants(
    "nn.scaled_dot_product_attention",
    "f",
    lambda f, a: f(a("mhc"), a("3c"), a("3c"), a.mask("mh3")),
    {},
    {"dropout_p": 1.0},
    topic="masked rows",
)
variants("nn.local_response_norm", "f", lambda f, a: f(a("mch"), 3), _RESPONSE)
variants("nn.local_response_norm_grad", "f", lambda f, a: f(a("mch"), a("mch"), 3), _RESPONSE)

# NumPy's names

variants("copy", "f", _matrix, {"subok": True})
variants("frombuffer", "f", lambda f, a: f(b"\x40" * 64, dtype=a.dtype, like=a("3")))
variants("fromiter", "f", lambda f, a: f(iter(range(9)), a.dtype, like=a("3")))
variants("fromfunction", "f", lambda f, a: f(lambda i, k: i + k, (3,), dtype=a.dtype, k=2))
variants(
    "lib.stride_tricks.sliding_window_view",
    "f",
    lambda f, a: f(a("h"), 3, subok=True, writeable=False),
)
variants("unique", "f", lambda f, a: a.xp.sort(f(a("h"), sorted=False)))
variants("trim_zeros", "f", lambda f, a: f(a.xp.pad(a("m3"), 2), axis=1))
variants("piecewise", "f", lambda f, a: f(x := a("h"), [x < 0], [lambda x, k: x + k], k=2))


def _saved(f: Any, a: Inputs) -> Any:
    f(file := io.BytesIO(), a("m3"))
    return file.getvalue()


def _loaded(f: Any, a: Inputs) -> Any:
    np.save(file := io.BytesIO(), np.arange(3, dtype=a.dtype_name))
    return f(io.BytesIO(file.getvalue()))


variants("save", "f", _saved, {"allow_pickle": False})
variants("savetxt", "f", _saved, {"fmt": "%.2f"})
variants("load", "f", _loaded, {"allow_pickle": False})

# Results of a fixed size: cut, padded, and padded with a value.
_SIZES = {"size": 2}, {"size": 200}, {"size": 200, "fill_value": 7}
variants("nonzero argwhere flatnonzero", "f", lambda f, a: f(a.with_zeros("mh")), *_SIZES)
variants(
    "unique unique_all unique_counts unique_inverse unique_values",
    "f",
    lambda f, a: f(a("mh")),
    *_SIZES,
)
variants("union1d intersect1d setdiff1d setxor1d", "f", lambda f, a: f(a("m3"), a("h")), *_SIZES)
variants("compress extract", "f", lambda f, a: f(a.mask("h"), a("h")), *_SIZES)
variants("bincount", "f", lambda f, a: f(a.indices("h"), a("h")), {"length": 2}, {"length": 6})
variants(
    "repeat",
    "f",
    lambda f, a: f(a("m"), a.indices("m")),
    {"total_repeat_length": 5},
    {"total_repeat_length": 40},
)

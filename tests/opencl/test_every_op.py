"""Every op against the NumPy backend, past one work-group, on each layout of its input."""

import functools
import math
import operator

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from xpdispatch.plugin import OPS, map_leaves

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LAYOUTS = ("dense", "strided", "transposed", "reversed", "broadcast", "empty", "0-d")
SIZES = {"m": 9, "n": 301, "k": 70, "c": 4, "h": 19, "1": 1, "3": 3}
"""The length of each letter's axis. In the empty layout, `m` is 0."""

MAY_BE_VIEWS = """asarray broadcast_arrays broadcast_to conj expand_dims flip from_dlpack
    linalg.diagonal linalg.matrix_transpose matrix_transpose moveaxis permute_dims real reshape
    squeeze transpose unstack"""
UNLIKE_AT_0D = "argsort fft.fftshift fft.ifftshift linalg.matrix_rank"
"""The standard gives these no meaning for a 0-d array, and NumPy's is not ours."""

CALLS = {}
"""For each op, a function of the op and of a maker of its arguments."""


def calls(names, call):
    CALLS.update(dict.fromkeys(names.split(), call))


class Maker:
    """Makes the same values on either backend, as views in one layout."""

    def __init__(self, xp, layout, dtype="float32"):
        self.xp, self.layout, self.dtype = xp, layout, dtype
        self.rng, self.made = np.random.default_rng(0), []

    def shape(self, axes):
        sizes = {**SIZES, "m": 0} if self.layout == "empty" else SIZES
        return () if self.layout == "0-d" else tuple(sizes[axis] for axis in axes)

    def __call__(self, axes, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        whole = self.rng.integers(0, 4, self.shape(axes))
        # Eighths have ties and exact sums.
        parts = (whole + self.rng.integers(1, 8, (2, *whole.shape))) / 8
        values = {"f": parts[0], "c": parts[0] + 1j * parts[1]}.get(dtype.kind, whole)
        return self.laid_out(np.asarray(values, dtype))

    def near_one(self, axes):
        return self.laid_out(np.asarray(self.rng.uniform(0.9, 1.1, self.shape(axes)), self.dtype))

    def ascending(self, axes):
        values = np.arange(np.prod(self.shape(axes))).reshape(self.shape(axes)) / 256
        return self.laid_out(np.asarray(values, self.dtype))

    def matrices(self):
        """Return a stack of symmetric matrices with distinct positive eigenvalues."""
        x = self.rng.uniform(-1, 1, self.shape("mhh"))
        x = x + x.mT + np.diag(8.0 * np.arange(3, 3 + x.shape[-1])) if x.ndim else x
        return self.laid_out(np.asarray(x / 64, self.dtype))

    def laid_out(self, values):
        xp, every = self.xp, values.ndim
        if self.layout == "strided":
            base = np.ones([2 * size + 1 for size in values.shape], values.dtype)
            key = (slice(1, None, 2),) * every
            base[key] = values
            x = xp.asarray(base)[key]
        elif self.layout == "transposed":
            x = xp.transpose(xp.asarray(values.T.copy()))
        elif self.layout == "reversed":
            x = xp.flip(xp.asarray(np.flip(values).copy()))
        elif self.layout == "broadcast":
            x = xp.broadcast_to(xp.asarray(values[:1]), values.shape)
        else:
            x = xp.asarray(values)
        self.made.append(x)
        return x


for name, op in OPS.items():
    if op.is_elementwise:
        dtype = "int32" if "bitwise" in name else None
        calls(name, lambda f, a, n=op.arity, dtype=dtype: f(*(a("mn", dtype) for _ in range(n))))
calls("conj real imag", lambda f, a: f(a("mn", "complex64")))
calls("where", lambda f, a: f(a("mn", "bool"), a("mn"), a("n")))
calls(
    """asarray from_dlpack ones_like zeros_like tril triu matrix_transpose flip unstack transpose
    result_type nonzero unique_all unique_counts unique_inverse unique_values sort argsort diff
    cumsum nancumsum fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft fft.fftshift
    fft.ifftshift linalg.diagonal linalg.trace linalg.matrix_norm linalg.vector_norm
    linalg.matrix_transpose nn.relu nn.sigmoid nn.gelu nn.softmax nn.log_softmax""",
    lambda f, a: f(a("mn")),
)
calls(
    """all any argmax argmin count_nonzero max mean min std sum var median nanargmax nanargmin
    nanmax nanmean nanmedian nanmin nanstd nansum nanvar cumulative_sum nn.logsumexp""",
    lambda f, a: f(a("mn"), axis=-1 if a.shape("n") else None),
)
calls(
    "prod nanprod cumprod nancumprod cumulative_prod",
    lambda f, a: f(a.near_one("mn"), axis=-1 if a.shape("n") else None),
)
calls("quantile nanquantile", lambda f, a: f(a("mn"), 0.3, -1 if a.shape("n") else None))
calls("fft.fftn fft.ifftn fft.rfftn fft.irfftn", lambda f, a: f(a("mhk"), axes=(1, 2)))
calls("ones zeros", lambda f, a: f(a.shape("mn")))
calls("full", lambda f, a: f(a.shape("mn"), 2.5))
calls("empty", lambda f, a: f(a.shape("mn")).shape)
calls("arange", lambda f, a: f(math.prod(a.shape("mn"))))
calls("linspace", lambda f, a: f(-1, 2, math.prod(a.shape("mn"))))
calls("eye", lambda f, a: f(math.prod(a.shape("mh")), k=1))
calls("fft.fftfreq fft.rfftfreq", lambda f, a: f(math.prod(a.shape("n"))))
calls("broadcast_shapes", lambda f, a: f(a.shape("m1"), a.shape("n")))
calls("isdtype", lambda f, a: f(a("mn").dtype, "real floating"))
calls("random.default_rng", lambda f, a: f(0).normal(a("mn"), dtype=a.xp.float32))
calls("empty_like", lambda f, a: f(a("mn")).shape)
calls("finfo", lambda f, a: f(a("mn")).bits)
calls("iinfo", lambda f, a: f(a("mn", "int32")).bits)
calls("can_cast astype", lambda f, a: f(a("mn"), a.xp.complex64))
calls("full_like repeat roll pad", lambda f, a: f(a("mn"), 2))
calls("tile", lambda f, a: f(a("mn"), (2, 2)))
calls("reshape", lambda f, a: f(a("mn"), (-1,)))
calls("squeeze expand_dims", lambda f, a: f(a("m1n"), 1))
calls("moveaxis", lambda f, a: f(a("m3n"), 0, -1))
calls("permute_dims", lambda f, a: f(a("mn"), (1, 0) if a.shape("n") else ()))
calls("broadcast_to", lambda f, a: f(a("m1"), a.shape("3mn")))
calls("concat stack", lambda f, a: f([a("mn"), a("mn")]))
calls("meshgrid linalg.outer", lambda f, a: f(a("m"), a("n")))
calls("broadcast_arrays isin vecdot linalg.vecdot", lambda f, a: f(a("mn"), a("n")))
calls("take", lambda f, a: f(a("mk"), a("n", "int32"), axis=-1))
calls("take_along_axis", lambda f, a: f(a("mk"), a("mn", "int32")))
calls("searchsorted", lambda f, a: f(a.ascending("n"), a("mn")))
calls("bincount", lambda f, a: (f(a("n", "int32"), a("n")), f(a("m", "int32"))))
calls("matmul linalg.matmul", lambda f, a: f(a("mkn"), a("nk")))
calls("tensordot linalg.tensordot", lambda f, a: f(a("mkh"), a("khn")))
calls("einsum", lambda f, a: f("...,...", a("mn"), a("n")))
calls("linalg.cross", lambda f, a: f(a("mn3"), a("n3")))
calls(
    """linalg.cholesky linalg.det linalg.eigvalsh linalg.inv linalg.matrix_rank linalg.pinv
    linalg.qr linalg.slogdet linalg.svdvals""",
    lambda f, a: f(a.matrices()),
)
# The sign of a vector is free, and so is the order of a general matrix's eigenvalues.
calls("linalg.eigh linalg.svd", lambda f, a: map_leaves(abs, f(a.matrices())))
calls("linalg.eigvals", lambda f, a: a.xp.sort(abs(f(a.matrices()))))
calls("linalg.eig", lambda f, a: [a.xp.sort(abs(part)) for part in f(a.matrices())])
calls("linalg.matrix_power", lambda f, a: f(a.matrices(), 3))
calls("linalg.solve", lambda f, a: f(a.matrices(), a("mhk")))
calls("nn.conv", lambda f, a: f(a("m3hh"), a("c333"), padding=1))
calls("nn.conv_grad_input", lambda f, a: f(a("mchh"), a("c333"), a.shape("m3hh"), padding=1))
calls("nn.conv_grad_weight", lambda f, a: f(a("mchh"), a("m3hh"), a.shape("c333"), padding=1))
calls("nn.max_pool nn.avg_pool nn.unfold nn.local_response_norm", lambda f, a: f(a("m3hh"), 3))
calls(
    "nn.max_pool_grad nn.avg_pool_grad",
    lambda f, a: f(a("m3hh"), a("m3hh"), 3, stride=1, padding=1),
)
calls("nn.fold", lambda f, a: f(a("m3n"), a.shape("n1"), (3, 1), padding=(1, 0)))
calls(
    "nn.relu_grad nn.sigmoid_grad nn.gelu_grad nn.softmax_grad nn.log_softmax_grad",
    lambda f, a: f(a("mn"), a("mn")),
)
calls("nn.logsumexp_grad", lambda f, a: f(a("m"), a("mn"), -1 if a.shape("n") else None))
calls("nn.batch_norm", lambda f, a: f(a("mcn"), a("c"), a("c"), a("c"), a("c")))
calls("nn.batch_norm_grad", lambda f, a: f(a("mcn"), a("mcn"), a("c"), a("c"), a("c"), a("c")))
calls("nn.layer_norm", lambda f, a: f(a("mn"), a.shape("n"), a("n"), a("n")))
calls("nn.layer_norm_grad", lambda f, a: f(a("mn"), a("mn"), a.shape("n"), a("n"), a("n")))
calls("nn.local_response_norm_grad", lambda f, a: f(a("mcn"), a("mcn"), 3))
calls("nn.scatter_add", lambda f, a: f(a("mk"), -1, a("n", "int32"), a("mn")))


def leaves(value):
    found = []
    map_leaves(found.append, value)
    return found


def check(xp, name, maker):
    """Compare one call, and check that its results are not its arguments' memory."""
    call, function = CALLS[name], operator.attrgetter(name)
    ours, theirs = maker(xp), maker(xpdispatch.numpy)
    try:
        want = call(function(xpdispatch.numpy), theirs)
    except (ValueError, TypeError, IndexError):
        assert ours.layout == "0-d"
        with pytest.raises((ValueError, TypeError, IndexError), match=name.rpartition(".")[2]):
            call(function(xp), ours)
        return
    got = call(function(xp), ours)
    for result, expected in zip(leaves(got), leaves(want), strict=True):
        if not isinstance(expected, np.ndarray | np.generic):
            assert result == expected
            continue
        assert isinstance(result, xp.Array)
        tolerance = 100 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(np.asarray(result), expected, 0, tolerance * scale, strict=True)
        if name not in MAY_BE_VIEWS.split():
            assert not any(np.may_share_memory(result, x) for x in ours.made)


@pytest.mark.parametrize("name", sorted(CALLS))
def test_matches_numpy_on_every_layout(xp, monkeypatch, name):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    policy = "allow" if name in ("linalg.eig", "linalg.eigvals") else "error"
    for layout in LAYOUTS[: -1 if name in UNLIKE_AT_0D.split() else None]:
        try:
            with xpdispatch.fallback(policy):
                check(xp, name, functools.partial(Maker, layout=layout))
        except BaseException as error:
            error.add_note(f"on {layout} input")
            raise


def test_an_error_names_the_op_that_was_called(xp):
    z = xp.ones(3, dtype=xp.complex64)
    for name, args, options in [
        ("zeros", [2], {"dtype": "q7"}),
        ("ones_like", [z], {"device": "opencl:99"}),
        ("nanmax", [z], {}),
        ("repeat", [z, 2**62], {}),
        ("linalg.eig", [z], {}),
    ]:
        error = pytest.raises((TypeError, ValueError), match=f"^{name}: [^:]* ")
        with xpdispatch.fallback("allow"), error:
            operator.attrgetter(name)(xp)(*args, **options)


def test_no_op_is_left_out():
    assert CALLS.keys() == {name for name, op in OPS.items() if op.is_public}

"""Calls of every `nn` op that has a gradient, for the tests of any backend."""

from typing import NamedTuple

import numpy as np

import xpdispatch


class Case(NamedTuple):
    """`name(*args, **options)`, where a list in `args` stands for an array of that shape."""

    name: str
    args: tuple
    options: dict = {}  # noqa: RUF012
    inputs: tuple = (0,)
    """The positions of the arguments that get gradients."""

    def __str__(self):
        return f"{self.name}{self.args}{self.options}".replace(" ", "")

    def arrays(self, dtype="float64"):
        """Return the arguments, and a gradient of the result. No two values of an array tie."""
        rng = np.random.default_rng(0)

        def distinct(shape):
            size = int(np.prod(shape))
            return (
                ((rng.permutation(size) + 0.3) * 4 / max(size, 1) - 2).reshape(shape).astype(dtype)
            )

        args = [distinct(arg) if isinstance(arg, list) else arg for arg in self.args]
        if self.name == "batch_norm" and args[2] is not None:
            args[2] = np.abs(args[2]) + 1
        return args, distinct(self.forward("numpy", args).shape)

    def forward(self, device, args):
        return call(device, self.name, *args, **self.options)

    def backward(self, device, grad, args):
        """Return the gradient of each of `inputs`."""
        if self.name == "conv":
            x, w = args
            return (
                call(device, "conv_grad_input", grad, w, x.shape, **self.options),
                call(device, "conv_grad_weight", grad, x, w.shape, **self.options),
            )
        results = call(device, f"{self.name}_grad", grad, *args, **self.options)
        return results if isinstance(results, tuple) else (results,)


def call(device, name, /, *args, **options):
    """Run an op on a device, from and to NumPy arrays."""
    with xpdispatch.use_device(device) as xp, xpdispatch.fallback("error"):
        result = getattr(xp.nn, name)(*xpdispatch.to_device(args, device), **options)
    return xpdispatch.to_device(result, "numpy")


def conv(x, w, **options):
    return Case("conv", (x, w), options, (0, 1))


POOLINGS = [
    (([2, 2, 11], 3), {}),
    (([1, 2, 8, 7], 3), {"stride": 2, "padding": 1, "ceil_mode": True}),
    (([1, 1, 7, 9], (2, 3)), {"stride": (3, 1), "padding": (0, 1)}),
    (([1, 2, 4, 5, 3], 2), {"stride": (1, 2, 2), "ceil_mode": True}),
]

CASES = [
    conv([2, 3, 12], [4, 3, 3], stride=2, padding=4, dilation=2),
    conv([2, 4, 7, 6], [6, 2, 3, 2], stride=(3, 2), padding=(1, 0), dilation=(2, 1), groups=2),
    conv([2, 3, 5, 5], [3, 1, 3, 3], padding=1, groups=3),
    conv([3, 3, 5, 6], [4, 3, 1, 1], stride=(2, 3)),
    conv([1, 2, 5, 4], [3, 2, 4, 2], padding="same"),
    conv([1, 2, 4, 5, 3], [3, 2, 2, 3, 3], stride=(1, 2, 1), padding=(0, 1, 2)),
    conv([0, 2, 4], [3, 2, 2]),
    conv([2, 0, 4], [3, 0, 2]),
    conv([2, 2, 4], [0, 2, 2], stride=2),
    *(Case(name, *each) for name in ("max_pool", "avg_pool") for each in POOLINGS),
    *(Case(name, ([3, 5],)) for name in ("relu", "sigmoid", "gelu")),
    Case("gelu", ([3, 5],), {"approximate": "tanh"}),
    *(
        Case(name, ([2, 3, 4],), options)
        for name in ("softmax", "log_softmax", "logsumexp")
        for options in ({}, {"axis": 1}, {"axis": (0, -1)})
    ),
    Case("logsumexp", ([2, 3], 0), {"keepdims": True}),
    Case("batch_norm", ([4, 3, 2, 2], None, None, [3], [3]), {"training": True}, (0, 3, 4)),
    Case("batch_norm", ([4, 3], [3], [3], [3], [3]), {"eps": 0.1}, (0, 3, 4)),
    Case("batch_norm", ([2, 3, 4], None, None), {"training": True}),
    Case("layer_norm", ([2, 3, 4], (3, 4), [3, 4], [3, 4]), {}, (0, 2, 3)),
    Case("layer_norm", ([5], 5, [5], [5]), {}, (0, 2, 3)),
    Case("layer_norm", ([2, 5], 5)),
    Case("local_response_norm", ([2, 6, 3], 3), {"alpha": 0.7, "beta": 0.6, "k": 2.0}),
    Case("local_response_norm", ([2, 3, 2, 2], 4), {"alpha": 0.7}),
]


def assert_close(got, want, tolerance):
    """Compare, relative to the largest value or to 1."""
    got, want = np.asarray(got), np.asarray(want)
    atol = tolerance * float(np.abs(want).max(initial=1))
    np.testing.assert_allclose(got, want, rtol=0, atol=atol, strict=True)


def check_finite_differences(case, device):
    """Compare each element of each gradient with a central difference of NumPy's forward op."""
    args, grad = case.arrays()
    kept = [np.copy(arg) for arg in (*args, grad)]
    results = case.backward(device, grad, args)
    for before, after in zip(kept, (*args, grad), strict=True):
        np.testing.assert_array_equal(before, after)
    for position, got in zip(case.inputs, results, strict=False):
        x, want = args[position], np.empty_like(args[position])
        for index in np.ndindex(x.shape):
            centre, losses = x[index], []
            for value in (centre + 1e-6, centre - 1e-6):
                x[index] = value
                losses.append(np.sum(case.forward("numpy", args) * grad))
            x[index], want[index] = centre, (losses[0] - losses[1]) / 2e-6
        assert_close(got, want, 1e-7)


def check_narrow_dtype(case, device, dtype):
    """Compare with float64 on the same values. Float16 may be rounded only once."""
    args, grad = case.arrays(dtype)
    *wide, wide_grad = [a.astype(float) if isinstance(a, np.ndarray) else a for a in (*args, grad)]
    results = case.forward(device, args), *case.backward(device, grad, args)
    expected = case.forward("numpy", wide), *case.backward("numpy", wide_grad, wide)
    for got, want in zip(results, expected, strict=True):
        assert got.dtype == dtype
        assert_close(got.astype(float), want, 2**-11 + 1e-6 if dtype == "float16" else 1e-6)


def check_pooling_ties(device):
    inf, nan = np.inf, np.nan
    x = np.float32([[[[1, 2], [2, 2]], [[nan, 3], [nan, 1]], [[-inf, -inf], [-inf, -inf]]]])
    got = call(device, "max_pool_grad", np.float32([[[[5]], [[6]], [[inf]]]]), x, 3, padding=1)
    want = np.float32([[[[0, 5], [0, 0]], [[0, 0], [6, 0]], [[inf, 0], [0, 0]]]])
    np.testing.assert_array_equal(got, want, strict=True)


def check_scatter_add(device, dtype):
    rng = np.random.default_rng(0)
    for shape, axis, index_shape in [
        ((7, 5), 0, (3, 40)),
        ((2, 3, 300), -2, (50,)),
        ((2,), 0, (300,)),
        ((900, 2), 0, (6,)),
        ((4, 2), 0, ()),
        ((4, 2), 1, (0,)),
        ((4, 0), 0, (3,)),
    ]:
        x = rng.integers(-3, 4, shape).astype(dtype)
        index = np.asarray(rng.integers(-shape[axis], shape[axis], index_shape))
        source = rng.integers(-3, 4, np.take(x, index, axis).shape).astype(dtype)
        want = x.copy()
        np.add.at(want, (slice(None),) * (axis % x.ndim) + (index,), source)
        got = call(device, "scatter_add", x, axis, index, source)
        np.testing.assert_array_equal(got, want, strict=True)
    x, source = np.ones((3, 3), dtype), np.arange(12).reshape(3, 4).astype(dtype)
    got = call(device, "scatter_add", x, 1, np.uint8([[2, 2, 0], [1, 0, 1]]), source)
    np.testing.assert_array_equal(
        got, np.array([[3, 1, 2], [6, 11, 1], [1, 1, 1]], dtype), strict=True
    )

"""Compare every `nn` op and gradient with PyTorch's, in float64, over seeded random arguments.

It needs `torch`, which `make test` installs. Each backend and each OpenCL schedule gets
the same cases: `python tools/check_nn_with_torch.py [--cases N] [--seed S]`.
"""

import argparse
import os
import sys
import warnings
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

import xpdispatch

TOLERANCE = 1e-11
"""Of the largest value of a result, or of 1 if that is more."""

TARGETS = (("numpy", "auto"), ("opencl", "cpu"), ("opencl", "gpu"))


class Check(NamedTuple):
    """One of our calls, and PyTorch's results."""

    name: str
    args: tuple
    options: dict
    expected: Any
    cotangent: Any = None
    """If there is one, `expected` holds what `vjp` gives for the arguments that are floats."""


def differentiate(rng, function, *arrays):
    """Return a function's result, a random gradient of it, and those of its arguments."""
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    result = function(*tensors)
    grad = rng.standard_normal(tuple(result.shape))
    gradients = torch.autograd.grad(result, tensors, torch.tensor(grad))
    return result.detach().numpy(), grad, tuple(each.numpy() for each in gradients)


def both(rng, name, function, x, *args, **options):
    """Return the checks of an op of one array, and of its gradient."""
    y, grad, (of_x,) = differentiate(rng, function, x)
    return [
        Check(name, (x, *args), options, y),
        Check(f"{name}_grad", (grad, x, *args), options, of_x),
    ]


def traced(rng, name, *args, **options):
    """Return the checks of an op that has no `_grad`, and of its gradients through `vjp`."""
    theirs = getattr(functional, name)

    def function(*floats):
        given = [torch.tensor(x) if isinstance(x, np.ndarray) else x for x in args]
        return theirs(*with_floats(args, given, floats), **options)

    y, grad, gradients = differentiate(rng, function, *filter(is_float, args))
    return [Check(name, args, options, y), Check(name, args, options, gradients, grad)]


def is_float(x):
    return isinstance(x, np.ndarray) and x.dtype.kind == "f"


def with_floats(args, given, floats):
    """Return `given`, with `floats` at the places where `args` has arrays of floats."""
    floats = iter(floats)
    return [next(floats) if is_float(arg) else x for arg, x in zip(args, given)]


def draw(rng, low, high, count=None):
    """Return Python integers between two bounds, both included."""
    return rng.integers(low, high, count, endpoint=True).tolist()


def windows(rng, rank):
    """Return a kernel size, a spatial shape that holds it, and options."""
    kernel, options = draw(rng, 1, 4, rank), {"stride": draw(rng, 1, 4, rank)}
    options |= {"padding": draw(rng, 0, 4, rank), "dilation": draw(rng, 1, 3, rank)}
    spans = np.multiply(options["dilation"], np.subtract(kernel, 1)) + 1
    least = np.maximum(spans - 2 * np.array(options["padding"]), 1)
    return kernel, draw(rng, least, least + (60, 20, 6)[rank - 1]), options


def conv(rng):
    rank, images, groups, channels, filters = draw(rng, 1, [3, 3, 4, 6, 9])
    kernel, space, options = windows(rng, rank)
    options["groups"] = groups
    if rng.random() < 0.15:
        options |= {"stride": 1, "padding": "same"}
    x = rng.standard_normal((images, groups * channels, *space))
    w = rng.standard_normal((groups * filters, channels, *kernel))
    theirs = getattr(functional, f"conv{rank}d")
    y, grad, (of_x, of_w) = differentiate(rng, lambda x, w: theirs(x, w, **options), x, w)
    yield Check("conv", (x, w), options, y)
    yield Check("conv_grad_input", (grad, w, x.shape), options, of_x)
    yield Check("conv_grad_weight", (grad, x, w.shape), options, of_w)


def pooling(rng):
    rank = draw(rng, 1, 3)
    size = np.array(draw(rng, 1, 5, rank))
    options = {"padding": draw(rng, 0, size // 2), "ceil_mode": bool(draw(rng, 0, 1))}
    if rng.random() < 0.8:
        options["stride"] = draw(rng, 1, 4, rank)
    shape = (*draw(rng, 1, 3, 2), *draw(rng, size, size + (300, 30, 8)[rank - 1]))
    x = rng.standard_normal(shape).round(rng.choice([0, 9]))  # Half of the cases have many ties.
    size = size.tolist()
    for name in ("max_pool", "avg_pool"):
        theirs = getattr(functional, f"{name}{rank}d")
        yield from both(rng, name, lambda x, f=theirs: f(x, size, **options), x, size, **options)


def folding(rng):
    kernel, space, options = windows(rng, 2)
    x = rng.standard_normal((*draw(rng, 1, 3, 2), *space))
    y, grad, _ = differentiate(rng, lambda x: functional.unfold(x, kernel, **options), x)
    yield Check("unfold", (x, kernel), options, y)
    folded = functional.fold(torch.tensor(grad), space, kernel, **options).numpy()
    yield Check("fold", (grad, space, kernel), options, folded)


def activations(rng):
    x = rng.standard_normal(draw(rng, 1, 9, draw(rng, 1, 4))) * rng.choice([1, 10, 300])
    axis, keep = draw(rng, -x.ndim, x.ndim - 1), bool(draw(rng, 0, 1))
    way = str(rng.choice(["none", "tanh"]))
    yield from both(rng, "relu", functional.relu, x.round())
    yield from both(rng, "sigmoid", torch.sigmoid, x)
    yield from traced(rng, "silu", x)
    yield from both(rng, "gelu", lambda x: functional.gelu(x, approximate=way), x, approximate=way)
    yield from both(rng, "softmax", lambda x: functional.softmax(x, axis), x, axis)
    yield from both(rng, "log_softmax", lambda x: functional.log_softmax(x, axis), x, axis)
    yield from both(rng, "logsumexp", lambda x: x.logsumexp(axis, keep), x, axis, keepdims=keep)


def norms(rng):
    x = 3 + rng.standard_normal(draw(rng, 2, 7, draw(rng, 2, 5)))
    mean, var, weight, bias = rng.uniform(0.5, 2, (4, x.shape[1]))
    options = {"training": bool(draw(rng, 0, 1)), "eps": float(rng.choice([1e-5, 0.1]))}

    def batch_norm(x, weight, bias):
        running = map(torch.tensor, (mean, var))
        return functional.batch_norm(x, *running, weight, bias, **options)

    y, grad, gradients = differentiate(rng, batch_norm, x, weight, bias)
    yield Check("batch_norm", (x, mean, var, weight, bias), options, y)
    yield Check("batch_norm_grad", (grad, x, mean, var, weight, bias), options, gradients)

    shape = x.shape[draw(rng, 0, x.ndim - 1) :]
    weight, bias = rng.standard_normal((2, *shape))
    y, grad, gradients = differentiate(
        rng, lambda x, *rest: functional.layer_norm(x, shape, *rest), x, weight, bias
    )
    yield Check("layer_norm", (x, shape, weight, bias), {}, y)
    yield Check("layer_norm_grad", (grad, x, shape, weight, bias), {}, gradients)
    yield from traced(rng, "rms_norm", x, shape, weight, [None, 0.1][draw(rng, 0, 1)])

    x = x[..., None] if x.ndim == 2 else x
    args = (draw(rng, 1, 6), *rng.uniform(0.3, 2, 3).tolist()[: rng.choice([0, 3])])
    yield from both(
        rng, "local_response_norm", lambda x: functional.local_response_norm(x, *args), x, *args
    )


def scatter(rng):
    x = rng.standard_normal(draw(rng, 1, 6, draw(rng, 1, 3)))
    axis = draw(rng, 0, x.ndim - 1)
    shape = draw(rng, 1, x.shape)
    shape[axis] = draw(rng, 0, 300)
    slices = rng.standard_normal((*x.shape[:axis], shape[axis], *x.shape[axis + 1 :]))
    elements = rng.standard_normal(np.add(shape, draw(rng, 0, 1)))
    for theirs, size, source in (
        (torch.index_add, shape[axis], slices),
        (torch.scatter_add, shape, elements),
    ):
        index = rng.integers(x.shape[axis], size=size)
        expected = theirs(torch.tensor(x), axis, torch.tensor(index), torch.tensor(source))
        yield Check("scatter_add", (x, axis, index, source), {}, expected.numpy())


def losses(rng):
    x = rng.standard_normal(draw(rng, 1, 6, draw(rng, 1, 4))) * rng.choice([1, 300])
    axis = min(x.ndim - 1, 1)
    classes = x.shape[axis]
    labels = np.asarray(rng.integers(classes, size=x.shape[:axis] + x.shape[axis + 1 :]))
    for count in (-1, classes + 1):
        hot = functional.one_hot(torch.tensor(labels), count).numpy()
        yield Check("one_hot", (labels, count), {}, hot)
    options = {"reduction": str(rng.choice(["mean", "sum", "none"]))}
    options["label_smoothing"] = float(rng.choice([0, 0.2]))
    yield from traced(rng, "cross_entropy", x, rng.random(x.shape), rng.random(classes), **options)
    options["ignore_index"] = int(rng.choice([-100, classes]))
    is_ignored = (rng.random(labels.shape) < 0.3) & (labels != labels.flat[0])
    labels = np.where(is_ignored, options["ignore_index"], labels)
    yield from traced(rng, "cross_entropy", x, labels, **options)
    args = (x, labels, rng.random(classes))  # PyTorch has no gradient for these weights.
    expected = functional.cross_entropy(*map(torch.tensor, args), **options).numpy()
    yield Check("cross_entropy", args, options, expected)


def attention(rng):
    groups, share, queries, keys = draw(rng, 1, [3, 3, 150, 150])
    batch, (width, value_width) = draw(rng, 1, 2, draw(rng, 0, 2)), rng.choice([5, 24], 2)
    query = rng.standard_normal((*batch, groups * share, queries, width))
    key, value = (rng.standard_normal((*batch, groups, keys, n)) for n in (width, value_width))
    shape = [n if rng.random() < 0.7 else 1 for n in (*query.shape[:-1], keys)]
    shape = shape[draw(rng, 0, len(shape) - 2) :]
    is_seen = rng.random(shape) < rng.choice([0.01, 0.7])  # Some queries then see no key.
    added = np.where(is_seen, rng.standard_normal(shape), -np.inf)
    mask = [None, is_seen, added][draw(rng, 0, 2)]
    options = {"is_causal": mask is None and bool(draw(rng, 0, 1)), "enable_gqa": share > 1}
    options["scale"] = [None, 0.7, -0.3][draw(rng, 0, 1 + (not options["is_causal"]))]
    yield from traced(rng, "scaled_dot_product_attention", query, key, value, mask, **options)


def results_of(check, backend):
    args = xpdispatch.to_device(check.args, backend)

    def function(*floats):
        xp = xpdispatch.get_namespace(*floats or args[:1])
        given = with_floats(check.args, args, floats) if floats else args
        return getattr(xp.nn, check.name)(*given, **check.options)

    if check.cotangent is None:
        return function()
    floats = [x for x, arg in zip(args, check.args) if is_float(arg)]
    cotangent = xpdispatch.to_device(np.asarray(check.cotangent), backend)
    return xpdispatch.vjp(function, *floats)[1](cotangent)


def error_of(check, backend):
    """Return our largest error, relative to the largest expected value or to 1."""
    results = results_of(check, backend)
    pairs = zip(
        *(r if isinstance(r, tuple) else (r,) for r in (results, check.expected)), strict=True
    )
    errors = []
    for result, expected in pairs:
        if (result.shape, result.dtype) != (expected.shape, expected.dtype):
            return np.inf
        errors.append(np.abs(np.asarray(result) - expected).max() / np.abs(expected).max(initial=1))
    return np.max(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200, help="for each op")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backends", nargs="+", default=["numpy", "opencl"])
    options = parser.parse_args()
    warnings.filterwarnings("ignore", message="Using padding='same'")
    rng = np.random.default_rng(options.seed)
    counts, failures, worst = Counter(), Counter(), Counter()
    families = [conv, pooling, folding, activations, norms, scatter, losses, attention]
    for family in families * options.cases:
        for check in family(rng):
            for backend, schedule in [each for each in TARGETS if each[0] in options.backends]:
                os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = schedule
                with xpdispatch.fallback("error"):
                    error = error_of(check, backend)
                counts[check.name] += 1
                worst[check.name] = max(worst[check.name], error)
                if not error <= TOLERANCE:
                    failures[check.name] += 1
                    shapes = [getattr(arg, "shape", arg) for arg in check.args]
                    print(f"{backend} {schedule}: {check.name} {shapes} {check.options}: {error}")
    for name in xpdispatch.get_namespace(backend="numpy").nn.__all__:
        failures[name] += not counts[name]
        print(f"{name:29}{counts[name]:6} checks{failures[name]:4} failed  worst {worst[name]:.1e}")
    print(f"PyTorch {torch.__version__}: {counts.total()} checks, {failures.total()} failed")
    return bool(failures.total())


if __name__ == "__main__":
    sys.exit(main())

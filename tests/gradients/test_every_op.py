"""Gradients and batches of each op, from the calls that `xpdispatch check` makes."""

import contextlib
import itertools
import warnings

import numpy as np
import pytest

import xpdispatch
from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import CALLS
from xpdispatch._core.nesting import flatten
from xpdispatch._core.placement import resolve_device
from xpdispatch.ops.rules.table import BATCHING, GRADIENTS
from xpdispatch.plugin import OPS

NUMPY = resolve_device("test", "numpy")
DTYPES = ("float64", "complex128", "int32", "bool")
WITHOUT_SLOPES = ("special values", "extreme", "near zero")
"""The topics of calls at poles, kinks and the ends of a dtype's range."""


class Replayed(Inputs):
    """Hands out given arrays in place of those that a call makes."""

    def __init__(self, device, dtype, arrays):
        super().__init__(device, dtype)
        self._arrays = iter(arrays)
        self.xp = xpdispatch.get_namespace(*arrays)

    def _laid_out(self, values, dtype=None):
        return next(self._arrays)


def is_float(x):
    return hasattr(x, "dtype") and not isinstance(x, type) and x.dtype.kind in "fc"


def arrays_in(result):
    leaves = [np.asarray(x) if isinstance(x, bool) else x for x in flatten(result)[0]]
    return [
        x for x in leaves if hasattr(x, "dtype") and hasattr(x, "ndim") and not isinstance(x, type)
    ]


def host(x):
    return np.asarray(xpdispatch.to_device(x, "numpy"))


def noise(rng, x):
    real, imag = rng.uniform(-1, 1, (2, *x.shape))
    return np.asarray(real + 1j * imag if x.dtype.kind == "c" else real, x.dtype)


def nudge(rng, x):
    """Return a direction that keeps a Hermitian matrix so."""
    direction = noise(rng, x)
    if x.ndim > 1 and x.shape[-1] == x.shape[-2] and np.allclose(x, x.mT.conj()):
        return (direction + direction.mT.conj()) / 2
    return direction


@contextlib.contextmanager
def quietly():
    with np.errstate(all="ignore"), warnings.catch_warnings(), xpdispatch.fallback("allow"):
        warnings.simplefilter("ignore")
        yield


def cases(name, dtypes):
    """Yield each call of an op that NumPy takes, as a function of a device and arrays."""
    for call in CALLS[name]:
        if call.must_raise or call.topic in WITHOUT_SLOPES:
            continue
        taken = [each for each in DTYPES if np.dtype(each).kind in call.kinds]
        for dtype in [each for each in taken if each in dtypes] or taken[:1]:
            inputs = Inputs(NUMPY, dtype)
            try:
                with quietly():
                    call(inputs)
            except (TypeError, ValueError):
                continue  # An older NumPy lacks this keyword.

            def function(device, arrays, call=call, dtype=dtype):
                return arrays_in(call(Replayed(device, dtype, arrays)))

            if inputs.made:
                yield function, [np.asarray(x) for x in inputs.made]


def check_gradient(function, arrays, device):
    """Compare the slope of a random projection along random directions with differences.

    Returns whether there was anything to differentiate.
    """
    rng = np.random.default_rng(1)
    places = [i for i, x in enumerate(arrays) if is_float(x)]
    if not any(map(is_float, function(NUMPY, [np.array(x) for x in arrays]))):
        return False
    arrays = [x + 1e-2 * nudge(rng, x) if is_float(x) else x for x in arrays]
    results = function(NUMPY, [np.array(x) for x in arrays])
    # What is not finite has no slope, and is left out.
    weights = [noise(rng, y) * np.isfinite(y) if is_float(y) else None for y in results]
    if not places or all(w is None for w in weights):
        return False

    def loss(moving, device):
        given = xpdispatch.to_device([np.array(x) for x in arrays], device)
        xp = xpdispatch.get_namespace(*moving)
        given = [xp.asarray(x, copy=True) for x in given]
        for place, x in zip(places, moving):
            given[place] = xp.asarray(x, copy=True)
        total = 0.0
        for y, w in zip(function(device, given), weights):
            if w is not None:
                w = xpdispatch.to_device(np.asarray(w), device)
                total = total + xp.sum(xp.real(xp.where(w != 0, y, 0) * w))
        return total

    moving = [np.asarray(arrays[place]) for place in places]
    value, gradients = xpdispatch.value_and_grad(loss)(xpdispatch.to_device(moving, device), device)
    np.testing.assert_allclose(host(value), loss(moving, NUMPY), rtol=1e-5, atol=1e-9)
    is_single = any(is_float(x) and np.finfo(x.dtype).bits < 64 for x in (*results, *moving))
    step, tolerance = (1e-3, 2e-2) if is_single else (1e-7, 2e-5)
    for i, (x, g) in enumerate(zip(moving, map(host, gradients))):
        assert (g.shape, g.dtype) == (x.shape, x.dtype)
        is_usable = np.isfinite(x) & (
            np.isfinite(g) | all(np.all(w) for w in weights if w is not None)
        )
        direction = nudge(rng, x) * is_usable
        above, below = (
            loss([*moving[:i], x + h * direction, *moving[i + 1 :]], NUMPY) for h in (step, -step)
        )
        terms = np.where(is_usable, g, 0) * direction
        rounding = sum(abs(y[w != 0]).sum() for y, w in zip(results, weights) if w is not None)
        np.testing.assert_allclose(
            terms.sum().real,
            (above - below) / (2 * step),
            rtol=tolerance,
            atol=tolerance * np.linalg.norm(terms.ravel()) + 1e-15 / step * rounding,
        )
    return True


def another(x):
    """Return a second example, which is still sorted if the first is."""
    if is_float(x):
        return x * 1.25
    if x.ndim == 1 and x.dtype.kind in "iu" and (x[1:] >= x[:-1]).all():
        return x // 2
    return x[::-1] if x.ndim else x


def check_batching(function, arrays, device):
    """Compare with a loop, when all arguments are batched and when each alone is."""
    rng = np.random.default_rng(2)
    others = [*map(another, arrays)]
    others = [
        np.asarray(x + 1e-3 * nudge(rng, x) if is_float(x) and x.ndim > 1 else x) for x in others
    ]
    every = range(len(arrays))
    for batched in [every, *([i] for i in every if len(every) > 1)]:
        second = [others[i] if i in batched else arrays[i] for i in every]
        loop = [function(NUMPY, [np.array(x) for x in each]) for each in (arrays, second)]
        given = [np.stack([arrays[i], others[i]]) if i in batched else arrays[i] for i in every]

        def on_copies(*examples):
            xp = xpdispatch.get_namespace(*examples)
            return function(device, [xp.asarray(x, copy=True) for x in examples])

        in_axes = [0 if i in batched else None for i in every]
        results = xpdispatch.vmap(on_copies, in_axes)(*xpdispatch.to_device(given, device))
        for result, *expected in zip(map(host, results), *loop, strict=True):
            expected = np.stack(expected)
            assert result.dtype == expected.dtype
            tolerance = 1e-8 if result.dtype.name in ("float64", "complex128") else 1e-4
            np.testing.assert_allclose(result, expected, tolerance, tolerance, strict=True)
    return True


DRAWS = {name for name in OPS if name.startswith("random.")}
NO_GRADIENT = {"from_dlpack", "histogram_bin_edges", "linalg.eig", "nextafter", *DRAWS}
UNBATCHABLE = DRAWS | {
    *"""argwhere array_repr array_str bincount compress delete extract flatnonzero from_dlpack
    histogram_bin_edges intersect1d ix_ may_share_memory nonzero roots save savetxt savez
    savez_compressed setdiff1d setxor1d shares_memory trim_zeros union1d unique unique_all
    unique_counts unique_inverse unique_values""".split()  # noqa: SIM905
}
PARTLY_REFUSED = {"grad": {"linalg.qr", "linalg.svd"}, "vmap": {"repeat"}}
"""Their first call works, and another asks for arbitrary vectors, or a shape from values."""


@pytest.mark.parametrize("backend", ["numpy", "minimal", "opencl", "torch"])
@pytest.mark.parametrize("transform", ["grad", "vmap"])
def test_every_op(transform, backend, monkeypatch):
    """NumPy gets all of an op's calls, and the others its first. A listed op may refuse."""
    if backend == "torch":
        pytest.importorskip("torch")
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    device, is_whole = resolve_device("test", backend), backend == "numpy"
    check, second, refusing, rules = {
        "grad": (check_gradient, "complex128", NO_GRADIENT, GRADIENTS),
        "vmap": (check_batching, "int32", UNBATCHABLE, BATCHING),
    }[transform]
    failures, checked = {}, set()
    for name in [name for name in OPS if name in CALLS and (is_whole or name not in refusing)]:
        every_case = cases(name, ["float64", second])
        for function, arrays in itertools.islice(every_case, None if is_whole else 1):
            try:
                with quietly():
                    if check(function, arrays, device):
                        checked.add(name)
            except Exception as error:
                may_refuse = name in refusing or name in PARTLY_REFUSED[transform] & checked
                if not (may_refuse and isinstance(error, TypeError)):
                    failures[name] = " ".join(repr(error).split())[:150]
    assert not failures, "\n".join(f"{name}: {why}" for name, why in failures.items())
    with_rules = {name for name in rules if name in OPS and OPS[name].is_public}
    assert not with_rules - refusing - checked, "these have rules that no call reaches"

"""`xpdispatch check` finds each fault that is planted in a backend, and names its cause."""

import functools
import operator
import re

import numpy as np
import pytest

from tests.core import toy
from xpdispatch.__main__ import main
from xpdispatch.plugin import OPS, ArrayProtocol, flatten, map_leaves, namespace, resolve_device

PLANTED = {}
"""By name, a function that is given NumPy's op and its arguments, and stands in for it."""


def computed(name, right, *args, **options):
    return PLANTED[name](right, *args, **options) if name in PLANTED else right(*args, **options)


def unwrapped(value):
    return map_leaves(lambda x: x.values if isinstance(x, Shared) else x, value)


class Shared(ArrayProtocol):
    """An array that can be written, and that shares memory wherever NumPy's does."""

    _is_scalar = False
    _op_table = property(lambda self: namespace("toy"))

    def __init__(self, values, device):
        self.values, self.device = np.asarray(values), device
        self.shape, self.dtype = self.values.shape, self.values.dtype

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def _host_copy(self):
        return self.values.copy()

    def _store_result(self, op_name, result):
        computed("x.__iadd__", operator.setitem, self.values, ..., result.values)
        return self

    def __getitem__(self, key):
        values = computed("x.__getitem__", operator.getitem, self.values, unwrapped(key))
        return Shared(values, self.device)

    def __setitem__(self, key, value):
        computed("x.__setitem__", operator.setitem, self.values, *unwrapped((key, value)))


def primitive(name, /, *args, **options):
    def right(*args, device=None, **options):
        result = operator.attrgetter(name)(namespace("numpy"))(*args, **options)
        placed.append(device)
        return result

    placed = []
    result = computed(name, right, *unwrapped(args), **options)
    if name == "astype" and result is args[0].values and not any(placed):
        return args[0]
    placed += [x.device for x in flatten(args)[0] if isinstance(x, Shared)]
    device = resolve_device(name, next(filter(None, placed), "toy"))
    return map_leaves(lambda values: Shared(values, device), result)


class Backend(toy.ToyBackend):
    def __init__(self):
        super().__init__(**{name: functools.partial(primitive, name) for name in toy.PRIMITIVES})

    def devices(self):
        return [toy.WIDE, OTHER]

    def parse_device(self, rest):
        return OTHER if rest == "other" else toy.WIDE

    def dtypes(self, device):
        return super().dtypes(toy.WIDE)

    def from_numpy(self, x, device):
        return Shared(x.copy(), device)


OTHER = toy.plugin.Device("toy", "other", "the second", "cpu")


@pytest.fixture
def check(install, capsys):
    install(Backend(), Shared)

    def run(faults, *arguments):
        PLANTED.update(faults)
        try:
            return main(["check", "toy", *arguments]), capsys.readouterr().out
        finally:
            PLANTED.clear()

    return run


def ignoring(parameter):
    return lambda f, *args, **options: f(
        *args, **{k: options[k] for k in options.keys() - {parameter}}
    )


def forcing(**forced):
    return lambda f, *args, **options: f(*args, **options | forced)


def in_doubles(f, *args, **options):
    result = f(*args, **options)
    doubles = [
        x.astype(float) if np.asarray(x).dtype.kind in "iu" and np.ndim(x) else x for x in args
    ]
    return np.asarray(f(*doubles, **options)).astype(result.dtype)


def in_place(f, x):
    result = f(x)
    if x.flags.writeable:
        x[...] = result
    return result


def forward(key):
    def part(k):
        return slice(None, None, -k.step) if isinstance(k, slice) and (k.step or 1) < 0 else k

    return tuple(map(part, key)) if isinstance(key, tuple) else key


def one_by_one(f, x, key, value):
    if np.shares_memory(x, value):
        for index in range(len(value)):
            x[key][index] = value[index]
    else:
        f(x, key, value)


IGNORED = [
    (name, f"ignores {key}", ignoring(key))
    for name in toy.PRIMITIVES
    for key, parameter in OPS[name].signature.parameters.items()
    if parameter.default is not parameter.empty
    and key != "stable"  # A sort that is always stable is right.
    and (name[:10], key) != ("cumulative", "axis")  # NumPy would only raise.
]
ORDERED = """atan2 bitwise_left_shift bitwise_right_shift divide floor_divide less matmul nextafter
    pow remainder"""
SWAPPED = [(name, "swaps its operands", lambda f, x1, x2: f(x2, x1)) for name in ORDERED.split()]
SUBTLE = [
    ("abs", "overwrites its argument", in_place),
    ("add", "casts to the left dtype", lambda f, a, b: f(a, b).astype(getattr(a, "dtype", None))),
    ("add", "widens for a Python number", lambda f, a, b: f(np.asarray(a), np.asarray(b))),
    ("arange", "counts only upwards", lambda f, *x, **k: f(*map(abs, x), **k)),
    (
        "argsort",
        "is never stable",
        lambda f, x, **k: f(x + np.arange(x.size).reshape(x.shape) * -1e-9, **k),
    ),
    ("argsort", "puts NaN first", lambda f, x, **k: f(np.nan_to_num(x, nan=-np.inf), **k)),
    ("argsort", "compares in doubles", in_doubles),
    ("asarray", "never copies", forcing(copy=None)),
    ("astype", "never copies", forcing(copy=False)),
    (
        "astype",
        "rounds",
        lambda f, x, t, **k: f(x.round() if np.dtype(t).kind == "i" else x, t, **k),
    ),
    ("atan2", "knows one half-plane", lambda f, a, b: np.arctan(np.divide(a, b))),
    ("bitwise_right_shift", "drops the sign", lambda f, a, b: f(abs(a), b)),
    (
        "broadcast_to",
        "tiles what does not fit",
        lambda f, x, shape: f(x, shape) if x.shape[-1:] != (19,) else np.resize(x, shape),
    ),
    ("concat", "drops a third array", lambda f, arrays, **k: f(arrays[:2], **k)),
    ("concat", "takes the first dtype", lambda f, xs, **k: f(xs, **k).astype(xs[0].dtype)),
    ("conj", "does nothing", lambda f, x: x),
    ("cumulative_prod", "scans only rows", forcing(axis=-1)),
    ("cumulative_sum", "scans only rows", forcing(axis=-1)),
    ("cumulative_sum", "does not widen", lambda f, x, **k: f(x, **{"dtype": x.dtype} | k)),
    ("equal", "compares in doubles", in_doubles),
    ("equal", "finds NaN equal", lambda f, a, b: f(a, b) | (np.isnan(a) & np.isnan(b))),
    ("expm1", "subtracts one", lambda f, x: np.exp(x) - 1),
    ("fft.fft", "cannot pad", lambda f, x, n=None, **k: f(x, n=n and min(n, 19), **k)),
    (
        "floor",
        "goes through int64",
        lambda f, x: np.where(np.isfinite(x), f(x).astype("int64").astype(x.dtype), x),
    ),
    ("floor_divide", "divides in doubles", in_doubles),
    ("less", "compares in doubles", in_doubles),
    (
        "linalg.slogdet",
        "loses the sign",
        lambda f, x: f(x)._replace(sign=abs(f(x).sign).astype(x.dtype)),
    ),
    ("linalg.solve", "solves the adjoint", lambda f, a, b: f(a.mT.conj(), b)),
    ("linalg.eigvals", "drops imaginary parts", lambda f, x: f(x).real.astype(f(x).dtype)),
    ("log1p", "adds one", lambda f, x: np.log(1 + x)),
    ("matmul", "takes no vector", lambda f, a, b: f(np.atleast_2d(a), b)),
    ("max", "starts from zero", lambda f, x, **k: np.max(x, initial=0, **k)),
    ("max", "passes over NaN", lambda f, x, **k: np.nanmax(x, **k)),
    ("permute_dims", "applies the inverse", lambda f, x, axes: f(x, np.argsort(axes))),
    ("prod", "gives 0 for nothing", lambda f, x, **k: f(x, **k) * bool(x.size)),
    ("remainder", "has the dividend's sign", lambda f, a, b: np.fmod(a, b)),
    ("reshape", "reads in memory order", lambda f, x, shape, **k: f(x.ravel("K"), shape, **k)),
    ("signbit", "misses -0.0", lambda f, x: x < 0),
    (
        "sum",
        "casts its result",
        lambda f, x, dtype=None, **k: f(x, **k).astype(dtype or f(x).dtype),
    ),
    (
        "sum",
        "takes () for None",
        lambda f, x, axis=None, **k: f(x, axis=None if axis == () else axis, **k),
    ),
    ("take", "wraps round", lambda f, x, i, axis=None: np.take(x, i, axis, mode="wrap")),
    ("take", "clips negative indices", lambda f, x, i, **k: f(x, np.maximum(i, 0), **k)),
    ("where", "multiplies", lambda f, c, a, b: (c * a + ~c * b).astype(f(c, a, b).dtype)),
    ("x.__getitem__", "steps only forward", lambda f, x, key: f(x, forward(key))),
    ("x.__iadd__", "writes nothing", lambda f, x, key, value: None),
    ("x.__setitem__", "does nothing", lambda f, x, key, value: None),
    ("x.__setitem__", "steps only forward", lambda f, x, key, value: f(x, forward(key), value)),
    ("x.__setitem__", "reads what it has written", one_by_one),
]
SKEWED = [
    (name, "is a little off", lambda f, *x, **k: map_leaves(skewed, f(*x, **k)))
    for name in toy.PRIMITIVES
]
FAULTS = IGNORED + SWAPPED + SUBTLE + SKEWED


def skewed(x):
    """Change the last element alone, and a float by only a thousandth."""
    x = np.array(x, order="C")
    last = x.reshape(-1)[-1:]
    last[...] = last * 1.001 + abs(x).max(initial=0) / 1000 if x.dtype.kind in "fc" else last ^ True
    return x


def test_the_backend_passes_with_no_fault(check):
    status, report = check({}, "--ops", *toy.PRIMITIVES, "x.*")
    assert status == 0, report


@pytest.mark.parametrize(("name", "_", "fault"), FAULTS, ids=[f"{n} {w}" for n, w, _ in FAULTS])
def test_a_fault_is_found(check, name, _, fault):
    status, report = check({name: fault}, "--ops", name, "--verbose")
    assert status == 1 and f" {name}(" in report
    # It is found by what it does, and not because the planted function breaks on some call.
    assert re.search("differ;|expected|was changed|raised no error", report), report


def test_the_report_blames_the_primitives_and_fits_a_screen(check):
    def refusing(f, *args, **options):
        raise RuntimeError("no kernel")

    faults = {"exp": lambda f, x: f(x) * 2, "sqrt": refusing, "tan": refusing}
    status, report = check(faults, "--quick")
    lines = report.splitlines()[1:]
    assert status == 1 and len(lines) <= 24 and max(map(len, lines)) <= 100
    blamed = [line.partition(": ")[2].partition("(")[0] for line in lines if "failure" in line[:30]]
    assert sorted(blamed[:2]) == ["exp", "sqrt"] and "from 2 causes" in report, report
    assert "The same goes for 1 op: tan\n" in report and "Traceback" not in report

    report = check(faults, "--ops", "sqrt", "std", "--traceback", "--verbose")[1]
    assert "in refusing" in report and "It may explain 1 op: std\n" in report and " std(" in report


def test_many_causes_still_fit_a_screen(check):
    status, report = check({name: fault for name, _, fault in SKEWED}, "--ops", *toy.PRIMITIVES)
    assert status == 1 and len(report.splitlines()) <= 24 and "more causes" in report


def test_a_broken_transfer_is_the_one_cause(check, monkeypatch):
    monkeypatch.setattr(Backend, "from_numpy", lambda _, x, device: Shared(np.flip(x), device))
    status, report = check({}, "--ops", "a*", "x.*")
    assert status == 1 and "failures: x.to_device(" in report and "from 1 cause." in report

"""The table of ops, its dtype rules and the shared argument checks."""

import itertools
import warnings
from collections import Counter

import numpy as np
import pytest

import xpdispatch.numpy as xp
from tests.core.cases import ALL
from xpdispatch import plugin
from xpdispatch._cli.check.departures import DEPARTURES, standard_result
from xpdispatch.plugin import OPS

DTYPES = [np.dtype(name) for name in ALL]


def test_the_whole_standard_is_declared():
    counts = Counter(name.rpartition(".")[0] for name, op in OPS.items() if op.is_standard)
    assert (counts[""], counts["linalg"], counts["fft"]) == (136 - 1, 25, 14)
    assert callable(xp.__array_namespace_info__)  # The 136th function, which is not an op.


@pytest.mark.parametrize(
    "name", [n for n, op in OPS.items() if op.is_elementwise and op.is_standard and n != "clip"]
)
def test_elementwise_dtypes_are_numpys(name):
    op = OPS[name]
    for operands in itertools.product(
        [*DTYPES, bool, int, float, complex], repeat=min(op.arity, 2)
    ):
        if all(isinstance(x, type) for x in operands):
            continue
        operands = (DTYPES[0], *operands) if name == "where" else operands
        values = [x(1) if isinstance(x, type) else np.ones(1, x) for x in operands]
        try:
            with warnings.catch_warnings(action="ignore"):
                want = getattr(np, name)(*values).dtype
        except TypeError:
            with pytest.raises(TypeError, match=f"^{name}: not defined for "):
                op.loop_dtypes(*operands)
        else:
            inputs, result = op.loop_dtypes(*operands)
            assert (len(inputs), result) == (op.arity, want), operands


def test_clip_keeps_the_dtype_of_x_within_its_kind():
    for dtype, bound in itertools.product(DTYPES[1:], repeat=2):
        if "c" not in (dtype.kind, bound.kind):
            want = xp.clip(np.ones(1, dtype), np.ones(1, bound)).dtype
            assert OPS["clip"].loop_dtypes(dtype, bound)[1] == want, (dtype, bound)
            assert want == dtype or (dtype.kind != "f" and bound.kind == "f")


@pytest.mark.parametrize(
    "name",
    [
        *("sum", "prod", "max", "min", "mean", "var", "std", "all", "any", "argmax", "argmin"),
        *("count_nonzero", "cumulative_sum", "cumulative_prod"),
    ],
)
def test_reduction_dtypes_are_numpys(name):
    for dtype in DTYPES:
        assert OPS[name].result_dtype(dtype) == getattr(xp, name)(np.ones(2, dtype)).dtype


def test_shapes_broadcast_and_multiply_as_in_numpy():
    shapes = [s for rank in range(4) for s in itertools.product((0, 1, 2), repeat=rank)]
    for a, b in itertools.product(shapes, repeat=2):
        for check, reference in (
            (plugin.broadcast_shapes, np.add),
            (plugin.matmul_shape, np.matmul),
        ):
            try:
                want = reference(np.ones(a), np.ones(b)).shape
            except ValueError:
                with pytest.raises(ValueError) as caught:
                    check("op", a, b)
                assert str(caught.value).startswith("op: ")
                assert f"{a} and {b}" in str(caught.value)
            else:
                assert check("op", a, b) == want


def test_axes_and_shapes_become_plain_ints():
    assert plugin.normalize_axes("op", [np.int8(-1), 0], 3) == (2, 0)
    assert plugin.normalize_axes("op", None, 2) == (0, 1)
    for shape in ([2, np.int64(3)], np.array([2, 3])):
        assert repr(plugin.normalize_shape("op", shape)) == "(2, 3)"
    with pytest.raises(np.exceptions.AxisError, match=r"^op: axis -3 .* dimension 2"):
        plugin.normalize_axis("op", -3, 2)
    for axis in (1.0, True, "0"):
        with pytest.raises(TypeError, match=r"^op: axis must be an integer"):
            plugin.normalize_axes("op", axis, 2)


def test_the_departures_give_the_standards_values():
    inf, nan = np.inf, np.nan
    for name, operands, want in [
        ("floor_divide", (-inf, 2.0), -inf),
        ("floor_divide", (1.0, -inf), -0.0),
        ("floor_divide", (-7.0, 2.0), -4.0),
        ("pow", (-inf, 0.5), inf),
        ("expm1", (complex(-0.0, 0),), 0j),
        ("expm1", (complex(inf, -0.0),), complex(inf, -0.0)),
        ("expm1", (complex(-inf, inf),), complex(-1, 0)),
        ("tanh", (complex(inf, 2),), complex(1, 0)),
        ("sign", (complex(inf, nan),), complex(nan, nan)),
    ]:
        assert repr(standard_result(name, *operands).item()) == repr(want)
    for departure in DEPARTURES:
        assert departure.applies(*map(np.asarray, departure.example))

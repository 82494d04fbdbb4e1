"""The scalar ops: the same bits in both tiers, in any lane, beside any neighbours."""

import numpy as np
import pytest

from tests.opencl.elementwise_helpers import (
    assert_none,
    edges,
    operands,
    precise,
    require,
    spread,
    wrong,
)
from xpdispatch.backends.opencl.codegen.ir import FLOATS, Code
from xpdispatch.backends.opencl.codegen.math.scalar_ops import SCALAR_OPS
from xpdispatch.backends.opencl.codegen.routine import Operand, Routine, Store
from xpdispatch.backends.opencl.engine.commands import Frame
from xpdispatch.backends.opencl.engine.tiers import Accounts, Setting, Step
from xpdispatch.backends.opencl.planner.sizes import Numbers
from xpdispatch.backends.opencl.runtime import get_context

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = {
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "float": "float32",
    "double": "float64",
}


def run(signatures, inputs, tier):
    """Return the results of one routine that applies each scalar op to (a, b, c, truth)."""
    context, code, size = get_context(None), Code(), inputs[0].size
    types = [signatures[0].operand] * 3 + ["int"] + [s.result for s in signatures]
    a, b, c, truth = (code.emit("load", type, (), (i, 0)) for i, type in enumerate(types[:4]))
    stores = []
    for slot, signature in enumerate(signatures, 4):
        args = (a, b, c)[: SCALAR_OPS[signature].arity]
        if signature.op == "select":
            args = (truth, a, b)
        if signature.op == "divide" and a.type not in FLOATS:
            args = (a, b & 0xFFFF | 1)
        value = code.emit(signature.op, signature.result, tuple(x.position for x in args))
        stores.append(Store(slot, 0, value.position, False))
    places = tuple(Operand(slot, type, 1, (1,)) for slot, type in enumerate(types))
    routine = Routine((size,), (), places, code.instructions, tuple(stores))
    results = [np.empty(size, DTYPES[signature.result]) for signature in signatures]
    buffers = [*map(context.upload, inputs), *(context.allocate(x.nbytes) for x in results)]
    frame, numbers = Frame(), Numbers()
    frame.stream, frame.buffers, frame.scalars, frame.numbers = context, buffers, [], numbers.values
    setting = Setting(
        context.traits, Accounts(context), numbers, "test", None, size, numbers.add(0)
    )
    Step(setting, routine).choose(tier, frame.numbers).run(frame)
    for buffer, result in zip(buffers[4:], results):
        context.download(buffer, result)
    return results


@pytest.mark.parametrize("type", DTYPES)
def test_the_tiers_give_the_same_bits(xp, schedule, type):
    require(xp, DTYPES[type])
    fp64 = get_context(None).fp64
    signatures = [s for s in SCALAR_OPS if s.operand == type and (fp64 or s.result != "double")]
    a, b = operands(DTYPES[type], DTYPES[type], count=3001)
    inputs = [a, b, np.roll(b, 5), (np.arange(a.size) % 3 == 0).astype("int32")]
    for start in range(0, len(signatures), 28):
        batch = signatures[start : start + 28]
        for signature, got in zip(batch, run(batch, inputs, "specialised")):
            (want,) = run([signature], inputs, "generic")
            assert_none(wrong(got, want), signature, got, want, a, b)


@pytest.mark.parametrize("type", FLOATS)
def test_no_lane_depends_on_its_neighbours(xp, schedule, type):
    require(xp, dtype := DTYPES[type])
    # Vector libraries change their argument reduction at sizes such as these.
    neighbours = np.concatenate([edges(dtype), [16, 126, 4e4, 3e5, 2**23, 1e9, 2e14]], dtype=dtype)
    a, b = spread(dtype, 512, 1), spread(dtype, 512, 2)
    truth = np.zeros(1, "int32")

    def beside(values):
        rows = np.empty((len(neighbours) + 1, len(values), 2), dtype)
        rows[:-1] = neighbours[:, None, None]
        rows[..., 0] = rows[-1, :, 1] = values
        return rows.ravel()

    # One part has each value in a whole vector of its own, and one has every other lane replaced.
    x, y = (np.concatenate([np.repeat(v, 16), beside(v)]) for v in (a, b))
    for signature in (s for s in SCALAR_OPS if s.operand == type == s.result):
        (result,) = run([signature], [x, y, y, np.resize(truth, x.size)], "generic")
        alone, mixed = result[: 16 * a.size : 16], result[16 * a.size :: 2].reshape(-1, a.size)
        assert_none(wrong(mixed, alone), signature, mixed, alone, a, b)


@pytest.mark.parametrize("type", FLOATS)
def test_a_result_does_not_depend_on_which_lanes_are_special(xp, own_functions, type):
    require(xp, dtype := DTYPES[type])
    rng, size = np.random.default_rng(0), 1024

    def mixed():
        ordinary = rng.choice([*spread(dtype, 64), *rng.uniform(-4, 4, 64), 2, -2, 3], size)
        return np.where(rng.random(size) < 0.2, rng.choice(edges(dtype), size), ordinary)

    a, b = mixed().astype(dtype), mixed().astype(dtype)
    x, y = (np.concatenate([np.repeat(v, 16), v]) for v in (a, b))
    for signature in (
        s for s, op in SCALAR_OPS.items() if s.operand == type and op.is_transcendental
    ):
        (result,) = run([signature], [x, y, y, np.zeros(x.size, "int32")], "generic")
        alone, together = result[: 16 * size : 16], result[16 * size :]
        assert_none(wrong(together, alone), signature, together, alone, a, b)


@pytest.fixture
def own_functions(monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "cpu")
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "tanh", "sin", "cos"])
def test_our_own_functions_are_within_two_ulp(xp, own_functions, name):
    x = np.arange(0, 2**32, 16_411).astype("uint32").view("float32")
    x = np.concatenate([x, spread("float32", 50_000), np.linspace(-105, 90, 50_000)], dtype="f")
    if name in ("sin", "cos"):
        x = x[abs(x) < 2**18]  # The driver computes the rest.
    got, want = np.asarray(getattr(xp, name)(xp.asarray(x))), getattr(np, name)(x.astype("d"))
    assert_none(wrong(got, want, 1.5), name, got, want, x)


@pytest.mark.parametrize(
    ("name", "ulps"), [("exp", 1), ("log", 1), ("log1p", 2), ("log2", 2), ("sin", 2), ("cos", 2)]
)
def test_our_own_double_functions_are_as_accurate_as_documented(xp, own_functions, name, ulps):
    require(xp, "float64")
    rng = np.random.default_rng(0)
    anywhere = rng.integers(2**64, size=50_000, dtype="uint64").view("float64")
    near = [rng.uniform(-750, 711, 50_000), rng.uniform(0.4, 2.2, 50_000)]
    x = np.concatenate([anywhere, *near, spread("float64", 10_000), edges("float64")])
    if name in ("sin", "cos"):
        x = np.concatenate([x[abs(x) < 8e6], rng.integers(5_000_000, size=10_000) * (np.pi / 2)])
    got, want = np.asarray(getattr(xp, name)(xp.asarray(x))), precise(name, x)
    assert_none(wrong(got, want, ulps - 0.5), name, got, want, x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["tan", "sinh", "cosh", "asinh", "acosh", "atanh"])
def test_functions_made_from_our_own_are_as_accurate_as_documented(xp, own_functions, name, dtype):
    require(xp, dtype)
    rng, largest = np.random.default_rng(0), np.log(np.finfo(dtype).max)
    near_one = 1 + rng.choice([-1, 1], 20_000) * 2 ** rng.uniform(-53, 0, 20_000)
    poles = rng.integers(100_000, size=10_000) * (np.pi / 2)
    drawn = [rng.uniform(-reach, reach, 50_000) for reach in (2, 30, largest + 2)]
    x = np.concatenate([*drawn, near_one, poles, spread(dtype, 50_000), edges(dtype)], dtype=dtype)
    if name == "tan":
        x = x[abs(x) < 2**18]
    got, want = np.asarray(getattr(xp, name)(xp.asarray(x))), precise(name, x)
    assert_none(wrong(got, want, 3.5 if name == "tan" else 2.5), name, got, want, x)


def test_our_own_log2_of_a_power_of_two_is_exact(xp, own_functions):
    require(xp, "float64")
    powers = np.arange(-1074, 1024)
    np.testing.assert_array_equal(np.asarray(xp.log2(xp.asarray(np.ldexp(1.0, powers)))), powers)


@pytest.mark.parametrize(("dtype", "reach"), [("float32", (-105, 90)), ("float64", (-747, 711))])
def test_our_own_power_is_within_one_ulp_up_to_overflow(xp, own_functions, dtype, reach):
    require(xp, dtype)
    rng = np.random.default_rng(1)
    base = abs(spread(dtype, 100_000))
    if dtype == "float64":
        base[::2] = rng.uniform(0.6, 1.5, base[::2].size)  # Their logarithms need every bit.
    exponent = (rng.uniform(*reach, base.size) / np.log(base)).astype(dtype)
    got = np.asarray(xp.pow(xp.asarray(base), xp.asarray(exponent)))
    want = precise("pow", base, exponent)
    assert_none(wrong(got, want, 0.5), "pow", got, want, base, exponent)


@pytest.mark.parametrize(("dtype", "bits"), [("float32", 24), ("float64", 53)])
def test_our_own_power_is_exact_where_it_can_be(xp, own_functions, dtype, bits):
    require(xp, dtype)
    base, exponent = np.meshgrid(np.arange(-4096, 4097), np.arange(bits + 1))
    fits = abs(base.astype("float64") ** exponent) <= 2**bits
    got = xp.pow(*(xp.asarray(x[fits].astype(dtype)) for x in (base, exponent)))
    np.testing.assert_array_equal(np.asarray(got), base[fits] ** exponent[fits])


def test_our_own_power_knows_which_large_exponents_are_odd(xp, own_functions):
    require(xp, "float64")
    y = (np.ldexp(1.0, np.arange(50, 55))[:, None] + [-2, -1, -0.5, 0, 1, 2, 3]).ravel()
    np.testing.assert_array_equal(np.asarray((-1.0) ** xp.asarray(y)), (-1.0) ** y)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_integer_division_is_exact_on_both_sides_of_a_multiple(xp, schedule, dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    sizes = rng.integers(limits.min, limits.max + 1, 3000) >> rng.integers(limits.bits, size=3000)
    b = np.concatenate([sizes, np.arange(-128, 128), [limits.min, limits.max]]).astype(dtype)
    ends = np.array([limits.min, limits.max, limits.max // 3, 0], dtype)[:, None]
    multiples = ends // b * b
    a = np.concatenate(
        [multiples - 1, multiples, multiples + 1, np.broadcast_to(ends, (4, b.size))]
    )
    for name in ("floor_divide", "remainder"):
        got = getattr(xp, name)(xp.asarray(a), xp.asarray(b))
        np.testing.assert_array_equal(np.asarray(got), getattr(np, name)(a, b))


def test_exp_is_finite_right_up_to_overflow(xp, schedule):
    require(xp, "float64")
    x = np.log(np.finfo("float64").max) - np.geomspace(1e-12, 1, 100)
    got, want = np.asarray(xp.exp(xp.asarray(x))), precise("exp", x)
    assert_none(wrong(got, want, 5), "exp", got, want, x)

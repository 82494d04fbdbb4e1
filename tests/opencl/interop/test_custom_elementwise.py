import numpy as np
import pytest

import xpdispatch

X = np.random.default_rng(0).normal(0, 15, (7, 37)).astype("float32")
SOFTPLUS = "x > 20 ? x : log1p(exp(x))"


def test_it_fuses_into_a_reduction_in_either_tier(xp, same, schedule, tier):
    softplus, x = xp.elementwise(SOFTPLUS, ["x"], name="softplus"), xp.asarray(X)
    with xpdispatch.profile() as counts:
        same(xp.sum(softplus(2 * x) + 1, axis=1), (np.logaddexp(0, 2 * X) + 1).sum(1), 1e-6)
    assert counts.launches == 1
    assert "softplus" in str(counts)


def test_it_fuses_onto_a_product(xp, same, specialised):
    leaky, whole = xp.elementwise("x > 0 ? x : x / 4", ["x"]), X.round()
    x = xp.asarray(whole)
    with xpdispatch.profile() as counts:
        same(leaky(x @ x.T), np.maximum(whole @ whole.T, whole @ whole.T / 4))
    assert counts.launches == 1


def test_statements_broadcasting_and_scalars(xp, same, schedule):
    gcd = xp.elementwise(
        "while (b) { T r = a % b; a = b; b = r; }  // Euclid's }\nreturn a * k;", ["a", "b", "k"]
    )
    a, b = np.arange(1, 41, dtype="int16")[:, None], np.arange(0, 57, 3, dtype="int32")
    same(gcd(xp.asarray(a)[::-1], b, 2), np.gcd(a[::-1], b) * 2)
    with xpdispatch.profile() as counts:
        same(gcd(xp.asarray(a)[::-1], b, 5), np.gcd(a[::-1], b) * 5)
    assert counts.builds == 0


def test_types_of_inputs_and_result(xp, same):
    x, bytes_ = xp.asarray(X), np.array([3, 200, 250], "uint8")
    scaled = xp.elementwise("ldexp(x, n)", {"x": None, "n": xp.int32})
    same(scaled(x, xp.arange(37) % 3), np.ldexp(X, np.arange(37, dtype="int32") % 3))
    same(xp.elementwise("x / 100", ["x"], dtype=bool)(x), X != 0)
    saturated = xp.elementwise("add_sat(a, b) + 1", ["a", "b"])
    same(saturated(xp.asarray(bytes_), 10) // 2, np.array([7, 105, 0], "uint8"))


def test_one_op_on_two_dtypes_in_one_kernel(xp, same):
    third, half = xp.elementwise("x / 3", ["x"]), X.astype("float16")
    same(third(xp.asarray(half)) + third(xp.asarray(X)), half / 3 + X / 3)


def test_defining_it_again_builds_nothing(xp, same):
    for expected in (None, 0):
        with xpdispatch.profile() as counts:
            same(xp.elementwise("-x", ("x",))(xp.asarray(X)), -X)
        assert expected in (None, counts.builds)
    same(xp.elementwise("-x", ["x"])(xp.asarray(X[:0])), X[:0])


def test_a_compile_error_is_raised_at_the_call_against_the_users_lines(xp, same):
    broken = xp.elementwise("T y = x;\nreturn y + missing;", ["x"], name="broken")
    x = xp.asarray(X)
    with pytest.raises(RuntimeError, match=r"(?s)broken: .*x as float32.*broken:2:") as caught:
        broken(x)
    assert "2 | return y + missing;" in str(caught.value)
    with pytest.raises(RuntimeError, match=r"1 \| x \+"):
        xp.elementwise("x +", ["x"])(x)
    same(x + 1, X + 1)


@pytest.mark.parametrize(
    ("code", "inputs", "options", "error"),
    [
        ("x", ["x) { return 0; } float f(float x"], {}, ValueError),
        ("x", ["x\n"], {}, ValueError),
        ("x", ["half"], {}, ValueError),
        ("x", ["T"], {}, ValueError),
        ("x", ["x", "x"], {}, ValueError),
        ("1", [], {}, ValueError),
        ("x", [f"x{i}" for i in range(13)], {}, ValueError),
        ("x", "xy", {}, TypeError),
        ("x", ["x"], {"name": 'a"\n#define x 0'}, ValueError),
        ("x", ["x"], {"dtype": complex}, TypeError),
        ("return x; } float f(float x) { return x;", ["x"], {}, ValueError),
        ("#define v1 0\nx", ["x"], {}, ValueError),
        ("if (x > 0) return x;", ["x"], {}, ValueError),
        ("x += 1; x", ["x"], {}, ValueError),
        (" ", ["x"], {}, ValueError),
        (None, ["x"], {}, TypeError),
    ],
)
def test_bad_definitions(xp, code, inputs, options, error):
    with pytest.raises(error, match=r"^elementwise: "):
        xp.elementwise(code, inputs, **options)


def test_bad_calls(xp):
    add, x = xp.elementwise("a + b", ["a", "b"], name="plus"), xp.asarray(X)
    for arguments, error in [
        ((x,), TypeError),
        ((1, 2), TypeError),
        ((x, 1j), TypeError),
        ((x, x.T), ValueError),
    ]:
        with pytest.raises(error, match=r"^plus: "):
            add(*arguments)

"""Creation, views, basic indexing and assignment, and the errors that bad arguments get."""

import numpy as np
import pytest

import xpdispatch.numpy

HOST = np.arange(3 * 40 * 1 * 50, dtype=np.int32).reshape(3, 40, 1, 50)

INPUTS = {
    "whole": lambda xp, x: x,
    "strided": lambda xp, x: x[:, 1::3, :, 5:-2],
    "reversed": lambda xp, x: x[::-1, :, :, ::-1],
    "broadcast": lambda xp, x: xp.broadcast_to(x[:1, :, :, :1], x.shape),
    "empty": lambda xp, x: x[:, 7:7],
    "pending": lambda xp, x: x * 2 - x[0, ...],
}

CALLS = [
    "xp.reshape(x, (3, -1, 1) if x.size else (0, 5))",
    "xp.reshape(x.T, (x.size,), copy=True)",
    "xp.permute_dims(x, (2, -1, 0, 1))",
    "xp.broadcast_to(x, (2, 3, x.shape[1], 4, x.shape[3]))",
    "xp.expand_dims(x, (0, -2))",
    "xp.squeeze(x, 2)",
    "xp.flip(x)",
    "xp.flip(x, axis=(1, 2))",
    "xp.linalg.diagonal(x[:, :, 0, :], offset=3)",
    "xp.linalg.diagonal(x[:, :, 0, :], offset=-7)",
    "xp.concat([x, x[:1] > 9, x[::-1] * 3])",
    "xp.concat([x[..., i : i + 2] for i in range(30)], axis=-1)",
    "xp.concat([x, x[0, ...]], axis=None)",
    "xp.astype(x, xp.uint8)",
    "x[None, -1, ..., None, -9:-2:2]",
    "x[np.int64(1), np.int8(2) :]",
    "x[5:0:-2, 100:]",
    "x.mT",
]


@pytest.mark.parametrize("given", INPUTS)
@pytest.mark.parametrize("call", CALLS)
def test_rearranging(xp, given, call):
    def result(xp):
        x = INPUTS[given](xp, xp.asarray(HOST))
        return np.asarray(eval(call, {"xp": xp, "np": np, "x": x}))

    np.testing.assert_array_equal(result(xp), result(xpdispatch.numpy), strict=True)


@pytest.mark.parametrize(
    "call",
    [
        "xp.arange(5000)",
        "xp.arange(10, -3000, -7, dtype=xp.int16)",
        "xp.arange(2**64 - 9, 2**64 - 1, 3, dtype=xp.uint64)",
        "xp.arange(0.5, 999.0, 0.25)",
        "xp.arange(5, 2)",
        "xp.full((3, 700), 1 - 2j)",
        "xp.full([2], 50_000_001.0, dtype=xp.float32)",
        "xp.full(4, np.float16(0.1))",
        "xp.full((2, 2), xp.asarray(7, dtype=xp.int8))",
        "xp.full((), True)",
        "xp.asarray(2**63)",
        "xp.asarray([[1, 2.5], [3, 4]])",
        "xp.asarray([xp.arange(3), xp.ones(3, dtype=xp.int64)])",
        "xp.asarray([], dtype=xp.bool)",
        "xp.empty((3, 0))",
    ],
)
def test_creation(xp, call):
    got, want = (eval(call, {"xp": each, "np": np}) for each in (xp, xpdispatch.numpy))
    np.testing.assert_array_equal(np.asarray(got), want, strict=True)


def test_assignment_broadcasts_the_value_and_never_the_target(xp):
    narrow = np.random.default_rng(0).random((784, 10, 1), np.float32)
    wide = xp.zeros((784, 10, 784), dtype=xp.float32)
    wide[...] = xp.asarray(narrow)
    np.testing.assert_array_equal(np.asarray(wide), np.broadcast_to(narrow, wide.shape))
    target = xp.asarray(narrow)
    for statement in ("target[...] = wide", "target += wide"):
        with pytest.raises(ValueError, match=r"\(784, 10, 784\).*\(784, 10, 1\)"):
            exec(statement, {"target": target, "wide": wide})
    np.testing.assert_array_equal(np.asarray(target), narrow)


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("x + x.T", ValueError, r"add.*\(2, 3\) and \(3, 2\)"),
        ("1.5 - x.T * x", ValueError, r"multiply.*\(3, 2\) and \(2, 3\)"),
        ("xp.bitwise_and(x, 1.5)", TypeError, "bitwise_and.*int32 and Python float"),
        ("x + 2**40", OverflowError, "add: 1099511627776 does not fit in int32"),
        ("x ** -1", ValueError, "pow.*int32.*-1"),
        ("x /= 2", TypeError, "divide.*float64.*int32"),
        ("x[0] = 1j", TypeError, "assignment.*1j.*int32"),
        ("xp.broadcast_to(x, (4, 2, 3))[0] = 1", ValueError, "assignment.*read-only"),
        ("xp.add(x, 'one')", TypeError, "add.*str"),
        ("xp.exp({})", TypeError, "exp.*dict.*asarray"),
        ("xp.sum(x, axis=2)", IndexError, "sum.*axis 2.*2"),
        ("xp.sum(x, axis=(0, -2))", ValueError, r"sum.*\(0, -2\)"),
        ("xp.floor(x * 1j)", TypeError, "floor.*complex128"),
        ("x[2]", IndexError, r"2 is out of range for axis 0 of size 2"),
        ("x[0, 0, 0]", IndexError, r"3 axes.*\(2, 3\)"),
        ("x[(None,) * 63]", IndexError, r"\(2, 3\) more than 64 axes"),
        ("xp.expand_dims(x, tuple(range(63)))", ValueError, "expand_dims.*64 axes"),
        ("x[::0]", ValueError, "axis 0.*zero"),
        ("xp.reshape(x, (4, -1))", ValueError, r"reshape.*\(2, 3\).*\(4, -1\)"),
        ("xp.reshape(x.T, (6,), copy=False)", ValueError, "reshape.*copy=False"),
        ("xp.permute_dims(x, (0,))", ValueError, r"permute_dims.*\(0,\).*\(2, 3\)"),
        ("xp.broadcast_to(x, (3,))", ValueError, r"broadcast_to.*\(2, 3\).*\(3,\)"),
        ("xp.squeeze(x, 0)", ValueError, r"squeeze.*0.*\(2, 3\)"),
        ("xp.concat([x, x.T])", ValueError, r"concat.*\(2, 3\) and \(3, 2\)"),
        ("xp.full((2, -1), 0)", ValueError, r"full.*\(2, -1\)"),
        ("xp.full((2**40, 2**40), 0)", ValueError, "full.*too large"),
        ("xp.arange(0, 5, 0)", ValueError, "arange.*step=0"),
        ("xp.empty(3, dtype='U3')", TypeError, "empty.*U3"),
        ("xp.empty(3, device='opencl:99')", ValueError, "empty.*opencl:99"),
        ("xp.empty(3, device='numpy')", ValueError, "empty.*numpy.*to_device"),
        ("bool(x)", ValueError, r"\(2, 3\)"),
    ],
)
def test_bad_input_is_refused_at_the_call_and_changes_nothing(xp, statement, error, message):
    x = xp.asarray([[1, 2, 3], [4, 5, 6]], dtype=xp.int32)
    with pytest.raises(error, match=message):
        exec(statement, {"xp": xp, "x": x})
    assert np.asarray(x).tolist() == [[1, 2, 3], [4, 5, 6]]


def test_without_double_precision(run_python):
    run_python(
        """
        import numpy as np, pytest, xpdispatch.opencl as xp
        whole = xp.arange(1, 5)
        for x in (xp.ones(3), xp.asarray([0.5]), whole / 2, whole * 1.5, xp.sqrt(whole),
                  xp.mean(whole), whole + xp.ones(4, dtype=xp.float32), whole * np.float64(2),
                  whole + xp.astype(whole, xp.uint64), xp.arange(0, 1, 0.5)):
            assert np.asarray(x).dtype == np.float32
        assert np.asarray(whole / 2).tolist() == [0.5, 1, 1.5, 2]
        assert (whole * 1j).dtype == xp.asarray(1j).dtype == xp.complex64
        assert xp.result_type(xp.int64, xp.float32) == xp.float32
        assert "float64" not in xp.__array_namespace_info__().dtypes()
        assert xp.asarray(np.ones(3), dtype=xp.float32).dtype == xp.float32
        for call in (lambda: xp.asarray(np.ones(3)), lambda: xp.ones(3, dtype=xp.float64),
                     lambda: xp.astype(whole, xp.complex128)):
            with pytest.raises(TypeError, match="no double precision"):
                call()
        """,
        XPDISPATCH_OPENCL_DISABLE="fp64",
    )

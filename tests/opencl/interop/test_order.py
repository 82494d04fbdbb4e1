"""An explicit `order=` lays a result out as NumPy does."""

import itertools

import numpy as np
import pytest

import xpdispatch
from tests.opencl.interop.test_numpy_calls import cases

VALUES = np.arange(24.0).reshape(2, 3, 4)
LAYOUTS = ["t", "t.T", "t.transpose(1, 2, 0)", "t.T[::2, ::-1]", "np.broadcast_to(t[0, 0], (2, 4))"]
LAYOUTS += ["t[:1].T", "t[0, 0]", "t[:0].T", "t[0, 0, 0, ...]"]

CALLS = """
x.copy(o); x.astype("float32", o); x.astype(x.dtype, order=o); x.ravel(o); x.flatten(o)
x.astype(x.dtype, order=o, copy=False); x.reshape(-1, order=o); np.reshape(x, (1, -1), order=o)
np.copy(x, o); np.zeros_like(x, order=o); np.full_like(x, 2, "int32", o); np.ones_like(x, order=o)
np.ones_like(x, order=o, shape=(2, 3)); np.asarray(x, order=o, like=x); x.tobytes(o)
np.array(x, order=o, like=x); np.array(x, order=o, ndmin=4, like=x); np.negative(x, order=o)
np.asarray(x, order=o, copy=False, like=x); np.asarray(x, "float32", o, like=x)
np.add(x, x[..., :1], order=o); np.divmod(x, 2, order=o)[1]; np.add(x, x.copy(), order=o)
np.modf(x, order=o)[1]
"""
CREATIONS = """
np.zeros((2, 3), order=o, like=x); np.ones((2, 3), "int8", o, like=x); np.eye(2, 3, order=o, like=x)
np.full((2, 3), 2, order=o, like=x); np.array([[1, 2], [3, 4]], order=o, like=x)
np.asfortranarray(x, like=x); np.ascontiguousarray(x.T, like=x); np.matmul(x, x.mT, order=o)
"""


def outcome(case, layout, order, convert):
    t = convert(VALUES.copy())
    x = eval(layout, {"np": np, "t": t})
    try:
        result = eval(case, {"np": np, "x": x, "o": order})
    except (ValueError, IndexError) as error:
        return type(error)
    if isinstance(result, bytes):
        return result
    strides = [step for step, n in zip(result.strides, result.shape) if n > 1 and result.size]
    return strides, np.shares_memory(result, t), result.dtype, result.tolist()


@pytest.mark.parametrize("case", cases(CALLS))
def test_results_lie_as_numpys_do(xp, case):
    for layout, order in itertools.product(LAYOUTS, "CFAKf"):
        with xpdispatch.fallback("allow" if "modf" in case else "error"):
            got = outcome(case, layout, order, xp.asarray)
        assert got == outcome(case, layout, order, np.asarray), (layout, order)


@pytest.mark.parametrize("case", cases(CREATIONS))
def test_new_arrays(xp, case):
    for order in "CF":
        assert outcome(case, "t", order, xp.asarray) == outcome(case, "t", order, np.asarray)


def test_a_write_to_the_transposes_ravel_reaches_a_fortran_array(xp):
    x = xp.asarray(VALUES).copy("F")
    x.T.ravel()[1] = -1
    assert x[1, 0, 0] == -1


def test_an_unknown_order_is_refused(xp):
    x = xp.ones((2, 2))
    for call in (x.copy, x.ravel, x.tobytes, lambda order: x.astype("int8", order)):
        with pytest.raises(ValueError, match="order is 'Z'"):
            call("Z")

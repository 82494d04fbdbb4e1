import mlx.core as mx
import numpy as np
import pytest

import xpdispatch
from xpdispatch.__main__ import main


@pytest.fixture
def xp():
    with xpdispatch.fallback("error"):
        yield xpdispatch.get_namespace(backend="mlx")


def test_check(capsys):
    assert main(["check", "mlx"]) == 0, capsys.readouterr().out


def test_arrays_and_dtypes_are_mlxs_own(xp):
    x = xp.ones(2, dtype=xp.bool)
    assert type(x) is mx.array and x.dtype == mx.bool_ and xpdispatch.get_namespace(x) is xp
    assert xp.add is mx.add and not hasattr(xp, "complex128")


def test_transfers_keep_double_precision_and_share_no_memory():
    source = np.array([0.1, 0.2])[::-1]
    x = xpdispatch.to_device(source, "mlx")
    source[0] = xpdispatch.to_device(x, "numpy")[1] = 7
    assert x.dtype == mx.float64 and x.tolist() == [0.2, 0.1]
    assert xpdispatch.to_device(x, mx.default_device()) is x


@pytest.mark.parametrize("op", ["asarray", "from_dlpack"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_another_librarys_array_keeps_its_precision(xp, op, dtype):
    source = np.array([0.1, 0.2], dtype)

    class Foreign:
        def __dlpack__(self, **options):
            return source.__dlpack__(**options)

        def __dlpack_device__(self):
            return source.__dlpack_device__()

    for given in source, Foreign():
        x = getattr(xp, op)(given)
        assert x.dtype == getattr(mx, dtype) and x.tolist() == source.tolist()


def test_complex_expm1_near_zero_and_far_from_it(xp):
    z = np.array([1e-6 + 1e-6j, 0.9 - 3j, -20 + 2j, -180, -300 + 1j, -np.inf, 100 + 1j], "F")
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(np.array(xp.expm1(mx.array(z))), np.expm1(z), rtol=1e-6)


def test_evaluate_computes(xp):
    x = xp.arange(2**20) + 1
    before = mx.get_active_memory()
    xpdispatch.evaluate({"x": x})
    assert mx.get_active_memory() - before > x.nbytes / 2


def test_at_checks_its_indices_unless_they_are_traced(xp):
    def bumped(x, index):
        return xp.at(x)[index].add(1)

    assert mx.compile(bumped)(xp.zeros(3), xp.asarray([2, 2])).tolist() == [0, 0, 2]
    with pytest.raises(IndexError):
        bumped(xp.zeros(3), xp.asarray([3]))


def test_bad_input_is_refused(xp):
    with pytest.raises(ValueError, match=r"^zeros: the device is 'opencl'"):
        xp.zeros(2, device="opencl")
    with pytest.raises(ValueError, match="one device"):
        xpdispatch.to_device(np.ones(1), "mlx:gpu")


def test_bfloat16_moves_both_ways():
    x = mx.array([1.5, -3e38], mx.bfloat16)
    host = xpdispatch.to_device(x, "numpy")
    assert (host.dtype.name, host.tolist()) == ("bfloat16", x.tolist())
    assert xpdispatch.to_device(host, "mlx").tolist() == x.tolist()

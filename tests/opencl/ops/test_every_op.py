"""Every op against the NumPy backend, past one work-group, on each layout of its input."""

import operator

import numpy as np
import pytest

import xpdispatch
from xpdispatch._cli.check.compare import difference, leaves, reference
from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import CALLS
from xpdispatch.plugin import OPS, resolve_device

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LAYOUTS = ("dense", "strided", "transposed", "reversed", "broadcast", "empty", "0-d")
MAY_BE_VIEWS = """asarray broadcast_arrays broadcast_to conj expand_dims flip from_dlpack imag
    linalg.diagonal linalg.matrix_transpose matrix_transpose moveaxis permute_dims real reshape
    squeeze transpose unstack"""
UNLIKE_AT_0D = "argsort fft.fftshift fft.ifftshift linalg.matrix_rank poly roots trim_zeros"
"""The standard gives these no meaning for a 0-d array, and NumPy's is not ours or has changed."""


def test_one_number_is_a_polynomial_as_in_the_newest_numpy(xp):
    two = xp.asarray(2, dtype=xp.float32)
    assert (xp.poly(two).tolist(), xp.roots(two).tolist()) == ([1, -2], [])


def check(call, inputs):
    """Compare one call, and check that its results are not its arguments' memory."""
    try:
        expected, operands = reference(call, inputs)
    except (ValueError, TypeError, IndexError):
        assert inputs.layout == "0-d" or (inputs.layout == "empty" and OPS[call.op].is_composite)
        with pytest.raises((ValueError, TypeError, IndexError), match=call.op.rpartition(".")[2]):
            call(inputs)
        return
    assert difference(call, inputs) is None
    is_view_in_numpy = any(np.may_share_memory(y, x) for y in expected for x in operands)
    if call.op not in MAY_BE_VIEWS.split() and not (OPS[call.op].is_composite and is_view_in_numpy):
        for result in leaves(call(inputs)):
            if isinstance(result, inputs.xp.Array):
                assert not any(np.may_share_memory(result, x) for x in inputs.made)


@pytest.mark.parametrize("name", sorted(CALLS))
def test_matches_numpy_on_every_layout(xp, monkeypatch, name):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    policy = (
        "allow"
        if name in ("linalg.eig", "linalg.eigvals", "roots") or OPS[name].needs_host
        else "error"
    )
    device, call = resolve_device("test", "opencl"), CALLS[name][0]
    dtype = next(t for t in ("float32", "int32", "complex64", "bool") if t[0] in call.kinds)
    for layout in LAYOUTS[: -1 if name in UNLIKE_AT_0D.split() else None]:
        try:
            with xpdispatch.fallback(policy):
                check(call, Inputs(device, dtype, layout))
        except BaseException as error:
            error.add_note(f"on {layout} input")
            raise


def test_an_error_names_the_op_that_was_called(xp):
    z = xp.ones(3, dtype=xp.complex64)
    for name, args, options in [
        ("zeros", [2], {"dtype": "q7"}),
        ("ones_like", [z], {"device": "opencl:99"}),
        ("nanmax", [z.real[:0]], {}),
        ("repeat", [z, 2**62], {}),
        ("linalg.eig", [z], {}),
    ]:
        error = pytest.raises((TypeError, ValueError), match=f"^{name}: [^:]* ")
        with xpdispatch.fallback("allow"), error:
            operator.attrgetter(name)(xp)(*args, **options)

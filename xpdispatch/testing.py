"""For testing a library on every backend. Importing this module needs pytest.

from xpdispatch.testing import assert_close, xp

def test_softmax(xp):
    assert_close(softmax(xp.zeros(4)), xp.full(4, 0.25))
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

from xpdispatch._core.dispatch import namespace, use_device
from xpdispatch._core.owners import backend_of
from xpdispatch._core.placement import resolve_device
from xpdispatch._plugins.discovery import backend_names, load_backend
from xpdispatch.ops.dtypes import dtype_kind, float_limits, working_dtype
from xpdispatch.typing import Namespace

__all__ = ["assert_close", "xp"]


_CHOSEN = os.environ.get("XPDISPATCH_TEST_BACKENDS", "").replace(",", " ").split()


@pytest.fixture(params=_CHOSEN or backend_names())
def xp(request: pytest.FixtureRequest) -> Iterator[Namespace]:
    """Each installed backend's namespace. One that lacks its library or a device is skipped.

    `XPDISPATCH_TEST_BACKENDS` chooses backends or devices instead, and none of those is skipped.
    """
    if _CHOSEN:
        with use_device(resolve_device("XPDISPATCH_TEST_BACKENDS", request.param)) as chosen:
            yield chosen
        return
    try:
        backend = load_backend(request.param)
    except ImportError as error:
        pytest.skip(str(error))
    if not backend.devices():
        pytest.skip(f"{request.param} has no usable device; `xpdispatch doctor` says why.")
    yield namespace(request.param)


def assert_close(actual: Any, expected: Any, *, rtol: float | None = None, atol: float = 0) -> None:
    """Assert that two arrays have the same device, dtype and shape, and nearly the same values.

    Each element must be within `atol + rtol * abs(expected)`, and NaN matches NaN. By default
    `rtol` is the square root of the dtype's epsilon, and integers and bools must be equal.
    """
    __tracebackhide__ = True
    backend, wanted = backend_of(actual), backend_of(expected)
    if wanted is None:
        raise TypeError(
            f"assert_close: expected is a {type(expected).__name__}. Make it an array with "
            "xp.asarray, which also says what namespace and dtype are due."
        )
    if backend is not wanted:
        found = f"of {backend.name}" if backend else f"none, but a {type(actual).__name__}"
        raise AssertionError(f"Expected an array of {wanted.name}; the actual one is {found}.")
    if (device := wanted.device_of(actual)) != (due := wanted.device_of(expected)):
        raise AssertionError(f"Expected an array on {due}; the actual one is on {device}.")
    if actual.dtype != expected.dtype:
        raise AssertionError(f"Expected dtype {expected.dtype}, got {actual.dtype}.")
    # A lazy array may know its shape only once it is computed.
    got, want = np.asarray(wanted.to_numpy(actual)), np.asarray(wanted.to_numpy(expected))
    if got.shape != want.shape:
        raise AssertionError(f"Expected shape {want.shape}, got {got.shape}.")
    if dtype_kind(want.dtype) in "fc":
        rtol = float(float_limits(want.dtype).eps) ** 0.5 if rtol is None else rtol
    if rtol or atol:
        got, want = (x.astype(working_dtype(x.dtype), copy=False) for x in (got, want))
        np.testing.assert_allclose(got, want, rtol or 0, atol)
    else:
        np.testing.assert_array_equal(got, want)

import ctypes
import gc
import itertools

import numpy as np
import pytest

import xpdispatch
import xpdispatch.plugin
from xpdispatch.backends.opencl.interop import capsules

DTYPES = [*xpdispatch.plugin.STANDARD_DTYPES, "float16"]
VALUES = np.arange(24).reshape(2, 3, 4)


class Producer:
    """Another library's array, as far as a consumer can tell."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class LegacyProducer(Producer):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_goes_both_ways(xp, same, dtype):
    host = VALUES.astype(dtype)[:, ::-1, 1:]
    x = xp.from_dlpack(host)
    same(x, host)
    same(xp.from_dlpack(Producer(x)), host)
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), host, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1, 1)])
def test_small_shapes(xp, same, shape):
    host = np.full(shape, 7, "int32")
    x = xp.from_dlpack(host)
    same(xp.from_dlpack(Producer(x), copy=False), host)
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), host, strict=True)


@pytest.mark.parametrize(
    ("copy", "version", "device"),
    list(itertools.product([None, True, False], [None, (0, 8), (1, 0), (2, 0)], [None, (1, 0)])),
)
def test_capsule_says_what_was_done(xp, copy, version, device):
    x = xp.asarray(VALUES)
    arguments = {"copy": copy, "max_version": version, "dl_device": device}
    if device and copy is False:
        with pytest.raises(BufferError, match="copy=False"):
            x.__dlpack__(**arguments)
        return
    with xpdispatch.profile() as counts:
        capsule = x.__dlpack__(**arguments)
    tensor, header = capsules._open(capsule)
    assert (tensor.device_type, tensor.device_id) == (device or (4, int(x.device.id)))
    assert tensor.shape[: tensor.ndim] == [2, 3, 4]
    assert counts.downloads == bool(device)
    assert (header is not None) == (version is not None and version[0] >= 1)
    assert header is None or header.flags == (2 if copy or device else 0)


def test_data_is_the_cl_mem_and_a_view_is_an_offset(xp):
    x = xp.asarray(VALUES.astype("int16"))
    capsule = x[1, ::-1].__dlpack__()
    tensor, _ = capsules._open(capsule)
    assert tensor.data == xp.to_pyopencl(x).base_data.int_ptr
    assert (tensor.byte_offset, tensor.strides[:2]) == (2 * 20, [-4, 1])


@pytest.mark.parametrize("wrap", [lambda x: x, Producer, LegacyProducer])
def test_import_shares_memory_unless_told_to_copy(xp, same, wrap):
    x = xp.arange(6) * 2
    shared = xp.from_dlpack(wrap(x[::-2]), device=x.device, copy=False)
    copied = xp.from_dlpack(wrap(x[::-2]), copy=True)
    shared[0] = -1
    x[1] = -2
    same(x, np.array([0, -2, 4, 6, 8, -1]))
    same(shared, np.array([-1, 6, -2]))
    same(copied, np.array([10, 6, 2]))


def test_our_own_arrays_stay_lazy(xp):
    x = xp.asarray(VALUES) + 1
    with xpdispatch.profile() as counts:
        xp.from_dlpack(x) + 1
    assert counts.launches == 0


def test_a_broadcast_view_is_read_only(xp, same):
    x = xp.broadcast_to(xp.arange(3), (2, 3))
    assert capsules.read(x.__dlpack__(max_version=(1, 0))).is_read_only
    same(xp.from_dlpack(LegacyProducer(x)), np.tile(np.arange(3), (2, 1)))
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__(copy=False)


def test_a_capsule_keeps_the_memory_until_it_is_deleted(xp):
    gc.collect()
    before = xp.memory_info().in_use
    capsule = xp.asarray(np.zeros(4096, "uint8")).__dlpack__(max_version=(1, 0))
    assert xp.memory_info().in_use == before + 4096
    _, header = capsules._open(capsule)
    # What a consumer written in C does: rename the capsule, and later call the deleter.
    ctypes.pythonapi.PyCapsule_SetName(ctypes.py_object(capsule), b"used_dltensor_versioned")
    del capsule
    assert xp.memory_info().in_use == before + 4096
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(header.deleter)(ctypes.addressof(header))
    assert xp.memory_info().in_use == before


def test_a_refused_capsule_leaves_the_consumers_error_alone(xp):
    with pytest.raises((BufferError, RuntimeError), match="Unsupported device"):
        np.from_dlpack(LegacyProducer(xp.ones(3)))


def test_every_numpy_refuses_to_share_with_the_standards_error(xp):
    with pytest.raises(BufferError):
        np.from_dlpack(xp.ones(3))


def test_capsules_alive_at_exit(run_python):
    result = run_python("import xpdispatch.opencl as xp; kept = xp.empty(3).__dlpack__()")
    assert result.stderr == ""


def test_bad_input(xp):
    x = xp.ones(3)
    with pytest.raises(BufferError, match="from_dlpack: copy=False"):
        xp.from_dlpack(VALUES, copy=False)
    with pytest.raises(AttributeError, match="from_dlpack: a list"):
        xp.from_dlpack([1])
    with pytest.raises(ValueError, match=r"from_dlpack: .*not an OpenCL device"):
        xp.from_dlpack(x, device="numpy")
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(stream=1)
    for device in [(2, 0), (4, 99)]:
        with pytest.raises(BufferError, match="dl_device"):
            x.__dlpack__(dl_device=device)

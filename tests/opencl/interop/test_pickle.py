import copy
import pickle
import pickletools

import numpy as np
import pytest

import xpdispatch

VALUES = np.arange(6).reshape(2, 3)

# `xp.asarray([[1, -2]], dtype=xp.int16)` on the GPU opencl:7. It must load for ever.
FORMAT_2 = (
    b"\x80\x03cxpdispatch.backends.opencl.pickled\nload\n(K\x02X\x03\x00\x00\x00<i2K\x01K\x02\x86"
    b"K\x07X\x03\x00\x00\x00gpuC\x04\x01\x00\xfe\xfftR."
)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_round_trip(xp, same, protocol):
    hosts = [VALUES.astype(dtype).T for dtype in ("bool", "uint8", "float16", "complex64")]
    hosts += [np.array(-0.0), np.empty((0, 3), "int8")]
    same(pickle.loads(pickle.dumps([*map(xp.asarray, hosts)], protocol)), hosts)


def test_equal_arrays_give_equal_bytes(xp):
    x = xp.asarray(VALUES)
    equal = [xp.asarray(VALUES.T).T, x + 0, xp.arange(12)[:6].reshape(2, 3), x.copy()]
    assert {pickle.dumps([x, each]) for each in equal} == {pickle.dumps([x + 0, x + 0])}
    assert pickle.dumps(x) != pickle.dumps(x + 1)


def test_the_stored_sample_loads_where_its_device_is_missing(xp, same):
    same(pickle.loads(FORMAT_2), np.array([[1, -2]], "int16"))
    with pytest.raises(ValueError, match="4 bytes are not int32"):
        pickle.loads(FORMAT_2.replace(b"<i2", b"<i4"))


def test_what_is_written_is_the_stored_sample(xp):
    x = xp.asarray([[1, -2]], dtype=xp.int16)
    device = b"K%cX%c\0\0\0%s" % (int(x.device.id), len(x.device.kind), x.device.kind.encode())
    expected = FORMAT_2.replace(b"K\x07X\x03\0\0\0gpu", device)
    assert pickletools.optimize(pickle.dumps(x, 3)) == expected


def test_a_later_format_is_refused(xp):
    with pytest.raises(ValueError, match=r"format 3.*Upgrade"):
        pickle.loads(FORMAT_2.replace(b"(K\x02", b"(K\x03"))


@pytest.mark.parametrize("missing", ["driver", "pyopencl"])
def test_without_opencl_an_array_loads_as_an_ndarray(run_python, tmp_path, missing):
    program = f"""
        import pickle, sys
        if {missing == "pyopencl"}:
            sys.modules["pyopencl"] = None
        x = pickle.loads({FORMAT_2!r})
        x[0, 0] += 1
        print(repr(x))
    """
    unset = dict.fromkeys(["OCL_ICD_FILENAMES", "XPDISPATCH_DEVICE"])
    result = run_python(program, OCL_ICD_VENDORS=tmp_path, **unset)
    assert result.stdout == "array([[ 2, -2]], dtype=int16)\n"
    assert "loaded as a NumPy array" in result.stderr


def test_doubles_load_whole_beside_a_device_without_them(xp, run_python):
    saved = [xp.asarray([1e300]), xp.asarray([0.1j]), xp.asarray([0.5], dtype=xp.float32)]
    program = f"""
        import pickle
        for x in pickle.loads({pickle.dumps(saved)!r}):
            print(type(x).__name__, x.dtype, x.tolist())
    """
    result = run_python(program, XPDISPATCH_OPENCL_DISABLE="fp64")
    loaded = ["ndarray float64 [1e+300]", "ndarray complex128 [0.1j]", "Array float32 [0.5]"]
    assert result.stdout.splitlines() == loaded
    assert "float64 is loaded as a NumPy array" in result.stderr


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_independent_and_made_on_the_device(xp, same, duplicate):
    x = xp.asarray(VALUES)
    with xpdispatch.profile() as counts:
        y = duplicate(x[:, 1:])
        x[0, 1], y[1, 1] = -1, -2
    assert counts.downloads == counts.uploads == 0
    same(x, np.array([[0, -1, 2], [3, 4, 5]]))
    same(y, np.array([[1, 2], [4, -2]]))

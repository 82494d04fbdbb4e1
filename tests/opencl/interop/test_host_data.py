"""Uploads, single elements and text: what passes between an array and Python."""

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.runtime import get_context

VALUES = np.arange(12.0).reshape(3, 4)


def test_awkward_ndarrays_upload_correctly(xp, same, tmp_path):
    VALUES.tofile(tmp_path / "values")
    for host in [
        np.asfortranarray(VALUES),
        VALUES[::-1, ::-1].copy()[::-1, ::-1],
        np.frombuffer(VALUES.tobytes()).reshape(3, 4),
        np.frombuffer(b"\0" + VALUES.tobytes(), offset=1).reshape(3, 4),
        np.memmap(tmp_path / "values", "float64", "r", shape=(3, 4)),
        VALUES.astype(">f8"),
    ]:
        same(xp.asarray(host), VALUES)
        same(xpdispatch.to_device(host, "opencl"), VALUES)
        same(host + xp.zeros(4), VALUES)
        same(np.concatenate([xp.zeros((0, 4)), host]), VALUES)
    same(xp.arange(5)[np.array([4, 1], ">i4")], np.array([4, 1]))


@pytest.mark.parametrize(
    ("value", "error", "word"),
    [
        (np.array([1, None]), TypeError, "object"),
        ([1, None], TypeError, "object"),
        (np.array(["a", "b"]), TypeError, "str"),
        (["a", "b"], TypeError, "str"),
        ([np.ma.array([1, 2], mask=[0, 1])], TypeError, "masked"),
        ([[1], [2, 3]], ValueError, "ragged"),
    ],
)
def test_what_is_no_array_of_numbers_is_refused_by_name(xp, value, error, word):
    x = xp.ones(2)
    for call in (xp.asarray, x.__add__, lambda v: np.add(v, x), lambda v: np.vstack([x, v])):
        with pytest.raises(error, match=word):
            call(value)


def test_two_devices(run_python):
    program = """
        import pickle, numpy as np, pytest, xpdispatch, xpdispatch.opencl as xp

        a, b = (xp.asarray([1.0, 2.0], device=f"opencl:{i}") for i in (0, 1))
        source = "kernel void f(global int *a, global int *b) {}"
        for call in (
            xp.add, np.add, np.dot, np.kron, xp.Array.__setitem__, lambda a, b: a.fill(b[0]),
            lambda a, b: np.add(a, a, out=b), lambda a, b: np.stack([a, b]),
            xp.elementwise("a + b", ["a", "b"]),
            lambda a, b: xp.kernel(source, "f")(a, b, global_size=1),
        ):
            arguments = (a, ..., b) if call is xp.Array.__setitem__ else (a, b)
            with pytest.raises(ValueError, match="opencl:. and opencl:.*to_device"):
                call(*arguments)

        assert b.__dlpack_device__() == (4, 1)
        assert xp.from_dlpack(b).device == xp.from_pyopencl(xp.to_pyopencl(b)).device == b.device
        moved = xp.from_dlpack(a, device=b.device)
        assert moved.device == b.device and moved.tolist() == [1, 2]
        with pytest.raises(BufferError):
            xp.from_dlpack(a, device=b.device, copy=False)
        a.__dlpack__(dl_device=(4, 1))

        assert pickle.loads(pickle.dumps(b)).device == b.device
        with xpdispatch.use_device("opencl:0"):
            assert pickle.loads(pickle.dumps(b)).device == a.device
    """
    run_python(program, POCL_DEVICES="pthread basic", XPDISPATCH_DEVICE=None)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "complex128"])
def test_single_elements_take_no_kernel_each(xp, same, dtype):
    host = np.zeros((50, 3), dtype)
    x = xp.asarray(host)
    with xpdispatch.profile() as counts:
        for i in range(50):
            x[i, -1] = host[i, -1] = i
            x.T[0, i] = host.T[0, i] = np.float32(i / 3)
        xpdispatch.evaluate(x)
        written = counts.launches
        assert [x[i, 0].item() for i in range(50)] == host[:, 0].tolist()
    traits = get_context(None).traits
    early = 4 if traits.schedule == "gpu" else 0  # A GPU starts on steps that nothing waits for.
    assert written <= (1 + early if traits.shares_launches else 20)
    assert counts.launches <= written + early
    assert counts.bytes_downloaded == 50 * host.itemsize
    same(x, host)


def test_writing_an_element_respects_pending_and_queued_work(xp, same):
    def program(x):
        readers = [x[1] + 0, x[2:] * 2]
        x[1] = x[2] = -1
        x[0] = x[3]
        x[3] = -2
        readers += [x.sum(), x.cumsum(), x.copy()]
        x[3] = -3
        x[:2] = 7
        x[1] = -4
        return [x, *readers]

    same(program(xp.asarray(VALUES[1])), program(VALUES[1].copy()))
    big = xp.asarray(np.ones(1 << 20, "int32"))
    queued = big.cumsum()
    big[-1] = 5
    assert (int(queued[-1]), int(big[-1])) == (1 << 20, 5)
    with pytest.raises(OverflowError, match="assignment"):
        big[0] = 2**40


def test_repr(xp):
    device = f"device='{xp.empty(0).device}'"
    assert (
        repr(xp.asarray([1.5, 2], dtype=xp.float32))
        == f"Array([1.5, 2. ], dtype=float32, {device})"
    )
    assert repr(xp.asarray(True)) == f"Array(True, dtype=bool, {device})"
    assert repr(xp.empty((0, 2))) == f"Array([], shape=(0, 2), dtype=float64, {device})"
    assert repr(xp.arange(2000)).endswith(f"1999],\n      shape=(2000,), dtype=int64, {device})")


@pytest.mark.parametrize("shape", [(), (3, 2), (5000,), (7, 1, 300), (40, 6, 9), (4,) * 6])
def test_str_is_numpys_and_downloads_only_what_it_shows(xp, shape):
    host = np.random.default_rng(0).normal(size=shape).astype("float32")
    x = xp.asarray(host)
    with xpdispatch.profile() as counts:
        assert str(x.T) == str(host.T)
    assert f"{x}" == f"{host}"
    assert counts.bytes_downloaded == 4 * np.prod([min(n, 6) for n in shape])
    with np.printoptions(edgeitems=1, threshold=3, precision=2):
        assert str(x) == str(host)


def test_format(xp):
    assert f"{xp.asarray(VALUES).mean():6.2f}|{xp.asarray(7):03d}" == "  5.50|007"
    with pytest.raises(TypeError, match=r"format: .*shape \(2,\)"):
        f"{xp.ones(2):.2f}"


def test_a_mask_is_never_dropped(xp):
    x, masked = xp.ones(2), np.ma.array([True, True], mask=[0, 1])
    for call in (
        lambda: xpdispatch.to_device(masked, "opencl"),
        lambda: xpdispatch.to_device({"data": [masked]}, "opencl"),
        lambda: xp.asarray(masked),
        lambda: xp.add(x, masked),
        lambda: np.vstack([x, masked]),
        lambda: x[masked],
        lambda: x.__setitem__(masked, xp.ones(2)),
    ):
        with pytest.raises(TypeError, match="masked"):
            call()
    assert xpdispatch.to_device(masked, "numpy") is masked

import gc

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import xpdispatch


def put(shared, values):
    """Write a whole buffer from a queue that xpdispatch does not know."""
    cl.enqueue_copy(cl.CommandQueue(shared.context), shared.base_data, np.asarray(values))


def get(shared):
    """Read it likewise."""
    host = np.empty(shared.shape, shared.dtype)
    cl.enqueue_copy(cl.CommandQueue(shared.context), host, shared.base_data)
    return host


def test_export_finishes_pending_work_and_moves_no_data(xp):
    x = xp.arange(5) * 2
    x[1] = 7
    with xpdispatch.profile() as counts:
        shared = xp.to_pyopencl(x)
    assert counts.downloads == counts.uploads == 0
    assert get(shared).tolist() == [0, 7, 4, 6, 8]


def test_readers_never_see_a_later_outside_write(xp, same):
    host = np.arange(4.0, dtype="float32").reshape(2, 2)
    x = xp.asarray(host)
    readers = [lambda a: a + 1, lambda a: a.copy(), lambda a: a[1] * 2, lambda a: a @ a]
    before = [read(x) for read in readers]
    shared = xp.to_pyopencl(x)
    after = [read(x) for read in readers]
    put(shared, -host)
    same(before + after, [read(host) for read in readers] * 2)
    same(x, -host)


def test_writes_go_in_place_at_once(xp):
    host = np.arange(6)
    x = xp.asarray(host)
    earlier_view = x[:2]
    shared = xp.to_pyopencl(x)
    for a, view in ((x, earlier_view), (host, host[:2])):
        a += 1
        view *= 3
        a[...] = a[::-1]
        a[3] = -5
    assert get(shared).tolist() == host.tolist()
    order = np.array([5, 3, 1, 0, 2, 4])
    x[order], host[order] = x, host.copy()
    assert get(shared).tolist() == host.tolist()


def test_exported_memory_outlives_the_array_and_is_never_pooled(xp):
    shared = xp.to_pyopencl(xp.asarray(np.full(1024, 3, "int32")))[10:]
    gc.collect()
    for _ in range(3):
        xp.asarray(np.zeros(1024, "int32"))
    assert (shared.get() == 3).all()
    before = xp.memory_info()
    del shared
    after = xp.memory_info()
    assert (after.in_use, after.pooled) == (before.in_use - 4096, before.pooled)


def test_views_keep_their_strides(xp, same):
    host = np.arange(24, dtype="float32").reshape(4, 6)
    x = xp.asarray(host)
    shared = xp.to_pyopencl(x[::-2, 1::2].T)
    assert (shared.shape, shared.strides, shared.offset) == ((3, 2), (8, -48), 76)
    same(xp.from_pyopencl(shared), host[::-2, 1::2].T)
    assert xp.to_pyopencl(x[:, None]).flags.c_contiguous
    same(xp.from_pyopencl(xp.to_pyopencl(x[:0])), host[:0])


def test_import_from_pyopencl_shares_memory(xp, same):
    host = np.arange(12, dtype="int32").reshape(3, 4)
    queue = cl.CommandQueue(xp.to_pyopencl(xp.empty(1)).context)
    theirs = cla.to_device(queue, host)
    x = xp.from_pyopencl(theirs[1:, ::2])
    x += 100
    host[1:, ::2] += 100
    assert (theirs.get() == host).all()
    theirs.set(-host)
    del theirs
    same(x, -host[1:, ::2])
    same(xp.from_pyopencl(cla.empty(queue, (0, 2), "int8")), np.empty((0, 2), "int8"))


def test_what_cannot_be_shared_is_refused(xp):
    queue = xp.to_pyopencl(xp.empty(1)).queue
    foreign = cla.empty(cl.CommandQueue(cl.Context([queue.device])), 3, "float32")
    data = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 16)
    read_only = cl.Buffer(queue.context, cl.mem_flags.READ_ONLY, 16)
    for array, reason in [
        (foreign, r"context that is not xpdispatch's.*to_pyopencl"),
        (cla.Array(queue, 5, "int32", data=data), "elements 0 to 4 of a buffer that holds 4"),
        (cla.Array(queue, 2, "int32", data=data, offset=2), "aligned"),
        (cla.Array(queue, 2, "int32", data=read_only), "flags"),
    ]:
        with pytest.raises(ValueError, match=f"from_pyopencl: .*{reason}"):
            xp.from_pyopencl(array)
    with pytest.raises(TypeError, match="from_pyopencl: got a ndarray"):
        xp.from_pyopencl(np.ones(2))
    with pytest.raises(TypeError, match="to_pyopencl: expected an OpenCL array"):
        xp.to_pyopencl(np.ones(2))


def test_export_raises_a_deferred_error(xp):
    with pytest.raises(IndexError):
        xp.to_pyopencl(xp.arange(3)[xp.asarray([5])])


@pytest.mark.parametrize("view", ["x[2:]", "x.T", "x[::-1, 1::2]", "x[:, 3]"])
def test_index_arrays_on_a_view_of_exported_memory(xp, view):
    host = np.arange(42, dtype=np.int32).reshape(6, 7)
    x = xp.asarray(host)
    shared = xp.to_pyopencl(x)
    part, want = eval(view, {"x": x}), eval(view, {"x": host})
    rows = np.array([3, 0, 2])
    along = rows.reshape(-1, *[1] * (want.ndim - 1))
    results = [
        (part[xp.asarray(rows)], want[rows]),
        (part[part % 3 == 0], want[want % 3 == 0]),
        (xp.take(part, rows, axis=0), want[rows]),
        (xp.take_along_axis(part, along, axis=0), want[rows]),
    ]
    shared.set(np.zeros_like(host))
    for got, wanted in results:
        np.testing.assert_array_equal(np.asarray(got), wanted, strict=True)

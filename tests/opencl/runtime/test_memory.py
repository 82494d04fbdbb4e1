import gc
import struct
import weakref

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.runtime import empty_cache, get_context, memory_info

MIB = 1024**2


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "uint64", "complex128"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (5, 7), (70_001,)])
def test_round_trip(context, dtype, shape):
    values = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    values.flags.writeable = False
    result = np.empty_like(values)
    context.download(context.upload(values), result)
    np.testing.assert_array_equal(result, values, strict=True)


def test_download_from_an_offset_and_never_past_the_end(context):
    buffer, result = context.upload(np.arange(10, dtype="i4")), np.empty(3, "i4")
    context.download(buffer, result, 28)
    assert result.tolist() == [7, 8, 9]
    with pytest.raises(ValueError, match="32:44 of only 40"):
        context.download(buffer, result, 32)


def test_strided_arrays_are_refused_rather_than_misread(context):
    with pytest.raises(TypeError, match="C-contiguous"):
        context.upload(np.zeros((4, 6)).T)


def test_copy(context):
    target, result = context.upload(np.zeros(4, "i4")), np.empty(4, "i4")
    context.copy(target, context.constant(struct.pack("4i", 1, 2, 3, 4)), 12)
    context.copy(target, context.allocate(0), 0)
    context.download(target, result)
    assert result.tolist() == [1, 2, 3, 0]
    with pytest.raises(ValueError, match="20 bytes"):
        context.copy(target, context.allocate(64), 20)


@pytest.mark.parametrize("n", [1000, 300_000])
def test_uploads_keep_their_values_while_blocks_are_reused_under_queued_kernels(context, axpy, n):
    host, total = np.zeros(n, "i4"), context.upload(np.zeros(n, "i4"))
    for step in range(100):
        host[:] = step
        x = context.upload(host)
        host[:] = -1
        axpy.launch("axpy", (n,), None, (total, x, total, struct.pack("i", 1)))
        del x
    context.download(total, host)
    assert (host == sum(range(100))).all()


def test_an_upload_does_not_hold_on_to_the_array(context):
    array = np.zeros(MIB, "u1")
    alive = weakref.ref(array)
    buffer = context.upload(array)
    del array
    assert alive() is None and buffer.nbytes == MIB


def test_transfers_are_counted_and_constants_are_not(context):
    with xpdispatch.profile() as counts:
        context.constant(b"table")
        context.download(context.upload(np.zeros(10)), np.empty(4))
    assert (counts.uploads, counts.bytes_uploaded) == (1, 80)
    assert (counts.downloads, counts.bytes_downloaded) == (1, 32)


def test_a_dropped_buffer_serves_the_next_of_a_nearby_size(context):
    first = context.allocate(MIB - 5)
    handle = first.handle
    assert context.allocate(MIB).handle is not handle
    del first
    assert context.allocate(MIB - 900).handle is handle
    assert context.pool.info()[:3] == (0, 2 * MIB, 2 * MIB)


def test_size_classes_waste_at_most_an_eighth(context):
    for nbytes in [0, 1, 256, 257, 4096, 4097, 8191, 8192, 8193, 10**6, MIB + 1]:
        assert nbytes <= context.allocate(nbytes).handle.size <= max(nbytes + 256, nbytes * 1.125)


def test_the_garbage_collector_returns_buffers(context):
    cycle = [context.allocate(MIB)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert context.pool.info()[:2] == (0, MIB)


def test_a_detached_buffer_is_never_reused(context):
    buffer = context.allocate(MIB)
    handle = buffer.handle
    buffer.detach()
    del buffer
    assert context.pool.info()[:2] == (0, 0)
    assert context.allocate(MIB).handle is not handle


def test_the_pool_is_capped_and_frees_nothing_under_a_queued_kernel(context, axpy):
    context.pool.cap = 3 * MIB
    total, n = context.upload(np.zeros(MIB // 4, "i4")), MIB // 4
    for step in range(12):
        x = context.upload(np.ones(n * (1 + step % 4), "i4"))
        axpy.launch("axpy", (n,), None, (total, x, total, struct.pack("i", 1)))
        del x
        assert context.pool.pooled <= 3 * MIB
    result = np.empty(n, "i4")
    context.download(total, result)
    assert (result == 12).all()


def test_the_limit_frees_the_pool_first_and_then_raises(open_context, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_MEMORY_LIMIT", "8MiB")
    context = open_context()
    kept = context.upload(np.full(MIB, 7, "u1"))
    context.allocate(4 * MIB)
    large = context.allocate(6 * MIB + 1)
    assert context.pool.pooled == 0
    with pytest.raises(MemoryError, match=r"2,097,152 bytes .* wanted, .* in use, 8,388,608 bytes"):
        context.allocate(2 * MIB)
    del large
    assert context.allocate(7 * MIB).nbytes == 7 * MIB
    result = np.empty(MIB, "u1")
    context.download(kept, result)
    assert (result == 7).all() and context.traits.memory == 8 * MIB


def test_rounding_up_never_makes_a_request_fail(open_context, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_MEMORY_LIMIT", "1MB")
    assert open_context().allocate(10**6).nbytes == 10**6


def test_more_than_the_device_has_is_a_memory_error(context):
    with pytest.raises(MemoryError, match="wanted"):
        context.allocate(2**70)
    assert context.pool.in_use == 0


def test_memory_info_and_empty_cache():
    gc.collect()
    empty_cache()  # Tables that earlier tests left count as in use.
    before = memory_info()
    buffer = get_context(None).allocate(MIB)
    assert memory_info().in_use == before.in_use + MIB <= memory_info().peak
    del buffer
    assert memory_info().pooled >= MIB
    empty_cache()
    assert memory_info()[:2] == (before.in_use, 0)

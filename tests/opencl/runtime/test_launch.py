import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.runtime.queue import BATCH, MAX_BATCHES

ONE = struct.pack("i", 1)


def read(context, buffer, dtype="i4"):
    result = np.empty(buffer.nbytes // np.dtype(dtype).itemsize, dtype)
    context.download(buffer, result)
    return result


def test_buffers_scalars_and_null_pointers(context, axpy):
    x, out = context.upload(np.arange(4, dtype="i4")), context.allocate(16)
    axpy.launch("axpy", (4,), (1,), (out, x, None, struct.pack("i", 5)))
    axpy.launch("axpy", (4,), (2,), [out, x, out, struct.pack("i", -2)])
    assert read(context, out).tolist() == [0, 3, 6, 9]


def test_profiled_launches_are_counted_and_stay_in_order(context, axpy):
    x, out = context.upload(np.ones(4, "i4")), context.upload(np.ones(4, "i4"))
    double_and_add = ("double", (4,), (1,), (out, out, x, struct.pack("i", 2)))
    axpy.launch(*double_and_add)
    with xpdispatch.profile() as outer:
        axpy.launch(*double_and_add)
        with xpdispatch.profile() as inner:
            axpy.launch(*double_and_add)
            axpy.launch("empty", (0,), (1,), (out, x, None, ONE))
    axpy.launch(*double_and_add)
    assert read(context, out).tolist() == [31] * 4
    assert (outer.launches, inner.launches) == (2, 1)
    assert str(outer).splitlines()[1].split()[:2] == ["double", "2"]


def test_the_host_runs_only_so_far_ahead(context, axpy):
    n, steps = 4096, 3 * BATCH * MAX_BATCHES
    x, out = context.upload(np.ones(n, "i4")), context.upload(np.zeros(n, "i4"))
    queue = context.queue
    for _ in range(steps):
        axpy.launch("axpy", (n,), None, (out, x, out, ONE))
        assert len(queue.batch) + sum(map(len, queue._submitted)) <= BATCH * (MAX_BATCHES + 1)
    assert (read(context, out) == steps).all()


def test_threads_share_a_kernel_and_the_pool(context, axpy):
    def work(seed):
        total = context.upload(np.zeros(64, "i4"))
        for step in range(300):
            x, out = context.upload(np.full(64, step, "i4")), context.allocate(256)
            axpy.launch("axpy", (64,), None, (out, x, total, struct.pack("i", seed)))
            total = out
            if step % 37 == 0:
                assert (read(context, total) == seed * sum(range(step + 1))).all()
        return int(read(context, total)[0])

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            totals = list(threads.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert totals == [seed * sum(range(300)) for seed in range(8)]
    assert context.pool.in_use == 0


def test_bad_launches_are_put_into_words(context, axpy, axpy_source):
    out = context.allocate(16)
    with pytest.raises(TypeError, match="mine: kernel 'axpy' takes 4 arguments, not 1"):
        axpy.launch("mine", (4,), (1,), (out,))
    with pytest.raises(RuntimeError, match=r"argument 3 of kernel 'axpy' .* INVALID_ARG_SIZE"):
        axpy.launch("mine", (4,), (1,), (out, out, None, bytes(8)))
    with pytest.raises(RuntimeError, match=r"mine: .* on opencl:\d .* too large"):
        axpy.launch("mine", (2**20,), (2**20,), (out, out, None, ONE))
    with pytest.raises(RuntimeError, match=r"'other'.* no such kernel"):
        context.kernel("other", axpy_source)


def test_a_launch_that_runs_out_of_memory_frees_the_pool_and_is_retried(context, axpy, refusal):
    # Only drivers that allocate at first use fail here, so the failure is staged.
    enqueue = axpy._enqueue

    def enqueue_if_room(*args):
        if context.pool.in_use + context.pool.pooled > 4096:
            raise refusal("MEM_OBJECT_ALLOCATION_FAILURE")
        return enqueue(*args)

    axpy._enqueue = enqueue_if_room
    out = context.upload(np.ones(4, "i4"))
    context.allocate(8192)
    axpy.launch("axpy", (4,), (1,), (out, out, out, ONE))
    with pytest.raises(MemoryError, match=r"wanted.*MEM_OBJECT_ALLOCATION_FAILURE"):
        axpy.launch("axpy", (4,), (1,), (out, context.allocate(8192), out, ONE))
    assert read(context, out).tolist() == [2] * 4


def test_programs_neither_contract_nor_approximate(open_context):
    context = open_context()
    source = """
    kernel void exact(global float *out, global const float *x) {
        size_t i = get_global_id(0);
        out[i] = x[i] * x[i] - x[i] / sqrt(x[i] + 1.0f);
    }
    """
    x = np.random.default_rng(0).random(4096, "f4")
    out = context.allocate(x.nbytes)
    context.kernel("exact", source).launch("exact", x.shape, None, (out, context.upload(x)))
    np.testing.assert_array_equal(read(context, out, "f4"), x * x - x / np.sqrt(x + 1))


def test_a_command_that_the_driver_abandons_is_not_passed_over(run_runtime):
    # No driver fails a command on request, but the event of one can be made by hand.
    result = run_runtime("""
        import pyopencl as cl

        context = get_context(None)
        buffer, gate = context.upload(np.zeros(4)), cl.UserEvent(context.hardware.context)
        context.queue.batch.append(gate)
        gate.set_status(cl.status_code.OUT_OF_RESOURCES)
        for _ in range(2):
            try:
                context.download(buffer, np.empty(4))
            except RuntimeError as error:
                print(error)
    """)
    assert result.stdout.count("with OUT_OF_RESOURCES, so its arrays may hold wrong values") == 2


@pytest.mark.filterwarnings("error")
def test_programs_may_share_a_kernels_name_without_a_warning(open_context, axpy_source):
    for context in (open_context(), open_context()):  # The second loads them from the disk.
        first, second = (context.kernel("axpy", axpy_source, end) for end in ("", "// Another."))
        assert first is not second

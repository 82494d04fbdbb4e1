import os
import sys

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.runtime import get_context

MIB = 1024**2

# `squeeze()` leaves about 200 MiB, and returns what undoes that.
SURVIVE = """
        import re

        def block(value, mebibytes):
            x = xp.full(mebibytes * 2**18, value, dtype=xp.int32)
            xpdispatch.evaluate(x)
            return x

        kept, host = block(7, 16), np.ones(2**26, "i4")
        assert int((kept + 1)[5]) == 8 and np.asarray(xp.asarray(host[: 2**22])).all()
        pending = kept + 1
        undo = squeeze()
        block(0, 120)
        assert xp.memory_info().pooled >= 120 * 2**20
        assert int(block(1, 136)[5]) == 1  # It fits only once the pool is freed.
        late = xp.astype(xp.full(2**26, 2, dtype=xp.int8), xp.int32)
        for call in (
            lambda: block(0, 256),
            lambda: xpdispatch.evaluate(late),
            lambda: xp.asarray(host),
            lambda: int(xp.empty(2**26, dtype=xp.int32)[0]),
        ):
            try:
                call()
                raise AssertionError("it fitted")
            except MemoryError as error:
                assert re.search(r"wanted, .* in use, .* allowed", str(error)), error
        assert int(kept[5]) == 7 and int(pending[5]) == 8 and int(block(3, 100)[5]) == 3
        if undo:
            undo()
            assert int(late[5]) == 2
        del kept, pending, late
        xp.empty_cache()
        assert xp.memory_info().in_use < 2**20 and xp.memory_info().pooled == 0
"""


@pytest.fixture
def survive(run_runtime):
    return lambda squeeze, **options: run_runtime(
        squeeze + SURVIVE, XPDISPATCH_OPENCL_TIER="specialised", **options
    )


def test_at_the_limit(survive):
    survive("\n        def squeeze(): pass", XPDISPATCH_OPENCL_MEMORY_LIMIT="216MiB")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_when_the_host_has_no_more(survive):
    if not get_context(None).pool._in_host_memory:
        pytest.skip("the device does not compute in memory that we allocate")
    squeeze = """
        import resource

        def squeeze():
            xp.empty_cache()
            usual = resource.getrlimit(resource.RLIMIT_AS)
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20, usual[1]))
            return lambda: resource.setrlimit(resource.RLIMIT_AS, usual)
    """
    survive(squeeze, MALLOC_ARENA_MAX=1)  # Or a failed malloc reserves 64 MiB more.


@pytest.mark.skipif(not os.environ.get("FILL_THE_CARD"), reason="starves others; FILL_THE_CARD=1")
def test_when_other_code_has_filled_the_card(survive):
    assert get_context(None).hardware.has_own_memory
    survive("""
        import pyopencl as cl

        def squeeze():
            xp.empty_cache()
            queue, hoard = get_context(None).queue.handle, []
            for size in (200 * 2**20, 2**34, 2**31, 2**28, 2**25, 2**22):
                try:
                    while not hoard or size != 200 * 2**20:
                        buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)
                        cl.enqueue_copy(queue, buffer, bytes(4))
                        hoard.append(buffer)
                except cl.Error:
                    pass
            del hoard[0]
            return hoard.clear
    """)


@pytest.mark.parametrize("nbytes", [16, 100_000, MIB])
@pytest.mark.parametrize("command", ["read", "write", "copy"])
def test_a_transfer_frees_the_pool_and_is_retried(card, monkeypatch, refusal, command, nbytes):
    # Only drivers that allocate at first use fail here, so the failure is staged.
    name = f"_enqueue_{command}_buffer"
    real, values = getattr(card._cl, name), np.full(nbytes, 7, "u1")

    def enqueue_if_room(*args):
        if card.pool.in_use + card.pool.pooled > 4 * MIB:
            raise refusal("MEM_OBJECT_ALLOCATION_FAILURE")
        return real(*args)

    def round_trip():
        copy, result = card.allocate(nbytes), np.empty_like(values)
        card.copy(copy, card.upload(values), nbytes)
        card.download(copy, result)
        return np.array_equal(result, values)

    monkeypatch.setattr(card._cl, name, enqueue_if_room)
    card.allocate(5 * MIB)
    assert round_trip()
    ballast = card.allocate(5 * MIB)
    with pytest.raises(MemoryError, match=rf"{nbytes:,} bytes .*wanted.*ALLOCATION_FAILURE"):
        round_trip()
    del ballast
    assert round_trip()


def test_a_block_that_the_driver_refuses_is_tried_again_unrounded(card, monkeypatch, refusal):
    real = card._cl.Buffer

    def create_if_room(context, flags, size):
        if size > MIB + 1:
            raise refusal("MEM_OBJECT_ALLOCATION_FAILURE")
        return real(context, flags, size)

    monkeypatch.setattr(card._cl, "Buffer", create_if_room)
    assert card.allocate(MIB + 1).handle.size == MIB + 1
    with pytest.raises(MemoryError, match="The driver refused: MEM_OBJECT_ALLOCATION_FAILURE"):
        card.allocate(MIB + 2)


def test_garbage_is_collected_before_an_allocation_fails(open_context, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_MEMORY_LIMIT", "8MiB")
    context = open_context()
    cycle = [context.allocate(6 * MIB)]
    cycle.append(cycle)
    del cycle
    assert context.allocate(5 * MIB).nbytes == 5 * MIB


def test_a_buffer_whose_release_was_interrupted_is_not_counted_for_ever(open_context, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_MEMORY_LIMIT", "8MiB")
    context = open_context()
    kept, lost = context.allocate(MIB), context.allocate(6 * MIB)
    with monkeypatch.context() as patch:
        patch.setattr(type(lost), "__del__", lambda self: None)
        del lost
    assert context.pool.in_use == 7 * MIB
    assert context.allocate(5 * MIB).nbytes == 5 * MIB
    assert context.pool.in_use == kept.nbytes


def test_room_that_another_thread_takes_meanwhile_is_not_given_twice(open_context, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_MEMORY_LIMIT", "8MiB")
    pool, rivals = open_context().pool, []
    new_block = type(pool)._new_block

    def overtaken(self, size):
        if size == 6 * MIB:
            rivals.append(pool.allocate(5 * MIB))
        return new_block(self, size)

    monkeypatch.setattr(type(pool), "_new_block", overtaken)
    with pytest.raises(MemoryError):
        pool.allocate(6 * MIB)
    assert pool.info()[:3] == (5 * MIB, 0, 5 * MIB)


def test_a_launch_that_was_refused_while_recording_is_replayed_once(xp, monkeypatch, refusal):
    context = get_context(None)
    build, refusals = context.kernel, [refusal("MEM_OBJECT_ALLOCATION_FAILURE")] * 2

    def kernel(*parts, **options):
        built = build(*parts, **options)
        enqueue = built._enqueue

        def enqueue_at_last(*call):
            if refusals:
                raise refusals.pop()
            return enqueue(*call)

        monkeypatch.setattr(built, "_enqueue", enqueue_at_last)
        return built

    @xpdispatch.compile
    def step(x):
        x[3:21_234] += 1  # Too many for a step, which has no other way to be run.

    x = xp.asarray(np.zeros(21_237, "i4"))
    monkeypatch.setattr(context, "kernel", kernel)
    for _ in range(3):
        step(x)
    assert not refusals
    assert np.asarray(x).tolist() == [0] * 3 + [3] * 21_231 + [0] * 3


def test_any_view_can_be_read_from_a_full_device(run_runtime):
    run_runtime(
        """
        import pickle

        host = np.arange(2**18, dtype="float32").reshape(512, 512)
        x, ballast = xp.asarray(host), []
        faulty = x[xp.full(512, 512)]
        try:
            xpdispatch.evaluate(faulty)
        except IndexError:
            pass
        try:
            while True:
                ballast.append(xp.asarray(host[:8]))
        except MemoryError:
            pass
        for view in (
            lambda x: x[::-1],
            lambda x: x.T[3:, 400:7:-2],
            lambda x: xpdispatch.get_namespace(x).broadcast_to(x[5:6, ::-1], (3, 99, 512)),
        ):
            read = np.asarray(view(x))
            np.testing.assert_array_equal(read, view(host), strict=True)
            assert read.flags.c_contiguous and read.flags.writeable and pickle.dumps(view(x))
        for array, error in ((faulty.T, IndexError), ((x + 1).T, MemoryError)):
            np.testing.assert_raises(error, np.asarray, array)
        """,
        XPDISPATCH_OPENCL_MEMORY_LIMIT="4MiB",
    )

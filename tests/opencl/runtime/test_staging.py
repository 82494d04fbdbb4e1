import itertools
import linecache
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from xpdispatch.backends.opencl.runtime import get_context, staging

SLAB = 2**18


def noise(nbytes, seed=0):
    return np.random.default_rng(seed).integers(0, 256, nbytes, "u1")


def read(context, buffer, offset=0):
    result = np.empty(buffer.nbytes - offset, "u1")
    context.download(buffer, result, offset)
    return result


@pytest.mark.parametrize("nbytes", [2**17, SLAB - 1, SLAB, SLAB + 1, 3 * SLAB, 11 * SLAB + 5])
def test_each_direction_agrees_with_the_drivers_own_copy(card, nbytes):
    values, stages = noise(nbytes), card.staging
    staged = card.upload(values)
    assert stages._slabs
    card.staging = None
    assert np.array_equal(read(card, staged), values)
    plain = card.upload(~values)
    card.staging = stages
    assert np.array_equal(read(card, plain), ~values)
    assert np.array_equal(read(card, plain, 3), ~values[3:])


def test_arrays_of_several_real_slabs_make_the_round_trip(xp):
    context = get_context(None)
    assert (context.staging is not None) == context.hardware.has_own_memory
    values = np.arange(staging.SLABS * staging.SLAB_BYTES // 4 + 12345, dtype="i4")
    assert np.array_equal(np.asarray(xp.asarray(values)[7:]), values[7:])


def test_pinned_memory_is_bounded_and_small_transfers_pin_none(card):
    read(card, card.upload(noise(staging.MIN_BYTES - 1)))
    assert not card.staging._slabs
    for seed in range(3):
        read(card, card.upload(noise(20 * SLAB, seed)))
    assert sum(slab.memory.nbytes for slab in card.staging._slabs) == staging.SLABS * SLAB


def test_an_upload_has_its_copy_and_returns_while_the_device_is_held_up(card):
    values, cl = noise(SLAB), card._cl
    card.upload(values)
    gate = cl.UserEvent(card.hardware.context)
    cl._enqueue_barrier_with_wait_list(card.queue.handle, [gate])
    buffer = card.upload(values)
    values[:] = 0
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert np.array_equal(read(card, buffer), noise(SLAB))


def test_eight_threads_share_the_slabs(card):
    def work(seed):
        sent = [noise(SLAB // 2 * (1 + seed) + step, seed) for step in range(6)]
        buffers = [*map(card.upload, sent)]
        return all(np.array_equal(read(card, b), values) for b, values in zip(buffers, sent))

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(work, range(8)))


def test_with_nothing_to_pin_the_driver_copies(card, monkeypatch, refusal):
    def refuse(*args):
        raise refusal("MAP_FAILURE")

    monkeypatch.setattr(card._cl, "enqueue_map_buffer", refuse)
    assert np.array_equal(read(card, card.upload(noise(3 * SLAB))), noise(3 * SLAB))


@pytest.mark.parametrize("allowed", [0, 1])
def test_with_too_few_threads_the_caller_copies(card, monkeypatch, allowed):
    start, started = threading.Thread.start, itertools.count()

    def start_if_allowed(thread):
        if next(started) >= allowed:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_if_allowed)
    assert np.array_equal(read(card, card.upload(noise(9 * SLAB))), noise(9 * SLAB))


def test_ctrl_c_at_any_line_of_a_transfer_spoils_no_later_one(card):
    values = noise(3 * SLAB)
    kept = card.upload(values)
    for transfer in (lambda: read(card, kept), lambda: card.upload(values)):
        for turn in itertools.count():
            lines = itertools.count()

            def interrupt(frame, event, _, turn=turn, lines=lines):
                if frame.f_code.co_filename != staging.__file__:
                    return None
                # A signal is never handled between the end of a block and its lock's release.
                line = linecache.getline(staging.__file__, frame.f_lineno).lstrip()
                if event == "line" and not line.startswith("with ") and next(lines) == turn:
                    raise KeyboardInterrupt
                return interrupt

            usual = sys.gettrace()
            sys.settrace(interrupt)
            try:
                transfer()
                break
            except KeyboardInterrupt:
                pass
            finally:
                sys.settrace(usual)
            assert np.array_equal(read(card, card.upload(~values)), ~values)
        assert turn > 50
    assert np.array_equal(read(card, kept), values)

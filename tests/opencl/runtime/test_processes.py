"""Threads, forks and exits, each in a process of its own."""

import pytest

BUSY = '''
        import os, signal, sys, threading, time

        context = get_context(None)
        source = """kernel void slow(global float *x) {
            x[get_global_id(0)] = sin(x[get_global_id(0)]) + 1;
        }"""

        def work(launches):
            buffer = context.allocate(2**22)
            for _ in range(launches):
                context.kernel("slow", source).launch("slow", (2**20,), None, (buffer,))
'''


def test_eight_threads_make_the_first_use_together(run_python):
    run_python("""
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import xpdispatch

        sys.setswitchinterval(1e-5)
        start = threading.Barrier(8)

        def work(seed):
            start.wait()
            x = xpdispatch.to_device(np.arange(100, dtype="i4"), "opencl")
            assert np.array_equal(x * seed, np.arange(100) * seed)
            return x._context

        with ThreadPoolExecutor(8) as threads:
            assert len({*threads.map(work, range(8))}) == 1
    """)


def test_exit_with_work_queued_is_clean(run_runtime):
    assert run_runtime(f"{BUSY}\n        work(20)").stderr == ""


def test_an_exit_handler_may_transfer_and_leave_work_queued(run_runtime):
    result = run_runtime(f"""
        import atexit
        from xpdispatch.backends.opencl.runtime import staging

        @atexit.register
        def last():
            work(10)
            context.pool._in_host_memory, context.staging = False, staging.Staging(context)
            print(np.asarray(xp.asarray(np.ones(staging.MIN_BYTES, "u1"))).all())
            work(10)
        {BUSY}
        work(1)
    """)
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_exit_is_clean_while_a_daemon_thread_computes(run_runtime):
    result = run_runtime(f"""{BUSY}
        def loop():
            while True:
                work(2)
                context.finish()
                running.set()

        running = threading.Event()
        threading.Thread(target=loop, daemon=True).start()
        running.wait()
    """)
    assert result.stderr == ""


def test_a_forked_child_is_told_to_use_spawn(run_runtime):
    result = run_runtime(f"""{BUSY}
        x, large = xp.asarray(np.arange(4, dtype="i4")), np.ones(2**23, "u1")
        shared = xp.to_pyopencl(xp.asarray(large))
        xp.kernel(source, "slow")(xp.asarray(np.ones(4, "f4")), global_size=4)
        pending = x + 1
        work(20)
        context.constant(b"set aside")
        if os.fork() == 0:
            signal.alarm(60)
            for call in (
                lambda: work(1),
                list_devices,
                context.finish,
                lambda: context.kernel("new", "kernel void new() {{}}"),
                lambda: xp.asarray(large),
                lambda: np.asarray(x),
                lambda: np.asarray(pending),
            ):
                try:
                    call()
                except RuntimeError as error:
                    print(error)
            del x, shared, pending
            xp.empty_cache()
            sys.exit(3)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
        triple(context)
        assert pending.tolist() == [1, 2, 3, 4] and np.asarray(xp.asarray(large)).all()
    """)
    assert ["spawn" in line for line in result.stdout.splitlines()] == [True] * 7


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_workers(run_python, tmp_path, method):
    (tmp_path / "main.py").write_text(f"""
import multiprocessing
import xpdispatch.opencl as xp

def double(n):
    return int(xp.asarray(n, dtype=xp.int32) * 2)

if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(1) as early:
        print(early.apply(double, [1]))
    print(double(2))
    with multiprocessing.get_context({method!r}).Pool(1) as late:
        try:
            print(late.apply(double, [3]))
        except RuntimeError as error:
            print("spawn" in str(error))
    print(double(4))
""")
    third = "6" if method == "spawn" else "True"
    assert run_python(["main.py"]).stdout.split() == ["2", "4", third, "8"]

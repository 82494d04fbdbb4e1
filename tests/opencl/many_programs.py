"""The long mode of the random programs: many of them, under both schedules, on every core.

Run it as `python -m tests.opencl.many_programs`. A failure prints its seed and its program.
"""

import argparse
import faulthandler
import gc
import multiprocessing
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

HANG_SECONDS = 600

# The workers fill the cores already. Two threads each still let work-groups overlap.
THREADS = {"POCL_MAX_PTHREAD_COUNT": "2", "POCL_CPU_MAX_CU_COUNT": "2", "OPENBLAS_NUM_THREADS": "1"}


def check_block(seeds, specialised):
    """Return the report of each failure."""
    import xpdispatch.opencl
    from tests.opencl.random_programs import check

    faulthandler.enable()
    gc.set_threshold(50_000)
    failures = []
    with xpdispatch.fallback("error"):
        for seed in seeds:
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                check(xpdispatch.opencl, seed, ("cpu", "gpu"), specialised=specialised)
            except Exception:
                failures.append(traceback.format_exc())
    faulthandler.cancel_dump_traceback_later()
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=100_000, help="for the generic tier")
    parser.add_argument("--specialised", type=int, default=2000, help="how many of them for both")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="the number of processes")
    options = parser.parse_args()
    for name, value in THREADS.items():
        os.environ.setdefault(name, value)

    seeds = range(options.first, options.first + options.programs)
    both, generic = seeds[: options.specialised], seeds[options.specialised :]
    blocks = [(generic[i : i + 50], False) for i in range(0, len(generic), 50)]
    blocks += [(both[i : i + 1], True) for i in range(len(both))]
    start, shown, failed, done = time.monotonic(), 0.0, 0, {False: 0, True: 0}
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        futures = [pool.submit(check_block, *block) for block in blocks]
        for (block, specialised), future in zip(blocks, futures):
            try:
                failures = future.result()
            except BrokenProcessPool:
                return f"A worker crashed or hung, at or a little after seed {block[0]}."
            print(*failures, sep="\n", end="", flush=True)
            failed += len(failures)
            done[specialised] += len(block)
            seconds = time.monotonic() - start
            if seconds > shown + 10 or future is futures[-1]:
                shown = seconds
                counts = f"{sum(done.values())} programs, {done[True]} of them specialised too"
                print(f"{seconds:.0f} s: {counts}; {failed} failed", flush=True)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())

"""The long mode of the random programs: many of them, under both schedules, on every core.

Run it as `python -m tests.opencl.many_programs`. A failure prints its seed and its program.
"""

import argparse
import faulthandler
import gc
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

HANG_SECONDS = 600
BLOCKS_PER_WORKER = 64

# The workers fill the cores already. Two threads each still let work-groups overlap.
THREADS = {
    "POCL_MAX_PTHREAD_COUNT": "2",
    "POCL_CPU_MAX_CU_COUNT": "2",
    "OPENBLAS_NUM_THREADS": "1",
    "OCLGRIND_NUM_THREADS": "1",
}


TIERS = {tier: [tier] for tier in ("auto", "generic", "specialised")}
TIERS["both"] = ["generic", "specialised"]


def check_block(seeds, tiers):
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
                check(xpdispatch.opencl, seed, ("cpu", "gpu"), tiers)
            except Exception:
                failures.append(traceback.format_exc())
            if found := oclgrind_reports():
                failures.append(f"seed {seed}: Oclgrind reports\n{found[:2000]}")
    faulthandler.cancel_dump_traceback_later()
    return failures


def start_worker(folder):
    os.environ["OCLGRIND_LOG"] = os.path.join(folder, str(os.getpid()))
    os.environ.setdefault("XPDISPATCH_CACHE_DIR", folder)


def oclgrind_reports():
    """Take what Oclgrind has logged since the last call, if it is the driver."""
    log = Path(os.environ["OCLGRIND_LOG"])
    if not (log.exists() and log.stat().st_size):
        return ""
    text = log.read_text(errors="replace").lstrip("\0")
    os.truncate(log, 0)
    return text


def results(blocks, tiers, jobs):
    """Yield each block's failures in turn. Workers keep what they build, so they are renewed."""
    spawn, step = multiprocessing.get_context("spawn"), BLOCKS_PER_WORKER * jobs
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, len(blocks), step):
            with ProcessPoolExecutor(jobs, spawn, start_worker, (folder,)) as pool:
                yield from pool.map(partial(check_block, tiers=tiers), blocks[first : first + step])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=int, help="how many to run")
    parser.add_argument("--tier", choices=TIERS, default="generic", help="both compares their bits")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="the number of processes")
    options = parser.parse_args()
    for name, value in THREADS.items():
        os.environ.setdefault(name, value)

    seeds = range(options.first, options.first + options.programs)
    size = 50 if options.tier in ("auto", "generic") else 2
    blocks = [seeds[i : i + size] for i in range(0, len(seeds), size)]
    start, shown, failed, done = time.monotonic(), 0.0, 0, 0
    try:
        for failures, block in zip(results(blocks, TIERS[options.tier], options.jobs), blocks):
            print(*failures, sep="\n", end="", flush=True)
            failed, done = failed + len(failures), done + len(block)
            seconds = time.monotonic() - start
            if seconds > shown + 10 or done == len(seeds):
                shown = seconds
                print(f"{seconds:.0f} s: {done} programs, {failed} failed", flush=True)
    except BrokenProcessPool:
        return f"A worker crashed or hung, at or a little after seed {seeds[done]}."
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())

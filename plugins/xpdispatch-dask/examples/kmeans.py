"""Cluster more points than the workers' devices can hold, with k-means."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask.utils import format_bytes, parse_bytes
from distributed import Client, KilledWorker, LocalCluster

import xpdispatch

CHUNKS_PER_LIMIT = 8
"""A chunk is this much smaller than a device's limit, which leaves a task room to work."""
TOLERANCE = 1e-3
"""Of the data's spread. Rounding may give a point between two centres to either."""


def improve(points: Any, centres: Any) -> tuple[Any, Any]:
    """Take one step of Lloyd's algorithm, on any backend.

    Returns the new centres, and the mean squared distance to the nearest of the old ones.
    """
    xp = xpdispatch.get_namespace(points, centres)
    # Measured from among the centres, or the squares of far-off data would swamp the distances.
    origin = xp.mean(centres, axis=0)
    x, c = points - origin, centres - origin
    squares = xp.sum(x * x, axis=1, keepdims=True) + xp.sum(c * c, axis=1)
    distances = squares - 2 * (x @ xp.matrix_transpose(c))
    nearest = xp.argmin(distances, axis=1, keepdims=True)
    members = xp.astype(nearest == xp.arange(centres.shape[0], dtype=xp.int32), points.dtype)
    counts = xp.sum(members, axis=0)[:, None]
    means = origin + xp.matrix_transpose(members) @ x / xp.maximum(counts, 1.0)
    return xp.where(counts > 0, means, centres), xp.mean(xp.min(distances, axis=1))


def kmeans(points: Any, centres: Any, steps: int, report: Callable[[int, float], None]) -> Any:
    """Return the centres after `steps` steps."""
    for step in range(1, steps + 1):
        centres, spread = improve(points, centres)
        xpdispatch.evaluate(centres, spread)
        report(step, float(spread))
    return centres


def load_points(options: argparse.Namespace, limit: int, workers: int) -> Any:
    """Return float32 points in NumPy chunks, which each worker reads or draws for itself."""
    if options.data is None:
        columns = options.features
        rows = (options.size or 4 * limit * workers) // (4 * columns)
    else:
        file = np.empty(0)
        with contextlib.suppress(ValueError):  # It is some other kind of file.
            file = np.lib.format.open_memmap(options.data, mode="r")
        if file.ndim != 2 or file.dtype.kind not in "iuf":
            raise ValueError(f"{options.data} must be a .npy file of real numbers, a point a row")
        rows, columns = file.shape
    if rows < options.clusters or not columns:
        raise ValueError(f"{rows} points of {columns} features make no {options.clusters} clusters")
    # A step also holds a few numbers for each point and cluster.
    per_chunk = max(limit // CHUNKS_PER_LIMIT // (4 * max(columns, options.clusters)), 1)
    chunks = da.core.normalize_chunks((per_chunk, -1), (rows, columns))
    if options.data is None:
        make, source = draw_rows, options.clusters
    else:
        make, source = read_rows, str(options.data.resolve())
    return da.map_blocks(make, source, chunks=chunks, meta=np.empty((0, 0), np.float32))


def draw_rows(clusters: int, block_info: Any = None) -> np.ndarray:
    (start, stop), (_, columns) = block_info[None]["array-location"]
    middles = np.random.default_rng(0).normal(scale=3, size=(clusters, columns)).astype(np.float32)
    rng = np.random.default_rng([1, start])
    noise = rng.standard_normal((stop - start, columns), dtype=np.float32)
    return middles[np.arange(start, stop) % clusters] + noise


def read_rows(path: str, block_info: Any = None) -> np.ndarray:
    start, stop = block_info[None]["array-location"][0]
    return np.array(np.load(path, mmap_mode="r")[start:stop], dtype=np.float32)


@contextlib.contextmanager
def connect(options: argparse.Namespace) -> Iterator[Client]:
    if options.scheduler:
        with Client(options.scheduler) as client:
            client.wait_for_workers(1, timeout=60)
            yield client
        return
    with (
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            env={"XPDISPATCH_OPENCL_MEMORY_LIMIT": f"{options.limit}B"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def describe_device() -> tuple[str, int, int]:
    """Return a worker's device, its limit, and the most of it that has been in use."""
    with xpdispatch.use_device("opencl") as xp:
        device, memory = xp.__array_namespace_info__().default_device(), xp.memory_info()
    return f"{device} ({device.name})", memory.limit, memory.peak


def cluster(client: Client, options: argparse.Namespace) -> None:
    limits = [limit for _, limit, _ in client.run(describe_device).values()]
    host_points = load_points(options, min(*limits, options.limit), len(limits))
    print(
        f"{host_points.shape[0]:,} points, {format_bytes(host_points.nbytes)} in "
        f"{host_points.npartitions} chunks: {host_points.nbytes / sum(limits):.1f} times "
        f"what the {len(limits)} devices may hold",
        flush=True,
    )
    first = host_points[: options.clusters].compute()
    points, centres = xpdispatch.to_device((host_points, first), "dask:opencl")
    xpdispatch.evaluate(points)
    start = time.perf_counter()

    def report(step: int, spread: float) -> None:
        if not np.isfinite(spread):
            raise ValueError("the distances are not finite; look for NaN or inf in the data")
        seconds = time.perf_counter() - start
        print(f"step {step}: mean squared distance {spread:.5f} ({seconds:.1f} s)", flush=True)

    centres = xpdispatch.to_device(kmeans(points, centres, options.steps, report), "numpy")
    for address, (device, limit, peak) in client.run(describe_device).items():
        print(f"{address}: {device}, at most {format_bytes(peak)} of {format_bytes(limit)}")
    if options.out:
        np.save(options.out, centres)
    if options.verify:
        whole = host_points.compute()
        wanted = kmeans(whole.astype(np.float64), first, options.steps, lambda *_: None)
        error = np.abs(centres - wanted).max()
        print(f"the centres differ from NumPy's by at most {error:.1e}")
        if not error <= TOLERANCE * whole.std():
            raise ValueError("that is not NumPy's answer")


def positive(convert: Callable[[str], int]) -> Callable[[str], int]:
    def checked(text: str) -> int:
        with contextlib.suppress(ValueError):
            if (value := convert(text)) > 0:
                return value
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive count or size")

    return checked


def new_file(text: str) -> Path:
    """Refuse now a path that would lose the result at the end of the run."""
    path = Path(text)
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise argparse.ArgumentTypeError(f"{text!r} must name a file in a writable folder")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, default = parser.add_argument, " (default: %(default)s)"
    count, size = positive(int), positive(parse_bytes)
    add(
        "data", nargs="?", type=Path, help="a .npy file that all workers see (default: drawn blobs)"
    )
    add("--scheduler", metavar="ADDRESS", help="use this cluster instead of starting one")
    add("--workers", type=count, default=2, help="processes of a local cluster" + default)
    add("--limit", type=size, default="32MiB", help="device memory to use per worker" + default)
    add("--size", type=size, help="of the drawn points (default: 4 times the workers' limits)")
    add("--features", type=count, default=16, help="of the drawn points" + default)
    add("--clusters", type=count, default=8, help="which start at the first points" + default)
    add("--steps", type=count, default=5, help="of Lloyd's algorithm" + default)
    add("--out", type=new_file, metavar="FILE", help="save the centres as a .npy file")
    add("--verify", action="store_true", help="also run on NumPy, with all the points in memory")
    options = parser.parse_args()
    try:
        with connect(options) as client:
            cluster(client, options)
    except (KilledWorker, MemoryError, OSError, RuntimeError, ValueError) as error:
        sys.exit("kmeans: " + " ".join(line.strip() for line in str(error).splitlines()))


if __name__ == "__main__":
    main()

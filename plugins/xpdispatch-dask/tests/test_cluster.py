"""Two worker processes, on a machine that PoCL gives two devices of 4 MiB."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, wait

import xpdispatch
import xpdispatch.opencl as xp

EXAMPLE = Path(__file__).parents[1] / "examples" / "kmeans.py"
LIMIT = 4 * 2**20
CHUNK = LIMIT // 8 // 4
"""Elements of float32."""


@pytest.fixture(scope="module")
def cluster():
    variables = {
        "XPDISPATCH_OPENCL_MEMORY_LIMIT": f"{LIMIT}B",
        "XPDISPATCH_DEVICE": "opencl:cpu",
        "XPDISPATCH_FALLBACK": "error",
        "POCL_DEVICES": "pthread pthread",
    }
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": variables}
    with LocalCluster(n_workers=2, threads_per_worker=3, **options) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


def devices(client):
    return client.run(lambda: str(xpdispatch.to_device(np.zeros(1), "opencl").device))


def numbers(chunks):
    """Return 0, 1, ... on the workers' devices, and the same on the host."""
    x = da.arange(chunks * CHUNK, dtype="float32", chunks=CHUNK)
    return xpdispatch.to_device(x, "dask:opencl"), np.arange(x.size, dtype="float32")


def test_each_worker_takes_its_own_device(client):
    numbers(1)
    assert len(set(devices(client).values())) == 2


def test_chunks_travel_to_the_receivers_device(client):
    numbers(1)
    homes = devices(client)
    for source, target in (homes, reversed(homes)):
        sent = client.submit(lambda: {"x": xp.arange(5) * 2}, workers=source, pure=False)
        got = client.submit(lambda d: (str(d["x"].device), d["x"] + 1), sent, workers=target)
        device, values = got.result()
        assert device == homes[target]
        assert values.device == xp.zeros(1).device and values.tolist() == [1, 3, 5, 7, 9]


def test_a_chunks_chain_is_one_kernel(client):
    def start_counting(dask_worker):
        execute, dask_worker.counted = dask_worker.execute, []

        async def counted(*args, **options):
            with xpdispatch.profile() as counts:
                dask_worker.counted.append(counts)
                return await execute(*args, **options)

        dask_worker.execute, dask_worker.uncounted = counted, execute

    def stop_counting(dask_worker):
        dask_worker.execute = dask_worker.uncounted
        return sum(counts.launches for counts in dask_worker.counted)

    x, host = numbers(4)
    y = xpdispatch.get_namespace(x).sqrt(x * x + 1) - x / 2
    client.run(start_counting)
    xpdispatch.evaluate(y)
    assert sum(client.run(stop_counting).values()) == 4
    np.testing.assert_allclose(xpdispatch.to_device(y, "numpy"), np.hypot(host, 1) - host / 2, 1e-6)


def test_chunks_spill_to_the_host_and_on_to_disk(client):
    def evict(dask_worker):
        while dask_worker.data.fast:
            dask_worker.data.evict()
        return dask_worker.data.spilled_total.disk

    x, host = numbers(48)
    xpdispatch.evaluate(x)
    assert x.nbytes == 3 * 2 * LIMIT
    assert all(memory.in_use > 0 for memory in client.run(lambda: xp.memory_info()).values())
    assert sum(client.run(evict).values()) >= x.nbytes - 2 * LIMIT
    np.testing.assert_array_equal(xpdispatch.to_device(x[::-1] - x, "numpy"), host[::-1] - host)


def test_rechunking_rows_into_columns(client):
    x, host = numbers(16)
    with dask.config.set({"array.chunk-size": LIMIT // 8}):
        columns = x.reshape(16, -1).rechunk((-1, CHUNK // 16))
    np.testing.assert_array_equal(xpdispatch.to_device(columns, "numpy"), host.reshape(16, -1))


def test_a_task_that_needs_the_whole_device_gets_it(client):
    def fill(x):
        large = xp.zeros(6 * CHUNK, dtype=xp.float32) + x[1]
        xpdispatch.evaluate(large)
        return large[-1].item()

    x, host = numbers(16)
    xpdispatch.evaluate(x)
    futures = client.map(fill, client.futures_of(x))
    assert sorted(client.gather(futures)) == host[1::CHUNK].tolist()


def test_a_task_that_cannot_fit_fails_alone(client):
    x, host = numbers(2)
    xpdispatch.evaluate(x)
    too_large = client.submit(lambda: xp.arange(LIMIT) + 1)
    wait(too_large)
    assert isinstance(too_large.exception(), MemoryError)
    with pytest.raises(MemoryError):
        xpdispatch.evaluate(numbers(16)[0].rechunk(-1))
    np.testing.assert_array_equal(xpdispatch.to_device(x, "numpy"), host)


def lloyd(points, count, steps):
    centres = points[:count]
    for _ in range(steps):
        nearest = ((points[:, None] - centres) ** 2).sum(-1).argmin(1)
        centres = np.stack([points[nearest == each].mean(0) for each in range(count)])
    return centres


def test_the_example_survives_a_killed_worker(client, tmp_path):
    rng = np.random.default_rng(0)
    points = 1000 + rng.normal(size=(3 * 2 * LIMIT // 64, 16)).astype("float32")
    points[:, 0] += 4 * (np.arange(len(points)) % 3)
    np.save(tmp_path / "points.npy", points)
    victim = min(client.run(os.getpid).values())
    options = f"points.npy --scheduler {client.scheduler.address} --clusters 3 --steps 3 --out c"
    command = [sys.executable, EXAMPLE, *options.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as example:
        assert "3.0 times" in example.stdout.readline()
        assert example.stdout.readline().startswith("step 1:")
        os.kill(victim, signal.SIGKILL)
        assert "step 3:" in example.stdout.read()
    assert example.returncode == 0
    np.testing.assert_allclose(
        np.load(tmp_path / "c.npy"), lloyd(points.astype(float), 3, 3), 0, 2e-3
    )
    client.wait_for_workers(2, timeout=120)
    assert victim not in client.run(os.getpid).values()
    client.gather([client.submit(int, workers=each, pure=False) for each in client.nthreads()])
    assert len(set(devices(client).values())) == 2


def test_the_example_on_a_cluster_of_its_own(run_python):
    report = run_python([EXAMPLE, "--limit", "2MiB", "--size", "12MiB", "--steps", 2, "--verify"])
    assert "3.0 times what the 2 devices may hold" in report.stdout
    assert len(re.findall(r"opencl:.* of 2.00 MiB", report.stdout)) == 2
    assert float(re.search(r"from NumPy's by at most (\S+)", report.stdout)[1]) < 1e-3


def test_the_example_refuses_at_once_an_output_that_it_could_not_save(run_python):
    report = run_python([EXAMPLE, "--out", "missing/centres.npy"], status=2)
    assert "'missing/centres.npy' must name a file in a writable folder" in report.stderr

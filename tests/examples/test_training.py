"""The examples give the same losses on every backend, and they learn."""

import math
import os
import re

import char_rnn
import imagenet
import mnist
import mnist_lstm
import mnist_mlp
import numpy as np
import pytest

import xpdispatch

SMALL_SIDES = {
    "nin": 67,
    "alexnet": 67,
    "overfeat": 71,
    "googlenet": 80,
    "googlenet-bn": 80,
    "resnet50": 64,
    "resnext50": 64,
}

long = pytest.mark.skipif(not os.environ.get("LONG_TRAINING"), reason="set LONG_TRAINING=1 to run")


@pytest.fixture(scope="module")
def digits():
    return mnist.load_digits([])[0]


def assert_losses_agree(start, tolerance=1e-3):
    """`start(xp, compiled)` gives a trainer and its batches."""
    runs = []
    for device, compiled in (("numpy", False), ("opencl", False), ("opencl", True)):
        with xpdispatch.use_device(device) as xp, xpdispatch.fallback("error"):
            trainer, batches = start(xp, compiled)
            with xpdispatch.profile() as profile:
                runs.append([trainer.step(*next(batches), rate) for rate in (1e-3, 2e-3, 1e-3)])
        assert bool(profile.replays) == compiled
    assert np.isfinite(runs).all()
    np.testing.assert_allclose(runs[1:], [runs[0], runs[0]], rtol=tolerance)


def figure(pattern, result):
    return float(re.search(pattern, result.stdout)[1].replace(",", ""))


def test_mlp_losses_agree(digits):
    def start(xp, compiled):
        trainer = mnist_mlp.build(xp, 784, 10, seed=0, compiled=compiled)
        return trainer, mnist.batches(trainer.store, digits, 100)

    assert_losses_agree(start)


@pytest.mark.parametrize(("steps", "batch"), [(28, 100), (784, 4)], ids=["rows", "pixels"])
def test_lstm_losses_agree(digits, steps, batch):
    def start(xp, compiled):
        trainer = mnist_lstm.build(xp, steps, 784 // steps, batch, 10, seed=0, compiled=compiled)
        return trainer, mnist.batches(trainer.store, digits, batch)

    assert_losses_agree(start)


def test_char_rnn_losses_agree():
    alphabet, codes = char_rnn.encode("It was the best of times, it was the worst of times. " * 150)

    def start(xp, compiled):
        trainer = char_rnn.build(xp, len(alphabet), 50, seed=0, compiled=compiled)
        return trainer, char_rnn.epochs(trainer, codes, 50)

    assert_losses_agree(start)


@long
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", SMALL_SIDES)
def test_imagenet_losses_agree(name, dtype):
    def start(xp, compiled):
        trainer = imagenet.build(xp, name, SMALL_SIDES[name], 1000, seed=0, compiled=compiled)
        x, labels = next(imagenet.synthetic_batches(trainer.store, 4, SMALL_SIDES[name]))
        return trainer, iter(3 * [(xp.astype(x, getattr(xp, dtype)), labels)])

    assert_losses_agree(start, 1e-2 if dtype == "float16" else 1e-3)


def test_the_mnist_lstm_lives_in_one_flat_buffer(digits):
    xp = xpdispatch.get_namespace(backend="numpy")
    trainer = mnist_lstm.build(xp, 28, 28, 10, 10, seed=0, compiled=False)
    store, before = trainer.store, trainer.store.flat.copy()
    trainer.step(digits.images[:10], digits.labels[:10], 1e-3)
    assert all(np.shares_memory(value, store.flat) for value in store.parameters)
    np.testing.assert_array_equal(np.concatenate(store.arrays, axis=None), store.flat)
    assert np.mean(store.flat != before) > 0.9


def test_char_rnn_has_the_originals_size():
    xp = xpdispatch.get_namespace(backend="numpy")
    trainer = char_rnn.build(xp, 65, 50, seed=0, compiled=False)
    assert sum(value.size for value in trainer.store.parameters) == 238_785


@pytest.mark.parametrize("name", ["mnist_mlp", pytest.param("mnist_lstm", marks=long)])
def test_mnist_reaches_91_percent(run_example, name):
    result = run_example(name, "--compile")
    assert figure(r"held-out accuracy: ([\d.]+)% of 1,000 images", result) >= 91
    assert figure(r"throughput: ([\d,.]+) images/s", result) > 0


def test_char_rnn_trains_in_256_mib(run_example, tmp_path):
    (tmp_path / "a.txt").write_text("It was the best of times, it was the worst of times. " * 150)
    options = ("a.txt", "--compile", "--steps", 15, "--sample", 10)
    result = run_example("char_rnn", *options, XPDISPATCH_OPENCL_MEMORY_LIMIT="256MiB")
    assert figure(r"held-out loss: ([\d.]+) nats", result) < figure(r"loss: (\S+) at", result) - 0.5
    assert len(result.stdout.partition("a character\n\n")[2]) == 11


@long
def test_char_rnn_gets_under_two_nats(run_example):
    result = run_example("char_rnn", "--compile", XPDISPATCH_OPENCL_MEMORY_LIMIT="256MiB")
    assert figure(r"held-out loss: ([\d.]+) nats", result) < 2


@long
@pytest.mark.parametrize("name", SMALL_SIDES)
def test_an_architecture_overfits_one_batch(run_example, name):
    options = ("--size", SMALL_SIDES[name], "--batch", 4, "--compile")
    result = run_example("imagenet", "--arch", name, *options, "--overfit", "--steps", 100)
    assert figure(r"loss: ([\d.]+) at the first", result) > math.log(1000) - 1
    assert figure(r"([\d.]+) at the last", result) < 0.5  # Dropout keeps it above zero.
    assert "right afterwards: 4 of 4" in result.stdout

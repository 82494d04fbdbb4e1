"""GPT-2 with random weights: training steps against eager PyTorch, and generation against JAX too.

On a CPU it is a small model, and has no peer.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import xpdispatch
from benchmarks import gpt2
from benchmarks.harness import crew
from benchmarks.harness.contests import check
from benchmarks.harness.peers import Peer, installed
from benchmarks.harness.timing import Pace, Row, side_by_side
from benchmarks.models import layers, trainer

BATCH = 8
RATE = 1e-4
CACHED = 256
"""The length of the KV cache. Generation starts again when it is full."""

SMALL = gpt2.Size(blocks=2, width=128, vocabulary=1000, length=64)
TOLERANCES = {"float32": 1e-4, "bfloat16": 5e-3}

MARKS = {
    ("training in float32", "ours", "PyTorch"): 1.3,
    ("training in float32", "compiled", "PyTorch"): None,
    ("training in bfloat16", "ours", "PyTorch"): 0.8,
    ("training in bfloat16", "compiled", "PyTorch"): None,
    ("generation", "ours", "PyTorch"): 1.5,
    ("generation", "compiled", "jax.jit"): 1,
}

Step = Callable[[], Any]


def _new_store(xp: Any, size: gpt2.Size) -> Any:
    store = layers.Store(xp, 0)
    gpt2.add_parameters(store, size)
    xpdispatch.evaluate(store.arrays)
    return store


def _for_pytorch(peer: Peer, store: Any) -> list[Any]:
    values = [peer.put(np.asarray(value)) for value in store.parameters]
    return values[:2] + [x.T.contiguous() if x.ndim == 2 else x for x in values[2:]]


class _Contest(crew.Contest):
    pace: Pace
    steps: dict[str, Step]
    tokens: int
    """Of one step."""

    def measure(self, xp: Any) -> crew.Result:
        times = dict(zip(self.steps, side_by_side(*self.steps.values(), pace=self.pace)))
        self.steps.clear()
        return crew.Result(self.work, str(self.tokens), times)


class Training(_Contest):
    """Forward, backward and Adam's update. Weights are float32, and products are in `dtype`."""

    pace = Pace(0.05, 0, 5)

    def __init__(self, dtype: str, size: gpt2.Size, batch: int) -> None:
        self.work, self.dtype = f"training in {dtype}", dtype
        self.size, self.batch, self.tokens = size, batch, batch * size.length

    def prepare(self, xp: Any) -> None:
        shape = (2, self.batch, self.size.length)
        batch = np.random.default_rng(0).integers(self.size.vocabulary, size=shape)
        self.steps = {"ours": self._ours(xp, batch, False), "compiled": self._ours(xp, batch, True)}
        for peer in installed("PyTorch"):
            self.steps[peer.name] = self._pytorch(peer, _new_store(xp, self.size), batch)
        for _ in range(3):  # Later losses depend on the gradients and the update.
            *got, want = (np.asarray(step()) for step in self.steps.values())
            for each in got:
                check(each, want, TOLERANCES[self.dtype])

    def _ours(self, xp: Any, batch: np.ndarray, compiled: bool) -> Step:
        dtype, (tokens, labels) = getattr(xp, self.dtype), map(xp.asarray, batch)

        def network(tokens: Any, run: Any) -> Any:
            return gpt2.ours(run.parameters, tokens, dtype)

        ours = trainer.Trainer(_new_store(xp, self.size), network, trainer.Adam, compiled=compiled)
        return lambda: ours.step(tokens, labels, RATE)

    def _pytorch(self, peer: Peer, store: Any, batch: np.ndarray) -> Step:
        import torch

        parameters = [value.requires_grad_() for value in _for_pytorch(peer, store)]
        optimiser, (tokens, labels) = torch.optim.Adam(parameters, RATE), peer.put(batch)

        def step() -> float:
            with torch.autocast(tokens.device.type, torch.bfloat16, self.dtype == "bfloat16"):
                logits = gpt2.pytorch(parameters, tokens)
                loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            return loss.item()

        return step


class Generation(_Contest):
    """One sequence in float32. Each token is read on the host, as a program that streams does."""

    work, tokens, pace = "generation", 1, Pace(0.05, 0, 4)

    def __init__(self, size: gpt2.Size) -> None:
        self.size, self.length = size, min(CACHED, size.length)

    def prepare(self, xp: Any) -> None:
        store = _new_store(xp, self.size)
        texts = {"ours": self._plain(xp, store), "compiled": self._compiled(xp, store)}
        for peer in installed("PyTorch", "jax.jit"):
            texts[peer.name] = (self._pytorch if peer.name == "PyTorch" else self._jax)(peer, store)
        self.steps = {name: text.__next__ for name, text in texts.items()}
        # Enough tokens for small work to earn kernels of its own, and for the cache to matter.
        first, *others = (
            [step() for _ in range(self.length * 5 // 4)] for step in self.steps.values()
        )
        if any(other != first for other in others):
            raise AssertionError(f"the rivals' tokens differ: {first} and {others}")

    def _cache(self, put: Callable[[np.ndarray], Any]) -> list[Any]:
        shape = (2, 1, self.size.width // gpt2.HEAD_SIZE, self.length, gpt2.HEAD_SIZE)
        return [put(np.zeros(shape, np.float32)) for _ in range(self.size.blocks)]

    def _plain(self, xp: Any, store: Any) -> Iterator[int]:
        cache, token = self._cache(xp.asarray), xp.asarray([[0]])
        for at in itertools.cycle(range(self.length)):
            token = xp.argmax(gpt2.ours(store.parameters, token, xp.float32, cache, at), axis=-1)
            yield token.item()

    def _compiled(self, xp: Any, store: Any) -> Iterator[int]:
        cache, parameters, length = self._cache(xp.asarray), store.parameters, self.length

        @xpdispatch.compile
        def step(token: Any, at: Any) -> tuple[Any, Any]:
            logits = gpt2.ours(parameters, token, xp.float32, cache, at)
            return xp.argmax(logits, axis=-1), (at + 1) % length

        token, at = xp.asarray([[0]]), xp.asarray(0)[()]
        while True:
            token, at = step(token, at)
            yield token.item()

    def _pytorch(self, peer: Peer, store: Any) -> Iterator[int]:
        import torch

        parameters, cache = _for_pytorch(peer, store), self._cache(peer.put)
        token = peer.put(np.array([[0]]))
        for at in itertools.cycle(range(self.length)):
            with torch.inference_mode():
                token = gpt2.pytorch(parameters, token, cache, at).argmax(-1)
            yield token.item()

    def _jax(self, peer: Peer, store: Any) -> Iterator[int]:
        import jax

        def step(parameters: Any, token: Any, cache: Any, at: Any) -> tuple[Any, Any, Any]:
            logits, cache = gpt2.jax_token(parameters, token, cache, at)
            return logits.argmax(-1), cache, (at + 1) % self.length

        jitted, cache = jax.jit(step, donate_argnames="cache"), self._cache(peer.put)
        parameters = [peer.put(np.asarray(value)) for value in store.parameters]
        token, at = peer.put(np.array([[0]])), peer.put(np.array(0))
        while True:
            token, cache, at = jitted(parameters, token, cache, at)
            yield token.item()


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    size = SMALL if device.kind == "cpu" else gpt2.Size()
    contests = [*(Training(dtype, size, BATCH) for dtype in TOLERANCES), Generation(size)]
    for _, result in crew.run([[each] for each in contests], 1 if size is SMALL else len(contests)):
        if result.failure:
            raise SystemExit(f"{result.work}: {result.failure}")
        for (work, side, peer), mark in MARKS.items():
            if work == result.work and (peer in result.times or side == "compiled"):
                ours, theirs = result.times[side], result.times.get(peer)
                if theirs is None:
                    peer, theirs, mark = "not compiled", result.times["ours"], None
                name = work + ", compiled" * (side == "compiled")
                yield Row(
                    name, ours, peer, theirs, mark, f"{int(result.size) / ours:,.0f} tokens/s"
                )

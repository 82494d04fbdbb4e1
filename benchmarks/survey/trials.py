"""Checks one variant of an op, and later times it."""

from __future__ import annotations

import contextlib
import os
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

import xpdispatch
from benchmarks.harness.crew import summary
from benchmarks.survey import rivals
from benchmarks.survey.rivals import Rival
from benchmarks.survey.uses import family, is_host_work
from benchmarks.survey.variants import LEAST, Function, Variant, agree, arrays_in, draw, is_array
from xpdispatch._core.placement import resolve_device

_ROUNDS, _TURN = 10, 0.001
"""Each rival has so many turns, of at least so many seconds."""

_MOST_SECONDS = 0.1
"""A rival that has run for so long gets no further turn."""


@dataclass
class Trial:
    """One row of the survey. `prepare` and `measure` fill it in, and may run in any process.

    Attributes:
        elements: Of the largest array, or 0 for a small variant.
        in_kernels: The seconds of our call that the device spends in its kernels.
        choices: For each peer that can make the call, an index into its candidates.
        times: The least seconds of a call, by rival. Ours is named "ours".
        omission: Why it has no times, when that is no failure.
        seconds: What each step took.
    """

    op: str
    seed: str
    elements: int
    device: str
    peers: tuple[str, ...]
    variant: Variant | None = None
    text: str = ""
    launches: int = 0
    in_kernels: float = 0.0
    choices: dict[str, int] = field(default_factory=dict)
    times: dict[str, float] = field(default_factory=dict)
    omission: str = ""
    failure: str = ""
    seconds: dict[str, float] = field(default_factory=dict)

    def prepare(self) -> Trial:
        """Draw the variant, build every rival's kernels, and check our result."""
        if is_host_work(self.op):
            self.omission = "runs on the host"
            return self
        with self._running() as ours:
            dtypes = {"float16", *_namespace(ours).__array_namespace_info__().dtypes()}
            self.variant = draw(self.op, self.seed, self.elements, dtypes)
            if self.variant is None:
                self.omission = "has no large form"
                return self
            # The timing finds these kernels in the disk cache, as repeated work would in the end.
            tier = {"XPDISPATCH_OPENCL_TIER": "specialised"} if self.elements else {}
            with mock.patch.dict(os.environ, tier):
                self._check(ours)
            _settled(_warmed(ours, self._bound(ours)))
        if not (self.failure or self.omission):
            for peer in rivals.present(self.peers):
                with _excused(peer):
                    self._choose(peer)
            self.omission = "" if self.choices else "has no peer"
        return self.release()

    def measure(self) -> Trial:
        """Time the rivals in turns, on a quiet machine."""
        present = [peer for peer in rivals.present(self.peers) if peer.name in self.choices]
        with self._running() as ours:
            clocks = {"ours": _Clock(ours, self._bound(ours))}
            for peer in present:
                with _excused(peer):
                    label, function = self._candidates(peer)[self.choices[peer.name]]
                    clocks[label] = _Clock(peer, self._bound(peer, function))
            for _ in range(_ROUNDS):
                for clock in clocks.values():
                    clock.take_turn()
            self.times = {name: clock.least for name, clock in clocks.items()}
            with xpdispatch.use_device(ours.device), xpdispatch.profile() as counts:
                clocks["ours"].run()
            self.in_kernels = counts.kernel_seconds
            self.omission = "" if len(clocks) > 1 else "has no peer"
            del clocks, clock
            # New memory takes longer than the timing, so the pools are kept while there is room.
            memory = getattr(_namespace(ours), "memory_info", tuple)()
            if not memory or 8 * memory.pooled > memory.limit:
                self.release()
        return self

    def release(self) -> Trial:
        """Hand the rivals' idle memory back to the driver, for the other processes."""
        with self._running() as ours:
            for rival in (ours, *rivals.present(self.peers)):
                rival.release()
        return self

    @contextlib.contextmanager
    def _running(self) -> Iterator[Rival]:
        """Give our own rival, and note what goes wrong with it."""
        device = resolve_device("survey", self.device)
        release = getattr(xpdispatch.get_namespace(backend=device.backend), "empty_cache", tuple)
        try:
            with warnings.catch_warnings(action="ignore"), xpdispatch.fallback("error"):
                yield Rival("ours", device, xpdispatch.evaluate, release)
        except xpdispatch.FallbackError:
            self.omission = "runs on the host"
        except Exception as error:
            self.failure = summary(error)

    def _bound(self, rival: Rival, function: Function | None = None) -> partial[Any]:
        with xpdispatch.use_device(rival.device):
            return self.variant.bound(self.variant.arrays(rival.device), function)

    def _check(self, ours: Rival) -> None:
        variant, bound = self.variant, self._bound(ours)
        self.text = _described(variant, bound)
        with xpdispatch.use_device(ours.device):
            with xpdispatch.profile() as counts:
                _warmed(ours, bound)
            self.launches = counts.launches
            del bound
            got = variant.results(variant.arrays(ours.device))
        is_elementwise = family(self.op) in ("elementwise", "special", "operators")
        # Where NumPy's own rounding errors pile up, its result in double precision decides.
        is_too_slow = variant.may_multiply and variant.dtype == "float16"
        for widened in (False, True)[is_too_slow:]:
            wanted = _reference(variant, widened=widened)
            if agree(got, wanted, elementwise=is_elementwise):
                return
        self.failure = "a wrong result"

    def _candidates(self, peer: Rival) -> list[tuple[str, Function]]:
        return [*rivals.candidates(peer.name, self.variant, _namespace(peer))]

    def _choose(self, peer: Rival) -> None:
        """Find the peer's first function that gives the op's result, on small arrays."""
        small = self.variant._replace(sizes=LEAST)
        wanted = _reference(small)
        for number, (_, function) in enumerate(self._candidates(peer)):
            with _excused(peer):
                got = small.results(small.arrays(peer.device), function)
                is_random = family(self.op) == "random"
                if is_random or agree(got, wanted) or agree(got, _reference(small, widened=True)):
                    if peer.device.kind != "cpu":
                        _warmed(peer, self._bound(peer, function))  # It builds kernels too.
                    self.choices[peer.name] = number
                    return


def _namespace(rival: Rival) -> Any:
    return xpdispatch.get_namespace(backend=rival.device.backend)


def _reference(variant: Variant, *, widened: bool = False) -> list[Any]:
    """Return the op's own result. That of NumPy's method may order ties in any way."""
    with xpdispatch.use_device("numpy"):
        return variant._replace(interface="function").results(variant.arrays(widened=widened))


@contextlib.contextmanager
def _excused(peer: Rival) -> Iterator[None]:
    """Run a peer's code, and pass over its failure. One that ruins its device is raised."""
    with (
        contextlib.suppress(Exception),
        warnings.catch_warnings(action="ignore"),
        xpdispatch.fallback("error"),
        xpdispatch.use_device(peer.device),
    ):
        yield
    peer.wait(())


def _warmed(rival: Rival, bound: partial[Any]) -> Callable[[], object]:
    """Make the call once, and return a function that makes it and waits for what it computes."""
    wait = rival.wait
    with xpdispatch.use_device(rival.device):
        result = bound()
        written = arrays_in(bound.args[:1]) if result is None else []
        wait(written + arrays_in(result))
    if written:
        return lambda: (bound(), wait(written[0]))
    return (lambda: wait(bound())) if arrays_in(result) else bound


def _settled(run: Callable[[], object]) -> Callable[[], object]:
    """Repeat a call until it builds nothing. A generator's first draws each have their own plan."""
    for _ in range(_ROUNDS):
        with xpdispatch.profile() as counts:
            run()
        if not counts.builds:
            break
    return run


class _Clock:
    """Finds a rival's least time, over turns of a few calls. Slow work gets fewer turns."""

    def __init__(self, rival: Rival, bound: partial[Any]) -> None:
        rival.wait(arrays_in((bound.args, bound.keywords)))
        start = time.perf_counter()
        with xpdispatch.profile() as counts:
            self._rival, self.run = rival, _warmed(rival, bound)
        # Any first call is slower by a few milliseconds, which matters only to quick work.
        self.least = time.perf_counter() - start
        self._spent = self.least if self.least > 3 * _MOST_SECONDS and not counts.builds else 0

    def take_turn(self) -> None:
        if self._spent > _MOST_SECONDS:
            return
        with xpdispatch.use_device(self._rival.device):
            began = end = time.perf_counter()
            while end < began + _TURN:
                start = time.perf_counter()
                self.run()
                end = time.perf_counter()
                self.least = min(self.least, end - start)
        self._spent += end - began


def _described(variant: Variant, bound: partial[Any]) -> str:
    def shown(x: Any) -> str:
        if is_array(x):
            return f"{x.dtype}[{'x'.join(map(str, x.shape))}]"
        if isinstance(x, list | tuple):
            return f"({', '.join(map(shown, x))})"
        return repr(x) if isinstance(x, str | slice) else str(getattr(x, "__name__", x))

    given = [*map(shown, bound.args), *(f"{k}={shown(x)}" for k, x in bound.keywords.items())]
    prefix = {"function": "", "method": "x.", "numpy": "np."}[variant.interface]
    is_turned = variant.layout != "dense" and any(np.ndim(x) > 1 for x in arrays_in(bound.args))
    notes = filter(None, (variant.call.topic, variant.layout * is_turned))
    return " ".join([f"{prefix}{variant.op}({', '.join(given)})", *notes])

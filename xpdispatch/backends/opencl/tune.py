"""`xpdispatch tune`: tries tile sizes for the portable GEMM and conv, and keeps the fastest."""

from __future__ import annotations

import dataclasses
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xpdispatch.backends.opencl.kernels.gemm.choices import STAGES
from xpdispatch.backends.opencl.kernels.gemm.schedule import default_choice, is_usable, tuning_key
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.traits import Choice, Traits
from xpdispatch.backends.opencl.runtime.tuning import save_choices, saved_choices, tuning_file
from xpdispatch.backends.opencl.state import transfer
from xpdispatch.backends.opencl.state.handle import Array

TRIAL_SECONDS = 0.002
"""A trial's size is doubled until it takes this long, beside which a launch is nothing."""

ROUNDS = 9
REMATCHES = 4
GAIN = 1.03
"""A smaller lead is noise."""


class _Kind(NamedTuple):
    is_conv: bool
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        return f"{self.dtype} {'conv' if self.is_conv else 'matmul'}"

    def key(self, traits: Traits) -> str:
        return tuning_key(traits, self.dtype.itemsize, is_conv=self.is_conv)

    def accepts(self, choice: Choice, traits: Traits) -> bool:
        return is_usable(choice, traits, self.dtype.itemsize, is_conv=self.is_conv)


KINDS = (
    _Kind(False, np.dtype("float32")),
    _Kind(True, np.dtype("float32")),
    _Kind(False, np.dtype("float64")),
)


def tune(context: Context, action: str, progress: Callable[[float, str], None]) -> str:
    """Search for, show or reset a device's tile sizes, and return the report."""
    traits, hardware = context.traits, context.hardware
    kinds = [kind for kind in KINDS if traits.fp64 or kind.dtype.itemsize < 8]
    lines = [f"{context.device} ({hardware.name}), {traits.schedule} schedule"]
    if action == "reset":
        save_choices(hardware, dict.fromkeys(saved_choices(hardware)))
    if action == "search":
        save_choices(hardware, {})  # Better to fail now than after the search.
        for done, kind in enumerate(kinds):

            def advance(share: float, text: str, done: int = done, kind: _Kind = kind) -> None:
                progress((done + share) / len(kinds), f"{kind}: {text}")

            search = _Search(context, kind)
            choice = search.run(advance)
            save_choices(hardware, {kind.key(traits): choice})
            lines += [f"  {kind}: {line}" for line in search.findings]
        if traits.ptx:
            lines.append("  Products that run on tensor cores do not use these sizes.")
        progress(1, "done")
    else:
        saved = saved_choices(hardware)
        for kind in kinds:
            choice = saved.get(kind.key(traits))
            is_stale = choice and not kind.accepts(choice, traits)
            note = "; ignored, as it does not fit the device" if is_stale else ""
            lines.append(f"  {kind}: {_describe(choice)}{note}")
    return "\n".join([*lines, f"The tuning file is {tuning_file()}"])


def _describe(choice: Choice | None) -> str:
    return " ".join(f"{name}={size}" for name, size in choice.items()) if choice else "the defaults"


class _Search:
    """The search for one kind of product. Its inputs are small integers, so any sum is exact."""

    def __init__(self, context: Context, kind: _Kind) -> None:
        self.context, self.kind = context, kind
        self.defaults = dataclasses.replace(context.traits, ptx=0, tuning={})
        self.findings: list[str] = []

    def run(self, advance: Callable[[float, str], None]) -> Choice | None:
        """Return the fastest choice that gives right results, or None for the defaults."""
        advance(0, _describe(None))
        self._make_trial()
        stages = STAGES[self.defaults.schedule]
        start = default_choice(self.defaults)
        leader, lead, tried, done = start, 0.0, [], 0
        for stage in stages:
            for choice in [{**leader, **option} for option in stage]:
                advance(done / sum(map(len, stages)), _describe(choice))
                done += 1
                if choice not in tried and self.kind.accepts(choice, self.defaults):
                    tried.append(choice)
                    speed = self._speed(choice, [self._product])
                    # One disturbed timing of the defaults would otherwise hide all later gains.
                    if speed > lead and (speed := min(speed, self._speed(choice, []))) > lead:
                        leader, lead = choice, speed
        # The best of many noisy figures flatters its owner, so the leader must win again.
        for _ in range(REMATCHES):
            if lead >= GAIN:
                lead = min(lead, self._speed(leader, [self._product, self._transposed]))
        if lead < GAIN:
            self.findings.append(f"none of {len(tried)} candidates beats the defaults")
            return None
        self.findings.append(f"{_describe(leader)}, {lead:.2f} times as fast as the defaults")
        return leader

    def _make_trial(self) -> None:
        """Make a product with ragged edges that fills the device, and check the defaults on it."""
        traits, dtype = self.defaults, self.kind.dtype
        results = 128 * 128 * max(traits.compute_units, 16)
        while True:
            side = math.isqrt(results) | 1
            shapes: list[tuple[int, ...]] = [(side, side - 6), (side - 6, side + 2)]
            if self.kind.is_conv:
                shapes = [(results // (125 * 29 * 29) + 1, 61, 29, 29), (125, 61, 3, 3)]
            draw = np.random.default_rng(0).integers
            a, b = (draw(-1, 3, shape, np.int8).astype(dtype) for shape in shapes)
            self.a, self.b = self._upload(a), self._upload(b)
            self._time(traits)
            results *= 2
            is_largest = 16 * results * dtype.itemsize > min(traits.memory, 4 << 30)
            if is_largest or self._time(traits) >= TRIAL_SECONDS:
                break
        want = _conv(a, b) if self.kind.is_conv else a @ b
        self.wanted = {self._product: self._upload(want)}
        if not self._is_right(traits, self._product):
            raise RuntimeError(
                f"{self.kind} gives wrong results on {self.context.device} with the default tile "
                "sizes. `xpdispatch doctor` tests the driver."
            )

    def _upload(self, x: np.ndarray[Any, Any]) -> Any:
        return table.xp.asarray(x, device=self.context.device)

    def _product(self) -> Any:
        return table.xp.nn.conv(self.a, self.b, padding=1) if self.kind.is_conv else self.a @ self.b

    def _transposed(self) -> Any:
        """Return a product whose kernel reads both inputs the other way."""
        if not self.kind.is_conv:
            return self.b.mT @ self.a.mT
        signs = table.xp.sign(self.wanted[self._product] - 130)
        return table.xp.nn.conv_grad_weight(signs, self.a, self.b.shape, padding=1)

    def _compute(self, traits: Traits, function: Callable[[], Array]) -> Array:
        with self.context.assuming(traits):
            transfer.compute([result := function()])
        return result

    def _is_right(self, traits: Traits, function: Callable[[], Array]) -> bool:
        if function not in self.wanted:
            self.wanted[function] = self._compute(self.defaults, function)
        # The result's memory may be reused from the last candidate, which left the right values.
        transfer.compute([table.xp.full_like(self.wanted[function], math.nan) + 0])
        return bool(table.xp.all(self._compute(traits, function) == self.wanted[function]))

    def _time(self, traits: Traits) -> float:
        start = time.perf_counter()
        self._compute(traits, self._product)
        return time.perf_counter() - start

    def _speed(self, choice: Choice, checks: list[Callable[[], Array]]) -> float:
        """Return how many times faster than the defaults a choice is, or 0 if it fails."""
        traits = dataclasses.replace(self.defaults, tuning={self.kind.key(self.defaults): choice})
        try:
            if all(self._is_right(traits, check) for check in checks):
                # They take turns, so a noisy spell hits both.
                turns = [(self._time(self.defaults), self._time(traits)) for _ in range(ROUNDS)]
                return min(usual for usual, _ in turns) / min(tried for _, tried in turns)
            fault = "it gives wrong results"
        except RuntimeError as error:
            fault = str(error).splitlines()[0]
        self.findings.append(f"passed over {_describe(choice)}: {fault}")
        return 0


def _conv(x: np.ndarray[Any, Any], w: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Return a 3 x 3 conv with a padding of 1, an image at a time to spare the host's memory."""
    padded = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
    windows = sliding_window_view(padded, x.shape[2:], axis=(2, 3))
    return np.stack([np.tensordot(w, image, 3) for image in windows])

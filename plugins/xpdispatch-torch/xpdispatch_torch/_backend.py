"""The built-in PyTorch backend, with more of PyTorch's own ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

import xpdispatch.backends.torch as built_in
from xpdispatch.plugin import Device
from xpdispatch_torch import _nn


class TorchBackend(built_in.TorchBackend):
    """Its users get the corrected standard ops too, and may give specs for `device=`."""

    takes_specs = guards_state = True

    def implementations(self) -> Mapping[str, Callable[..., Any]]:
        return {**super().implementations(), **super().corrections(), **_nn.FUNCTIONS}

    def corrections(self) -> Mapping[str, Callable[..., Any]]:
        return {}

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        # PyTorch would otherwise draw other numbers, in place of its own and of NumPy's.
        compiled = torch.compile(function, options={"fallback_random": True})

        def run(*args: Any, **kwargs: Any) -> Any:
            with torch._dynamo.config.patch(trace_numpy=False):
                return compiled(*args, **kwargs)

        return run

    def as_default(self, device: Device) -> AbstractContextManager[object]:
        return nullcontext()  # Our ops find the device by themselves, so PyTorch's are left alone.

"""The last resort for an op: run it on the host with NumPy, and never silently."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, Literal

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.device import Device
from xpdispatch._core.nesting import flatten, map_leaves
from xpdispatch._core.owners import backend_of
from xpdispatch._core.placement import default_device, own_device
from xpdispatch._core.profile import active_profiles
from xpdispatch.ops.dtypes import NARROWER, STANDARD_DTYPES

_POLICIES = ("warn", "error", "allow")
VARIABLE = "XPDISPATCH_FALLBACK"

_policy: ContextVar[str | None] = ContextVar("fallback_policy", default=None)
_warned: set[tuple[str, str]] = set()


class FallbackWarning(UserWarning):
    """An op ran on the host, because its backend could not run it on the device."""


class FallbackError(RuntimeError):
    """An op would have run on the host, which `fallback("error")` forbids."""


@contextmanager
def fallback(policy: Literal["warn", "error", "allow"]) -> Iterator[None]:
    """Choose what happens when an op has to run on the host.

    `"warn"` gives a `FallbackWarning` once per op, `"error"` raises `FallbackError`, and
    `"allow"` says nothing. Outside any block, `XPDISPATCH_FALLBACK` decides, or else `"warn"`.
    """
    token = _policy.set(_checked("fallback", policy))
    try:
        yield
    finally:
        _policy.reset(token)


def run_on_host(
    backend: Backend, xp: Any, op_name: str, function: Any, /, *args: Any, **kwargs: Any
) -> Any:
    """Run an op of the namespace `xp` as NumPy's `function`, with results on the device."""
    device = _result_device(backend, op_name, (args, kwargs), kwargs.pop("device", None))
    report_fallback(backend.name, op_name)

    dtypes = {getattr(xp, name): name for name in STANDARD_DTYPES if hasattr(xp, name)}
    dtype_types = tuple({type(dtype) for dtype in dtypes})
    # A result is narrowed to fit the device, unless the call names its dtype.
    kept = set(backend.dtypes(device))

    def download(value: Any) -> object:
        if isinstance(value, dtype_types) and value in dtypes:
            kept.add(dtypes[value])
            return np.dtype(dtypes[value])
        return backend.to_numpy(value) if backend_of(value) is backend else value

    def upload(value: object) -> object:
        if not isinstance(value, np.ndarray | np.generic):
            return value
        array = np.asarray(value)
        name = array.dtype.name
        if name in NARROWER and name not in kept:
            array = array.astype(NARROWER[name])
        return backend.from_numpy(array, device)

    args, kwargs = map_leaves(download, (args, kwargs))
    try:
        result = function(*args, **kwargs)
    except (TypeError, ValueError) as error:
        if len(error.args) == 1 and not str(error).startswith(f"{op_name}: "):
            error.args = (f"{op_name}: {error}",)
        raise
    return map_leaves(upload, result)


def _result_device(backend: Backend, op_name: str, inputs: object, asked: Any) -> Device:
    if asked is not None:
        return own_device(op_name, backend, asked)
    leaves, _ = flatten(inputs)
    found = {backend.device_of(x) for x in leaves if backend_of(x) is backend}
    if len(found) > 1:
        raise ValueError(
            f"{op_name}: the arrays are on {' and '.join(sorted(map(str, found)))}. "
            "Bring them together with xpdispatch.to_device(x, device)."
        )
    return found.pop() if found else default_device(backend)


def current_policy() -> str:
    """Return the policy of the innermost `fallback` block, or else the environment's."""
    return _policy.get() or _checked(VARIABLE, os.environ.get(VARIABLE, "").lower() or "warn")


def report_fallback(backend: str, op_name: str) -> None:
    """Apply the fallback policy to work that is about to run on the host, and count it."""
    policy = current_policy()
    cause = f"{op_name}: the {backend} backend cannot compute this on its device"
    if policy == "error":
        raise FallbackError(
            f"{cause}, and the fallback policy is 'error'. "
            "To run it on the host, use xpdispatch.fallback('allow')."
        )
    if policy == "warn" and (backend, op_name) not in _warned:
        warnings.warn(
            f"{cause}, so it runs on the host with NumPy. "
            "xpdispatch.fallback('allow') silences this.",
            FallbackWarning,
            stacklevel=caller_level(),
        )
        _warned.add((backend, op_name))
    for counts in active_profiles.get():
        counts.fallbacks[op_name] += 1


def caller_level() -> int:
    """Return the `stacklevel` of the nearest frame outside this package."""
    frame: FrameType | None = inspect.currentframe()
    level = 0
    while frame is not None and frame.f_globals.get("__name__", "").startswith("xpdispatch."):
        frame, level = frame.f_back, level + 1
    return level


def _checked(source: str, policy: str) -> str:
    if policy not in _POLICIES:
        raise ValueError(f"{source}: the policy is {policy!r}. Use 'warn', 'error' or 'allow'.")
    return policy

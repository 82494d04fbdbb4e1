"""The last resort for an op or a NumPy function: run it on the host, and never silently."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, Literal, Self

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.device import Device
from xpdispatch._core.nesting import flatten, map_leaves
from xpdispatch._core.owners import backend_of
from xpdispatch._core.placement import default_device, own_device
from xpdispatch._core.profile import active_profiles
from xpdispatch.ops.dtypes import DTYPES, NARROWER, STANDARD_DTYPES, is_bfloat16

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
    call = HostCall(op_name, backend, device)
    dtypes = {getattr(xp, name): name for name in STANDARD_DTYPES if hasattr(xp, name)}
    dtype_types = tuple({type(dtype) for dtype in dtypes})

    def for_numpy(value: Any) -> object:
        if isinstance(value, type) and issubclass(value, np.generic):
            value = np.dtype(value)
        if not isinstance(value, dtype_types) or value not in dtypes:
            return value
        call.kept.add(dtypes[value])
        return np.dtype(dtypes[value])

    def naming_the_op(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError) as error:
            if len(error.args) == 1 and not str(error).startswith(f"{op_name}: "):
                error.args = (f"{op_name}: {error}",)
            raise

    return call.run(naming_the_op, *map_leaves(for_numpy, (args, kwargs)))


class HostCall:
    """One call of a NumPy function on copies of a backend's arrays, as the policy allows.

    What the function writes to a copy, as `numpy.put` and `out=` do, is written to the array. Its
    results go to the device, but for those that only the host can hold, such as masked arrays.
    """

    def __init__(self, name: str, backend: Backend, device: Device) -> None:
        self.name, self.backend, self.device = name, backend, device
        self.kept = set(backend.dtypes(device))
        """The dtypes that a result keeps: the device's, and any that the call names."""

    @classmethod
    def beside(cls, name: str, x: Any, arguments: Any) -> Self:
        """Return a call on the device that an array and those among some arguments must share."""
        backend = backend_of(x)
        assert backend is not None
        return cls(name, backend, _result_device(backend, name, (x, arguments), None))

    def download(self, x: Any) -> np.ndarray[Any, Any]:
        """Return what NumPy gets a copy of, in place of an array."""
        return self.backend.to_numpy(x)

    def upload(self, host: np.ndarray[Any, Any]) -> Any:
        """Return a result on the device, narrowed if it does not fit there."""
        if (name := host.dtype.name) in NARROWER and name not in self.kept:
            host = host.astype(NARROWER[name])
        return self.backend.from_numpy(host, self.device)

    def run(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        """Return the function's results."""
        report_fallback(self.backend.name, self.name)
        leaves: list[Any] = []
        _map_items(leaves.append, [args, [*kwargs.values()]])
        arrays = {id(x): x for x in leaves if backend_of(x) is self.backend}
        originals = {key: self.download(x) for key, x in arrays.items()}
        copies = {key: host.copy("K") for key, host in originals.items()}
        given = {id(copies[key]): x for key, x in arrays.items()}
        _map_items(lambda out: given.setdefault(id(out), out), kwargs.get("out"))
        dtypes = {*DTYPES.values(), *(host.dtype for host in originals.values())}

        def is_held(dtype: np.dtype[Any]) -> bool:
            return dtype in dtypes or is_bfloat16(dtype)

        def to_host(value: Any) -> Any:
            return _map_items(lambda leaf: copies.get(id(leaf), leaf), value)

        def to_device(value: Any) -> Any:
            if id(value) in given:
                return given[id(value)]
            if isinstance(value, np.generic) and is_held(value.dtype):
                return self.upload(np.asarray(value))[()]
            is_plain = type(value) is np.ndarray and is_held(value.dtype)
            return self.upload(value) if is_plain else value

        result = function(*to_host(args), **{name: to_host(v) for name, v in kwargs.items()})
        for key, x in arrays.items():
            if copies[key].tobytes() != originals[key].tobytes():
                x[...] = copies[key]
        return _map_items(to_device, result)


def _map_items(function: Callable[[Any], Any], value: Any) -> Any:
    """Map over lists and tuples alone, since NumPy passes other objects on to its callbacks."""
    return map_leaves(function, value, is_leaf=lambda each: not isinstance(each, list | tuple))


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

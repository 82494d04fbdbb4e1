"""The environment variables that steer the OpenCL backend."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

T = TypeVar("T")

_UNITS = {"": 1, "b": 1}
for _power, _prefix in enumerate("kmgt", start=1):
    _UNITS |= {_prefix: 1024**_power, f"{_prefix}ib": 1024**_power, f"{_prefix}b": 1000**_power}

# os.environ.get takes a microsecond for an unset name, and each evaluation asks twice.
# The dictionary behind it answers thirty times faster.
read_raw: Callable[[Any], Any] = os.environ._data.get  # type: ignore[attr-defined]


class Setting(dict[Any, T]):
    """A variable that selects one of a few options, with each spelling of it seen so far."""

    __slots__ = ("_name", "_options", "key")

    def __init__(self, name: str, options: Mapping[str, T]) -> None:
        self._name = name
        self._options = options
        self.key = os.environ.encodekey(name)

    def current(self) -> T:
        """Return the option that the variable selects now."""
        return self[read_raw(self.key)]

    def changed(self, change: Callable[[T], T]) -> Setting[T]:
        """Return the same variable with changed options. One that has two names keeps both."""
        new = {option: change(option) for option in self._options.values()}
        return Setting(self._name, {word: new[option] for word, option in self._options.items()})

    def __missing__(self, raw: Any) -> T:
        text = "" if raw is None else os.environ.decodevalue(raw)
        word = text.strip().lower() or "auto"
        if word not in self._options:
            raise ValueError(
                f"{self._name} is {text!r}, but it must be one of {', '.join(self._options)}."
            )
        self[raw] = self._options[word]
        return self[raw]


Tier = Literal["auto", "generic", "specialised"]

TIER: Setting[Tier] = Setting("XPDISPATCH_OPENCL_TIER", {tier: tier for tier in get_args(Tier)})


_SCHEDULE = "XPDISPATCH_OPENCL_SCHEDULE"

SCHEDULE_KEY = os.environ.encodekey(_SCHEDULE)


def schedule_setting(cpu: T, gpu: T, *, auto: T) -> Setting[T]:
    """Return XPDISPATCH_OPENCL_SCHEDULE as a choice between the given values."""
    return Setting(_SCHEDULE, {"auto": auto, "cpu": cpu, "gpu": gpu})


def disabled_features() -> frozenset[str]:
    """Return the features that XPDISPATCH_OPENCL_DISABLE switches off."""
    text = os.environ.get("XPDISPATCH_OPENCL_DISABLE", "")
    features = frozenset(text.lower().replace(",", " ").split())
    if not features <= {"fp64", "ptx", "slices"}:
        raise ValueError(
            f"XPDISPATCH_OPENCL_DISABLE is {text!r}, but it must list some of fp64, ptx and slices."
        )
    return features


def memory_limit() -> int | None:
    """Return XPDISPATCH_OPENCL_MEMORY_LIMIT in bytes, or None if it is unset."""
    text = os.environ.get("XPDISPATCH_OPENCL_MEMORY_LIMIT", "").strip()
    if not text:
        return None
    match = re.fullmatch(r"(\d{1,20}(?:\.\d*)?|\.\d+)\s*([a-z]*)", text.lower())
    size = int(float(match[1]) * _UNITS.get(match[2], 0)) if match else 0
    if size <= 0:
        raise ValueError(
            f"XPDISPATCH_OPENCL_MEMORY_LIMIT is {text!r}, but it must be a positive size such "
            "as 256MiB or 2GB."
        )
    return size


def format_size(nbytes: float) -> str:
    """Return a size as people read it, such as `1.5 GiB`."""
    for power, unit in ((4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")):
        if nbytes >= 1024**power:
            return f"{nbytes / 1024**power:.1f} {unit}"
    return f"{nbytes:.0f} B"


def user_cache_home() -> Path:
    """Return the folder in which this system keeps a user's caches."""
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local"))
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual))


def cache_folder() -> Path:
    """Return the folder of the OpenCL backend's files, inside XPDISPATCH_CACHE_DIR."""
    chosen = os.environ.get("XPDISPATCH_CACHE_DIR")
    root = Path(os.path.expanduser(chosen)) if chosen else user_cache_home() / "xpdispatch"
    return root / "opencl"

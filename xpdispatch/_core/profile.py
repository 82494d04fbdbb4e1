"""Counts of the work that backends do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Profile:
    """What happened inside a `profile()` block. Printing it gives a table of kernels.

    Attributes:
        launches: Kernels launched.
        builds: Programs compiled from source; a hit in the disk cache is not one.
        uploads: Copies from the host to a device, of `bytes_uploaded` in all.
        downloads: Copies from a device to the host, of `bytes_downloaded` in all.
        recordings: Calls of a compiled function that ran its Python to record it.
        replays: Calls of a compiled function that replayed a recording.
        fallbacks: How often each op ran on the host instead of its device.
    """

    def __init__(self) -> None:
        self.launches = 0
        self.builds = 0
        self.uploads = 0
        self.downloads = 0
        self.bytes_uploaded = 0
        self.bytes_downloaded = 0
        self.recordings = 0
        self.replays = 0
        self.fallbacks: Counter[str] = Counter()
        self._timers: dict[str, list[Callable[[], float]]] = {}

    def record_launch(self, label: str, seconds: Callable[[], float]) -> None:
        """Count a launch. `seconds` may wait for it, so it is called only when asked for."""
        self.launches += 1
        self._timers.setdefault(label, []).append(seconds)

    def record_build(self) -> None:
        """Count a program compiled from source."""
        self.builds += 1

    def record_upload(self, nbytes: int) -> None:
        """Count a copy to a device."""
        self.uploads += 1
        self.bytes_uploaded += nbytes

    def record_download(self, nbytes: int) -> None:
        """Count a copy to the host."""
        self.downloads += 1
        self.bytes_downloaded += nbytes

    @property
    def kernel_seconds(self) -> float:
        """The time that the device spent in the kernels."""
        return sum(seconds() for timers in self._timers.values() for seconds in timers)

    def __repr__(self) -> str:
        return f"<Profile {self._totals()}>"

    def __str__(self) -> str:
        rows = [
            (1e3 * sum(seconds() for seconds in timers), len(timers), label)
            for label, timers in self._timers.items()
        ]
        lines = []
        if rows:
            width = max(len("kernel"), *map(len, self._timers))
            lines.append(f"{'kernel':<{width}}  launches    total ms     mean ms")
            lines += [
                f"{label:<{width}}  {count:>8}  {total:>10.3f}  {total / count:>10.3f}"
                for total, count, label in sorted(rows, reverse=True)
            ]
        lines.append(self._totals())
        return "\n".join(lines)

    def _totals(self) -> str:
        on_host = ", ".join(f"{name} x{count}" for name, count in sorted(self.fallbacks.items()))
        compiled = f"recordings: {self.recordings}, replays: {self.replays}, "
        return (
            f"launches: {self.launches}, builds: {self.builds}, "
            f"uploads: {self.uploads} ({self.bytes_uploaded:,} bytes), "
            f"downloads: {self.downloads} ({self.bytes_downloaded:,} bytes), "
            f"{compiled if self.recordings or self.replays else ''}"
            f"fallbacks: {on_host or 'none'}"
        )


active_profiles: ContextVar[tuple[Profile, ...]] = ContextVar("active_profiles", default=())
"""The open `profile()` blocks, outermost first. A backend reports each event to all of them."""


@contextmanager
def profile() -> Iterator[Profile]:
    """Count the launches, builds, transfers and host fallbacks made inside the block.

    Lazy work counts where it runs, so read or `evaluate` the results before the block ends.
    """
    counts = Profile()
    token = active_profiles.set((*active_profiles.get(), counts))
    try:
        yield counts
    finally:
        active_profiles.reset(token)

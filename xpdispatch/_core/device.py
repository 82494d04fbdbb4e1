"""The value that names a device."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, repr=False)
class Device:
    """One device of one backend. `str(device)` is its spec, such as `"opencl:0"`.

    Attributes:
        backend: The backend's name.
        id: What follows the colon in the spec; empty if the backend has a single device.
        name: A description for people. It plays no part in equality.
        kind: `"cpu"`, `"gpu"` or `"accelerator"`. It plays no part in equality.
    """

    backend: str
    id: str
    name: str = field(compare=False)
    kind: str = field(compare=False)

    def __str__(self) -> str:
        return f"{self.backend}:{self.id}" if self.id else self.backend

    def __repr__(self) -> str:
        return f"<Device {self}: {self.name} ({self.kind})>"

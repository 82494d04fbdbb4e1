"""What a plugin says about itself before any of its libraries is imported."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self, TypeAlias

INTERFACE_VERSION = 2
"""The version of `xpdispatch.plugin`. It grows with each addition, and older plugins still load."""

Reference: TypeAlias = str | Callable[..., Any]
"""A callable, or `"module:name"` for one that is imported when it is first needed."""


@dataclass(frozen=True)
class Plugin:
    """A backend, overrides, or both: the result of the hook `xpdispatch_plugin`.

    Attributes:
        name: A lower-case identifier, for `use_plugin` and for the backend's device specs.
        interface: The `INTERFACE_VERSION` that the plugin was written for, as a literal.
        backend: What makes the `Backend`, usually its class: a callable or `"module:name"`.
        array_types: The classes that the backend owns, with their subclasses, each as
            `"module:Class"`. The core never imports these modules.
        module: A package to serve as the backend's namespace, so that it can be imported. It
            has an empty module for each extension, and calls `namespace(name)` when imported.
        overrides: For each backend's name, functions by op, each a callable or `"module:name"`.
            An op is a key of `OPS`, or the `"module:name"` of a `dispatchable` function. An
            override acts while the plugin is switched on, and may return `NotImplemented`.
    """

    name: str
    _: KW_ONLY
    interface: int
    backend: Reference | None = None
    array_types: tuple[str, ...] = ()
    module: str | None = None
    overrides: Mapping[str, Mapping[str, Reference]] = field(default_factory=dict)

    def __new__(cls, *args: object, interface: object = 1, **fields: object) -> Self:
        # Before `__init__`, which would only complain of a newer interface's unknown fields.
        if type(interface) is not int or interface < 1:
            raise ValueError(f"interface is {interface!r}, not a version such as 1")
        if interface > INTERFACE_VERSION:
            raise ValueError(
                f"it targets plugin interface {interface}, but this xpdispatch has "
                f"{INTERFACE_VERSION}. Upgrade xpdispatch, or install an older plugin"
            )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if not _is_name(self.name):
            raise ValueError(f"the name {self.name!r} is not a lower-case identifier")
        if not all(isinstance(path, str) and ":" in path for path in self.array_types):
            raise ValueError(f"array_types is {self.array_types!r}, not a tuple of 'module:Class'")
        if self.backend is None and (self.array_types or self.module):
            raise ValueError("array_types and module need a backend")
        for backend, functions in self.overrides.items():
            if not (_is_name(backend) and isinstance(functions, Mapping)):
                raise ValueError(
                    f"overrides has {backend!r}: {functions!r}. It maps a backend's name to "
                    "functions by op, as in {'opencl': {'fft.fft': 'module:name'}}"
                )


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and name.islower()


def dereference(reference: Reference) -> Callable[..., Any]:
    """Return the callable that `reference` stands for, importing its module."""
    target: object = pkgutil.resolve_name(reference) if isinstance(reference, str) else reference
    if not callable(target):
        raise TypeError(f"{reference!r} is not callable")
    return target

"""Moving and computing arrays, alone or nested in lists, tuples, dicts and dataclasses."""

from __future__ import annotations

from typing import Any

from xpdispatch._core.backend import Backend
from xpdispatch._core.dispatch import namespace
from xpdispatch._core.nesting import PLAIN, attributes_of, flatten, is_nested, is_record, map_leaves
from xpdispatch._core.owners import backend_of, conversion_of, known_backend
from xpdispatch._core.placement import resolve_device
from xpdispatch._plugins.discovery import load_backend


def to_device(x: Any, spec: object) -> Any:
    """Move an array, or nested lists, tuples, dicts and dataclasses of arrays, to a device.

    An array that is there already is returned as it is, and so is anything in a container that
    is not an array. An array that appears twice is moved once.
    """
    device = resolve_device("to_device", spec)
    target = load_backend(device.backend)
    namespace(device.backend)  # An array's methods may need what building it imports.
    if not is_nested(x) and backend_of(x) is None:
        raise TypeError(
            f"to_device: x is a {type(x).__name__}, not an array or a list, tuple, dict or "
            f"dataclass of arrays. Make an array with {conversion_of(x)} first."
        )
    moved: dict[int, object] = {}

    def move(leaf: object) -> object:
        source = backend_of(leaf)
        if source is None or (
            target in (source, source.wraps) and source.device_of(leaf) == device
        ):
            return leaf
        if id(leaf) not in moved:
            moved[id(leaf)] = (
                target.move(leaf, device)
                if source is target
                else target.from_numpy(source.to_numpy(leaf), device)
            )
        return moved[id(leaf)]

    return map_leaves(move, x)


def evaluate(*arrays: object) -> None:
    """Compute the arrays, which may be nested as for `to_device`, and wait for them.

    No result depends on it: it serves timing, and choosing when lazy work runs.
    """
    # The device waits for every microsecond spent here, so arrays of one type take a short path.
    if len(arrays) == 1 and type(arrays[0]) is tuple:
        arrays = arrays[0]
    kinds = {*map(type, arrays)}
    if len(kinds) == 1 and (only := known_backend(kinds.pop())) is not None:
        only.evaluate(arrays)
        return
    groups: dict[Backend, list[object]] = {}
    pending = list(reversed(arrays))
    while pending:
        value = pending.pop()
        if isinstance(value, PLAIN):
            if type(value) not in PLAIN:
                pending += filter(backend_of, flatten(attributes_of(value))[0])
            pending += reversed(value.values() if isinstance(value, dict) else value)
        elif is_record(value):
            pending += filter(backend_of, flatten(value)[0])
        elif (backend := backend_of(value)) is not None:
            groups.setdefault(backend, []).append(value)
        elif not isinstance(value, int | float | complex | str | None):
            # Passing over it would let a benchmark time work that never ran.
            raise TypeError(
                f"evaluate: got a {type(value).__name__}. "
                "Pass arrays, or lists, tuples, dicts and dataclasses of them."
            )
    for backend, group in groups.items():
        backend.evaluate(group)

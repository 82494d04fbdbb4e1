"""Each peer's functions for an op: the library's own first, and last our formula on its arrays."""

from __future__ import annotations

import contextlib
import importlib
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import xpdispatch
from benchmarks.harness import peers
from benchmarks.survey.variants import Function, Variant
from xpdispatch._core.placement import resolve_device


class Library(NamedTuple):
    """A peer's device, and where it keeps the ops of each prefix that its namespace lacks."""

    device: str
    namespace: str
    modules: dict[str, str]
    takes_numpy_calls: bool = True


LIBRARIES = {
    "NumPy": Library("numpy", "array_api_compat.numpy", {"special": "scipy.special"}),
    "CuPy": Library("cupy", "array_api_compat.cupy", {"special": "cupyx.scipy.special"}),
    "PyTorch": Library(
        "torch:cuda:0", "array_api_compat.torch", {"nn": "torch.nn.functional"}, False
    ),
}

_TORCH_NAMES = {"conv": "conv2d", "max_pool": "max_pool2d", "avg_pool": "avg_pool2d"}


class Rival(NamedTuple):
    """A library that is ready to run."""

    name: str
    device: xpdispatch.Device
    wait: Callable[[Any], object]
    release: Callable[[], object]


def present(names: tuple[str, ...]) -> list[Rival]:
    """Return those of the named peers that this machine has."""
    found = [peers.numpy_peer()] if names == ("NumPy",) else peers.installed(*names)
    return [
        Rival(x.name, resolve_device("survey", LIBRARIES[x.name].device), x.wait, x.release)
        for x in found
    ]


def candidates(name: str, variant: Variant, xp: Any) -> Iterator[tuple[str, Function]]:
    """Yield functions that may be the op, each with its label. A name can mean something else."""
    library = LIBRARIES[name]
    is_operator = variant.op.startswith("x.")
    if is_operator or (variant.interface != "function" and library.takes_numpy_calls):
        yield name, variant.function(xp)
    prefix, _, last = variant.op.rpartition(".")
    with contextlib.suppress(AttributeError, ImportError):
        module = importlib.import_module(library.modules.get(prefix, library.namespace))
        path = _TORCH_NAMES.get(last, last) if prefix in library.modules else variant.op
        function = operator.attrgetter(path)(module)
        yield name, function
        yield name, lambda *args, axis=-1, **kwargs: function(*args, dim=axis, **kwargs)
    if variant.op == "at" and variant.call.topic == "add" and library.takes_numpy_calls:
        yield name, lambda x: _AddAt(importlib.import_module(library.namespace), x)
    yield f"{name}*", variant._replace(interface="function").function(xp)


class _AddAt(NamedTuple):
    """`at(x)[index].add` by the library's `add.at`."""

    library: Any
    x: Any
    key: Any = None

    def __getitem__(self, key: Any) -> _AddAt:
        return _AddAt(self.library, self.x, key)

    def add(self, values: Any) -> Any:
        self.library.add.at(result := self.x.copy(), self.key, values)
        return result

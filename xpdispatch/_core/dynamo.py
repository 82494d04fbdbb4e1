"""What lets `torch.compile` pass through the core, whose tables and context variables it cannot.

Its tracer, Dynamo, reads bytecode. Nothing here imports PyTorch.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from xpdispatch._core.nesting import map_leaves

if TYPE_CHECKING:
    from xpdispatch.ops.declaration import Op

F = TypeVar("F", bound=Callable[..., Any])

open_settings: list[str] = []
"""The open `use_device` and `use_plugin` blocks of all threads.

Traced code passes these to a function that runs `while_tracing`, and so is traced anew for others.
"""

is_in_graph: ContextVar[bool] = ContextVar("is_in_graph", default=False)
"""Whether a node is running. It must do the same on real tensors as it did on fake ones."""


def is_dynamo_tracing() -> bool:
    """Return whether Dynamo is reading this call, and not Python running it."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def while_tracing(function: F) -> F:
    """Have Dynamo run a function for real, once, and keep its result, which must be a constant."""
    vars(function)["_dynamo_marked_constant"] = True  # As `assume_constant_result` does.
    return function


def as_graph_node(function: Callable[..., Any], *, specialises: bool = True) -> Callable[..., Any]:
    """Return a function that, under Dynamo, is one node. PyTorch then traces it by running it.

    If it `specialises`, it gets Python's numbers for symbolic ones, such as an `axis` may be.
    """

    @while_tracing
    def allow(*settings: str) -> bool:
        sys.modules["torch"].compiler.allow_in_graph(node)
        return True

    def node(*args: Any, **kwargs: Any) -> Any:
        if specialises:
            args, kwargs = map_leaves(_as_number, (args, kwargs))
        token = is_in_graph.set(True)
        try:
            return function(*args, **kwargs)
        finally:
            is_in_graph.reset(token)

    def entry(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_tracing() and allow(*open_settings):
            return node(*args, **kwargs)
        return function(*args, **kwargs)

    return entry


def _as_number(value: Any) -> Any:
    torch = sys.modules["torch"]
    kind = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}.get(type(value))
    return value if kind is None else kind(value)


def outside_the_graph(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function at which Dynamo ends a graph, and which it does not look into."""

    def entry(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_tracing():
            return sys.modules["torch"].compiler.disable(function)(*args, **kwargs)
        return function(*args, **kwargs)

    return entry


def for_dynamo(op: Op, function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function of an op that is not PyTorch's own, in the form that suits Dynamo."""
    *given, returned = op.declaration.__annotations__.values()
    if op.is_public and op.name.startswith("random."):  # It may change a generator.
        return outside_the_graph(function)
    if op.is_composite and {*given} <= {"Namespace", "DType"}:
        return while_tracing(function)
    # A node gives arrays and takes no function. Dynamo reads the rest for itself.
    gives_arrays = any(word in returned for word in ("Array", "Result", "Any", "None"))
    takes_functions = any("Callable" in each for each in given)
    return as_graph_node(function) if gives_arrays and not takes_functions else function


@contextmanager
def setting(text: str) -> Iterator[None]:
    """List a block among the `open_settings`."""
    open_settings.append(text)
    try:
        yield
    finally:
        open_settings.remove(text)

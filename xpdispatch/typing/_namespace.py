"""What `Namespace` is at run time. Type checkers read its ops in the stub beside this file."""

from typing import Generic, TypeVar

A_co = TypeVar("A_co", covariant=True)


class Namespace(Generic[A_co]):
    """What `get_namespace` returns. `Namespace[T]` is one whose ops return `T`."""

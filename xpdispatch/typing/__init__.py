"""Types for annotating code that runs on any backend. See docs/guide/library-authors.md."""

from xpdispatch.typing._array import Array
from xpdispatch.typing._namespace import Namespace

__all__ = ["Array", "Namespace"]

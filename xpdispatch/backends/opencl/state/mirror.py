"""The host's own copy of a small array of integers, which it keeps from a transfer.

Such arrays are mostly tables of indices. With the copy, a lookup by one needs no kernel to check
it, and reading an element needs no wait for the device.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.graph.node import Node

MAX_MIRRORED: Final = 1 << 14
"""The elements that are kept from an upload."""

MAX_REMEMBERED: Final = 64
"""Those that are kept from a download, as of the tokens that a model has chosen."""


class Mirror:
    """The elements of a node, in C order. Holding the node keeps it from being changed in place."""

    def __init__(self, node: Node, elements: np.ndarray[Any, Any]) -> None:
        self.node = node
        self.elements = elements

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """The least element and the greatest."""
        return int(self.elements.min()), int(self.elements.max())

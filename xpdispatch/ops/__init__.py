"""Every op, declared once and with no knowledge of any backend."""

from collections.abc import Mapping
from types import MappingProxyType

# Importing a chapter declares its ops.
from xpdispatch.ops import (  # noqa: F401
    creation,
    data_types,
    decompositions,
    elementwise,
    fft,
    indexing,
    linalg,
    linear_algebra,
    manipulation,
    nn,
    numpy_names,
    random,
    searching,
    sets,
    sorting,
    special,
    statistics,
    utility,
)
from xpdispatch.ops.declaration import DECLARED, EXTENSIONS, Op

__all__ = ["EXTENSIONS", "OPS"]

OPS: Mapping[str, Op] = MappingProxyType(DECLARED)
"""Every op by its dotted name: `"add"`, `"linalg.solve"`, `"nn.conv"`."""

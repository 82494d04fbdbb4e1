"""The table of every op."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

# Importing a chapter declares its ops.
from xpdispatch.ops import (
    composites,  # noqa: F401
    creation,  # noqa: F401
    data_types,  # noqa: F401
    decompositions,  # noqa: F401
    elementwise,  # noqa: F401
    indexing,  # noqa: F401
    linear_algebra,  # noqa: F401
    manipulation,  # noqa: F401
    numpy_names,  # noqa: F401
    searching,  # noqa: F401
    sets,  # noqa: F401
    sorting,  # noqa: F401
    statistics,  # noqa: F401
    utility,  # noqa: F401
)
from xpdispatch.ops.declaration import DECLARED, Op
from xpdispatch.ops.extensions import (
    fft,  # noqa: F401
    linalg,  # noqa: F401
    nn,  # noqa: F401
    random,  # noqa: F401
    special,  # noqa: F401
)
from xpdispatch.ops.indexing import updates, updating  # noqa: F401

OPS: Mapping[str, Op] = MappingProxyType(DECLARED)
"""Every op by its dotted name: `"add"`, `"linalg.solve"`, `"nn.conv"`."""


def translation_of(name: str) -> Callable[..., Any] | None:
    """Return a function of `(xp, ...)` that takes NumPy's calls of an op, if the op does not."""
    from xpdispatch.ops.composites.translations import TRANSLATIONS  # Few programs need them.

    return TRANSLATIONS.get(name)

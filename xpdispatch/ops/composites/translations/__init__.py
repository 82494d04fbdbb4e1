"""NumPy's calls of the ops whose declared signature is narrower than that of NumPy's function."""

from xpdispatch.ops.composites.translations import (
    arrays,  # noqa: F401
    linalg,  # noqa: F401
    ordering,  # noqa: F401
    reductions,  # noqa: F401
    shapes,  # noqa: F401
)
from xpdispatch.ops.composites.translations.table import TRANSLATIONS

__all__ = ["TRANSLATIONS"]

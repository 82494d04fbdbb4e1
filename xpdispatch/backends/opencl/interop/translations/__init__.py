"""NumPy's functions that are no op, or whose conventions differ from the op of their name."""

from xpdispatch.backends.opencl.interop.translations import arithmetic, arrays, shapes, statistics
from xpdispatch.backends.opencl.interop.translations.table import TRANSLATIONS

__all__ = ["TRANSLATIONS", "arithmetic", "arrays", "shapes", "statistics"]

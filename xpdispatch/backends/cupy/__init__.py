"""CuPy's arrays as a backend. A plugin that replaces it may extend its class."""

from xpdispatch.backends.cupy.backend import CuPyBackend

__all__ = ["CuPyBackend"]

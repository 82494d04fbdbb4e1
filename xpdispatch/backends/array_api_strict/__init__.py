"""array-api-strict's arrays as a backend. A plugin that replaces it may extend its class."""

from xpdispatch.backends.array_api_strict.backend import StrictBackend

__all__ = ["StrictBackend"]

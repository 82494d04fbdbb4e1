"""Dask's arrays as a backend. A plugin that replaces it may extend its class."""

from xpdispatch.backends.dask.backend import DaskBackend

__all__ = ["DaskBackend"]

"""JAX's arrays as a backend. A plugin that replaces it may extend its class."""

from xpdispatch.backends.jax.backend import JaxBackend

__all__ = ["JaxBackend"]

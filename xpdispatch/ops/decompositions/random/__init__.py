"""The `random` extension."""

from xpdispatch.ops.decompositions.random import draws, shared, words  # noqa: F401

"""The `random` extension."""

from xpdispatch.ops.decompositions.random import draws, words  # noqa: F401

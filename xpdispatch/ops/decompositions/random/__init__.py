"""The `random` extension."""

from xpdispatch.ops.decompositions.random import generator, words  # noqa: F401

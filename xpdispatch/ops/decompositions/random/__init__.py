"""The `random` extension."""

from xpdispatch.ops.decompositions.random import shared, words  # noqa: F401

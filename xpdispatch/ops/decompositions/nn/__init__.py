"""The `nn` extension. Narrow floats are computed in float32 and rounded once."""

from xpdispatch.ops.decompositions.nn import (  # noqa: F401
    activations,
    attention,
    conv,
    losses,
    norms,
    pooling,
    scatter,
)

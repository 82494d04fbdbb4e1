"""What `grad` and `vmap` know of each op. One that has no rule goes through its decomposition."""

# Importing a module registers its rules.
from xpdispatch.ops.rules import (
    batching,  # noqa: F401
    elementwise,  # noqa: F401
    fft,  # noqa: F401
    linalg,  # noqa: F401
    nn,  # noqa: F401
    reductions,  # noqa: F401
    shapes,  # noqa: F401
)

"""Ops in terms of other ops, in one module for each chapter.

A decomposition uses only `xp`, and its arrays' operators and basic indexing. It keeps the
standard's special cases, writes nothing in place, and reads from the device only a size of its
result. What it makes goes on its input's device, in no dtype wider than that device's default.
"""

from xpdispatch.ops.decompositions import (  # noqa: F401
    counting,
    creation,
    data_types,
    einsum,
    elementwise,
    fft,
    linalg,
    linear_algebra,
    manipulation,
    missing_values,
    nn,
    padding,
    quantiles,
    random,
    searching,
    sets,
    special,
    statistics,
)

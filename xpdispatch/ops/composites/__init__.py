"""NumPy's functions beyond the standard, each declared and decomposed in one place.

The NumPy backend uses NumPy's own. Parameters have NumPy's names and order, so that a call of
`numpy.f` on a device's array can be passed on as it is.
"""

from xpdispatch.ops.composites import (
    callbacks,  # noqa: F401
    creation,  # noqa: F401
    files,  # noqa: F401
    indices,  # noqa: F401
    joins,  # noqa: F401
    maths,  # noqa: F401
    memory,  # noqa: F401
    metadata,  # noqa: F401
    older_names,  # noqa: F401
    selection,  # noqa: F401
    sets,  # noqa: F401
    views,  # noqa: F401
    writes,  # noqa: F401
)

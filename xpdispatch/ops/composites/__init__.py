"""NumPy's functions beyond the standard, each declared and decomposed in one place.

The NumPy backend uses NumPy's own. Parameters have NumPy's names and order, so that a call of
`numpy.f` on a device's array can be passed on as it is.
"""

from xpdispatch.ops.composites import (
    joins,  # noqa: F401
)

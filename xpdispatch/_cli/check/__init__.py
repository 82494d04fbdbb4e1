"""`xpdispatch check`: every op of a backend against the NumPy backend."""

# Importing one of these adds its calls to the table.
from xpdispatch._cli.check import (
    array_calls,  # noqa: F401
    maths_calls,  # noqa: F401
    random_calls,  # noqa: F401
)

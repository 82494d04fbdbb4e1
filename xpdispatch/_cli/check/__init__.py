"""`xpdispatch check`: every op of a backend, and its array type, against the NumPy backend."""

# Importing one of these adds its calls to the table. An op's first call comes from the first four.
# isort: off
from xpdispatch._cli.check import calls, array_calls, maths_calls, random_calls  # noqa: F401
from xpdispatch._cli.check import edge_calls, keyword_calls, object_calls  # noqa: F401

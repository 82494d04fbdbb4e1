"""`xpdispatch check`: every op of a backend against the NumPy backend."""

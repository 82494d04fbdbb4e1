"""Calls of NumPy's functions that make, rearrange, index and describe arrays."""

from xpdispatch._cli.check.calls import calls

calls("concatenate", "f", lambda f, a: f([a("mn"), a("mn")]), axis=1, casting="safe")

"""`xpdispatch.compile`: a function's launches, recorded as it runs and then replayed."""

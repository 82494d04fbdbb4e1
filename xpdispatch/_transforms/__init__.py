"""Functions that take a function and return another: `compile`, with its checks."""

"""The suites that each time one family of kernels."""

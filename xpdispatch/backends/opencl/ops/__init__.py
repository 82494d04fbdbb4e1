"""The backend's own ops: each checks its arguments and records nodes or launches kernels."""

"""Products on NVIDIA's tensor cores."""

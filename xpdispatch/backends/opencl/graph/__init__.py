"""Recorded work and its grouping into kernels. Nothing here needs a device."""

"""Kernels that find each value's bin: histograms, sums by index, and interpolation."""

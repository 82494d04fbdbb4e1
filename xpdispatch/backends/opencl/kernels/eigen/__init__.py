"""Hermitian eigenproblems and the SVD."""

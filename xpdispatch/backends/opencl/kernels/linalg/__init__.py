"""Factorisations and triangular systems."""

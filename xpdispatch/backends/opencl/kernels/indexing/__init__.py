"""Scatters, and the positions of a mask."""

"""Decides which nodes share a kernel. It is pure Python, and needs no device."""

"""Random NumPy arrays. Importing the parent package fills this module."""

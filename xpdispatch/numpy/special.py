"""Special functions of NumPy arrays. Importing the parent package fills this module."""

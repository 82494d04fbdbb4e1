"""Linear algebra on NumPy arrays. Importing the parent package fills this module."""

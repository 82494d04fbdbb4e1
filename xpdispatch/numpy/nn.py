"""Neural-network ops on NumPy arrays. Importing the parent package fills this module."""

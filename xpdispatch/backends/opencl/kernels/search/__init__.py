"""Binary search in the order of sorting, and membership."""

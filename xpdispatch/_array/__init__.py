"""The standard's array object, for backends that have none of their own."""

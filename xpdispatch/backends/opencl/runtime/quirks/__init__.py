"""What single drivers need, and the tricks that reach the whole process."""

"""Small steps, many of which share one launch."""

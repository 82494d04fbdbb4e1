"""From arrays and device specs to a backend, and from an op to the function that serves it."""

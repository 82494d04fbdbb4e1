"""From source to built kernels, and their launches."""

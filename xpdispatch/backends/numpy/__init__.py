"""The reference backend: plain `numpy.ndarray`, with NumPy's own functions where they conform."""

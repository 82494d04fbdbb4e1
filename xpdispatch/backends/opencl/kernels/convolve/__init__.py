"""`convolve` and `correlate` of vectors, by direct sums."""

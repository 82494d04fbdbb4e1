"""`convolve` and `correlate` of vectors, by direct sums or a checked FFT."""

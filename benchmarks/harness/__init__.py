"""What the benchmarks share: the peers, the timing and the marks."""

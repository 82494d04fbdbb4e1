"""Matrix products and convolutions."""

Ints = tuple[int, ...]

CACHED_PRODUCTS = 1024

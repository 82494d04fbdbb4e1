"""What each elementwise op computes, for both tiers."""

"""The generic tier: one interpreter, and the bytecode that it runs."""

"""The built-in backends. Each reaches the core through `xpdispatch.plugin` alone."""

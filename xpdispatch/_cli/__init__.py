"""The `xpdispatch` command."""

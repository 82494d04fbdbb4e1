"""Runs the `xpdispatch` command as `python -m xpdispatch`."""

import sys

from xpdispatch._cli.commands import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(main())

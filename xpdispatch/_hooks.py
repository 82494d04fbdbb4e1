"""The pluggy hooks that an entry point of the group `xpdispatch` may implement."""

from __future__ import annotations

import pluggy

from xpdispatch._backend import BackendEntry

GROUP = "xpdispatch"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def xpdispatch_backend() -> BackendEntry | None:
    """Describe the backend that this plugin supplies, without importing it."""

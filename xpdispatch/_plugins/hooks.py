"""The pluggy hooks that an entry point of the group `xpdispatch` may implement."""

from __future__ import annotations

import pluggy

from xpdispatch._plugins.manifest import Plugin

GROUP = "xpdispatch"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def xpdispatch_plugin() -> Plugin | None:
    """Describe the plugin, without importing its libraries."""

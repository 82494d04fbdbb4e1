"""The entry point: it names a library's function and an override, and imports neither."""

from xpdispatch.plugin import Plugin, hookimpl

__all__ = ["xpdispatch_plugin"]


@hookimpl
def xpdispatch_plugin() -> Plugin:
    """Describe the override."""
    on_numpy = {"xpdispatch_cdist.library:cdist": "xpdispatch_cdist.with_scipy:cdist"}
    return Plugin("cdist", interface=1, overrides={"numpy": on_numpy})

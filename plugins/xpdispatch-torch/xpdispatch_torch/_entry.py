"""The entry point. Importing it imports nothing of PyTorch."""

from xpdispatch.plugin import Plugin, hookimpl


@hookimpl
def xpdispatch_plugin() -> Plugin:
    """Describe the PyTorch backend."""
    backend = "xpdispatch_torch._backend:TorchBackend"
    return Plugin("torch", interface=2, backend=backend, array_types=("torch:Tensor",))

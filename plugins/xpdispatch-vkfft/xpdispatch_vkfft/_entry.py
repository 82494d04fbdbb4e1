"""The entry point. Importing it imports nothing of pyvkfft."""

from xpdispatch.plugin import Plugin, hookimpl

# Not the real ones: VkFFT packs two real signals into one, so a NaN spreads to its neighbour.
_TRANSFORMS = ("fft", "ifft", "fftn", "ifftn")


@hookimpl
def xpdispatch_plugin() -> Plugin:
    """Describe the overrides."""
    functions = {f"fft.{name}": f"xpdispatch_vkfft._transforms:{name}" for name in _TRANSFORMS}
    return Plugin("vkfft", interface=1, overrides={"opencl": functions})

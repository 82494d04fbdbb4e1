"""VkFFT for the transforms of OpenCL arrays, under `xpdispatch.use_plugin("vkfft")`."""

__all__: list[str] = []

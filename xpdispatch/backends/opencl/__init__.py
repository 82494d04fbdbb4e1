"""The OpenCL backend: lazy arrays whose ops are fused into generated kernels."""

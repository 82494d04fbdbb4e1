"""How OpenCL arrays meet other code: NumPy, DLPack, pyopencl, pickle and printing."""

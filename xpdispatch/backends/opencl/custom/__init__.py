"""Users' own OpenCL C: elementwise ops that fuse, and whole kernels."""

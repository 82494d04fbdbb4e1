"""The specialised tier: OpenCL C of its own for each routine."""

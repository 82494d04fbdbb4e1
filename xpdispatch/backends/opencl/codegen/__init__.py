"""From a group of fused items to OpenCL C, or to the interpreter's bytecode."""

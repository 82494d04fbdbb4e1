"""Make sure that C++ can be compiled against OpenCL, which installing pyvkfft does."""

import os
import shlex
import subprocess
import sys
import tempfile

import debian

from xpdispatch.backends.opencl.runtime.advice import system_family

_PROGRAM = "#include <CL/opencl.h>\nint main() { return clGetPlatformIDs(0, 0, 0); }\n"


def can_compile() -> bool:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler, "-x", "c++", "-", "-lOpenCL", "-o", os.path.join(folder, "probe")]
        try:
            result = subprocess.run(command, input=_PROGRAM, text=True, capture_output=True)
        except FileNotFoundError:
            return False
    return result.returncode == 0


def main() -> None:
    # Elsewhere the headers come with the system's or the vendor's tools, under other names.
    if sys.platform != "linux" or can_compile():
        return
    if (
        system_family() == "debian"
        and debian.install("g++", "ocl-icd-opencl-dev")
        and can_compile()
    ):
        return
    sys.exit(
        "pyvkfft needs a C++ compiler and OpenCL's headers and library: on Debian, g++ and "
        "ocl-icd-opencl-dev.\nInstall them, or leave the plugin out: make test WITHOUT=vkfft"
    )


if __name__ == "__main__":
    main()

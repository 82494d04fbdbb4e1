"""Make sure that some OpenCL device can build a kernel, installing the system's PoCL if need be."""

import subprocess
import sys

import debian

from xpdispatch.backends.opencl.runtime.advice import system_family

_CHECK = """
from xpdispatch.backends.opencl.runtime import list_devices
raise SystemExit(not list_devices())
"""


def has_usable_device() -> bool:
    """Ask a new process, since a process looks for drivers only once."""
    return subprocess.run([sys.executable, "-c", _CHECK], check=False).returncode == 0


def main() -> None:
    if has_usable_device():
        return
    print("No OpenCL device can build a kernel.", flush=True)
    if system_family() == "debian" and debian.install("pocl-opencl-icd") and has_usable_device():
        return
    subprocess.run([sys.executable, "-m", "xpdispatch", "doctor"], check=False)
    sys.exit(1)


if __name__ == "__main__":
    main()

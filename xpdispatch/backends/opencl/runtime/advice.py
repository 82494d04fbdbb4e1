"""What to do when no OpenCL device works, or one stops working."""

from __future__ import annotations

import contextlib
import platform
import sys

from xpdispatch.backends.opencl.runtime.hardware import Hardware

_POCL_COMMANDS = {
    "debian": "sudo apt-get update && sudo apt-get install -y pocl-opencl-icd",
    "fedora": "sudo dnf install pocl",
    "arch": "sudo pacman -S pocl",
    "suse": "sudo zypper install pocl",
    "alpine": "sudo apk add pocl",
}
_CONDA_COMMAND = "conda install -c conda-forge pocl pyopencl"


def system_family() -> str | None:
    """Return the Linux family whose package manager this system uses, if it is a known one."""
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        for name in (release["ID"], *release.get("ID_LIKE", "").split()):
            if name in _POCL_COMMANDS:
                return name
    return None


def driver_advice() -> str:
    """Return how to get a working driver on this system."""
    family = system_family() if sys.platform == "linux" else None
    command = _POCL_COMMANDS[family] if family else _CONDA_COMMAND
    return (
        "For a GPU, install its vendor's driver with OpenCL support. "
        f"For the CPU, install PoCL:\n    {command}"
    )


def reset_advice(hardware: Hardware) -> str:
    """Return what ends the message of a fault that a watchdog may have caused."""
    if not hardware.may_have_watchdog:
        return ""
    return (
        " The system's watchdog may have reset the GPU, as it does after a few seconds of unbroken "
        "work, and then its arrays are lost. Work in smaller pieces, or lengthen the timeout "
        "(TdrDelay on Windows)."
    )

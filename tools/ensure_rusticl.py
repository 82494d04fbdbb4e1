"""Install Mesa's rusticl where we can. `pytest --rusticl` runs the core tests on it."""

import os
import subprocess
import sys

VARIABLES = {
    "OCL_ICD_VENDORS": "rusticl.icd",
    "RUSTICL_ENABLE": "llvmpipe",
    "LP_CL": "1",
    "XPDISPATCH_DEVICE": "opencl",
}
"""What makes llvmpipe the only device."""

_CHECK = """
from xpdispatch.backends.opencl.runtime import list_devices
raise SystemExit(not any("llvmpipe" in device.name for device in list_devices()))
"""


def has_rusticl() -> bool:
    """Ask a new process, since a process looks for drivers only once."""
    command, variables = [sys.executable, "-c", _CHECK], os.environ | VARIABLES
    return subprocess.run(command, env=variables, check=False).returncode == 0


def main() -> None:
    import debian

    from xpdispatch.backends.opencl.runtime.advice import system_family

    if has_rusticl():
        return
    print("Mesa's rusticl is not installed.", flush=True)
    if not (system_family() == "debian" and debian.install("mesa-opencl-icd") and has_rusticl()):
        sys.exit("Install Mesa's OpenCL drivers, version 22.3 or later, to run these tests.")


if __name__ == "__main__":
    main()

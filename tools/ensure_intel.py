"""Install Intel's OpenCL runtime for CPUs in a folder: `python tools/ensure_intel.py FOLDER`.

`FOLDER/vendors` then lists only that driver, whose libraries are in `FOLDER/lib`.
"""

import subprocess
import sys
from pathlib import Path

PACKAGES = ("intel-opencl-rt==2026.2.0", "intel-cmplr-lib-rt==2026.2.0")


def main(folder: Path) -> None:
    listing = folder / "vendors" / "intel.icd"
    if listing.exists():
        return
    install = sys.executable, "-m", "pip", "install", "--quiet", "--ignore-installed", "--prefix"
    if subprocess.run([*install, folder, *PACKAGES], check=False).returncode:
        sys.exit("Intel's runtime could not be installed. These tests need Linux on x86-64.")
    listing.parent.mkdir(exist_ok=True)
    listing.write_text(f"{folder / 'lib' / 'libintelocl.so'}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

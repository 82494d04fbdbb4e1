"""Install the offline compilers of Intel's, AMD's and NVIDIA's GPUs, on Debian 12."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

TOOLS = Path(__file__).parents[1] / "build" / "tools"

CLANG = "clang-15"
AMD_LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "amdgcn/bitcode")
NVIDIA_LIBRARY = Path("/usr/lib/clc/nvptx64--nvidiacl.bc")
OCLOC = TOOLS / "ocloc/usr/bin/ocloc"
PTXAS = TOOLS / "ptxas/nvidia/cuda_nvcc/bin/ptxas"

_PACKAGES = (CLANG, "libclc-15", "rocm-device-libs", "libigc1", "libigdfcl1", "libigdgmm12")


def main() -> None:
    import debian

    if not (debian.has(*_PACKAGES) and OCLOC.exists()):
        if not debian.install(*_PACKAGES):
            sys.exit(f"The offline compilers need Debian 12, and its {', '.join(_PACKAGES)}.")
        # Installing ocloc's package would also register a driver for the whole system.
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                ["apt-get", "-qq", "download", "intel-opencl-icd"], cwd=folder, check=True
            )
            OCLOC.parents[2].mkdir(parents=True, exist_ok=True)
            subprocess.run(
                ["dpkg", "-x", *Path(folder).glob("*.deb"), OCLOC.parents[2]], check=True
            )
    if not PTXAS.exists():
        install = sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target"
        subprocess.run([*install, PTXAS.parents[3], "nvidia-cuda-nvcc-cu12==12.9.86"], check=True)


if __name__ == "__main__":
    main()

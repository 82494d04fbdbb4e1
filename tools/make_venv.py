"""Make a virtual environment: `python3 tools/make_venv.py FOLDER`."""

import importlib.util
import subprocess
import sys

import debian

OLDEST_PYTHON = (3, 11)


def main(folder: str) -> None:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            f"xpdispatch needs Python 3.11 or later, and {sys.executable} is {version}. "
            "Name another, as in `make test PYTHON=python3.12`."
        )
    # Debian and Ubuntu leave ensurepip out of their base Python.
    if importlib.util.find_spec("ensurepip") is None:
        print(f"{sys.executable} cannot make virtual environments yet.", flush=True)
        if not debian.install(f"python{version}-venv"):
            sys.exit(f"Install it with:\n    sudo apt-get install python{version}-venv")
    sys.exit(subprocess.run([sys.executable, "-m", "venv", folder], check=False).returncode)


if __name__ == "__main__":
    main(sys.argv[1])

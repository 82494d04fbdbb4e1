"""Installing system packages on Debian and Ubuntu, for the set-up scripts."""

import os
import shutil
import subprocess
import sys


def install(*packages: str) -> bool:
    """Install packages with apt-get, and return whether that worked."""
    if shutil.which("apt-get") is None:
        return False
    command = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if os.geteuid() != 0:
        if shutil.which("sudo") is None:
            return False
        # With no terminal, nobody is there to type a password.
        command = ["sudo", *([] if sys.stdin.isatty() else ["-n"]), *command]
    print(f"Installing {' and '.join(packages)} with apt-get.", flush=True)
    # One unreachable source fails the update, while the others may well have the package.
    subprocess.run([*command, "update"], check=False)
    return subprocess.run([*command, "install", "-y", *packages], check=False).returncode == 0


def has(*packages: str) -> bool:
    """Return whether all of some packages are installed."""
    if shutil.which("dpkg-query") is None:
        return False
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", *packages]
    states = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    return states == ["installed"] * len(packages)

"""Install Oclgrind where we can. The tests run the GPU schedules under it, to find races."""

import shutil

import debian

from xpdispatch.backends.opencl.runtime.advice import system_family

if __name__ == "__main__" and not shutil.which("oclgrind"):
    print("Oclgrind is not installed.", flush=True)
    if system_family() != "debian" or not debian.install("oclgrind"):
        print("The tests that look for races will be skipped. Install Oclgrind to run them.")

"""Loading pyopencl and the drivers behind it, and reading their errors."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import linecache
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from xpdispatch.backends.opencl.runtime.files import is_writable
from xpdispatch.backends.opencl.runtime.settings import user_cache_home

FORKED = (
    "OpenCL cannot be used in a forked child of a process that has used it. Start workers with "
    "spawn instead, as in multiprocessing.get_context('spawn')."
)

_EXHAUSTED = {"MEM_OBJECT_ALLOCATION_FAILURE", "OUT_OF_HOST_MEMORY", "INVALID_BUFFER_SIZE"}

_POCL_ROOM = 16 * 1024**2
"""The free space that PoCL's largest builds need."""

_loaded_in: int | None = None


@cache
def api() -> Any:
    """Return pyopencl's extension module.

    Its public wrappers add a disk cache of their own and cost microseconds a call, so the runtime
    goes beneath them.
    """
    import pyopencl

    # Even a bare Kernel generates an invoker, which we never call, and pickles it into a database
    # that fails under a read-only home.
    if "PYOPENCL_NO_CACHE" not in os.environ:
        pyopencl._PYOPENCL_NO_CACHE = True
    return pyopencl._cl


def create_kernel(program: Any, name: str) -> Any:
    """Return a `pyopencl.Kernel`, with no warning if another program has one of that name."""
    # Older pyopencl files an invoker's text under its kernel's name, and pytools warns of a clash.
    linecache.cache.pop(f"<pyopencl invoker for '{name}'>", None)
    return api().Kernel(program, name)


def is_forked() -> bool:
    """Return whether the drivers were loaded by a process of which this one is a fork."""
    return _loaded_in not in (None, os.getpid())


def check_not_forked() -> None:
    """Raise in a forked child, where the driver's threads are gone and any call would hang."""
    if is_forked():
        raise RuntimeError(FORKED)


def load_platforms() -> list[Any]:
    """Load the installed drivers and return their platforms."""
    global _loaded_in
    cl = api()
    _loaded_in = os.getpid()
    _configure_pocl()
    vendors = _vendors_folder(Path(cl.__file__).parent)
    if vendors:
        os.environ["OCL_ICD_VENDORS"] = str(vendors)
    try:
        return list(cl.get_platforms())
    except cl.Error:  # The loader reports "no platform" as an error.
        return []
    finally:
        if vendors:
            del os.environ["OCL_ICD_VENDORS"]


def unloadable_drivers() -> Iterator[str]:
    """Yield a sentence for each registered driver whose library will not load.

    The loader passes over those in silence.
    """
    for library, origin in _registered_libraries():
        try:
            ctypes.CDLL(library)
        except OSError as error:
            yield f"The driver {library}, which {origin} names, will not load: {error}."


def error_name(error: Any) -> str:
    """Return the name of a pyopencl error's status code, such as `OUT_OF_RESOURCES`."""
    return status_name(error.code)


def status_name(code: int) -> str:
    """Return the name of a status code."""
    return str(api().status_code.to_string(code, "error %d"))


def is_exhaustion(error: Any) -> bool:
    """Return whether a pyopencl error says that memory ran out."""
    return error_name(error) in _EXHAUSTED


def _configure_pocl() -> None:
    # By default PoCL compiles each kernel for its binary, again for each local size, and again
    # when the grid grows large: 50 ms or far more each time, and in every process whose driver
    # cache is cold. Without specialisation the binary is all that it needs, and kernels that
    # loop over explicit vectors run as fast.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    # PoCL builds in its cache folder, and offers no device if it cannot make one.
    usual = user_cache_home() / "pocl"
    if "POCL_CACHE_DIR" not in os.environ and not is_writable(usual, _POCL_ROOM):
        folder = os.environ["POCL_CACHE_DIR"] = tempfile.mkdtemp(prefix="xpdispatch-pocl-")
        atexit.register(_remove_in_owner, folder, os.getpid())


def _remove_in_owner(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _registered_libraries() -> Iterator[tuple[str, str]]:
    """Yield each library that the loader is told of, and where. Windows' registry is not read."""
    for library in filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)):
        yield library, "OCL_ICD_FILENAMES"
    chosen = os.environ.get("OCL_ICD_VENDORS") or os.environ.get("OPENCL_VENDOR_PATH")
    for place in [Path(chosen)] if chosen else _usual_folders():
        files = [_usual_folders()[0] / place] if place.suffix == ".icd" else place.glob("*.icd")
        for path in sorted(files):
            with contextlib.suppress(OSError):
                yield path.read_text("utf-8", "replace").strip(), str(path)


def _usual_folders() -> list[Path]:
    return [Path(root, "etc/OpenCL/vendors") for root in ("/", sys.prefix)]


def _vendors_folder(package: Path) -> Path | None:
    """Return where to point the loader bundled in pyopencl's wheel, which can miss drivers."""
    if os.environ.keys() & {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}:
        return None
    if not any(package.glob(".libs/libOpenCL*")):
        return None
    return next((folder for folder in _usual_folders() if any(folder.glob("*.icd"))), None)

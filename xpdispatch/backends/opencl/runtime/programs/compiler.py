"""Turning source into programs, by way of the disk cache."""

from __future__ import annotations

import contextlib
import threading
from typing import Any

from xpdispatch.backends.opencl.runtime.driver import (
    api,
    check_not_forked,
    create_kernel,
    error_name,
)
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.programs import cache
from xpdispatch.backends.opencl.runtime.quirks import division, ptx
from xpdispatch.plugin import active_profiles

_LOG_LINES_SHOWN = 20


class BuildError(RuntimeError):
    """The driver refused a program. `log` has all that it said about `source`."""

    def __init__(self, message: str, log: str = "", source: str = "") -> None:
        super().__init__(message)
        self.log = log
        self.source = source


def _count_build() -> None:
    for profile in active_profiles.get():
        profile.record_build()


class Compiler:
    """A device's programs, one for each distinct source."""

    def __init__(self, hardware: Hardware, device_label: str, *, fp64: bool) -> None:
        self._hardware = hardware
        self._device_label = device_label
        self._programs: dict[str, Any] = {}
        self._described: dict[str, Any] = {}
        self._lock = threading.Lock()
        # -w: drivers print their warnings on the user's terminal.
        self._options = "-cl-std=CL1.2 -w"
        if hardware.offers_rounded_division:
            self._options += " -cl-fp32-correctly-rounded-divide-sqrt"
        if "optimiser" in hardware.avoided:
            self._options += " -cl-opt-disable"
        self._preamble = "#pragma OPENCL FP_CONTRACT OFF\n"
        if fp64:
            self._preamble += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"

    def has(self, parts: tuple[str, ...]) -> bool:
        """Return whether the program is in memory or on disk."""
        _, key = self._assemble(parts)
        return key in self._programs or cache.contains(key)

    def program(self, kernel_name: str, parts: tuple[str, ...]) -> Any:
        """Return the built program, from memory, from disk or else from source."""
        check_not_forked()
        _, key = self._assemble(parts)
        with self._lock:
            program = self._programs.get(key) or self._load(key, kernel_name)
            if program is None:
                program = self.compile(kernel_name, parts)
                _count_build()
                self._store(key, program)
            self._programs[key] = program
        return program

    def described(self, kernel_name: str, source: str) -> Any:
        """Return a program whose kernels can report their parameters, which no binary need."""
        check_not_forked()
        with self._lock:
            if source not in self._described:
                self._described[source] = self.compile(
                    kernel_name, (source,), " -cl-kernel-arg-info"
                )
                _count_build()
        return self._described[source]

    def compile(self, kernel_name: str, parts: tuple[str, ...], options: str = "") -> Any:
        """Build from source, whatever the caches hold."""
        cl = api()
        source, key = self._assemble(parts)
        program = cl._Program(self._hardware.context, source)
        try:
            program._build((self._options + options).encode())
            if ptx.HOPPER_ONLY in source:
                binary = ptx.for_hopper(bytes(program.get_info(cl.program_info.BINARIES)[0]))
                program = cl._Program(self._hardware.context, [self._hardware.handle], [binary])
                program._build(self._options.encode())
        except (cl.Error, ValueError) as error:
            log = str(error) if isinstance(error, ValueError) else error_name(error)
            with contextlib.suppress(cl.Error, UnicodeError):
                said = program.get_build_info(self._hardware.handle, cl.program_build_info.LOG)
                log = said.strip() or log
            path = cache.save_failure(key, source, log)
            saved = f" The source is saved as {path}, with the log beside it." if path else ""
            excerpt = "\n".join(log.splitlines()[:_LOG_LINES_SHOWN])
            raise BuildError(
                f"Kernel {kernel_name!r} failed to build on {self._device_label}.{saved} "
                f"`xpdispatch doctor` tests the driver, which said:\n{excerpt}",
                log,
                source,
            ) from None
        return program

    def _assemble(self, parts: tuple[str, ...]) -> tuple[str, str]:
        body, hardware = "\n".join(parts), self._hardware
        is_native = hardware.rounds_division and "division" not in hardware.avoided
        source = self._preamble + division.definitions(body, is_native=is_native) + body
        return source, cache.make_key(hardware.identity, self._options, source)

    def _load(self, key: str, kernel_name: str) -> Any:
        cl, binary = api(), cache.load(key)
        if binary is None:
            return None
        try:
            program = cl._Program(self._hardware.context, [self._hardware.handle], [binary])
            program._build(self._options.encode())
            create_kernel(program, kernel_name)  # NVIDIA's driver builds any bytes into nothing.
        except cl.Error:
            return None
        return program

    def _store(self, key: str, program: Any) -> None:
        # PoCL generates the machine code of every kernel here, and the first launch reuses it.
        cl = api()
        with contextlib.suppress(cl.Error):
            (binary,) = program.get_info(cl.program_info.BINARIES)
            if binary:
                cache.store(key, bytes(binary))

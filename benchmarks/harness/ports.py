"""Reads a checkout of NPBench, and runs its programs on a library."""

from __future__ import annotations

import contextlib
import importlib
import json
import runpy
import sys
import time
import types
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import xpdispatch

_CHAOTIC = ("mandelbrot1", "mandelbrot2")
"""In these a last bit decides whether a few pixels escape."""


class Program(NamedTuple):
    """One entry of the checkout's `bench_info`."""

    root: Path
    name: str
    info: dict[str, Any]

    def source(self, suffix: str) -> Path:
        folder = self.root / "npbench/benchmarks" / self.info["relative_path"]
        return folder / f"{self.info['module_name']}{suffix}.py"

    def inputs(self, preset: str) -> dict[str, Any]:
        """Return the program's arguments on the host, in order."""
        values = dict(self.info["parameters"][preset])
        if setup := self.info.get("init"):
            make = runpy.run_path(str(self.source("")))[setup["func_name"]]
            made, names = make(*map(values.get, setup["input_args"])), setup["output_args"]
            values.update(zip(names, made if len(names) > 1 else [made]))
        return {name: values[name] for name in self.info["input_args"]}

    def agrees(self, got: list[Any], wanted: list[Any]) -> bool:
        """Compare from the last, since a port may return an argument that another does not."""
        if self.name == "nbody":  # A last bit changes where the bodies end, but not their energy.
            got, wanted = got[:2], wanted[:2]
        return all(map(self._is_close, reversed(got), reversed(wanted)))

    def _is_close(self, got: Any, wanted: Any) -> bool:
        if np.array_equal(got, wanted):
            return True
        if self.name in _CHAOTIC:
            return bool(np.isclose(got, wanted).mean() > 0.97)
        share = max(self.info.get("norm_error", 0), 1e-5)
        if np.linalg.norm(got - wanted) <= share * np.linalg.norm(wanted):
            return True
        rtol, atol = self.info.get("rtol", 1e-5), self.info.get("atol", 1e-8)
        return bool(np.allclose(got, wanted, rtol, atol, equal_nan=True))


def programs(root: Path) -> list[Program]:
    """Return those that have a port to CuPy."""
    paths = sorted(root.glob("bench_info/*.json"))
    found = [Program(root, x.stem, json.loads(x.read_text())["benchmark"]) for x in paths]
    return [program for program in found if program.source("_cupy").exists()]


def _as_cupy(xp: types.ModuleType) -> types.ModuleType:
    """Return a namespace, with the `cuda.Device` that one program enters."""
    module = types.ModuleType("cupy")
    vars(module).update({name: getattr(xp, name) for name in dir(xp) if name[0] != "_"})
    vars(module)["cuda"] = types.SimpleNamespace(Device=contextlib.nullcontext)
    return module


class Port:
    """A program on "numpy", "cupy" or "xpdispatch"."""

    def __init__(self, program: Program, library: str) -> None:
        self._arrays = program.info["array_args"]
        xp = importlib.import_module("xpdispatch.opencl" if library == "xpdispatch" else library)
        self._put, self._get, self._wait, self.release = np.copy, np.asarray, id, tuple
        modules = {}
        if library == "cupy":
            self._put, self._get = xp.array, xp.asnumpy
            self._wait = lambda _: xp.cuda.Device().synchronize()
            self.release = xp.get_default_memory_pool().free_all_blocks
        elif library == "xpdispatch":
            self._put, self._wait, self.release = xp.asarray, xpdispatch.evaluate, xp.empty_cache
            modules["cupy"] = _as_cupy(xp)
        path, real = program.source("_numpy" if library == "numpy" else "_cupy"), sys.modules.copy()
        sys.modules.update(modules)
        try:
            self._function = runpy.run_path(str(path))[program.info["func_name"]]
        finally:
            for name in modules:
                sys.modules.pop(name)
                sys.modules.update({name: real[name]} if name in real else {})

    def run(self, inputs: dict[str, Any]) -> tuple[float, list[Any]]:
        """Return the seconds of one run on fresh copies, and its results and arrays."""
        arrays = {name: self._put(inputs[name]) for name in self._arrays}
        self._wait(arrays)
        start = time.perf_counter()
        result = self._function(*(inputs | arrays).values())
        results = [*result] if isinstance(result, tuple | list) else [result] * (result is not None)
        self._wait(results := [*results, *arrays.values()])
        return time.perf_counter() - start, results

    def fetch(self, results: list[Any]) -> list[Any]:
        return [*map(self._get, results)]

"""Finds out, once for each version of a driver, which of our idioms its compiler gets wrong."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.runtime.driver import api, create_kernel, error_name
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.programs import cache
from xpdispatch.backends.opencl.runtime.programs.compiler import BuildError, Compiler
from xpdispatch.backends.opencl.runtime.quirks import watchdog

_IDIOMS: Final = ("group folds", "vectors", "wide products", "division", "square roots", "steps")

PRECAUTIONS: Final = {
    "division": "float32 quotients and square roots are corrected in software",
    "steps": "small steps do not share launches",
    "slices": "long launches are not cut",
    "optimiser": "kernels are built without optimisation, and are slow",
}
"""What is done about each thing that a driver gets wrong."""

_OWN_CURES: Final = {
    "division": "division",
    "square roots": "division",
    "steps": "steps",
    "slices": "slices",
}
"""For any other idiom the only cure is to switch the optimiser off."""

_GROUPS: Final = 3
_LARGEST_GROUP: Final = 64
_STEPS: Final = 4


def source() -> str:
    """Return the kernel that tries the idioms."""
    return Path(__file__).with_suffix(".cl").read_text(encoding="utf-8")


def take_precautions(hardware: Hardware) -> str | None:
    """Set a device's `avoided`, and return why it is of no use if no precaution is enough."""
    text = watchdog.definitions() * hardware.may_have_watchdog + source()
    key = cache.make_key(hardware.identity, "precautions", text)
    if (saved := cache.load(key)) is not None:
        hardware.avoided = frozenset(json.loads(saved))
        return None
    hardware.avoided = frozenset()
    try:
        while wrong := _wrong_idioms(hardware, text):
            untried = {_OWN_CURES.get(idiom, "optimiser") for idiom in wrong} - hardware.avoided
            if not untried and "optimiser" in hardware.avoided:
                return f"its compiler gets {' and '.join(wrong)} wrong, even with no optimisation"
            hardware.avoided |= untried or {"optimiser"}
    except (BuildError, api().Error):
        # A full disk or card must not be remembered. Real work will report a lasting fault.
        return None
    cache.store(key, json.dumps(sorted(hardware.avoided)).encode())
    return None


def _wrong_idioms(hardware: Hardware, text: str) -> list[str]:
    """Return those that go wrong under the present precautions, of those that are still used."""
    program = Compiler(hardware, hardware.name, fp64=False).compile("idioms", (text,))
    kernel, query = create_kernel(program, "idioms"), api().kernel_work_group_info.WORK_GROUP_SIZE
    most = min(kernel.get_work_group_info(query, hardware.handle), hardware.max_work_group)
    group = 1 << min(most, _LARGEST_GROUP).bit_length() - 1
    inputs, size = _inputs(_GROUPS * group), (_GROUPS * group,)
    whole = _run(hardware, kernel, inputs, [(size, (group,))])
    wrong = [
        idiom
        for idiom, got, wanted in zip(_IDIOMS, whole, _expected(*inputs, group), strict=True)
        if not np.array_equal(got, wanted) and not (idiom == "steps" and idiom in hardware.avoided)
    ]
    if wrong or not hardware.may_have_watchdog or "slices" in hardware.avoided:
        return wrong
    try:
        cut = _run(hardware, kernel, inputs, [*watchdog.slices(size, (group,), 2)])
    except api().Error as error:
        if not error_name(error).startswith("INVALID"):
            raise
        return ["slices"]
    return [] if np.array_equal(cut[:-1], whole[:-1]) else ["slices"]  # The steps may be wrong.


def _inputs(count: int) -> tuple[Any, Any]:
    """Return integers, and the number of steps; and pairs of reals, one that Iris Xe gets wrong."""
    integers = np.arange(1, count + 5, dtype=np.int32) * 7919 % 100_003
    integers[count] = _STEPS
    reals = np.stack([integers[:count] / 7, integers[:count] % 97 + 1]).astype(np.float32)
    reals[:, 0] = 41
    return integers, reals


def _expected(integers: Any, reals: Any, group: int) -> list[Any]:
    ids = np.arange(_GROUPS * group)
    values = integers[ids].reshape(_GROUPS, group)
    return [
        np.repeat(4 * values.sum(axis=1), group),
        abs(integers[ids & ~3 | 2] - integers[ids & ~3 | 3]),
        values.ravel() // 7,
        (reals[0] / reals[1]).view(np.int32),
        np.sqrt(reals[0]).view(np.int32),
        np.roll((values + 5) * 3 ^ 2 ^ 3, -_STEPS, axis=1).ravel(),
    ]


def _run(hardware: Hardware, kernel: Any, inputs: tuple[Any, Any], launches: list[Any]) -> Any:
    cl, count = api(), inputs[1].shape[1]
    out = np.zeros((len(_IDIOMS), count), np.int32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(hardware.context, flags, hostbuf=array) for array in (*inputs, out, out)]
    for position, buffer in enumerate(buffers):
        kernel.set_arg(position, buffer)
    queue = cl.CommandQueue(hardware.context)
    for launch in launches:
        cl.enqueue_nd_range_kernel(queue, kernel, *launch)
    cl._enqueue_read_buffer(queue, buffers[2], out)
    return out

"""Kernels that notice when Mesa's llvmpipe has cut their loops short.

llvmpipe gives a work-item 65,535 turns for all its loops together. After that every loop runs once,
and nothing is reported. So each kernel ends with a loop of 8 turns, and counts them.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.runtime.connection import Connection
from xpdispatch.backends.opencl.runtime.driver import api
from xpdispatch.backends.opencl.runtime.programs.kernel import Kernel
from xpdispatch.backends.opencl.runtime.traits import Traits
from xpdispatch.plugin import Device

_COMMENT: Final = re.compile(r"//.*|/\*[\s\S]*?\*/")
_HEAD: Final = re.compile(r"\b((?:__)?kernel\s[^{;]*)\)\s*\{")
_BRACE: Final = re.compile(r"[{}]")

# The first word of `watch` is the alarm. The second is 8, which the compiler cannot know.
_CHECK: Final = """
static inline __attribute__((always_inline)) bool xp_count_turns(volatile __global int *watch) {
    int turns = 0;
    do turns++; while (turns < watch[1]);
    if (turns < 8) watch[0] = 1;
    return false;
}
"""
_WATCHED: Final = """{head}, volatile __global int *xp_watch) {{
#define return if (xp_count_turns(xp_watch)) {{}} else return
{body}
return;
#undef return
"""


def watched(device: Device, traits: Traits, source_parts: tuple[str, ...]) -> tuple[str, ...]:
    """Return a source whose kernels take a `Watch`."""
    if traits.schedule == "cpu":
        # Its kernels trust what earlier loops found, and could write out of bounds. Some take
        # minutes and gigabytes to build.
        raise RuntimeError(
            f"XPDISPATCH_OPENCL_SCHEDULE is cpu, but {device} is Mesa's llvmpipe, "
            "which cannot run that schedule's long loops. Unset the variable."
        )
    parts, rest = [_CHECK], _COMMENT.sub("", "\n".join(source_parts))
    while head := _HEAD.search(rest):
        end = _closing_brace(rest, head.end())
        parts += rest[: head.start()], _WATCHED.format(head=head[1], body=rest[head.end() : end])
        rest = rest[end:]
    return (*parts, rest)


def _closing_brace(source: str, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(source, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return len(source)


class Watch:
    """The last argument of a watched kernel, in which it says that its loops were cut short."""

    def __init__(self, context: Connection, kernel: Any, name: str) -> None:
        self._context = context
        self._kernel = kernel
        self._name = name
        self._lock = threading.RLock()
        self._rearm()

    def _rearm(self) -> None:
        cl = api()
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        words = np.array([0, 8], np.int32)
        self._words = cl.Buffer(self._context.hardware.context, flags, hostbuf=words)
        self._kernel.set_arg(self._kernel.num_args - 1, self._words)

    def run(self, launch: Callable[..., None], label: str, *args: Any, **options: Any) -> None:
        """Launch the kernel, wait for it, and raise if its loops did not all run."""
        alarm = np.zeros(1, np.int32)
        with self._lock:
            launch(label, *args, **options)
            api()._enqueue_read_buffer(self._context.queue.handle, self._words, alarm)
            if not alarm[0]:
                return
            self._rearm()
        raise RuntimeError(
            f"{label}: {self._context.device} is Mesa's llvmpipe, which stops a work-item's loops "
            f"after 65,535 turns, and kernel {self._name!r} needs more at this size. Use smaller "
            "arrays, or another driver for the CPU, such as PoCL."
        )


class WatchedKernel(Kernel):
    """A kernel whose launch waits for it, and raises if its loops did not all run."""

    __slots__ = ("_watch",)

    def __init__(self, context: Connection, program: Any, name: str) -> None:
        super().__init__(context, program, name)
        self._arity -= 1
        self._watch = Watch(context, self._handle, name)

    def launch(self, *args: Any, **options: Any) -> None:
        """Run the kernel. It has finished when this returns."""
        self._watch.run(super().launch, *args, **options)

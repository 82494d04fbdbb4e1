"""Kernels that notice when Mesa's llvmpipe has cut their loops short.

llvmpipe gives a work-item 65,535 turns for all its loops together. After that every loop runs once,
and nothing is reported. So each kernel ends with a loop of 8 turns, and counts them.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from .driver import api
from .kernel import Kernel
from .memory import Buffer

if TYPE_CHECKING:
    from .context import Context

_COMMENT: Final = re.compile(r"//.*")
_HEAD: Final = re.compile(r"^( *(?:__)?kernel\s[^{;]*)\)\s*\{", re.MULTILINE)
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


def watched(context: Context, source_parts: tuple[str, ...]) -> tuple[str, ...]:
    """Return a source whose kernels suit `WatchedKernel`."""
    if context.traits.schedule == "cpu":
        # Its kernels trust what earlier loops found, and could write out of bounds. Some take
        # minutes and gigabytes to build.
        raise RuntimeError(
            f"XPDISPATCH_OPENCL_SCHEDULE is cpu, but {context.device} is Mesa's llvmpipe, "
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


class WatchedKernel(Kernel):
    """A kernel whose launch waits for it, and raises if its loops did not all run."""

    __slots__ = ("_turn", "_watch")

    def __init__(self, context: Context, program: Any, name: str) -> None:
        super().__init__(context, program, name)
        self._arity -= 1
        self._turn = threading.RLock()
        self._rearm()

    def _rearm(self) -> None:
        cl = api()
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        words = np.array([0, 8], np.int32)
        self._watch = cl.Buffer(self._context.hardware.context, flags, hostbuf=words)
        self._handle.set_arg(self._arity, self._watch)

    def launch(
        self,
        label: str,
        global_size: tuple[int, ...],
        local_size: tuple[int, ...] | None,
        args: Sequence[Buffer | bytes | None],
        receipts: list[Any] | None = None,
    ) -> None:
        """Run the kernel. It has finished when this returns."""
        alarm = np.zeros(1, np.int32)
        with self._turn:
            super().launch(label, global_size, local_size, args, receipts)
            api()._enqueue_read_buffer(self._queue.handle, self._watch, alarm)
            if not alarm[0]:
                return
            self._rearm()
        raise RuntimeError(
            f"{label}: {self._context.device} is Mesa's llvmpipe, which stops a work-item's loops "
            f"after 65,535 turns, and kernel {self.name!r} needs more at this size. Use smaller "
            "arrays, or another driver for the CPU, such as PoCL."
        )

"""Launching a built kernel."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, Any

from xpdispatch.plugin import active_profiles

from .driver import api
from .memory import Buffer
from .queue import BATCH
from .tape import TAPE

if TYPE_CHECKING:
    from .context import Context


class Kernel:
    """One kernel of a built program, which any number of threads may launch."""

    __slots__ = (
        "_arity",
        "_context",
        "_enqueue",
        "_error",
        "_handle",
        "_lock",
        "_queue",
        "_set_bytes",
        "_set_pointer",
        "name",
    )

    def __init__(self, context: Context, program: Any, name: str) -> None:
        cl = api()
        try:
            self._handle = cl.Kernel(program, name)
        except cl.Error as error:
            raise context.explain(f"Finding kernel {name!r} in its program", error) from None
        self.name = name
        self._context = context
        self._queue = context.queue
        self._arity: int = self._handle.num_args
        self._lock = threading.RLock()  # An OpenCL kernel holds its arguments.
        self._enqueue = cl.enqueue_nd_range_kernel
        self._error = cl.Error
        self._set_pointer = self._handle.set_arg
        # set_arg takes bytes too, but only after a C++ exception that costs 10 us.
        self._set_bytes = self._handle._set_arg_buf

    @property
    def max_work_group(self) -> int:
        """The most work-items in a group, which heavy use of registers can lower."""
        limit = api().kernel_work_group_info.WORK_GROUP_SIZE
        return int(self._handle.get_work_group_info(limit, self._context.hardware.handle))

    def launch(
        self,
        label: str,
        global_size: tuple[int, ...],
        local_size: tuple[int, ...] | None,
        args: Sequence[Buffer | bytes | None],
        receipts: list[Any] | None = None,
    ) -> None:
        """Enqueue the kernel. Bytes go by value and None is a null pointer; profiles show `label`.

        An empty range launches nothing. `receipts` gains an entry if and only if the kernel is
        enqueued, wherever Ctrl-C may strike.
        """
        if 0 in global_size:
            return
        queue = self._queue
        target = queue.handle
        if len(args) != self._arity:
            raise TypeError(
                f"{label}: kernel {self.name!r} takes {self._arity} arguments, not {len(args)}."
            )
        if tape := TAPE.get():
            tape.launched(self.launch, (label, global_size, local_size), args)
        enqueue = self._enqueue if receipts is None else partial(self._with_receipt, receipts)
        set_pointer = self._set_pointer
        index = 0
        try:
            with self._lock:
                arg: Any
                for arg in args:
                    if type(arg) is Buffer:
                        set_pointer(index, arg.handle)
                    elif arg is None:
                        set_pointer(index, None)
                    else:
                        self._set_bytes(index, arg)
                    index += 1
                if active_profiles.get():
                    self._run_timed(enqueue, label, global_size, local_size)
                    return
                try:
                    event = enqueue(target, self._handle, global_size, local_size)
                except self._error as error:
                    self._context.pool.make_room_after(error)
                    event = enqueue(target, self._handle, global_size, local_size)
            batch = queue.batch
            batch.append(event)
            if len(batch) >= BATCH:
                queue.submit()
        except self._error as error:
            context = self._context
            wanted = sum(arg.nbytes for arg in args if isinstance(arg, Buffer))
            if index < len(args):
                action = f"{label}: setting argument {index} of kernel {self.name!r}"
                raise context.explain(action, error, wanted) from None
            action = f"{label}: kernel {self.name!r} over {global_size} in groups {local_size}"
            raise context.explain_launch(action, error, wanted, self._handle, local_size) from None

    def _with_receipt(self, receipts: list[Any], *call: Any) -> Any:
        receipts.extend(starmap(self._enqueue, [call]))  # No bytecode runs in between.
        return receipts[-1]

    def _run_timed(self, enqueue: Any, label: str, *sizes: tuple[int, ...] | None) -> None:
        # Timestamps can slow every command of a queue, so only a second queue takes them. Waiting
        # before and after keeps the order.
        self._queue.finish()
        target = self._context.timing_queue
        try:
            event = enqueue(target, self._handle, *sizes)
        except self._error as error:
            self._context.pool.make_room_after(error)
            event = enqueue(target, self._handle, *sizes)
        finally:
            target.finish()
        try:
            seconds = (event.profile.end - event.profile.start) * 1e-9
        except self._error:  # The driver keeps no times.
            seconds = math.nan
        for profile in active_profiles.get():
            profile.record_launch(label, lambda: seconds)

"""Launching a built kernel."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from functools import partial
from itertools import starmap
from typing import Any

from xpdispatch.backends.opencl.runtime.connection import Connection
from xpdispatch.backends.opencl.runtime.driver import api, create_kernel
from xpdispatch.backends.opencl.runtime.memory import Memory
from xpdispatch.backends.opencl.runtime.queue import BATCH
from xpdispatch.backends.opencl.runtime.straight_line import define
from xpdispatch.plugin import active_profiles


def bytes_in(args: Sequence[Memory | bytes | None]) -> int:
    """Return the size of the buffers among a launch's arguments."""
    return sum(arg.nbytes for arg in args if isinstance(arg, Memory))


def _as_it_is(arg: Memory | bytes | None) -> Memory | bytes | None:
    """Return an argument whose `handle` starts no work, or None if it has none yet."""
    if not isinstance(arg, Memory):
        return arg
    plain = Memory()
    try:
        plain.handle, plain.nbytes = vars(Memory)["handle"].__get__(arg), arg.nbytes
    except AttributeError:
        return None
    return plain


class Kernel:
    """One kernel of a built program, which any number of threads may launch."""

    __slots__ = (
        "_args",
        "_arity",
        "_context",
        "_enqueue",
        "_error",
        "_handle",
        "_lock",
        "_queue",
        "_set_all",
        "name",
    )

    def __init__(self, context: Connection, program: Any, name: str) -> None:
        cl = api()
        try:
            self._handle = create_kernel(program, name)
        except cl.Error as error:
            raise context.explain(f"Finding kernel {name!r} in its program", error) from None
        self.name = name
        self._context = context
        self._queue = context.queue
        self._arity: int = self._handle.num_args
        self._lock = threading.RLock()  # An OpenCL kernel holds its arguments.
        self._enqueue = cl.enqueue_nd_range_kernel
        self._error = cl.Error
        self._set_all: Any = None
        self._args: Sequence[Memory | bytes | None] | None = None
        """Those of a launch under way, which a signal handler's own launch must put back."""

    def launch(
        self,
        label: str,
        global_size: tuple[int, ...],
        local_size: tuple[int, ...] | None,
        args: Sequence[Memory | bytes | None],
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
        enqueue = self._enqueue if receipts is None else partial(self._with_receipt, receipts)
        try:
            with self._lock:
                interrupted = self._args
                try:
                    self._args = args
                    self._set_and_enqueue(enqueue, target, label, args, global_size, local_size)
                    self._args = interrupted
                except BaseException:  # Ctrl-C could cut a `finally` short.
                    self._args = interrupted
                    raise
                finally:
                    if interrupted is not None:
                        self._set_each(label, [*map(_as_it_is, interrupted)])
            if len(queue.batch) >= BATCH:
                queue.submit()
        except self._error as error:
            action = f"{label}: kernel {self.name!r} over {global_size} in groups {local_size}"
            explain = self._context.explain_launch
            raise explain(action, error, bytes_in(args), self._handle, local_size) from None

    def _set_and_enqueue(
        self, enqueue: Any, target: Any, label: str, args: Any, size: Any, group: Any
    ) -> None:
        try:
            self._set_all(*args)
        except (AttributeError, TypeError, self._error):
            self._set_each(label, args)
        if active_profiles.get():
            self._run_timed(enqueue, label, size, group)
            return
        try:
            event = enqueue(target, self._handle, size, group)
        except self._error as error:
            self._context.pool.make_room_after(error)
            event = enqueue(target, self._handle, size, group)
        self._queue.batch.append(event)

    def _set_each(self, label: str, args: Sequence[Memory | bytes | None]) -> None:
        """Set the arguments one by one, and write `_set_all` for those of the same kinds."""
        self._set_all = None  # What it knows of the arguments will not hold.
        # set_arg takes bytes too, but only after a C++ exception that costs 10 us.
        set_pointer, set_bytes = self._handle.set_arg, self._handle._set_arg_buf
        set_null = self._handle._set_arg_null  # set_arg refuses None before pyopencl 2026.1.3.
        lines = []
        for i, arg in enumerate(args):
            try:
                if arg is None:  # Most of the interpreter's buffers stay so from launch to launch.
                    set_null(i)
                    lines += [
                        f"if a{i} is not None: is_set[{i}] = True; set_pointer({i}, a{i}.handle)",
                        f"elif is_set[{i}]: set_null({i}); is_set[{i}] = False",
                    ]
                elif isinstance(arg, Memory):
                    set_pointer(i, arg.handle)
                    lines.append(
                        f"set_null({i}) if a{i} is None else set_pointer({i}, a{i}.handle)"
                    )
                else:
                    set_bytes(i, arg)
                    lines.append(f"set_bytes({i}, a{i})")
            except self._error as error:
                action = f"{label}: setting argument {i} of kernel {self.name!r}"
                raise self._context.explain(action, error, bytes_in(args)) from None
        names = ", ".join(f"a{i}" for i in range(len(args)))
        setters = {"set_pointer": set_pointer, "set_null": set_null, "set_bytes": set_bytes}
        self._set_all = define(names, lines or ["pass"], is_set=[True] * len(args), **setters)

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

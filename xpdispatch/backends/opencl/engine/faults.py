"""Makes checks, keeps bad values out of writes, and raises what the kernels have found."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import reduce
from typing import Any, Final
from weakref import ref

import numpy as np

from xpdispatch.backends.opencl.dtypes import BOOL, INT64
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.program import download
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.faults import (
    Check,
    Fault,
    Refusal,
    Union,
    checks_of,
    covers,
    leaves,
    merged,
    united,
)
from xpdispatch.backends.opencl.graph.node import Keep, Node
from xpdispatch.backends.opencl.graph.ops import Map, map_op, report_op
from xpdispatch.backends.opencl.runtime import Context

MAX_UNREAD: Final = 128
"""The checks after which the older half is read, so that a loop that never reads stays bounded."""

MAX_GUARDED: Final = 16
"""The writes to parts of arrays after which a check is read, since guarding them costs more."""

_EITHER: Final = map_op("bitwise_or", (INT64, INT64), INT64)

_unread: Final[deque[tuple[Context, ref[Check]]]] = deque()

_last_failure: tuple[Refusal, Node] | None = None
"""An optimiser's step makes many writes that depend on the same checks."""


def checked(
    context: Context, test: Map, args: tuple[Any, ...], describe: Callable[[int], Exception]
) -> Check:
    """Return the check that `test` is zero for every element of a node. Scalars may follow that."""
    report = record(context, report_op(test), args, (), INT64)
    report.faults = None
    return remembered(context, Check(report, describe))


def remembered(context: Context, check: Check) -> Check:
    """Return a new check, which will be read in time even if no value that has it ever is."""
    if recording() is None:
        with LOCK:
            if len(_unread) >= MAX_UNREAD:
                for owner, reference in [_unread.popleft() for _ in range(MAX_UNREAD // 2)]:
                    if (old := reference()) is not None and not old.is_clear:
                        _found(owner, old)
            _unread.append((context, ref(check)))
    return check


def _found(context: Context, check: Check) -> int:
    """Wait for a check's kernel, and return the value at fault or zero."""
    if check.found is None:
        evaluate(context, [check.report])
        found = np.empty((), np.int64)
        download(context, check.report.buffer, found)
        check.settle(int(found))
    return check.found or 0


def raise_first(context: Context, faults: Fault) -> None:
    """Raise the earliest error, if any kernel found one."""
    found = leaves(faults)
    for fault in found:
        checks = fault.checks if type(fault) is Refusal else (fault,)
        failed = [check for check in checks if type(check) is Check and _found(context, check)]
        # One statement may make two writes, as `x[i] += 1` does.
        for other in found if failed else (fault,):
            if type(other) is Refusal and (other is fault or {*failed} & {*other.checks}):
                other.is_clear = True
        if failed:
            raise failed[0].describe(_found(context, failed[0]))
    if type(faults) is Union and not leaves(faults):
        faults.is_clear = True


def raise_if_spoilt(context: Context, node: Node) -> None:
    """Wait for the checks that could spoil a value, and raise if one failed."""
    for check in checks_of(node.faults) if node.faults is not None else ():
        if found := _found(context, check):
            raise check.describe(found)


def _any_failed(
    context: Context, checks: tuple[Check, ...], last: tuple[Refusal, Node] | None
) -> Node:
    """Return an int64 that is zero unless a check fails. A running total's adds to the `last`."""
    tests = [check.report for check in checks]
    known = {check for check in last[0].checks if not check.is_clear} if last else set()
    if last and len(known) > 1 and known.issubset(checks):
        tests = [last[1], *(check.report for check in checks if check not in known)]
    failed = reduce(lambda a, b: record(context, _EITHER, (a, b), (), INT64), tests)
    if failed.op is _EITHER:
        failed.keep = Keep.UPDATED_IN_PLACE
    return failed


def failure(context: Context, faults: Fault | None) -> tuple[Node | None, Fault | None]:
    """Return an int64 that is zero unless a value is spoilt, and the faults of a write of it.

    The first is None if no check can spoil the value.
    """
    global _last_failure
    if faults is None or not faults.spoils:
        return None, faults
    found = leaves(faults)
    checks = tuple([fault for fault in found if type(fault) is Check])
    others = [fault for fault in found if not fault.spoils]
    if not checks:
        return None, united(others)
    last = _last_failure
    if last is None or last[0].checks != checks or last[0].is_clear:
        last = _last_failure = Refusal(checks), _any_failed(context, checks, last)
    return last[1], united({*others, last[0]})


def replacing(context: Context, value: Node, old: Fault | None) -> Node:
    """Return a value for all of an array, which still has to raise for the writes it refused."""
    if old is None or old.is_clear or not old.refuses or old is value.faults:
        return value
    if old.spoils:
        old = united(leaves(old, lambda fault: fault.refuses))
    if covers(value.faults, old):
        return value
    dtype = value.dtype
    node = record(context, map_op("astype", (dtype,), dtype), (value,), value.shape, dtype)
    node.faults, node.keep, value.keep = merged(value.faults, old), value.keep, Keep.NO
    return node


def count_guarded(context: Context, faults: Fault) -> None:
    """Note a write to part of an array. A time loop makes many on the strength of one lookup."""
    faults.writes += 1
    if faults.writes == MAX_GUARDED and recording() is None:
        with LOCK:
            for check in checks_of(faults):
                _found(context, check)
            faults.is_clear |= type(faults) is Union and not leaves(faults)


def guarded(context: Context, value: Node, read_old: Callable[[], Node]) -> Node:
    """Return what a write stores: the value, or the old elements if a failed check spoils it."""
    failed, faults = failure(context, value.faults)
    if failed is None:
        return value
    old, dtype = read_old(), value.dtype
    if old.faults is value.faults:
        return value  # The array is spoilt already.
    choice = map_op("where", (BOOL, dtype, dtype), dtype)
    node = record(context, choice, (failed, old, value), value.shape, dtype)
    node.faults = merged(old.faults, faults)
    return node

"""Interrupts statements at each point in turn, or by real signals, and checks every array after.

Run it as `interruptions.py line|opcode|signal [SCENARIO...]`.
"""

import itertools
import linecache
import os
import random
import signal
import sys
import threading
import time

import numpy as np

import xpdispatch
import xpdispatch.opencl as xp
from xpdispatch.backends.opencl.engine.plan_cache import FREQUENT

PACKAGE = os.path.dirname(xpdispatch.__file__)

# What is done beforehand, and the statement that is interrupted. That makes at most one assignment.
SCENARIOS = {
    "several kernels": ("y = x * 2; z = (y - y.sum(axis=0)) @ y.T", "evaluate(z, y)"),
    "update of a part": ("x[1:] += 1; y = x[1:] * 3; x[0] *= 2", "evaluate(x, y)"),
    "update by a sum": ("x[1:] -= x[1:].sum(axis=0); y = x[1:].sum()", "evaluate(y, x)"),
    "update by a product": ("x[:2] += x[2:, :4] @ x", "evaluate(x)"),
    "earlier readers": ("y = x[1] + 1; z = x[1:2] @ x.T; x[1] += 5", "x[1, :2] = 7"),
    "reader of the whole": ("y = x + 1; z = x[2] + 1; x[2] += 5", "evaluate(x)"),
    "whole over parts": ("x[0] += 1; y = x[3] * 2; z = y + x", "x[...] = z"),
    "one element": ("y = x[0] + 1", "x[2, 2] = 9"),
    "steps": ("y = x[0] + x[1, 1]", "x[1] += y * (x[2] @ x[3])"),
    "launch of steps": ("x[1] += x[0]; y = x[1] * 2; z = y[::-1] + 1", "evaluate(z, x)"),
    "eviction": ("x[1] += x[0]; y = x[1] * 2; z = y", "z = y.cumsum()"),
    "replay": ("y = x[0] + 1", "compiled(x)"),
}


def halve_a_row(x):
    x[1] //= 2


def start(setup, module):
    scope = {"x": module.asarray(np.arange(24).reshape(4, 6)), "evaluate": xpdispatch.evaluate}
    scope["compiled"] = halve_a_row if module is np else COMPILED
    exec(setup, scope)
    return scope


def values(scope):
    return [np.asarray(scope[name]).tolist() for name in "xyz" if name in scope]


def interrupt_at(count, event, function):
    """Raise at that event inside the package. Return whether there were so many."""
    seen = itertools.count()

    def trace(frame, kind, _):
        if not frame.f_code.co_filename.startswith((PACKAGE, "<xpdispatch>")):
            return None
        frame.f_trace_opcodes = event == "opcode"
        # A `with` has a second event just before its exit. No signal is handled there, and an
        # error would leave a lock held.
        is_with = linecache.getline(frame.f_code.co_filename, frame.f_lineno).split()[:1] == [
            "with"
        ]
        if kind == event and not is_with and next(seen) == count:
            raise KeyboardInterrupt
        return trace

    sys._getframe().f_trace_opcodes = True  # Python 3.12 looks only when tracing starts.
    sys.settrace(trace)
    try:
        function()
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(None)
    return next(seen) > count


def at_every_point(event, setup, statement):
    setup, statement = (compile(text, "scenario", "exec") for text in (setup, statement))
    host = start(setup, np)
    before = values(host)
    exec(statement, host)
    outcomes = [before, values(host)]
    for _ in range(FREQUENT + 2):  # Plans are made, and then recognised by patterns.
        exec(statement, start(setup, xp))
    for count in itertools.count():
        scope = start(setup, xp)
        if not interrupt_at(count, event, lambda scope=scope: exec(statement, scope)):
            return count
        found = values(scope)
        assert found in outcomes, f"{event} {count}: {found}"
        scope["x"][1:3] += 1
        assert values(scope)[1:] == found[1:], f"{event} {count}: a later write reached a reader"
        assert int(xp.sum(scope["x"])) == np.sum(found[0]) + 12, f"{event} {count}"


def by_signals(count):
    """Add to a row at each step, and interrupt `count` of the evaluations."""
    x, rng, is_armed = xp.asarray(np.zeros((3, 50), np.int64)), random.Random(0), False

    def handle(*_):
        nonlocal is_armed
        if is_armed:
            is_armed = False
            raise KeyboardInterrupt

    def send():
        while not done.is_set():
            time.sleep(rng.uniform(0, 5e-4))
            os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, handle)
    sys.setswitchinterval(1e-5)
    done, caught = threading.Event(), 0
    sender = threading.Thread(target=send, daemon=True)
    for step in itertools.count(1):
        x[0] += 1
        x[1] = step
        total = xp.sum(x[0] * 2)
        try:
            is_armed = True
            xpdispatch.evaluate(total, x)
            is_armed = False
        except KeyboardInterrupt:
            caught += 1
        assert (int(total), int(x[0, 7])) == (100 * step, step)
        if step == 2:
            sender.start()
        if caught == count:
            break
    done.set()
    sender.join()
    # No lock was left held.
    other = threading.Thread(target=lambda: print(int(xp.sum(x[0] - x[1]))), daemon=True)
    other.start()
    other.join(60)


if __name__ == "__main__":
    COMPILED = xpdispatch.compile(halve_a_row)
    sys.unraisablehook = lambda _: None  # Python drops an interrupt that strikes a finaliser.
    how, *names = sys.argv[1:]
    if how == "signal":
        by_signals(300)
    else:
        for name in names or SCENARIOS:
            print(at_every_point(how, *SCENARIOS[name]))

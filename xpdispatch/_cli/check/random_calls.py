"""Calls of the `random` extension's functions, each from the same seed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import ANY, calls

Apply = Callable[[Any, Inputs], Any]


def _seeded(apply: Apply) -> Apply:
    def seeded(f: Any, a: Inputs) -> Any:
        a.xp.random.seed(0)
        return apply(f, a)

    return seeded


def _floats(apply: Apply) -> Apply:
    """Compare in float32, since a draw has the device's default dtype."""
    return _seeded(lambda f, a: a.xp.astype(apply(f, a), a.xp.float32))


def _reseeded(f: Any, a: Inputs) -> Any:
    f(seed=7)
    return a.xp.random.randint(1000, size=a.shape("mn"))


def _shuffled(f: Any, a: Inputs) -> Any:
    x = a.xp.asarray(a("mn")[None, ...] if a.last is None else a("mn"), copy=True)
    f(x)
    return x


calls("random.seed", "f", _reseeded)
calls("random.rand random.randn", "f", _floats(lambda f, a: f(*a.shape("mn"))))
calls("random.random", "f", _floats(lambda f, a: f(size=a.shape("mn"))))
calls("random.normal", "f", _floats(lambda f, a: f(a("mn"))), scale=0.5)
calls("random.normal random.uniform", "f", _floats(lambda f, a: f(1, 2, size=a.shape("mn"))))
calls("random.uniform", "f", _floats(lambda f, a: f(low=a("mn"), high=1)))
calls("random.randint", "iu", _seeded(lambda f, a: f(0, a.positive("mn"))), dtype="int16")
calls("random.randint", "f", _seeded(lambda f, a: f(9, size=a.shape("mn"))))
calls("random.choice", ANY, _seeded(lambda f, a: f(a.xp.reshape(a("n"), (-1,)), 1)), replace=False)
calls("random.choice", "f", _seeded(lambda f, a: f(3, size=9, p=[0.5, 0.25, 0.25])))
calls("random.choice", "f", _seeded(lambda f, a: f(10**6, 32, replace=False)))
calls("random.permutation", ANY, _seeded(lambda f, a: f(5 if a.last is None else a("mn"))))
calls("random.shuffle", ANY, _seeded(_shuffled))

"""NumPy's module-level functions, most of which draw from a generator that the program shares."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.types import Array, DeviceLike, DType, Namespace

if TYPE_CHECKING:
    from xpdispatch.ops.decompositions.random.draws import Generator

_GENERATORS: dict[str, dict[str, Generator]] = {}

traced_draws: ContextVar[list[Generator] | None] = ContextVar("traced_draws", default=None)
"""While another library's compiler traces, the generators that stood in for the shared ones.

A shared one would be left holding a tracer.
"""


def generators_of(backend: str) -> dict[str, Generator]:
    """Return a backend's shared generators by device: state that `compile` must check."""
    return _GENERATORS.setdefault(backend, {})


def _shared(xp: Namespace) -> Generator:
    if (stand_ins := traced_draws.get()) is not None:
        stand_ins.append(xp.random.default_rng())
        return stand_ins[-1]
    generators = generators_of(xp._backend_name)
    device = str(xp.__array_namespace_info__().default_device())
    return generators.get(device) or generators.setdefault(device, xp.random.default_rng())


def _scalar_if_unsized(x: Array, size: Any) -> Array:
    return x[()] if size is None and x.ndim == 0 else x


@decomposition("random.default_rng")
def default_rng(xp: Namespace, seed: Any = None, *, device: DeviceLike = None) -> Generator:
    # Imported here because the samplers would slow `import xpdispatch`.
    from xpdispatch.ops.decompositions.random import draws

    return draws.default_rng(xp, seed, device=device)


@decomposition("random.seed")
def seed(xp: Namespace, seed: Any = None) -> None:
    seeded = xp.random.default_rng(seed)
    if seeded is seed:
        raise TypeError("random.seed: seed is a Generator. Pass an integer, or draw from it.")
    _shared(xp)._restart_as(seeded)


@decomposition("random.random")
def random(xp: Namespace, size: Any = None) -> Array:
    return _scalar_if_unsized(_shared(xp).random(size), size)


@decomposition("random.rand")
def rand(xp: Namespace, *shape: int) -> Array:
    return random(xp, shape or None)


@decomposition("random.randn")
def randn(xp: Namespace, *shape: int) -> Array:
    return _scalar_if_unsized(_shared(xp).standard_normal(shape), shape or None)


@decomposition("random.randint")
def randint(
    xp: Namespace, low: Any, high: Any = None, size: Any = None, dtype: DType = None
) -> Array:
    low, high = (int(bound) if isinstance(bound, float) else bound for bound in (low, high))
    return _scalar_if_unsized(_shared(xp).integers(low, high, size, dtype), size)


@decomposition("random.normal")
def normal(xp: Namespace, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Array:
    return _scalar_if_unsized(_shared(xp).normal(loc, scale, size), size)


@decomposition("random.uniform")
def uniform(xp: Namespace, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Array:
    return _scalar_if_unsized(_shared(xp)._uniform(low, high, size, None, may_descend=True), size)


@decomposition("random.choice")
def choice(xp: Namespace, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Array:
    population = xp.asarray(a) if isinstance(a, list | tuple) else a
    if getattr(population, "ndim", 1) > 1:
        raise ValueError(
            f"random.choice: a has shape {tuple(population.shape)}, but must have one axis. "
            "A generator's choice takes more."
        )
    return _scalar_if_unsized(_shared(xp).choice(population, size, replace, p), size)


@decomposition("random.permutation")
def permutation(xp: Namespace, x: Any) -> Array:
    return _shared(xp).permutation(x)


@decomposition("random.shuffle")
def shuffle(xp: Namespace, x: Any) -> None:
    _shared(xp).shuffle(x)

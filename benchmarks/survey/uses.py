"""The ops, their families, and the calls by which each is timed.

An op's calls are those of `xpdispatch check`, which every declared op must have. Those that
would be no fair sample of its work when scaled up are replaced here.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from xpdispatch._cli.check.table import ANY, CALLS, FLOATING, NUMERIC, OBJECT, OBJECT_CALLS, REAL
from xpdispatch.ops.table import OPS

_CHAPTERS = {
    "creation": "builders data_types",
    "indexing": "indices selection updates updating writes",
    "manipulation": "joins views",
    "products": "linear_algebra",
    "signals": "calculus polynomials",
    "sorting": "partition searching sets",
    "statistics": "histograms numpy_names older_names utility",
    "other": "callbacks files memory metadata promotion",
}
"""The families that take in other modules of declarations than the one of their name."""

_FAMILIES = {chapter: family for family, names in _CHAPTERS.items() for chapter in names.split()}


class Use(NamedTuple):
    """One way to call an op.

    Attributes:
        apply: Given the op and a maker of arrays, returns what is to be compared. What it first
            asks of the op is timed.
        adapt: Makes the function to be timed, from an op that only returns an object to work with.
    """

    kinds: str
    apply: Callable[[Any, Any], Any]
    options: Mapping[str, Any]
    topic: str = ""
    adapt: Callable[[Any], Any] | None = None


_OWN: dict[str, list[Use]] = {}
_ADDED: dict[str, list[Use]] = {}


def names() -> list[str]:
    """Return every public op, and the array's operators."""
    operators = [name for name in OBJECT_CALLS if hasattr(operator, name.removeprefix(OBJECT))]
    return [*(name for name, op in OPS.items() if op.is_public), *operators]


def family(name: str) -> str:
    if name.startswith(OBJECT):
        return "indexing" if "item" in name else "products" if "matmul" in name else "operators"
    return _FAMILIES.get(_chapter(name), _chapter(name))


def is_host_work(name: str) -> bool:
    """Return whether an op only reads, writes or prints on the host."""
    return name in OPS and (OPS[name].needs_host or _chapter(name) == "files")


def _chapter(name: str) -> str:
    return OPS[name].declaration.__module__.rpartition(".")[2]


def selected(patterns: Sequence[str]) -> list[str]:
    """Return the ops that match any of these families or patterns of names."""
    found: set[str] = set()
    for pattern in patterns or ["*"]:
        matches = [
            name for name in names() if fnmatchcase(name, pattern) or family(name) == pattern
        ]
        if not matches:
            families = ", ".join(sorted(set(map(family, names()))))
            raise SystemExit(f"--only: no op matches {pattern!r}. The families are {families}.")
        found.update(matches)
    return sorted(found)


def uses(name: str) -> list[Use]:
    """Return an op's calls."""
    if name in _OWN:
        return _OWN[name]
    calls = [call for call in CALLS.get(name) or OBJECT_CALLS[name] if not call.must_raise]
    plain = [call for call in calls if not call.is_variant] or calls
    return [*(Use(x.kinds, x.apply, x.options) for x in plain), *_ADDED.get(name, ())]


def _instead(ops: str, kinds: str, apply: Any, topic: str = "", adapt: Any = None) -> None:
    for name in ops.split():
        _OWN.setdefault(name, []).append(Use(kinds, apply, {}, topic, adapt))


def _also(ops: str, kinds: str, apply: Any) -> None:
    for name in ops.split():
        _ADDED.setdefault(name, []).append(Use(kinds, apply, {}))


# Elementwise: inside each function's domain, and with Python scalars.

_instead("log log10 log1p log2 sqrt", FLOATING, lambda f, a: f(a.positive("mn")))
_instead("acos asin atanh", FLOATING, lambda f, a: f(a.between("mn", -1, 2)))
_instead("acosh", FLOATING, lambda f, a: f(a.between("mn", 1, 8)))
_instead("special.entr special.logit", "f", lambda f, a: f(a.between("mn", 0, 1)))
_instead("special.xlogy", "f", lambda f, a: f(a("mn"), a.positive("mn")))
_instead("gcd lcm", "i", lambda f, a: f(a("mn"), a("mn")))
_also("floor_divide remainder divmod fmod", REAL, lambda f, a: f(a("mn"), 7))
_also("pow x.__pow__", "f", lambda f, a: f(a.positive("mn"), 1.5))
_also("x.__floordiv__ x.__mod__", "u", lambda f, a: f(a("mn"), 2))

# Indexing, with positions from all over the array.


def _positions(a: Any, axes: str, of: str) -> Any:
    return a.indices(axes, a.size(of), "int64")


def _writing(arguments: Any) -> Any:
    def apply(f: Any, a: Any) -> Any:
        f(*(given := arguments(a)))
        return given[0]

    return apply


def _assigning(key: Any, value: Any) -> Any:
    return _writing(lambda a: (a("mn"), key(a), value(a)))


def _at_add(at: Any) -> Any:
    return lambda x, index, values: at(x)[index].add(values)


def _at_set(at: Any) -> Any:
    return lambda x, value: at(x)[1:-1, ::2].set(value)


_instead("take", ANY, lambda f, a: f(a("mn"), _positions(a, "m", "m"), axis=0))
_instead("take", ANY, lambda f, a: f(a("n"), _positions(a, "n", "n")))
_instead("take_along_axis", ANY, lambda f, a: f(a("mn"), _positions(a, "mn", "n"), axis=1))
_instead("x.__getitem__", ANY, lambda f, a: f(a("mn"), a.mask("mn")))
_instead("x.__getitem__", ANY, lambda f, a: f(a("mn"), _positions(a, "m", "m")))
_instead("x.__getitem__", ANY, lambda f, a: f(a("n"), _positions(a, "n", "n")))
_instead("x.__setitem__", NUMERIC, _assigning(lambda a: a.mask("mn"), lambda a: 1))
_instead("x.__setitem__", ANY, _assigning(lambda a: slice(1, None, 2), lambda a: a("n")))
_instead("x.__setitem__", ANY, _assigning(lambda a: _positions(a, "m", "m"), lambda a: a("n")))
_instead("at", REAL, lambda f, a: f(a("n"), _positions(a, "n", "n"), a("n")), "add", _at_add)
_instead("at", NUMERIC, lambda f, a: f(a("mn"), 1), "set", _at_set)
_instead("nn.scatter_add", "f", lambda f, a: f(a("mk"), -1, _positions(a, "n", "k"), a("mn")))
_instead("bincount", "b", lambda f, a: f(a.indices("n", 1000)))
_instead("bincount", "f", lambda f, a: f(_positions(a, "n", "n"), a("n")))
_instead("put", "f", _writing(lambda a: (a("n"), _positions(a, "n", "n"), 7)))
_instead("put_along_axis", "f", _writing(lambda a: (a("mn"), _positions(a, "mn", "n"), 7, 1)))
_instead("unpackbits", "u", lambda f, a: f(a("mn")))
_instead("resize", "f", lambda f, a: f(a("k"), a.shape("mn")))
_instead("array_equal", "f", lambda f, a: f(x := a("mn"), x + 0))
_instead("tril_indices triu_indices diag_indices", "b", lambda f, a: f(a.size("n")))
_instead("mask_indices", "b", lambda f, a: f(a.size("n"), a.xp.triu))

# Sorting and searching

_also("sort argsort", REAL, lambda f, a: f(a("n")))
_also("sort", REAL, lambda f, a: f(a("n"), stable=False))
_instead("unique", REAL, lambda f, a: f(a("n")))
_instead("unique", REAL, lambda f, a: f(a("n"), return_inverse=True, return_counts=True))
_instead("lexsort", "f", lambda f, a: f((a("mn"), a("mn"))))  # NumPy dispatches on no list.
_also("isin", REAL, lambda f, a: f(a("n"), a("k")))

# Products, linear algebra and FFT: single large problems, beside the stacks of small ones.

_also("matmul dot", FLOATING, lambda f, a: f(a("nn"), a("nn")))
_also("matmul dot", FLOATING, lambda f, a: f(a("kn"), a("n")))
_instead("einsum", FLOATING, lambda f, a: f("mn,n->m", a("mn"), a("n")))
_instead("einsum", FLOATING, lambda f, a: f("mkh,hn->mkn", a("mkh"), a("hn"), optimize=True))
_also("matmul", "f", lambda f, a: f(a("n33"), a("n33")))
_also("linalg.cholesky linalg.inv linalg.slogdet", FLOATING, lambda f, a: f(a.matrices("hh")))
_also("linalg.eigvalsh linalg.svdvals", FLOATING, lambda f, a: f(a.matrices("hh")))
_also("linalg.solve", FLOATING, lambda f, a: f(a.matrices("hh"), a("h")))
_instead("linalg.tensorinv", "f", lambda f, a: f(a.matrices("hh")[None], ind=2))
_instead("linalg.tensorsolve", "f", lambda f, a: f(a.matrices("hh")[None], a("1h")))
_instead("convolve correlate polymul", "f", lambda f, a: f(a("n"), a("w")))
for _axes in ("n", "mn"):
    _instead("fft.fft fft.ifft fft.irfft fft.hfft", "c", lambda f, a, axes=_axes: f(a(axes)))
    _instead("fft.rfft fft.ihfft", "f", lambda f, a, axes=_axes: f(a(axes)))
_instead("fft.fft2 fft.ifft2 fft.irfft2", "c", lambda f, a: f(a("kn")))
_instead("fft.rfft2", "f", lambda f, a: f(a("kn")))
_instead("fft.fftn fft.ifftn fft.irfftn", "c", lambda f, a: f(a("mhk")))
_instead("fft.rfftn", "f", lambda f, a: f(a("mhk")))

# Signals, whose coordinates must not depend on a device's rounding.

_instead("gradient", "f", lambda f, a: f(a("mn"), 0.5))
_instead("interp", "f", lambda f, a: f(a("n"), a.xp.arange(-4, 4, 1 / 4), a("w")))

# Neural networks and random numbers

_also("nn.conv", "f", lambda f, a: f(a("mwhh"), a("ww33"), padding=1))


def _attending(f: Any, a: Any) -> Any:
    """Grow only the batch, since NumPy's reference stores every score."""
    return f(*(a.xp.reshape(a("m33ww"), (-1, 1, 144, 64)) for _ in "qkv"), is_causal=True)


_instead("nn.scaled_dot_product_attention", "f", _attending)


def _drawing(method: str) -> Any:
    return lambda default_rng: lambda shape: getattr(default_rng(0), method)(size=shape)


for _method in ("random", "standard_normal", "exponential"):
    _instead("random.default_rng", "b", lambda f, a: f(a.shape("mn")), _method, _drawing(_method))

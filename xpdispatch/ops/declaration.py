"""The record of an op, and the decorators that declare one."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from xpdispatch.ops.dtype_rules import Loop, LoopRule, Operand, ufunc_rule
from xpdispatch.ops.dtypes import NumPyDType

Function: TypeAlias = Callable[..., Any]
F = TypeVar("F", bound=Function)

STANDARD_EXTENSIONS = ("linalg", "fft")
EXTENSIONS = (*STANDARD_EXTENSIONS, "nn", "random", "special")
UFUNC_METHODS = ("accumulate", "at", "outer", "reduce", "reduceat")
_SIZE_KEYWORDS = ("size", "length", "total_repeat_length", "fill_value")
_OWN_CHAPTERS = ("nn", "random", "special", "numpy_names", "updates")
_COMPUTING_CHAPTERS = (
    "elementwise",
    "linalg",
    "linear_algebra",
    "numpy_names",
    "searching",
    "special",
    "statistics",
    "utility",
)
_KEEPING_0D_ARRAYS = (
    *("imag", "pad", "real", "tensordot", "transpose", "where"),
    *("median", "nanmedian", "nanquantile", "quantile"),  # These do so only with `keepdims`.
)

DECLARED: dict[str, Op] = {}
_DECOMPOSITIONS: dict[str, Function] = {}


class Op:
    """One function of the namespace.

    Attributes:
        name: Its dotted name.
        declaration: A function with its signature and docstring, and no body.
        alias_of: The op that it repeats in an extension, as `linalg.matmul` does, or None.
    """

    is_composite = False
    """Whether it is a `Composite`."""

    def __init__(
        self,
        name: str,
        declaration: Function,
        *,
        loop_rule: LoopRule | None = None,
        result_rule: Callable[[NumPyDType], NumPyDType] | None = None,
        alias_of: str | None = None,
    ) -> None:
        self.name = name
        self.declaration = declaration
        self.alias_of = alias_of
        self._loop_rule = loop_rule
        self._loops: dict[tuple[object, ...], Loop] = {}
        self._result_rule = result_rule

    def __repr__(self) -> str:
        return f"<Op {self.name}>"

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """The signature that every implementation takes."""
        return inspect.signature(self.declaration)

    @property
    def arity(self) -> int:
        """The number of positional parameters: for an elementwise op, its operands."""
        return self.declaration.__code__.co_argcount

    @property
    def size_keywords(self) -> tuple[str, ...]:
        """Those, such as `size`, that fix a length which values would decide.

        An implementation may lack them. A call that gives one then goes to the decomposition.
        """
        keywords = self.declaration.__kwdefaults__
        return tuple(filter(keywords.__contains__, _SIZE_KEYWORDS)) if keywords else ()

    @property
    def is_elementwise(self) -> bool:
        """Whether each result depends only on the operands' elements at the same index."""
        return self._loop_rule is not None

    @property
    def is_public(self) -> bool:
        """Whether users may call it. The others are hooks for backends."""
        return not self.declaration.__name__.startswith("_")

    @property
    def is_standard(self) -> bool:
        """Whether the Array API standard has it, so that it means the same in every library."""
        return self.is_public and _chapter(self.declaration) not in _OWN_CHAPTERS

    @property
    def gives_scalars(self) -> bool:
        """Whether NumPy gives a scalar, and not a 0-d array, for a result with no axes."""
        is_computed = _chapter(self.declaration) in _COMPUTING_CHAPTERS
        return is_computed and self.declaration.__name__ not in _KEEPING_0D_ARRAYS

    @property
    def is_primitive(self) -> bool:
        """Whether it has no decomposition, so that a backend must supply it."""
        return self.alias_of is None and self.name not in _DECOMPOSITIONS

    @property
    def needs_host(self) -> bool:
        """Whether no backend is expected to compute it, as with a function that reads a file."""
        return self.is_composite and self.decomposition is None

    @property
    def decomposition(self) -> Function | None:
        """The op in terms of others, taking `xp` first; None for a primitive."""
        return _DECOMPOSITIONS.get(self.alias_of or self.name)

    def named_tuple(self, *results: Any) -> tuple[Any, ...]:
        """Return the results of an op such as `linalg.svd` with the standard's field names."""
        kind = self.declaration.__globals__.get(self.signature.return_annotation)
        if not hasattr(kind, "_fields"):
            raise TypeError(f"{self.name} does not return a named tuple.")
        packed: tuple[Any, ...] = cast(Any, kind)(*results)
        return packed

    def loop_dtypes(self, *operands: Operand) -> Loop:
        """Return the dtypes that an elementwise op casts its operands to, and its result's.

        An operand is a NumPy dtype, or `bool`, `int`, `float` or `complex` for a Python scalar.
        Where the standard is silent the answer is NumPy's, so comparing int64 with uint64 casts
        neither. `clip` takes `x` and those bounds that are not None.

        Raises:
            TypeError: The op is not defined for these dtypes.
        """
        if self._loop_rule is None:
            raise TypeError(f"{self.name} is not an elementwise op.")
        # The types are in the key because `numpy.dtype("float64") == float`.
        key = (*operands, *map(type, operands))
        try:
            return self._loops.get(key) or self._loops.setdefault(key, self._loop_rule(operands))
        except TypeError:
            names = [f"Python {x.__name__}" if isinstance(x, type) else str(x) for x in operands]
            raise TypeError(
                f"{self.name}: not defined for {' and '.join(names)}. "
                "Convert to a dtype it takes with xp.astype."
            ) from None

    def result_dtype(self, dtype: NumPyDType) -> NumPyDType:
        """Return the dtype of a reduction or scan of `dtype`, when the call names none."""
        if self._result_rule is None:
            raise TypeError(f"{self.name} is not a reduction or a scan.")
        return self._result_rule(dtype)


class Composite(Op):
    """One of NumPy's functions, whose declaration is also its decomposition and takes `xp` first.

    Like NumPy's, it takes lists, numbers and ndarrays for arrays.
    """

    is_composite = True

    def __init__(self, name: str, declaration: Function, *, scalars: bool) -> None:
        super().__init__(name, declaration)
        self._gives_scalars = scalars

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(functools.partial(self.declaration, None))

    @property
    def arity(self) -> int:
        return super().arity - 1

    @property
    def is_standard(self) -> bool:
        return False

    @property
    def is_primitive(self) -> bool:
        return False

    @property
    def gives_scalars(self) -> bool:
        return self._gives_scalars


def composite(extension: str = "", *, scalars: bool = False) -> Callable[[F], F]:
    """Declare a function of `(xp, ...)` as NumPy's function of its name, in terms of other ops.

    With `scalars`, a result that has no axes is a scalar.
    """

    def declare(function: F) -> F:
        name = f"{extension}.{function.__name__}" if extension else function.__name__
        _add(Composite(name, function, scalars=scalars))
        return decomposition(name)(function)

    return declare


def on_host(declaration: F) -> F:
    """Declare one of NumPy's functions that only the host fallback can run."""
    _add(Composite(declaration.__name__, declaration, scalars=False))
    return declaration


def op(declaration: F) -> F:
    """Declare an op whose dtypes need no rule of their own."""
    return _declare(declaration)


def elementwise(rule: np.ufunc | LoopRule) -> Callable[[F], F]:
    """Declare an elementwise op, whose dtypes follow a rule or a NumPy ufunc."""
    loop_rule = ufunc_rule(rule) if isinstance(rule, np.ufunc) else rule
    return lambda declaration: _declare(declaration, loop_rule=loop_rule)


def reduction(rule: Callable[[NumPyDType], NumPyDType]) -> Callable[[F], F]:
    """Declare a reduction or scan, whose result's dtype `rule` gives."""
    return lambda declaration: _declare(declaration, result_rule=rule)


def alias(name: str, declaration: Function) -> None:
    """Declare that an extension repeats an op of the main namespace."""
    _add(Op(name, declaration, alias_of=declaration.__name__))


def decomposition(name: str) -> Callable[[F], F]:
    """Register a function of `(xp, ...)` as the op `name` in terms of other ops."""

    def register(function: F) -> F:
        if _DECOMPOSITIONS.setdefault(name, function) is not function:
            raise ValueError(f"{name} has two decompositions.")
        return function

    return register


def may_decline(function: F) -> F:
    """Mark an implementation that may return `NotImplemented`.

    The call then passes to the op's decomposition, or else to the host fallback.
    """
    vars(function)["_xpdispatch_may_decline"] = True
    return function


def can_decline(function: Function) -> bool:
    """Return whether `function` is marked with `may_decline`."""
    return getattr(function, "_xpdispatch_may_decline", False) is True


def _chapter(declaration: Function) -> str:
    return declaration.__module__.rpartition(".")[2]


def _declare(declaration: F, **rules: Any) -> F:
    # An extension's module is named after it, and gives its ops their prefix.
    chapter = _chapter(declaration)
    prefix = f"{chapter}." if chapter in EXTENSIONS else ""
    _add(Op(prefix + declaration.__name__, declaration, **rules))
    return declaration


def _add(new: Op) -> None:
    if DECLARED.setdefault(new.name, new) is not new:
        raise ValueError(f"{new.name} is declared twice.")

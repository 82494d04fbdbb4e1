"""Choosing the function that serves each op of a backend."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Mapping
from traceback import walk_tb
from types import FunctionType
from typing import Any, Literal, TypeAlias

from numpy.exceptions import AxisError

from xpdispatch._core.backend import Backend
from xpdispatch._core.dynamo import for_dynamo
from xpdispatch._core.fallback import run_on_host
from xpdispatch._core.placed import needs_placing, placed_ops
from xpdispatch._plugins.discovery import imported_array_types
from xpdispatch._plugins.overrides import OverridableUfunc, overridable_ops, with_overrides
from xpdispatch.ops.declaration import Function, Op, can_decline
from xpdispatch.ops.table import OPS

Route: TypeAlias = Literal["native", "decomposed", "host"]

_NAMED = re.compile(r"[\w.]+: ")
"""The start of a message that says where it comes from, as `index: ` and `at.add: ` do."""


def coverage(backend: Backend, *, with_hooks: bool = False) -> dict[str, Route]:
    """Return, for every public op and perhaps the rest, how `backend` first tries to compute it."""
    natives = backend.implementations()
    ops = (op for op in OPS.values() if op.is_public or with_hooks)
    return {op.name: _routes(_source(op, natives), natives)[0] for op in ops}


def resolve(backend: Backend, xp: Any) -> tuple[dict[str, Function], dict[str, Function]]:
    """Return every op of the namespace `xp`, which may still be empty, in two forms.

    The first is what users call, and the second what decompositions do.
    """
    natives, corrections = _adapted(backend), backend.corrections()
    if needs_placing(backend):
        natives, corrections = placed_ops(backend, natives), placed_ops(backend, corrections)
    corrected = {name: f for name, f in {**natives, **corrections}.items() if f is not None}
    overridable = overridable_ops(backend.name)

    def bound(op: Op, own: Mapping[str, Function]) -> Function:
        function = plain = _bind(op, own, backend, xp)
        if (target := op.alias_of or op.name) in overridable:
            function = _presented(with_overrides(backend.name, target, plain), op, xp.__name__)
            if hasattr(plain, "nin"):
                function = OverridableUfunc(backend.name, target, function, plain)
        is_librarys_own = op.is_standard and function is own.get(op.name)
        if backend.meets_dynamo and not is_librarys_own:
            function = _presented(for_dynamo(op, function), op, xp.__name__)
        if op.size_keywords and (op.name in own or target in overridable):
            function = _taking_sizes(op, function, backend, xp)
        return function

    public: dict[str, Function] = {}
    declared: dict[str, Function] = {}
    for name, op in OPS.items():
        source = _source(op, natives)
        if source.name not in public:
            function = bound(source, natives)
            public[source.name] = backend.present(source, function)
            is_faulty = source.name in corrections
            declared[source.name] = bound(source, corrected) if is_faulty else function
        public[name], declared[name] = public[source.name], declared[source.name]
    return public, declared


def _taking_sizes(op: Op, own: Function, backend: Backend, xp: Any) -> Function:
    """Return a function that has the op's `size_keywords`, if `own` lacks them."""
    keywords, decomposition = frozenset(op.size_keywords), op.decomposition
    assert decomposition is not None
    if keywords <= (getattr(own, "__kwdefaults__", None) or {}).keys():
        return own
    sized = _first_to_accept(op.name, [functools.partial(decomposition, xp)])
    sized = for_dynamo(op, sized) if backend.meets_dynamo else sized

    def function(*args: Any, **kwargs: Any) -> Any:
        if not kwargs:
            return own(*args)
        if kwargs.get(op.size_keywords[0]) is not None:
            return sized(*args, **kwargs)
        return own(*args, **{name: x for name, x in kwargs.items() if name not in keywords})

    return _presented(function, op, xp.__name__)


def _adapted(backend: Backend) -> Mapping[str, Function]:
    """Return a backend's own ops, with the views and scalars of its `ArrayMixin` if it has one."""
    natives = backend.implementations()
    for array_type in imported_array_types(backend.name):
        if (adapt := getattr(array_type, "_adapt_op", None)) is not None:
            return {name: adapt(OPS[name], native) for name, native in natives.items()}
    return natives


def _source(op: Op, natives: Mapping[str, Function]) -> Op:
    return op if op.alias_of is None or op.name in natives else OPS[op.alias_of]


def _routes(op: Op, natives: Mapping[str, Function]) -> list[Route]:
    """List the ways to compute `op` in the order they are tried, up to one that never declines."""
    routes: list[Route] = []
    if op.name in natives:
        routes.append("native")
        if not can_decline(natives[op.name]):
            return routes
    if op.decomposition is not None:
        routes.append("decomposed")
        if not can_decline(op.decomposition):
            return routes
    return [*routes, "host"]


def _bind(op: Op, natives: Mapping[str, Function], backend: Backend, xp: Any) -> Function:
    routes = _routes(op, natives)
    if routes == ["native"]:
        native = natives[op.name]
        if isinstance(native, FunctionType) and native.__module__.startswith("xpdispatch."):
            native.__doc__ = native.__doc__ or op.declaration.__doc__
        return native

    def on_host(*args: Any, **kwargs: Any) -> Any:
        try:
            op.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{op.name}: {error}") from None
        function = operator.attrgetter(op.name)(xp._get_namespace(backend="numpy"))
        return run_on_host(backend, xp, op.name, function, *args, **kwargs)

    steps: list[Function] = []
    if "native" in routes:
        steps.append(natives[op.name])
    if "decomposed" in routes and op.decomposition is not None:
        decomposed = functools.partial(op.decomposition, xp)
        steps.append(_giving_scalars(decomposed) if op.gives_scalars else decomposed)
    if "host" in routes:
        steps.append(on_host)
    return _presented(_first_to_accept(op.name, steps), op, xp.__name__)


def _giving_scalars(decomposed: Function) -> Function:
    """Make a 0-d result a scalar, even if the last step, such as `where`, gives an array."""

    def function(*args: Any, **kwargs: Any) -> Any:
        result = decomposed(*args, **kwargs)
        return result[()] if getattr(result, "ndim", None) == 0 else result

    return function


def _first_to_accept(op_name: str, steps: list[Function]) -> Function:
    *declining, last = steps

    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            for step in declining:
                result = step(*args, **kwargs)
                if result is not NotImplemented:
                    return result
            return last(*args, **kwargs)
        except (TypeError, ValueError, OverflowError) as error:
            _attribute(error, op_name)
            raise

    return function


def _attribute(error: Exception, op_name: str) -> None:
    """Make an error name the op that was called: not one that it is made of, and not none."""
    if len(error.args) == 1 and isinstance(message := error.args[0], str):
        if not OPS[op_name].is_public:
            return
        culprit, _, problem = message.partition(": ")
        if culprit in OPS:
            error.args = (f"{op_name}: {problem}",)
        elif not _NAMED.match(message) and _arose_in_a_decomposition(error):
            error.args = (f"{op_name}: {message}",)
    elif isinstance(error, AxisError) and len(error.args) == 3 and error.args[2] in OPS:
        error.args = (*error.args[:2], op_name)
        AxisError.__init__(error, *error.args)


def _arose_in_a_decomposition(error: Exception) -> bool:
    """Return False for the error of a user's callback or of another library, which stays theirs."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    is_ours = all(name.startswith(("xpdispatch.", "numpy.")) for name in modules)
    return is_ours and any(name.startswith("xpdispatch.ops.") for name in modules)


def _presented(function: Any, op: Op, module: str) -> Function:
    """Give `function` the op's signature and docstring, and a name that pickle can find."""
    extension, _, name = op.name.rpartition(".")
    function.__module__ = f"{module}.{extension}" if extension else module
    function.__name__ = function.__qualname__ = name
    function.__doc__ = op.declaration.__doc__
    # There are hundreds, so `inspect` finds a signature only when asked.
    function.__wrapped__ = (
        functools.partial(op.declaration, None) if op.is_composite else op.declaration
    )
    presented: Function = function
    return presented

"""The table of calls: data that says how to call each op, on any device."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._core.transfer import to_device

Apply: TypeAlias = Callable[[Any, Inputs], Any]
Arguments: TypeAlias = tuple[tuple[Any, ...], dict[str, Any]]

ANY, NUMERIC, REAL, INTEGER, FLOATING = "biufc", "iufc", "iuf", "iu", "fc"

OBJECT = "x."
"""The prefix of a name that belongs to the array, such as `x.__getitem__` or `x.mT`."""

TRANSFER = "x.to_device"
"""Stands for `xpdispatch.to_device`, on which every other call relies."""


class Call(NamedTuple):
    """One way to call an op.

    Attributes:
        kinds: The kinds of dtype that it takes, as NumPy's letters.
        apply: Given the op and a maker of its arguments, returns what is to be compared.
        options: Further keyword arguments. A function among them is given that maker.
        topic: What is unusual about it, in a word or two.
        is_variant: Whether it varies another call, so that one dtype of each kind is enough.
        must_raise: Whether its arguments are bad.
    """

    op: str
    kinds: str
    apply: Apply
    options: Mapping[str, Any]
    topic: str = ""
    is_variant: bool = False
    must_raise: bool = False

    def __call__(self, inputs: Inputs, log: list[Arguments] | None = None) -> Any:
        """Make the call, and add to `log` the arguments that the op gets."""
        function = _function(self.op, inputs.xp)
        options = {key: x(inputs) if callable(x) else x for key, x in self.options.items()}

        def logged(*args: Any, **kwargs: Any) -> Any:
            if log is not None:
                log.append((args, kwargs))
            return function(*args, **kwargs)

        return self.apply(functools.partial(logged, **options), inputs)


def _function(name: str, xp: Any) -> Any:
    if not name.startswith(OBJECT):
        return operator.attrgetter(name)(xp)
    if name == TRANSFER:
        return to_device
    member = name.removeprefix(OBJECT)
    # Python's own way to reach a special method also tries the reflected and the plain one.
    builtins = {f"__{f.__name__}__": f for f in (bool, complex, float, int, iter)}
    return builtins.get(member) or getattr(operator, member, None) or operator.attrgetter(member)


CALLS: dict[str, list[Call]] = {}
"""By op. The first has the op's defaults, and also suits empty and 0-d arrays."""

OBJECT_CALLS: dict[str, list[Call]] = {}
"""The same for the array's operators, indexing and attributes."""


def calls(names: str, kinds: str, apply: Apply, /, **options: Any) -> None:
    """Add a call for each of these ops. With `options`, add it both without and with them."""
    for each in ({}, options) if options else ({},):
        _add(names, Call("", kinds, apply, each))


def variants(
    names: str, kinds: str, apply: Apply, /, *options: Mapping[str, Any], topic: str = ""
) -> None:
    """Add a variant of each of these ops for each set of options, or one with none."""
    for each in options or ({},):
        _add(names, Call("", kinds, apply, each, topic, is_variant=True))


def refusals(names: str, kinds: str, apply: Apply, /, *, topic: str) -> None:
    """Add a call that must raise, at once or when its result is read."""
    _add(names, Call("", kinds, apply, {}, topic, is_variant=True, must_raise=True))


def _add(names: str, call: Call) -> None:
    for name in names.split():
        table = OBJECT_CALLS if name.startswith(OBJECT) else CALLS
        table.setdefault(name, []).append(call._replace(op=name))

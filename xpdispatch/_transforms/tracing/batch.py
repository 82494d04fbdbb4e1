"""The level of `vmap`: its arrays hide a first axis, which holds the examples."""

from __future__ import annotations

import operator
from typing import Any

from xpdispatch._transforms.tracing.array import Traced, frozen, map_operands
from xpdispatch._transforms.tracing.levels import Level
from xpdispatch._transforms.tracing.tracer import Tracer, map_results
from xpdispatch.ops.rules.table import BATCHING, GETITEM, REWRITES, Batch
from xpdispatch.ops.scope import open_transforms


class Batching(Level):
    """One call of a mapped function, on `size` examples."""

    name = "vmap"

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def wrap(self, tracer: Tracer, batch: Any) -> Traced:
        """Return an array whose first axis holds the examples as one of this level's."""
        return tracer.array_type(self, frozen(batch), is_scalar=batch.ndim == 1)

    def no_rule(self, op_name: str) -> TypeError:
        return TypeError(
            f"vmap: {op_name} cannot be batched, since its shape or its effect would depend on "
            "batched values. Give it arguments that are the same for every example."
        )

    def apply(self, tracer: Tracer, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        rule = BATCHING.get(op_name)
        if rule is None and op_name in REWRITES and "grad" in open_transforms.get():
            return REWRITES[op_name](tracer.declared, *args, **options)
        if rule is None or (options and tracer.top(op_name, options.values()) is self):
            return NotImplemented
        is_nested = False

        def lowered(x: Any) -> Any:
            nonlocal is_nested
            is_own = isinstance(x, Traced) and x._level is self
            x = x._inner if is_own else frozen(x)
            is_nested |= isinstance(x, Traced)
            return Batch(x) if is_own else x

        args = map_operands(lowered, args)
        options = dict(zip(options, map_operands(lowered, options.values())))
        xp = tracer.declared if is_nested else tracer.declared_base
        op = None if op_name == GETITEM else operator.attrgetter(op_name)(xp)
        result = rule(op, xp, *args, **options)
        if result is NotImplemented:
            return result
        return map_results(lambda batch: self.wrap(tracer, batch), result)

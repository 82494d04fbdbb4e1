"""Turns a group's terms into a routine."""

from __future__ import annotations

from xpdispatch.backends.opencl.codegen import casts
from xpdispatch.backends.opencl.codegen.complex_formulas import COMPLEX_FORMULAS
from xpdispatch.backends.opencl.codegen.custom import CustomRule
from xpdispatch.backends.opencl.codegen.formulas import FORMULAS
from xpdispatch.backends.opencl.codegen.ir import Code, Complex, Number, Value, from_parts, parts
from xpdispatch.backends.opencl.codegen.routine import Operand, Routine, Store
from xpdispatch.backends.opencl.dtypes import COMPUTED, FLOAT16, DType
from xpdispatch.backends.opencl.graph.group import LOAD, LOAD_VIEW, Group, Term
from xpdispatch.backends.opencl.graph.items import Item
from xpdispatch.backends.opencl.graph.layout import Access
from xpdispatch.backends.opencl.graph.node import IOTA, MAP, PRODUCT, REDUCE, WRITE, Rule


def lower(group: Group) -> Routine:
    """Return a group's routine, with the domain's axes as they are."""
    return _Lowering(group).routine()


def _part_count(dtype: DType) -> int:
    return 2 if dtype.kind == "c" else 1


def _apply(rule: Rule, args: list[Number]) -> Number:
    if isinstance(rule, CustomRule):
        return rule.apply(args)
    dtype = rule.operands[-1]
    if rule.name == "complex":
        return Complex(*(part for arg in args for part in parts(arg)))
    if dtype.kind == "c":
        return COMPLEX_FORMULAS[rule.name](*args)
    result = FORMULAS["e" if dtype == FLOAT16 else dtype.kind][rule.name](*args)
    is_exact = any(result is arg for arg in args) or (rule.result.kind == "b" and dtype.kind != "b")
    return result if is_exact else casts.rounded(result, rule.result)


class _Lowering:
    def __init__(self, group: Group) -> None:
        self.group = group
        self.axes = [a for a in range(len(group.domain)) if a not in group.axes] + list(group.axes)
        self.code = Code()
        self.operands: dict[Operand, int] = {}
        self.numbers: dict[Term, Number] = {}

    def routine(self) -> Routine:
        group, stores = self.group, []
        for item, (term, access) in group.outputs.items():
            number = self._number(term)
            if item.kind == WRITE:
                operand = self._operand(item.children[1], access, through_view=True)
            else:
                operand = self._operand(item, access, through_view=False)
            for part, value in enumerate(parts(number)):
                position = casts.to_memory(value, item.dtype).position
                stores.append(Store(operand, part, position, item.size != group.rows))
        shape = tuple(group.domain[axis] for axis in self.axes)
        kept = len(shape) - len(group.axes)
        whole = Routine(
            shape[:kept], shape[kept:], tuple(self.operands), self.code.instructions, ()
        )
        return whole.keeping(stores)

    def _operand(self, item: Item, access: Access, *, through_view: bool) -> int:
        slot: int | None = item.children[0].index if through_view else item.index
        operand = Operand(
            slot,
            casts.memory_type(item.dtype),
            _part_count(item.dtype),
            tuple(access[0][axis] for axis in self.axes),
            access[1],
            item.index if through_view else None,
        )
        return self.operands.setdefault(operand, len(self.operands))

    def _number(self, term: Term) -> Number:
        if term not in self.numbers:
            self.numbers[term] = self._compute(term)
        return self.numbers[term]

    def _argument(self, arg: Term | int, dtype: DType) -> Number:
        if isinstance(arg, Term):
            return casts.cast(self._number(arg), arg.item.dtype, dtype)
        type = COMPUTED[dtype]
        return from_parts(
            [self.code.emit("scalar", type, (), (arg, p)) for p in range(_part_count(dtype))]
        )

    def _compute(self, term: Term) -> Number:
        item, emit = term.item, self.code.emit
        dtype = item.dtype
        if term.kind in (LOAD, LOAD_VIEW):
            operand = self._operand(item, term.access, through_view=term.kind == LOAD_VIEW)
            type = casts.loaded_type(dtype)
            loads = [emit("load", type, (), (operand, p)) for p in range(_part_count(dtype))]
            return from_parts([casts.from_memory(value, dtype) for value in loads])
        if term.kind == IOTA:
            strides = tuple(term.access[0][axis] for axis in self.axes)
            position = Operand(None, "long", 1, strides, term.access[1])
            return emit(
                "index", "long", (), (self.operands.setdefault(position, len(self.operands)), 0)
            )
        if term.kind == PRODUCT:
            return casts.rounded(emit("product", COMPUTED[dtype]), dtype)
        if term.kind == MAP:
            rule: Rule = item.op[1]
            pairs = zip(term.args, rule.operands, strict=True)
            return _apply(rule, [self._argument(arg, wanted) for arg, wanted in pairs])
        number = self._argument(term.args[0], dtype)
        if term.kind == REDUCE:
            return from_parts([self._reduce(part, item) for part in parts(number)])
        return number  # a fill, a view or a write

    def _reduce(self, value: Value, item: Item) -> Value:
        total = self.code.emit("reduce", value.type, (value.position,), item.op[1])
        return casts.rounded(total, item.dtype)

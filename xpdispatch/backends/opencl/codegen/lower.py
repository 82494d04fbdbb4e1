"""Turns a group's terms into a routine."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace

from xpdispatch.backends.opencl.codegen.ir import (
    BYTES,
    EVERY_LANE,
    MASK,
    Code,
    Complex,
    Number,
    Value,
    from_parts,
    parts,
)
from xpdispatch.backends.opencl.codegen.math import casts
from xpdispatch.backends.opencl.codegen.math.complex_formulas import COMPLEX_FORMULAS
from xpdispatch.backends.opencl.codegen.math.custom import CustomRule
from xpdispatch.backends.opencl.codegen.math.formulas import formula
from xpdispatch.backends.opencl.codegen.math.index_formulas import INDEX_FORMULAS
from xpdispatch.backends.opencl.codegen.routine import Operand, Routine, Store
from xpdispatch.backends.opencl.dtypes import COMPUTED, INT64, DType
from xpdispatch.backends.opencl.graph.layout import Strides
from xpdispatch.backends.opencl.graph.ops import (
    IOTA,
    JOIN,
    PRODUCT,
    Compound,
    Map,
    Reduce,
    Report,
    Write,
)
from xpdispatch.backends.opencl.planner.access import Access
from xpdispatch.backends.opencl.planner.group import Group, Source, Term
from xpdispatch.backends.opencl.planner.items import Item


def lower(group: Group) -> Routine:
    """Return a group's routine, with the domain's axes as they are.

    That of a prologue stores the parts of the value that it gives to an operand with no buffer.
    """
    return _Lowering(group).routine()


def lower_map(rule: Map, dtypes: Sequence[DType | None]) -> Routine:
    """Return the routine of one formula, with no loops. Its first operand is the result.

    It loads all its arguments. None is the dtype of a scalar, which has 8 bytes for each part.
    """
    code, result = Code(), rule.result
    operands, args = [Operand(0, casts.memory_type(result), _part_count(result), ())], []
    for dtype, wanted in zip(dtypes, rule.operands, strict=True):
        i = len(operands)
        if dtype is None:
            type, count = COMPUTED[wanted], _part_count(wanted)
            operands.append(Operand(i, type, count, ()))
            loads = [code.emit("load", type, (), (i, p * 8 // BYTES[type])) for p in range(count)]
            args.append(from_parts(loads))
            continue
        type, count = casts.loaded_type(dtype), _part_count(dtype)
        operands.append(Operand(i, casts.memory_type(dtype), count, ()))
        loads = [
            casts.from_memory(code.emit("load", type, (), (i, p)), dtype) for p in range(count)
        ]
        args.append(casts.cast(from_parts(loads), dtype, wanted))
    values = [casts.to_memory(value, result) for value in parts(_apply(rule, args))]
    stores = tuple(Store(0, part, value.position, False) for part, value in enumerate(values))
    return Routine((), (), tuple(operands), code.instructions, stores)


def _part_count(dtype: DType) -> int:
    return 2 if dtype.kind == "c" else 1


def _apply(rule: Map, args: list[Number]) -> Number:
    if isinstance(rule, CustomRule):
        return rule.apply(args)
    if isinstance(rule, Compound):
        return _compound(rule, args)
    if rule.name in INDEX_FORMULAS:
        return INDEX_FORMULAS[rule.name](*args)
    dtype = rule.operands[-1]
    if rule.name == "complex":
        return Complex(*(part for arg in args for part in parts(arg)))
    if dtype.kind == "c":
        return COMPLEX_FORMULAS[rule.name](*args)
    result = formula(rule.name, dtype)(*args)
    is_exact = any(result is arg for arg in args) or (rule.result.kind == "b" and dtype.kind != "b")
    return result if is_exact else casts.rounded(result, rule.result)


def _compound(rule: Compound, args: list[Number]) -> Number:
    code, values = parts(args[0])[0].code, [*zip(args, rule.operands, strict=True)]

    def argument(arg: int | bytes, dtype: DType) -> Number:
        if isinstance(arg, int):
            return casts.cast(*values[arg], dtype)
        words = struct.iter_unpack("<Q", arg)
        return from_parts([code.emit("constant", COMPUTED[dtype], (), bits) for (bits,) in words])

    for part, own in rule.parts:
        values.append((_apply(part, [*map(argument, own, part.operands)]), part.result))
    return values[-1][0]


class _Lowering:
    def __init__(self, group: Group) -> None:
        self.group = group
        self.axes = [a for a in range(len(group.domain)) if a not in group.axes] + list(group.axes)
        self.code = Code()
        self.operands: dict[Operand, int] = {}
        self.numbers: dict[Term, Number] = {}

    def routine(self) -> Routine:
        group = self.group
        for term in group.terms.values():
            self.numbers[term] = self._compute(term)
        if group.prologue is None:
            stores = [
                s for item, found in group.outputs.items() for s in self._stores(item, *found)
            ]
        else:
            nowhere, _ = self._position(group.each_element.strides, 0)
            given = enumerate(parts(self.numbers[group.prologue]))
            stores = [Store(nowhere, part, value.position, False) for part, value in given]
        shape = tuple(group.domain[axis] for axis in self.axes)
        kept = len(shape) - len(group.axes)
        whole = Routine(
            shape[:kept], shape[kept:], tuple(self.operands), self.code.instructions, ()
        )
        stores = [
            store._replace(in_loop=whole.in_loop[store.value]) if store.is_report else store
            for store in stores
        ]
        written = {item.children[1] for item in group.outputs if type(item.op) is Write}
        overwrites = any(term.item in written for term in group.loads())
        is_narrow = group.takes_single_elements
        return replace(whole.keeping(stores), overwrites=overwrites, is_narrow=is_narrow)

    def _stores(self, item: Item, term: Term, access: Access) -> list[Store]:
        is_write, in_loop = type(item.op) is Write, item.size != self.group.rows
        operand = self._operand(item.children[1] if is_write else item, access, is_write)
        return [
            Store(
                operand,
                part,
                casts.to_memory(value, item.dtype).position,
                in_loop,
                is_report=type(item.op) is Report,
            )
            for part, value in enumerate(parts(self.numbers[term]))
        ]

    def _add(self, operand: Operand) -> int:
        """Return the number of an operand whose strides are in the domain's order."""
        operand = operand._replace(strides=tuple(operand.strides[axis] for axis in self.axes))
        return self.operands.setdefault(operand, len(self.operands))

    def _operand(self, item: Item, access: Access, is_view: bool) -> int:
        slot, view = (item.base.index, item.index) if is_view else (item.index, None)
        type, count = casts.memory_type(item.dtype), _part_count(item.dtype)
        return self._add(Operand(slot, type, count, access.strides, access.offset, view))

    def _position(self, strides: Strides, offset: int, limit: int = 0) -> tuple[int, int]:
        """Return the `detail` of an instruction that uses a position and reads nothing."""
        return self._add(Operand(None, "long", 1, strides, offset, None, limit)), 0

    def _mask(self, access: Access) -> int:
        """Return the lanes that are within an access's bounds."""
        mask = self.code.emit("constant", MASK, (), EVERY_LANE).position
        for axis, start, stop in access.bounds:
            unit = tuple(int(other == axis) for other in range(len(self.axes)))
            bounds = self._position(unit, -start, stop - start)
            mask = self.code.emit("inside", MASK, (mask,), bounds).position
        return mask

    def _jump(self, access: Access) -> Value:
        """Return what computed indices add to a position."""
        distances = []
        for term, _, stride in access.jumps:
            assert isinstance(term, Term)
            distance = parts(self.numbers[term])[0].to("long")
            if stride != 1:
                constant = self._position((0,) * len(self.axes), stride)
                distance *= self.code.emit("index", "long", (), constant)
            distances.append(distance)
        return sum(distances[1:], distances[0])

    def _argument(self, arg: Term | int, dtype: DType) -> Number:
        if isinstance(arg, Term):
            return casts.cast(self.numbers[arg], arg.item.dtype, dtype)
        type = COMPUTED[dtype]
        return from_parts(
            [self.code.emit("scalar", type, (), (arg, p)) for p in range(_part_count(dtype))]
        )

    def _compute(self, term: Term) -> Number:
        op, dtype, access = term.item.op, term.item.dtype, term.access
        if access.bounds:
            self._mask(access)  # First, so that work which only it needs can be skipped.
        if term.is_load:
            return self._load(term)
        if op is IOTA:
            position = self.code.emit("index", "long", (), self._position(*access[:2]))
            position = position + self._jump(access) if access.jumps else position
            return casts.cast(position, INT64, dtype)
        if op is PRODUCT and dtype.kind == "c":
            return from_parts([self.code.emit("product", COMPUTED[dtype], (), p) for p in "xy"])
        if op is PRODUCT:
            return casts.rounded(self.code.emit("product", COMPUTED[dtype]), dtype)
        if op is JOIN:
            return self._joined(term)
        if isinstance(op, Map):
            return self._mapped(op, term)
        if type(op) is Report:
            return self._chosen(access, self._mapped(op.test, term), None)
        number = self._argument(term.args[0], dtype)
        if type(op) is Reduce:
            totals = [
                self.code.emit("reduce", v.type, (v.position,), op.how) for v in parts(number)
            ]
            return from_parts([casts.rounded(total, dtype) for total in totals])
        return number  # a fill, a view, a gather or a write

    def _mapped(self, rule: Map, term: Term) -> Number:
        pairs = zip(term.args, rule.operands, strict=True)
        return _apply(rule, [self._argument(arg, wanted) for arg, wanted in pairs])

    def _load(self, term: Term) -> Number:
        access, dtype = term.access, term.item.dtype
        operand = self._operand(term.item, access, term.source is Source.BASE)
        op: str = "load"
        args: tuple[int, ...] = ()
        if access.jumps:
            op, args = "load_indexed", (self._mask(access), self._jump(access).position)
        elif access.bounds:
            op, args = "load_masked", (self._mask(access),)
        type = casts.loaded_type(dtype)
        loads = [self.code.emit(op, type, args, (operand, p)) for p in range(_part_count(dtype))]
        return from_parts([casts.from_memory(value, dtype) for value in loads])

    def _joined(self, term: Term) -> Number:
        result = None
        for piece in term.args:
            assert isinstance(piece, Term)
            value = self._argument(piece, term.item.dtype)
            is_everywhere = piece.access.bounds == term.access.bounds
            result = value if is_everywhere else self._chosen(piece.access, value, result)
        assert result is not None
        return result

    def _chosen(self, access: Access, inside: Number, outside: Number | None) -> Number:
        """Return one number within an access's bounds, and elsewhere another or zero."""
        if not access.bounds:
            return inside
        mask = self._mask(access)
        others = [a.like(0) for a in parts(inside)] if outside is None else parts(outside)
        return from_parts(
            [
                self.code.emit("choose", a.type, (mask, a.position, b.position))
                for a, b in zip(parts(inside), others, strict=True)
            ]
        )

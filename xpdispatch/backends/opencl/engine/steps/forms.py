"""Decides whether one op on stored arrays is a small step, and keeps the forms of those that are.

The rule is that a step takes the device about as long as it takes Python to add it. Larger work
gains more from fusion and from the rest of the device than it loses to a plan and a launch.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from math import prod
from operator import mul
from struct import pack
from typing import Any, Final, NamedTuple, Self

from xpdispatch.backends.opencl.codegen.bytecode import assembler
from xpdispatch.backends.opencl.codegen.bytecode.steps import (
    BYTECODE_PACKING,
    HOWS,
    MAX_FOLDED,
    MAX_REACH,
    PLAIN_OPERANDS,
    SHORT,
    bytecode_head,
    fold_form,
    map_form,
    plain_type,
    reduction_form,
)
from xpdispatch.backends.opencl.codegen.lower import lower_map
from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.dtypes import STORED, DType
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.program import Program
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.layout import (
    Shape,
    Strides,
    broadcast_strides,
    c_order,
    coalesce,
    contiguous_strides,
)
from xpdispatch.backends.opencl.graph.ops import Map, Reduce
from xpdispatch.backends.opencl.runtime import Context

MAX_PLAIN: Final = 8192
"""The elements of a plain map's result, if that is a vector."""

MAX_BYTECODE: Final = 2048
"""The same for any other map."""

MAX_TINY: Final = 1024
"""The same for more axes, or where all operands are whole arrays from outside the steps.

Those are more often part of a formula, or lie between products, and gain most from fusion.
"""

MAX_REDUCED: Final = 16384
"""The elements that may be reduced to one."""

MAX_TERMS: Final = 1 << 16
"""The terms of a product of two matrices, or of a sum of products. A real GEMM reads each
element far fewer times."""

_MAX_INSTRUCTIONS: Final = 512

_MAX_FORMS: Final = 4096
"""For one op. A loop whose lengths all differ then starts again."""

SCALAR: Final = object()
"""Stands in place of an argument's dtype. None would compare equal to float64."""


class _Small(dict[Shape, bool]):
    def __missing__(self, shape: Shape) -> bool:
        if len(self) >= _MAX_FORMS:
            self.clear()
        return self.setdefault(shape, prod(shape) <= (MAX_PLAIN if len(shape) < 2 else MAX_TINY))


IS_SMALL: Final = _Small()
"""Whether a map of some shape may be a step. Larger work pays only for this lookup."""


def has_few_terms(context: Context, first: Shape, second: Shape) -> bool:
    """Whether a `matmul` of such shapes may be a step."""
    if not first or (pairs := prod(first) * prod(second)) > MAX_FOLDED * first[-1]:
        return False
    # A GPU's one work-group takes 20 µs over the largest. A replay has no Python to hide that.
    return pairs <= MAX_TERMS * first[-1] or not recording() or context.traits.schedule == "cpu"


class Form(NamedTuple):
    """An op at particular shapes and strides."""

    pieces: tuple[bytes, ...]
    """Joined by the operands, these are its steps."""
    shape: Shape
    nbytes: int
    """Of the result."""
    is_tiny: bool


def _form(steps: Sequence[bytes], shape: Shape, size: int, dtype: DType, is_tiny: bool) -> Form:
    return tuple.__new__(Form, ((*steps, b""), shape, size * dtype.itemsize, is_tiny))


class Forms(dict[tuple[Any, ...], Form | None]):
    """The forms of one op, or None where it is no step.

    A key has each array operand's shape and then its strides, which are () for C order.
    """

    words: int = PLAIN_OPERANDS
    """Of the operands."""

    def __init__(self, program: Program) -> None:
        self.program = program

    @classmethod
    def of(cls, program: Program, *details: Any) -> Self:
        """Return a program's one instance that is made with some further arguments."""
        key = (cls, *details)
        if key not in program.forms:
            program.forms.setdefault(key, cls(program, *details))
        forms: Self = program.forms[key]
        return forms

    @property
    def width(self) -> int:
        """The interpreter's lanes."""
        return assembler.width_of(self.program.traits)

    def __missing__(self, key: tuple[Any, ...]) -> Form | None:
        if len(self) >= _MAX_FORMS:
            self.clear()
        shapes = key[::2]
        strides = [given or c_order(shape) for shape, given in zip(shapes, key[1::2])]
        is_near = sum(map(abs, map(mul, chain(*shapes), chain(*strides)))) < MAX_REACH
        form = self[key] = self.lay_out(shapes, strides) if is_near else None
        return form

    def lay_out(self, shapes: Sequence[Shape], strides: list[Strides]) -> Form | None:
        """Return the form for operands that lie so."""
        raise NotImplementedError


def _broadcast(shapes: Sequence[Shape]) -> Shape | None:
    result = max(shapes, key=len, default=())
    for shape in shapes:
        if shape and shape != result:
            shape = (1,) * (len(result) - len(shape)) + shape
            if any(a != b and a != 1 != b for a, b in zip(shape, result)):
                return None
            result = tuple([b if a == 1 else a for a, b in zip(shape, result)])
    return result


class MapForms(Forms):
    """Of a formula, each of whose arguments has a dtype or is a `SCALAR`.

    If it `writes`, a key starts with the shape and strides of the result.
    """

    def __init__(
        self,
        program: Program,
        op: Map,
        given: tuple[Any, ...],
        writes: bool = False,
    ) -> None:
        super().__init__(program)
        self._op, self._writes = op, writes
        self._dtypes = dtypes = tuple([None if each is SCALAR else each for each in given])
        scalars = (wanted for wanted, dtype in zip(op.operands, dtypes) if dtype is None)
        self.words = max(1 + len(dtypes), 3) + max(sum(1 + (d.kind == "c") for d in scalars), 1)

    @cached_property
    def _routine(self) -> Routine:
        return lower_map(self._op, self._dtypes)

    @cached_property
    def _plain(self) -> tuple[str, str] | None:
        """The op and type of a plain step that does the same."""
        code, (result, *operands) = self._routine.code, self._routine.operands
        are_alike = all((o.type, o.parts) == (result.type, 1) for o in operands)
        stores_the_last = [store.value for store in self._routine.stores] == [len(code) - 1]
        if not (are_alike and stores_the_last and self.words == PLAIN_OPERANDS):
            return None
        loads = [(each.op, each.detail) for each in code[: len(operands)]]
        if loads != [("load", (1 + i, 0)) for i in range(len(operands))]:
            return None
        how = None
        if len(code) == len(operands) == 1:
            how = "copy"
        elif len(code) == 3 == 1 + len(operands) and code[2].args == (0, 1):
            how = code[2].op if code[2].type == code[0].type else None
        type = how and plain_type(how, result.type)
        return (how, type) if how and type else None

    def lay_out(self, shapes: Sequence[Shape], strides: list[Strides]) -> Form | None:
        shape = _broadcast(shapes)
        if shape is None or not (size := prod(shape)) or not IS_SMALL[shape]:
            return None
        if self._writes and shape != shapes[0]:
            return None
        rank = len(shape)
        given = iter([(0,) * (rank - len(each)) + each for each in strides])
        walks = [next(given) if self._writes else contiguous_strides(shape)]
        walks += [(0,) * rank if dtype is None else next(given) for dtype in self._dtypes]
        loops = shape
        if rank != 1:
            loops, walks = coalesce(shape, walks)
        if not loops:
            loops, walks = (1,), [(0,)] * len(walks)
        elif len(loops) > 1 and self.width > 1 and loops[-1] < min(SHORT, loops[-2]):
            loops, *walks = ((*each[:-2], each[-1], each[-2]) for each in (loops, *walks))
        step = self._plain_step(loops, walks) or self._bytecode_step(loops, walks)
        return _form([step], shape, size, self._op.result, size <= MAX_TINY) if step else None

    def _plain_step(self, loops: Shape, walks: list[Strides]) -> bytes | None:
        if self._plain is None or len(loops) > 2:
            return None
        rows, columns = (1, *loops)[-2:]
        strides = [step for walk in (walks[0], walks[1], walks[-1]) for step in (0, *walk)[-2:]]
        return map_form(*self._plain, rows, columns, strides, self.width)

    def _bytecode_step(self, loops: Shape, walks: list[Strides]) -> bytes | None:
        routine = self._routine
        if prod(loops) > MAX_BYTECODE or len(routine.code) > _MAX_INSTRUCTIONS:
            return None
        code, needs = assembler.assembled(routine)
        with LOCK:
            self.program.needs = self.program.needs.with_those(needs)
        header = assembler.plain_header(loops, walks, code, self.width)
        head = bytecode_head(header, code, len(walks), self.words - len(walks))
        return pack(BYTECODE_PACKING.format(len(header)), *head) + code


class ReductionForms(Forms):
    """Of a reduction that keeps its input's dtype. Of two operands, it reduces the product."""

    def __init__(self, program: Program, op: Reduce, dtype: DType) -> None:
        super().__init__(program)
        self._op, self._dtype = op, dtype
        is_folded = op.how in HOWS[:4] and dtype.kind != "c"
        self._type = plain_type(op.how, STORED[dtype]) if is_folded else None

    def lay_out(self, shapes: Sequence[Shape], strides: list[Strides]) -> Form | None:
        shape, axes = _broadcast(shapes), self._op.axes
        if self._type is None or shape is None or 0 in shape:
            return None
        others = [axis for axis in range(len(shape)) if axis not in axes]
        result = tuple([shape[axis] for axis in others])
        if len(shapes) > 1:
            is_small = prod(shape) <= MAX_TERMS and prod(result) <= MAX_TINY
        else:
            is_small = prod(shape) <= MAX_REDUCED and (prod(result) == 1 or IS_SMALL[shape])
        if not is_small:
            return None
        walks = [broadcast_strides(walk, len(shape)) for walk in strides]
        (kept, outer), (reduced, inner) = (
            coalesce(tuple([shape[a] for a in part]), [tuple([w[a] for a in part]) for w in walks])
            for part in (others, axes)
        )
        if len(kept) > 2 or len(reduced) not in (1, 2):
            return None
        step: bytes | None
        if len(reduced) == len(walks) == 1:
            walk = outer[0] + inner[0]
            step = reduction_form(self._op.how, self._type, kept, *reduced, walk, self.width)
        else:
            step = self._window_step(self._type, (1, 1, *kept)[-2:], outer, reduced, inner)
        return _form([step], result, prod(kept), self._dtype, True) if step else None

    def _window_step(
        self, type: str, kept: Shape, outer: list[Strides], reduced: Shape, inner: list[Strides]
    ) -> bytes | None:
        """Return a fold of a product, or over two axes, as of a sliding window."""
        (rows, columns), length = kept, prod(reduced)
        run = reduced[-1] if len(reduced) > 1 else 0
        walks = [(0, *(0, 0, *across)[-2:], along[-1]) for across, along in zip(outer, inner)]
        is_along = _is_along(columns, length, walks)
        if run and self.width > 1:  # A vector cannot lie along terms that jump.
            is_along = False
            if rows * -(-columns // self.width) * length > MAX_BYTECODE:
                return None
        jumps = [along[0] - run * along[-1] if run else 0 for along in (inner[0], inner[-1])]
        return fold_form(
            self._op.how,
            type,
            (rows, columns, length),
            ((0, columns, 1), *walks),
            self.width,
            is_along=is_along,
            run=run,
            jumps=(*jumps,),
        )


def _is_along(columns: int, length: int, walks: Sequence[Strides]) -> bool:
    """Whether neighbouring lanes of a fold should take neighbouring terms, and not results."""
    along, across = (sum(abs(walk[axis]) > 1 for walk in walks) for axis in (-1, -2))
    return columns == 1 or (length >= SHORT and (along < across or columns < SHORT))


_COMPLEX_TERMS: Final = ((0, 0, 0, 0), (0, 1, 1, -1), (1, 0, 1, 0), (1, 1, 0, 1))
"""The part of the result and of each factor, and the sign by which a term joins the last."""


class ProductForms(Forms):
    """Of `matmul` on vectors and matrices of one dtype."""

    def __init__(self, program: Program, dtype: DType) -> None:
        super().__init__(program)
        self._dtype, self._type = dtype, plain_type("add", STORED[dtype])
        self._terms = _COMPLEX_TERMS if dtype.kind == "c" else _COMPLEX_TERMS[:1]

    def lay_out(self, shapes: Sequence[Shape], strides: list[Strides]) -> Form | None:
        (first, second), terms = shapes, self._terms
        if self._type is None or not (0 < len(first) < 3 and 0 < len(second) < 3):
            return None
        (rows, length), (depth, columns) = (1, *first)[-2:], (*second, 1)[:2]
        work = rows * columns * length * len(terms)
        most = MAX_FOLDED if 1 in (rows, columns) else MAX_TERMS
        if length != depth or not 0 < work <= most or rows * columns > MAX_PLAIN:
            return None
        (a_row, a_step), (b_step, b_column) = (0, *strides[0])[-2:], (*strides[1], 0)[:2]
        shape, sizes = (*first[:-1], *second[1:]), (rows, columns, length)
        result, a, b = (columns, 1), (a_row, 0, a_step), (0, b_column, b_step)
        if columns < min(rows, SHORT):
            sizes, result, a, b = (
                (columns, rows, length),
                (1, columns),
                (0, a_row, a_step),
                (b_column, 0, b_step),
            )
        is_along = _is_along(sizes[1], length, (a, b))
        if len(terms) > 1:
            result, a, b = (tuple([2 * stride for stride in walk]) for walk in (result, a, b))  # type: ignore[assignment]
        steps = [
            fold_form(
                "add",
                self._type,
                sizes,
                ((part, *result), (a_part, *a), (b_part, *b)),
                self.width,
                is_along=is_along,
                sign=sign,
            )
            for part, a_part, b_part, sign in terms
        ]
        return _form(steps, shape, rows * columns, self._dtype, True)

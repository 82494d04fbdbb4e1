"""The C statements of a routine's single instructions, and the table of numbers behind them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from typing import Final

from xpdispatch.backends.opencl.codegen.c.masks import Condition, guards
from xpdispatch.backends.opencl.codegen.ir import BYTES, EVERY_LANE, LOADS, MASK, STORED_BYTES
from xpdispatch.backends.opencl.codegen.math.scalar_ops import Signature, signature_of
from xpdispatch.backends.opencl.codegen.routine import Routine, Store
from xpdispatch.backends.opencl.graph.layout import Layout, span
from xpdispatch.backends.opencl.kernels.elements import MAX_INT_INDEX, ceil_div
from xpdispatch.backends.opencl.runtime.traits import Traits

_STREAMED_BYTES: Final = 16 << 20
"""A result so large that a CPU's cache would not keep it for the next kernel."""

_CACHE_LINE: Final = 64


class Statements:
    """Writes code in which `i<axis>` are the indices, and `v<position>` the values.

    Sizes and strides stay out of the text. `number` gives each a place in `table`.
    """

    def __init__(self, routine: Routine, traits: Traits, largest_buffer: int) -> None:
        self.routine = routine
        self.traits = traits
        self.is_gpu = traits.schedule == "gpu"
        self.width = routine.width(traits)
        self.lanes = str(self.width) if self.width > 1 else ""
        self.rank = len(routine.kept)
        self.shape = routine.kept + routine.reduced
        self.vector_axis = len(self.shape) - 1 if routine.order.along else self.rank - 1
        self.pitch = routine.run.members if routine.run.is_dealt else 1
        """How many indices apart the lanes are."""
        self._are_views_aligned = False
        # Elementwise work is as fast with checked accesses, and then one source serves all sizes.
        self._is_aligned = (
            self.is_gpu
            and self.width > 1
            and bool(routine.reduced)
            and routine.is_aligned(self.vector_axis, self.width)
        )
        # 64-bit division is slow on a GPU.
        reach = max(span(Layout(self.shape, o.strides, o.offset))[1] for o in routine.operands)
        is_small = max(routine.size, largest_buffer, reach) < MAX_INT_INDEX
        self.index_type = "int" if is_small else "long"
        self.signatures: set[Signature] = set()
        self.table: list[int] = []
        self._places: dict[object, int] = {}
        self._words = {scalar: i for i, scalar in enumerate(routine.scalars)}
        self._guards = guards(routine)
        self.staged: dict[int, int] = {}
        """The interleaved operands that a work-group gathers in local memory, and their parts."""

    def go_on_with(self, routine: Routine) -> None:
        """Write other code from now on, which has the same operands and arguments."""
        self.routine, self._guards = routine, guards(routine)

    @contextmanager
    def whole_vectors(self) -> Iterator[None]:
        """Write code for vectors that the kernel has found to be whole, and aligned."""
        self._is_aligned = self._are_views_aligned = True
        yield
        self._is_aligned = self._are_views_aligned = False

    def number(self, key: object, value: int) -> str:
        """Return the C for a number that arrives with each launch."""
        if key not in self._places:
            self._places[key] = len(self.table)
            self.table.append(value)
        return f"xp_table[{self._places[key]}]"

    def extent(self, axis: int) -> str:
        """Return the C for an axis's length."""
        return self.number(("extent", axis), self.shape[axis])

    def split(self, whole: str, name: str, axis: int, unit: int = 1) -> list[str]:
        """Take from the variable `whole` its last digit, an index that goes up by `unit`."""
        count = ceil_div(self.shape[axis], unit)
        divisor = self.number(("count", axis), count)
        quotient = f"{whole} / {divisor}"
        if self.index_type == "int":
            shift = (count - 1).bit_length()
            magic = self.number(("magic", axis), ceil_div(1 << (31 + shift), count) - 2**32)
            quotient = f"XP_QUOTIENT({whole}, {magic}, {self.number(('shift', axis), shift)})"
        return [
            f"const xp_index over{axis} = {quotient};",
            f"const xp_index {name} = ({whole} - over{axis} * {divisor}) * {unit};",
            f"{whole} = over{axis};",
        ]

    def count_lanes(self, axis: int) -> str:
        """Declare `n`, the lanes of the vector at the axis's index that hold elements."""
        if self.width == 1 or self._is_aligned:
            return f"const int n = {self.width};"
        left = f"{self.extent(axis)} - i{axis}"
        if self.pitch > 1:
            left = f"({left} + {self.pitch - 1}) >> {self.pitch.bit_length() - 1}"
        return f"const int n = min((xp_index){self.width}, {left});"

    def origins(self) -> list[str]:
        """Declare where each operand's row begins."""
        routine, lines = self.routine, []
        for i, operand in enumerate(routine.operands):
            # With no offset, a GPU's compiler can see that vectors are aligned.
            terms = [self.number(("offset", i), operand.offset) if operand.offset else "0"]
            terms += [f"i{axis} * {self.stride(i, axis)}" for axis in range(self.rank)]
            if operand.view is not None:
                terms.append(
                    f"(xp_index)xp.words[{len(self._words) + routine.views.index(operand.view)}]"
                )
            lines.append(f"const xp_index at{i} = {' + '.join(terms)};")
        return lines

    def stride(self, operand: int, axis: int) -> str:
        """Return the C for an operand's stride."""
        stride = self.routine.operands[operand].strides[axis]
        if axis == self.vector_axis and self.shape[axis] == 1:
            return "1"  # Any stride would do, and this one is shared with longer arrays.
        if axis == self.vector_axis and stride in (0, 1):
            return str(stride)
        return self.number(("stride", operand, axis), stride)

    def vector(self, position: int) -> str:
        """Return the C type of an instruction's value."""
        type = self.routine.code[position].type
        return "int" if type == MASK else type + self.lanes

    def buffer(self, operand: int) -> str:
        """Return the name of the pointer to an operand's buffer."""
        slot = self.routine.operands[operand].slot
        assert slot is not None
        return f"xp_m{self.routine.slots.index(slot)}"

    def call(self, signature: Signature) -> str:
        """Return the name of a scalar op's function, which the source will then define."""
        self.signatures.add(signature)
        return signature.name

    def splat(self, type: str, word: str) -> str:
        """Return a vector with the low bits of a word in each lane."""
        return f"({type}{self.lanes})(XP_WORD_{type}({word}))"

    def declare(self, positions: Iterable[int], ready: Mapping[int, str] = {}) -> list[str]:
        """Declare the values of instructions. `ready` has the C of those that are computed.

        Work is skipped where no lane needs it.
        """
        # Constants come first, or each would cut a guarded run in two.
        lines, code = [], self.routine.code
        ordered = sorted(positions, key=lambda i: code[i].op not in ("constant", "scalar"))
        for guard, run in groupby(ordered, lambda i: None if i in ready else self._guards.get(i)):
            values = {i: ready.get(i) or self.expression(i) for i in run}
            if guard is None:
                lines += [f"const {self.vector(i)} v{i} = {value};" for i, value in values.items()]
            else:
                lines += [f"{self.vector(i)} v{i} = 0;" for i in values]
                lines.append(f"if ({' && '.join(map(self._test, guard))}) {{")
                lines += [*(f"v{i} = {value};" for i, value in values.items()), "}"]
        return lines

    def _test(self, condition: Condition) -> str:
        position, holds = condition
        test = f"v{position} {'!=' if holds else '=='} 0"
        is_scalar = self.width == 1 or self.routine.code[position].type == MASK
        return test if is_scalar else f"any({test})"

    def expression(self, position: int) -> str:
        """Return the C that computes an instruction, other than a reduction."""
        instruction = self.routine.code[position]
        op, type, args, detail = instruction
        if op == "scalar":
            return self.splat(type, f"xp.words[{self._words[detail]}]")
        if op == "constant":
            return str(detail) if type == MASK else self.splat(type, f"{detail:#x}UL")
        if op == "inside":
            return self._inside(position)
        if op == "choose":
            mask, inside, outside = args
            select = self.call(Signature("select", type, type))
            return f"{select}(XP_LANES_OF(v{mask}), v{inside}, v{outside})"
        if op == "product":
            return f"result.{detail}" if detail else "result"
        if op == "moment":
            return f"moments{args[0]}.{detail}"
        if op in (*LOADS, "index"):
            return self._load(position)
        is_custom = op == "custom"
        name = detail.name if is_custom else self.call(signature_of(self.routine.code, instruction))
        return f"{name}({', '.join(f'v{arg}' for arg in args)})"

    def stores(self, stores: Iterable[Store]) -> list[str]:
        """Return the statements of stores."""
        by_operand: dict[int, list[Store]] = {}
        for store in stores:
            by_operand.setdefault(store.operand, []).append(store)
        return [line for own in by_operand.values() for line in self._stores_to_one(own)]

    def _stores_to_one(self, stores: list[Store]) -> list[str]:
        """Store the parts of one operand, as whole vectors if they are all there is in between."""
        index, _, _, in_loop, is_report = stores[0]
        operand, memory = self.routine.operands[index], self.buffer(index)
        if is_report:
            return [self._report(memory, store.value) for store in stores]
        count, width = operand.parts, self.width
        at, step = self.place(index, 0, in_loop)
        values = {store.part: store.value for store in stores}
        if self.is_gpu and count == 2 and (self.pitch > 1 or width == 1):
            type = operand.type
            return [
                f"if (n > {lane}) {self._pair(index, at, step, lane)} = "
                f"({type}2)(({type})v{values[0]}{of}, ({type})v{values[1]}{of});"
                for lane, of in enumerate(self._lane_names())
            ]
        if count == 1 or width == 1 or step != f"1 * {count}":
            return [*map(self._store, stores)]
        lanes = [f"v{values[part]}.s{lane:x}" for lane in range(width) for part in range(count)]
        lines = []
        for first in range(0, count * width, width):
            vector = f"({self.vector(values[0])})({', '.join(lanes[first : first + width])})"
            if index in self.staged:
                place = f"staged{index}[member * {count} + {first // width}]"
                lines.append(f"{place} = convert_{operand.type}{width}({vector});")
                continue
            lines.append(
                f"if (n * {count} > {first}) xp_store_{operand.type}({memory}, {at} + {first}, 1, "
                f"min(n * {count} - {first}, {width}), convert_{operand.type}{width}({vector}));"
            )
        return lines

    def _lane_names(self) -> list[str]:
        return [f".s{lane:x}" for lane in range(self.width)] if self.width > 1 else [""]

    def _pair(self, operand: int, at: str, step: str, lane: object) -> str:
        """Return both parts of a lane in memory, which a GPU moves in one access."""
        type = self.routine.operands[operand].type
        return f"*(global {type}2 *)({self.buffer(operand)} + {at} + ({lane}) * {step})"

    def _report(self, memory: str, value: int) -> str:
        if self._has_lanes(value):
            return f"xp_report({memory}, n, v{value});"
        return f"xp_flag({memory}, XP_FIRST(v{value}));"

    def _store(self, store: Store) -> str:
        shift = ""
        if self.routine.order.chunks > 1 and not store.in_loop:
            shift = f" + chunk * {self.number('rows', self.routine.rows)}"
        at, step = self.place(store.operand, store.part, store.in_loop, shift)
        type = self.routine.operands[store.operand].type
        value = f"convert_{type}{self.lanes}(v{store.value})"
        if whole := self._whole_vector(store.operand, at, step):
            return f"{whole} = {value};"
        memory = self.buffer(store.operand)
        plain = f"xp_store_{type}({memory}, {at}, {step}, n, {value});"
        is_new = self.routine.operands[store.operand].view is None
        if self.is_gpu or not is_new or step != "1" or type not in BYTES or shift:
            return plain
        count = self.routine.size if store.in_loop else self.routine.rows
        # What has just been read is in the cache already.
        is_large = not self.routine.overwrites and count * BYTES[type] >= _STREAMED_BYTES
        # Ragged tiles would stream some rows and fetch the others, whose lines they share.
        is_large = is_large and not (self.routine.tile > 1 and self.shape[-1] % self.width)
        streams = self.number(("streams", store.operand), is_large)
        return f"XP_STREAM({type}, {memory} + {at}, {streams}, n, {value}) {plain}"

    def prefetch(self, operand: int, ahead: dict[int, int], *, in_loop: bool = False) -> str:
        """Ask a CPU for an operand's vector that is `ahead` by so many indices of some axes."""
        strides = self.routine.operands[operand].strides
        if self.is_gpu or not any(strides[axis] for axis in ahead):
            return ""
        distance = sum(strides[axis] * n for axis, n in ahead.items())
        fitting = distance if abs(distance) < MAX_INT_INDEX else 0
        shift = f" + (long){self.number(('ahead', operand), fitting)}"
        own = self.routine.operands[operand]
        start = f"{self.buffer(operand)} + {self.place(operand, 0, in_loop, shift)[0]}"
        lines = range(0, self.width * own.parts, _CACHE_LINE // STORED_BYTES[own.type])
        return " ".join(f"XP_PREFETCH({start} + {line})" for line in lines)

    def place(self, operand: int, part: int, in_loop: bool, shift: str = "") -> tuple[str, str]:
        """Return an operand's position, and the step between its lanes."""
        axes = range(self.rank, len(self.shape)) if in_loop else ()
        at = f"at{operand}{shift}" + "".join(f" + i{a} * {self.stride(operand, a)}" for a in axes)
        has_lanes = in_loop or not self.routine.order.along
        step = self.stride(operand, self.vector_axis) if has_lanes else "0"
        if self.pitch > 1 and step != "0":
            step += f" * {self.pitch}"
        count = self.routine.operands[operand].parts
        if count == 1:
            return at, step
        return f"({at}) * {count} + {part}", step if step == "0" else f"{step} * {count}"

    def _whole_vector(self, operand: int, at: str, step: str) -> str:
        """Return a vector in memory if it needs no check. A view's offset is not known yet."""
        own = self.routine.operands[operand]
        is_known = (
            self._is_aligned and step == "1" and (own.view is None or self._are_views_aligned)
        )
        pointer = f"(global {own.type}{self.lanes} *)({self.buffer(operand)} + {at})"
        return f"*{pointer}" if is_known else ""

    def _has_lanes(self, position: int) -> bool:
        """Whether an instruction's value may differ from lane to lane."""
        return self.width > 1 and self.routine.varies[position] >> self.vector_axis & 1 == 1

    def _inside(self, position: int) -> str:
        _, _, (mask,), (operand, _) = self.routine.code[position]
        at, step = self.place(operand, 0, self.routine.in_loop[position])
        limit = self.number(("limit", operand), self.routine.operands[operand].limit)
        if self.pitch == 1 or step == "0":
            return f"v{mask} & xp_inside({at}, {step}, {limit})"
        lanes = (
            f"xp_inside({at} + {i} * {step}, 0, {limit}) & {1 << i}" for i in range(self.width)
        )
        return f"v{mask} & ({' | '.join(lanes)})"

    def mask_along(self, position: int, axis: int) -> str:
        """Return the C for a mask whose lanes lie along another axis than the vectors'."""
        op, _, args, detail = self.routine.code[position]
        if op == "constant":
            return str(detail)
        operand, _ = detail
        limit = self.number(("limit", operand), self.routine.operands[operand].limit)
        inside = f"xp_inside(at{operand}, {self.stride(operand, axis)}, {limit})"
        return f"{self.mask_along(args[0], axis)} & {inside}"

    def _load(self, position: int) -> str:
        op, type, args, (operand, part) = self.routine.code[position]
        vector = self.vector(position)
        at, step = self.place(operand, part, self.routine.in_loop[position])
        if op == "index":
            return f"(long)({at}) + (long)({step}) * convert_{vector}(XP_LANE)"
        own, memory = self.routine.operands[operand], self.buffer(operand)
        is_masked = bool(args) and self.routine.code[args[0]].detail != EVERY_LANE
        mask = f"v{args[0]}" if is_masked else str(EVERY_LANE)
        if op == "load_indexed":
            if self._has_lanes(args[1]):
                jumps = f"v{args[1]} * (long){own.parts}"
                picked = f"xp_pick_{own.type}({memory}, {at}, {step}, n, {mask}, {jumps})"
                return f"convert_{vector}({picked})"
            at += f" + (xp_index)XP_FIRST(v{args[1]}) * {own.parts}"
        if step == "0":
            element = f"({type}){memory}[{at}]"
            return f"({vector})({f'{mask} ? {element} : 0' if is_masked else element})"
        if is_masked:
            return f"convert_{vector}(xp_load_masked_{own.type}({memory}, {at}, {step}, n, {mask}))"
        if self.is_gpu and own.parts == 2 and op == "load":
            first = self.place(operand, 0, self.routine.in_loop[position])[0]
            pairs = (
                self._pair(operand, first, step, f"n > {i} ? {i} : 0") for i in range(self.width)
            )
            return f"({vector})({', '.join(f'({pair}).s{part}' for pair in pairs)})"
        whole = op == "load" and self._whole_vector(operand, at, step)
        return f"convert_{vector}({whole or self.load(operand, part, at, step)})"

    def load(self, operand: int, part: int, at: str, step: str, count: str = "n") -> str:
        """Return the C that reads `count` lanes, in the type that they have in memory."""
        own, memory = self.routine.operands[operand], self.buffer(operand)
        plain = f"xp_load_{own.type}({memory}, {at}, {step}, {count})"
        if self.width == 1 or own.parts != 2 or step not in ("2", "1 * 2"):
            return plain
        # Both parts of complex neighbours come from the same two vectors.
        half, width = ("even", "odd")[part], self.width
        halves = ", ".join(
            f"xp_load_{own.type}({memory}, {at} + {first - part}, 1, {width}).{half}"
            for first in (0, width)
        )
        return f"({count} == {width} ? ({own.type}{width})({halves}) : {plain})"

"""The C of an elementwise routine that transposes some of its operands on the way in.

A tile is a block of the last two axes. A transposed operand's part of it is read along that
operand's own rows, and turned: by a GPU in local memory, by a CPU in registers.
"""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.codegen.c.statements import Statements
from xpdispatch.backends.opencl.codegen.ir import STORED_BYTES
from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.runtime.traits import Traits

_CPU_TURNED: Final = 4
"""The operands that a CPU turns. Each adds 64 shuffles to the source, and others are gathered."""

_CPU_HEIGHT: Final = 128
"""A CPU goes down so far before it goes across, to read whole lines of a transposed operand."""

_LONG: Final = 64
"""No GPU's tile has a longer side."""


def tile_shape(routine: Routine, traits: Traits) -> tuple[int, int]:
    """Return a tile's extents on the last two axes."""
    return (routine.tile if traits.schedule == "gpu" else _CPU_HEIGHT), routine.tile


class Tile:
    """Writes the code for the tile that begins at `top` and `left`."""

    def __init__(self, text: Statements) -> None:
        self._text = text
        routine = text.routine
        self._down, self._across, self._side = text.rank - 2, text.rank - 1, routine.tile
        kinds = ("load",) if text.is_gpu else ("load", "load_masked")
        self._loads = [i for i, each in enumerate(routine.code) if each.op in kinds]
        self._turned: list[int] = []
        room = text.traits.local_memory
        for i in self._loads:
            *_, down, across = routine.operands[routine.code[i].detail[0]].strides
            if abs(down) == 1 and abs(across) > 1 and not self._is_thin(i):
                room -= self._side * self._pitch(i) * STORED_BYTES[self._stored(i)]
                if room > 0 if text.is_gpu else len(self._turned) < _CPU_TURNED:
                    self._turned.append(i)
        self._direct = [i for i in self._loads if i not in self._turned]
        self._moves_in = not routine.overwrites and min(routine.kept[-2:]) >= _LONG
        """Whether a GPU's tile at an edge moves inside, so that its addresses need no bounds. It
        then reads some of its neighbour's elements."""

    def lines(self) -> list[str]:
        """Return the tile's code."""
        return self._through_local_memory() if self._text.is_gpu else self._through_registers()

    def _is_thin(self, load: int) -> bool:
        """Whether a load's mask leaves it less than a square, as at the border of a `pad`."""
        code, operands = self._text.routine.code, self._text.routine.operands
        each = code[load]
        while each.args and (each := code[each.args[0]]).op == "inside":
            bound = operands[each.detail[0]]
            if any(bound.strides[-2:]) and bound.limit < self._side:
                return True
        return False

    def _stored(self, load: int) -> str:
        """Return a load's type in memory, which is also that in local memory."""
        routine = self._text.routine
        operand: int = routine.code[load].detail[0]
        return routine.operands[operand].type

    def _pitch(self, load: int) -> int:
        """A spare word puts a row's elements, and a column's, in different banks."""
        return self._side + max(4 // STORED_BYTES[self._stored(load)], 1)

    def _compute(self, ready: dict[int, str]) -> list[str]:
        text = self._text
        values = text.declare(range(len(text.routine.code)), ready)
        return [*values, *text.stores(text.routine.stores)]

    def _at(self, row: str, column: str) -> list[str]:
        """Declare the indices and positions of a place in the tile, or the nearest inside it."""
        text, lines = self._text, []
        for axis, corner, step in ((self._down, "top", row), (self._across, "left", column)):
            if self._moves_in:
                index = f"min({corner}, {text.extent(axis)} - {self._side}) + {step}"
            else:
                index = f"min({corner} + {step}, {text.extent(axis)} - 1)"
            lines.append(f"const xp_index i{axis} = {index};")
        return [*lines, *text.origins()]

    def _through_local_memory(self) -> list[str]:
        text, side, code = self._text, self._side, self._text.routine.code
        count = side * side // text.traits.group_size
        each = [
            f"XP_UNROLL for (int u = 0; u < {count}; u++) {{",
            f"const int fast = (u * XP_GROUP % {side}) + (uint)member % {side}, n = 1;",
            f"const int slow = u * XP_GROUP / {side} + (uint)member / {side};",
        ]
        down, across = self._down, self._across
        inside = f"top + slow < {text.extent(down)} && left + fast < {text.extent(across)}"
        if self._moves_in:
            inside = f"i{down} >= top && i{across} >= left"
        ready = {i: f"loaded{i}[u]" for i in self._direct}
        ready |= {i: f"turned{i}[fast][slow]" for i in self._turned}
        return [
            *(
                f"local {self._stored(i)} turned{i}[{side}][{self._pitch(i)}];"
                for i in self._turned
            ),
            *(f"{code[i].type} loaded{i}[{count}];" for i in self._loads),
            *each,
            *self._at("fast", "slow"),
            *(f"loaded{i}[u] = {text.expression(i)};" for i in self._turned),
            "}",
            *each,
            *self._at("slow", "fast"),
            *(f"loaded{i}[u] = {text.expression(i)};" for i in self._direct),
            "}",
            *each,
            *(f"turned{i}[slow][fast] = loaded{i}[u];" for i in self._turned),
            "}",
            "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
            *each,
            *self._at("slow", "fast"),
            f"if ({inside}) {{",
            *self._compute(ready),
            "}}",
        ]

    def _through_registers(self) -> list[str]:
        """Go down the tile by squares. Whole ones get their own code, with no test of an edge."""
        text, side = self._text, self._side
        height, bottom = tile_shape(text.routine, text.traits)[0], text.extent(self._down)
        return [
            f"const xp_index bottom = min(top + {height}, {bottom});",
            f"const int columns = min((xp_index){side}, {text.extent(self._across)} - left);",
            f"XP_LOOP for (xp_index upper = top; upper < bottom; upper += {side}) {{",
            f"const int rows = min((xp_index){side}, bottom - upper);",
            *(line for i in self._turned for line in self._turn(i)),
            *self._rows(),
            "}",
        ]

    def _in_square(self, row: str, column: str) -> list[str]:
        return [
            f"const xp_index i{self._down} = upper + {row}, i{self._across} = left + {column};",
            *self._text.origins(),
        ]

    def _turn(self, position: int) -> list[str]:
        text, side = self._text, self._side
        operand, part = text.routine.code[position].detail
        _, type, parts, strides, *_ = text.routine.operands[operand]
        at, step = text.place(operand, part, in_loop=False)[0], strides[self._down] * parts
        given, turned, used = f"given{position}", f"turned{position}", f"used{position}"
        masks = text.routine.code[position].args

        def load(rows: str) -> list[str]:
            if not masks:
                return [f"{given}[u] = {text.load(operand, part, at, str(step), rows)};"]
            call = f"xp_load_masked_{type}({text.buffer(operand)}, {at}, {step}, {rows}, mask)"
            return [
                f"const int mask = {text.mask_along(masks[0], self._down)};",
                f"{given}[u] = mask ? {call} : ({type}{side})(0);",
                f"{used} |= mask;",
            ]

        def loop(rows: object, column: str) -> list[str]:
            return [
                f"XP_LOOP for (int u = 0; u < {side}; u++) {{",
                *self._in_square("0", column),
                text.prefetch(operand, {self._across: side}),
                *load(str(rows)),
                "}",
            ]

        transposition = f"XP_TRANSPOSE({type}, {16 // STORED_BYTES[type]}, {given}, {turned})"
        return [
            f"{type}{side} {given}[{side}], {turned}[{side}];",
            f"int {used} = {int(not masks)};",
            f"if (rows == {side} && columns == {side}) {{",
            *loop(side, "u"),
            "} else {",
            *loop("rows", "min(u, columns - 1)"),
            "}",
            f"if ({used}) {{ {transposition} }}",
        ]

    def _turned_row(self, load: int) -> str:
        vector = self._text.vector(load)
        return f"used{load} ? convert_{vector}(turned{load}[u]) : ({vector})(0)"

    def _rows(self) -> list[str]:
        text, code = self._text, self._text.routine.code
        straight = {code[i].detail[0] for i in self._direct}
        if text.shape[self._across] % self._side:  # Such rows cannot be written past the cache.
            straight.update(store.operand for store in text.routine.stores)
        # Far enough to reach the next line of the cache.
        ahead = {i: max(2 * self._side, 64 // text.routine.operands[i].itemsize) for i in straight}
        row = [
            "XP_LOOP for (int u = 0; u < rows; u++) {",
            *self._in_square("u", "0"),
            *(text.prefetch(i, {self._across: ahead[i]}) for i in sorted(straight)),
            *self._compute({i: self._turned_row(i) for i in self._turned}),
            "}",
        ]
        ragged = ["{", "const int n = columns;", *row, "}"]
        if not text.routine.is_short:
            return ragged
        return [
            f"if (columns == {self._side}) {{",
            f"const int n = {self._side};",
            *row,
            "} else",
            *ragged,
        ]

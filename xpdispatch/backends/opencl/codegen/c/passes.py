"""The C that passes over one row, as many times as its reductions need."""

from __future__ import annotations

from math import prod
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.codegen.c.accumulators import Accumulator, accumulator
from xpdispatch.backends.opencl.codegen.c.statements import Statements
from xpdispatch.backends.opencl.codegen.ir import BYTES, MOMENTS
from xpdispatch.backends.opencl.codegen.math.scalar_ops import UNARY_TRANSCENDENTALS
from xpdispatch.backends.opencl.codegen.routine import BLOCK, Store
from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up

_REGISTER_BYTES: Final = 704
"""What a GPU's work-item may keep of a row: two thirds of the registers that it can have."""

_BYTES_IN_FLIGHT: Final = 64
"""What a GPU's work-item asks memory for before it waits."""

_LOOKUPS_IN_FLIGHT: Final = 4
"""The same for indexed loads, each of which also holds an address."""

_LOADS_FIRST: Final = 8
"""The loads outside a loop that a GPU's work-item starts before it computes anything."""

_CPU_STEPS: Final = 1024
"""The vectors of a row that a CPU keeps on its stack, for each value that is slow to compute."""

_SLOW: Final = frozenset({*UNARY_TRANSCENDENTALS, "erf", "erfc", "lgamma", "pow", "atan2"})


class _Pass(NamedTuple):
    reductions: list[int]
    stores: list[Store]
    computed: list[int]
    recalled: list[int]
    """The values that an earlier pass has kept."""


class Passes:
    """Writes the code for one slot, whose indices are declared."""

    def __init__(self, text: Statements) -> None:
        self._text = text
        self._routine = routine = text.routine
        self._phase: list[int] = []
        """For each instruction, the passes over the row that must have finished."""
        for op, _, args, _ in routine.code:
            self._phase.append(max((self._phase[a] for a in args), default=0) + (op == "reduce"))
        self._passes = self._plan(set())
        self._kept_steps = 0
        self._sure_steps = 1
        """The first steps of a bundle, which no work-item that starts it needs to check."""
        if len(self._passes) > 1:
            self._keep_in_registers() if text.is_gpu else self._keep_on_the_stack()
        self._kept = sorted({i for each in self._passes for i in each.recalled})
        self.is_resident = text.is_gpu and self._kept_steps > 0
        """Whether each work-item holds its whole share of the row, so that nothing loops."""

    def lines(self) -> list[str]:
        """Return what is the same along a row, the passes over it, and the row's stores."""
        text, routine = self._text, self._routine
        lines = text.origins() + (self._bounds() if self._passes else [])
        lines += [f"{text.vector(i)} kept{i}[{self._kept_steps}];" for i in self._kept]
        for phase in range(len(self._passes) + 1):
            once = [
                i
                for i, instruction in enumerate(routine.code)
                if self._phase[i] == phase and not routine.in_loop[i] and instruction.op != "reduce"
            ]
            # A GPU waits at a value's first use, and cannot move a load across a branch.
            first = [i for i in once if routine.code[i].op == "load"][: _LOADS_FIRST * text.is_gpu]
            lines += text.declare([*first, *(i for i in once if i not in first)])
            if phase < len(self._passes):
                lines += self._pass(self._passes[phase])
        stores = text.stores(store for store in routine.stores if not store.in_loop)
        return [*lines, "if (is_first) {", *stores, "}"]

    def _plan(self, keepable: set[int]) -> list[_Pass]:
        """Share out the work. A later pass recalls what is keepable, and repeats the rest."""
        routine, code = self._routine, self._routine.code
        # Storing only in the last pass lets a routine write over its own input.
        stores = [store for store in routine.stores if store.in_loop]
        phases = [self._phase[i] for i in routine.reductions]
        count = max([0, *phases, *(self._phase[store.value] + 1 for store in stores)])
        passes: list[_Pass] = []
        known: set[int] = set()
        for phase in range(1, count + 1):
            reductions = [i for i in routine.reductions if self._phase[i] == phase]
            own = stores if phase == count else []
            needed = {arg for i in reductions for arg in code[i].args} | {s.value for s in own}
            for position in reversed(range(len(code))):
                if position in needed and routine.in_loop[position] and position not in known:
                    needed.update(code[position].args)
            computed = sorted(i for i in needed - known if routine.in_loop[i])
            passes.append(_Pass(reductions, own, computed, sorted(needed & known)))
            known.update(keepable.intersection(computed))
        return passes

    def _keep_in_registers(self) -> None:
        code, width = self._routine.code, self._text.width
        # Rounding lets rows of nearly the same length share a kernel.
        elements = self._routine.order.steps * width
        grain = 4 if elements <= 24 else 8
        if elements > _REGISTER_BYTES:
            return
        elements = int(round_up(elements, grain))
        passes = self._plan(set(range(len(code))))
        for number, each in enumerate(passes):
            ahead = {i for later in passes[number + 1 :] for i in later.recalled}
            earlier = {i for before in passes[:number] for i in before.computed}
            entering = earlier & {*each.recalled, *ahead} | set(self._loads(each))
            leaving = ahead & {*earlier, *each.computed}
            nbytes = max(
                sum(BYTES.get(code[i].type, 4) for i in live) for live in (entering, leaving)
            )
            if nbytes * elements > _REGISTER_BYTES:
                return
        self._passes, self._kept_steps = passes, elements // width
        self._sure_steps = max((elements - grain) // width, 1)

    def _keep_on_the_stack(self) -> None:
        # A GPU that runs this schedule would set aside as much for each of its work-items.
        if self._text.traits.is_cpu and self._routine.order.steps <= _CPU_STEPS:
            slow = [i for i in range(len(self._routine.code)) if self._is_slow(i)]
            self._passes, self._kept_steps = self._plan(set(slow[-2:])), _CPU_STEPS

    def _is_slow(self, position: int) -> bool:
        op, _, _, detail = self._routine.code[position]
        step = self._text.place(detail[0], 0, in_loop=True)[1] if op == "load" else "0"
        return self._routine.in_loop[position] and (op in _SLOW or step not in ("0", "1"))

    def _loads(self, each: _Pass) -> list[int]:
        return [i for i in each.computed if self._routine.code[i].op == "load"]

    def _lookups(self, each: _Pass) -> tuple[list[int], list[int]]:
        """Return the indexed loads that need only plain ones and arithmetic, and all they need."""
        code, computed = self._routine.code, set(each.computed)
        is_simple: dict[int, bool] = {}
        lookups = []
        for i in each.computed:
            op, _, args, _ = code[i]
            is_ready = all(is_simple.get(a, a not in each.recalled) for a in args)
            lookups += [i] * (is_ready and op == "load_indexed")
            is_simple[i] = is_ready and op not in ("load_indexed", "load_masked", "inside")
        needed = {arg for i in lookups for arg in code[i].args}
        for i in reversed(each.computed):
            if i in needed:
                needed.update(code[i].args)
        return lookups, sorted(needed & computed)

    def _prefetches(self, each: _Pass) -> list[str]:
        """Fetch for later slots what a CPU would not foresee: the next columns, or the next row."""
        first, along = self._passes[0], self._routine.order.along
        # The first pass along a row keeps memory busy, and the second would leave it idle.
        if self._passes.index(each) != along:
            return []
        operands = sorted({self._routine.code[i].detail[0] for i in self._loads(first)})
        ahead = {self._text.rank - 1: 1 if along else 4 * self._text.width}
        return [self._text.prefetch(i, ahead, in_loop=True) for i in operands]

    def _bounds(self) -> list[str]:
        """Declare which of the row's vectors this work-item takes, `threads` apart."""
        text, order, reduced = self._text, self._routine.order, self._routine.reduced
        vectors = prod(reduced[:-1]) * ceil_div(reduced[-1], text.width if order.along else 1)
        end = text.number("vectors", vectors)
        if order.chunks == 1:
            return [f"const xp_index begin = thread, end = is_live ? {end} : 0;"]
        size = text.number("chunk", order.steps * order.threads)
        return [
            f"const xp_index begin = chunk * {size} + thread;",
            f"const xp_index end = is_live ? min((chunk + 1) * {size}, {end}) : 0;",
        ]

    def _indices(self, place: str) -> list[str]:
        """Declare the reduced axes' indices, for one of the row's vectors."""
        text, along = self._text, self._routine.order.along
        first, last = text.rank, len(text.shape) - 1
        lines, unit = [f"xp_index run = {place};"], text.width if along else 1
        for axis in range(last, first, -1):
            lines += text.split("run", f"i{axis}", axis, unit)
            unit = 1
        lines.append(f"const xp_index i{first} = run * {unit};")
        return [*lines, text.count_lanes(last)] if along else lines

    def _bundle(self, each: _Pass) -> int:
        """Return how many steps are unrolled together. It divides `BLOCK`, or is the whole row."""
        code, text = self._routine.code, self._text
        if self.is_resident:
            return self._kept_steps
        # Moments have work to do after each bundle, so theirs are longer.
        has_moments = any(code[i].detail == MOMENTS for i in each.reductions)
        if not text.is_gpu:
            return 8 if has_moments else 1
        nbytes = text.width * sum(BYTES[code[i].type] for i in self._loads(each))
        if self._lookups(each)[0]:
            return _LOOKUPS_IN_FLIGHT
        most = _BYTES_IN_FLIGHT * (1 + has_moments) // max(nbytes, 8)
        return 1 << max(most.bit_length() - 1, 1)

    def _pass(self, each: _Pass) -> list[str]:
        bundle = self._bundle(each)
        is_short = self.is_resident and bundle <= BLOCK
        pieces = [accumulator(self._text, i, bundle, is_short=is_short) for i in each.reductions]
        steps = self._steps(each, bundle, pieces)
        close = [piece.close_block for piece in pieces]
        if self.is_resident:
            loop = ["if (begin < end) {", "const xp_index next = begin;", *steps, *close, "}"]
        else:
            loop = [
                "for (xp_index next = begin; next < end;) {",
                f"const xp_index stop = min(next + {BLOCK} * threads, end);",
                f"XP_LOOP for (; next < stop; next += {bundle} * threads) {{",
                *steps,
                "}",
                *close,
                "}",
            ]
        return [*(piece.start for piece in pieces), *loop, *(piece.finish for piece in pieces)]

    def _steps(self, each: _Pass, bundle: int, pieces: list[Accumulator]) -> list[str]:
        """Return one bundle. A GPU starts all of its loads first, with no branch among them."""
        text, lines = self._text, []
        unrolled = f"XP_UNROLL for (int u = 0; u < {bundle}; u++) {{"
        exists = f"u < {self._sure_steps} || next + u * threads < end"
        early = self._loads(each) if text.is_gpu else []
        lookups, addresses = self._lookups(each) if text.is_gpu else ([], [])
        loaded = {i: f"loaded{i}[u]" for i in early + lookups}
        lines += [f"{text.vector(i)} loaded{i}[{bundle}];" for i in loaded]
        for loads, needed in ((early, []), (lookups, addresses)):
            if loads:
                lines += [unrolled, *self._indices(f"{exists} ? next + u * threads : next")]
                lines += [
                    f"const {text.vector(i)} v{i} = {loaded.get(i) or text.expression(i)};"
                    for i in needed
                ]
                lines += [*(f"loaded{i}[u] = {text.expression(i)};" for i in loads), "}"]
        step = "u" if self.is_resident else "next + u - begin"
        lines += [unrolled, f"if ({exists}) {{"]
        lines += [*self._indices("next + u * threads"), *self._prefetches(each)]
        lines += text.declare(each.recalled, {i: f"kept{i}[{step}]" for i in each.recalled})
        lines += text.declare(each.computed, loaded)
        lines += [f"kept{i}[{step}] = v{i};" for i in each.computed if i in self._kept]
        lines += [*(piece.step for piece in pieces), *text.stores(each.stores), "}"]
        if bundle > BLOCK:
            lines += [f"if (u % {BLOCK} == {BLOCK - 1}) {{", *(p.close_block for p in pieces), "}"]
        return [*lines, "}", *(piece.close_bundle for piece in pieces)]

"""Writes seeded random array programs, as Python text, and runs them on any namespace.

Values that later statements use come only from ops that are exact, so a whole program can be
compared with NumPy bit for bit. Inexact ops appear only inside `near(...)`.
"""

import math
import os
import random
from functools import lru_cache
from typing import NamedTuple

import numpy as np

import xpdispatch

DTYPES = [
    *["float32"] * 5,
    *["int32", "float64"] * 2,
    *["bool", "int8", "uint8", "int16", "uint16", "uint32", "int64", "uint64", "float16"],
    "complex64",
]
LENGTHS = [0, *[1, 2, 3, 4, 5, 7] * 3, 16, 17, 33, 70]
KEYS = [":", "::-1", "1:", ":-1", "::2", "1::2", "range", "None, :", "index", "index"]
MAX_SIZE = 40_000


class Writer:
    """Grows a program one statement at a time, running it on NumPy to learn shapes and dtypes."""

    def __init__(self, seed, fp64):
        self.random = random.Random(seed)
        self.dtypes = [name for name in DTYPES if fp64 or name != "float64"]
        self.fp64 = fp64
        self.lines = []
        self.names = []
        self.readings = []
        self.scope = scope(xpdispatch.get_namespace(backend="numpy"), self.readings)
        self.values = {}

    def value(self, text):
        if text not in self.values:
            found = self.scope[text] if text in self.scope else eval(text, self.scope)
            self.values[text] = np.asarray(found)
        return self.values[text]

    def add(self, line):
        exec(line, self.scope)
        self.values.clear()
        self.lines.append(line)

    def bind(self, text, is_view=False):
        value = self.value(text)
        if value.size > MAX_SIZE or (not self.fp64 and value.dtype.name == "float64"):
            return
        name = f"v{len(self.lines)}"
        if self.names and self.random.random() < 0.3:
            name = self.random.choice(self.names)
        self.add(f"{name} = {text}" if is_view else f"{name} = own({text})")
        self.names = [*(other for other in self.names if other != name), name]

    def pick(self):
        return self.random.choice(self.names[-3:] if self.random.random() < 0.6 else self.names)

    def data(self, shape, dtype=None):
        dtype = dtype or self.random.choice(self.dtypes)
        return f"data({self.random.randrange(10**6)}, {tuple(shape)}, '{dtype}')"

    def new(self):
        rank = self.random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 5])
        shape = self.random.choices(LENGTHS, k=rank)
        if rank in (1, 2) and self.random.random() < 0.2:
            shape[self.random.randrange(rank)] = self.random.choice([257, 1025, 20_000])
        if math.prod(shape) > MAX_SIZE:
            return self.new()
        dtype = self.random.choice(self.dtypes)
        return self.random.choice(
            [
                *[self.data(shape, dtype)] * 4,
                f"xp.full({tuple(shape)}, 1, dtype=xp.{dtype})",
                f"xp.reshape(xp.arange({math.prod(shape)}), {tuple(shape)})",
            ]
        )

    def key(self, shape):
        parts = []
        for length in shape[: self.random.randint(0, len(shape))]:
            part = self.random.choice(KEYS if length else KEYS[:-2])
            if part == "range":
                part = "{}:{}".format(*sorted(self.random.choices(range(length + 1), k=2)))
            elif part == "index":
                part = str(self.random.randrange(-length, length))
            parts.append(part)
        return f"[{', '.join([*parts, '...'])}]"

    def view(self, name):
        x = self.value(name)
        if x.dtype.kind == "c" and self.random.random() < 0.3:
            return f"xp.{self.random.choice(['real', 'imag'])}({name})"
        if x.ndim and x.shape[0] and self.random.random() < 0.1:
            row = f"{self.indices((1,), x.shape[0], on_device=True)}[0]"
            return f"{name}[{row}, ...]"
        if self.random.random() < 4 / 7:
            return name + self.key(x.shape)
        axes = tuple(self.random.sample(range(x.ndim), x.ndim))
        return self.random.choice(
            [
                f"xp.permute_dims({name}, {axes})",
                f"xp.reshape({name}, {tuple(x.shape[axis] for axis in axes)})",
                f"xp.reshape({name}, (-1,))",
            ]
        )

    def indices(self, shape, size, on_device=False):
        seed, dtype = self.random.randrange(10**6), self.random.choice(["int64", "int64", "int32"])
        text = f"indices({seed}, {tuple(shape)}, {size}, '{dtype}')"
        return f"xp.asarray({text})" if on_device or self.random.random() < 0.8 else text

    def picks(self, shape):
        """Return a key with one or two arrays of indices, for a shape with no empty axis."""
        own = self.random.choices([1, 2, 3, 5, 17, 40], k=self.random.choice([1, 1, 2]))
        parts = [self.random.choice([":", ":", "::-1", "::2"]) for _ in shape]
        for axis in self.random.sample(
            range(len(shape)), min(self.random.randint(1, 2), len(shape))
        ):
            parts[axis] = self.indices(own[self.random.randrange(len(own)) :], shape[axis])
        return f"[{', '.join(parts)}]"

    def moved(self, a, x):
        """Return an expression whose elements come through masks or indices."""
        choose, axis = self.random.choice, self.random.randrange(x.ndim)
        before = ":, " * axis
        cut = self.random.randint(0, x.shape[axis])
        pieces = [a, f"{a}[{before}:{cut}]", f"{a}[{before}::-1]", f"({a}[{before}{cut}:] != 0)"]
        layers = [a, f"({a} + {a})", f"xp.flip({a})", f"xp.ones_like({a})"]
        pieces = ", ".join(self.random.choices(pieces, k=choose([2, 2, 3])))
        layers = ", ".join(self.random.choices(layers, k=choose([2, 3, 9])))
        options = [
            f"xp.concat([{pieces}], axis={axis})",
            f"xp.stack([{layers}], axis={choose([0, -1, -1, axis])})",
            f"xp.roll({a}, {self.random.randint(-3, 3)}, axis={choose([axis, axis, None])})",
            f"(xp.roll({a}, 1, axis={axis}) + xp.roll({a}, (-1, 2), axis=(0, -1)))",
        ]
        if x.size:
            widths = [(choose([0, 1, 1, 2]), choose([0, 1, 1, 3])) for _ in x.shape]
            mode = choose(["constant", "edge", "reflect", "wrap"])
            along = (*x.shape[:axis], choose([1, 4, 20]), *x.shape[axis + 1 :])
            chosen = self.indices(along, x.shape[axis], on_device=True)
            options += [f"xp.pad({a}, {widths}, mode='{mode}')", *[a + self.picks(x.shape)] * 2]
            options += [f"xp.take_along_axis({a}, {chosen}, axis={axis})"]
        return choose(options)

    def fits(self, text, shape):
        other = self.value(text).shape
        return len(other) <= len(shape) and all(
            a in (1, b) for a, b in zip(other[::-1], shape[::-1])
        )

    def partner(self, shape, depth):
        """Return an expression that broadcasts to `shape`, and if it can, one that aliases."""
        for _ in range(12):
            name = self.pick()
            text = name if self.random.random() < 1 / 3 else self.view(name)
            # A reduction can make anything fit, but seldom does, so few misfits get the chance.
            if depth and self.random.random() < (0.4 if self.fits(text, shape) else 0.08):
                text = self.exact(text, depth - 1)
            if self.fits(text, shape):
                return text
        kept = shape[self.random.randint(0, len(shape)) :]
        return self.data([self.random.choice([1, n, n]) for n in kept])

    def axes(self, x):
        count = self.random.randint(min(1, x.ndim), x.ndim)
        axes = tuple(self.random.sample(range(x.ndim), count))
        return self.random.choice([None, axes, *[-1 if x.ndim else None] * 2])

    def scan(self, a, x):
        """Return an exact scan. Its input is pending, unless `a` is stored and taken as it is."""
        axis = self.random.choice([-1, self.random.randrange(x.ndim)])
        options = f"axis={axis}, include_initial={self.random.random() < 0.3}"
        inputs = [f"small({a})", f"({a} != 0)", f"cast({a} != 0, 'float32') * 0.5"]
        inputs += [a, f"({a} * {a})"] * (x.dtype.kind in "biu")
        if self.random.random() < 0.2:
            return f"xp.cumulative_prod(cast({a}, 'int32') | 1, {options})"
        return f"xp.cumulative_sum({self.random.choice(inputs)}, {options})"

    def exact(self, a, depth=1):
        """Return an expression on `a` whose result has no rounding that may differ."""
        x = self.value(a)
        b, dtype = self.partner(x.shape, depth), self.random.choice(self.dtypes)
        y = self.value(b)
        common = np.result_type(x, y)
        if not self.fp64 and common.name in ("float64", "complex128"):
            b, common = f"cast({b}, '{x.dtype}')", x.dtype
        axis = f"axis={self.axes(x)}, keepdims={self.random.random() < 0.6}"
        options = [f"({a} + {b})", f"cast({a}, '{dtype}')", f"xp.where({b} != 0, {a}, {b})"]
        options += [f"xp.asarray({a}, copy=True)", f"xp.any({a}, {axis})", f"xp.real({a})"]
        options += [f"xp.sum(small({a}), {axis})"] * 2
        if x.ndim:
            options.append(f"xp.concat([{a}, {a}[::-1, ...]], axis=-1)")
            options += ["scan"] * 2 + ["moved"] * (6 if x.size < MAX_SIZE // 8 else 0)
        if x.ndim == 1:
            options.append(f"(small({a}) @ small({a})[::-1])")
        if x.ndim >= 2 and x.shape[-2] < 100:
            options.append(f"(small({a}) @ small({a}).mT)")
        if common.kind in "iuf":
            options += [f"({a} {op} {b})" for op in ("-", "*", "*", "<", "==")]
            options += [f"(xp.maximum({a}, {b}) + 0)"]
        if x.dtype.kind in "iuf":
            options += [f"({a} * 3)", f"(7 - {a})", f"xp.abs({a})"]
        if x.dtype.kind in "iuf" and x.size:
            along = f"axis={self.axes(x)}, keepdims=True"
            options += [f"({a} - (xp.max({a}, {along}) + 0))", f"(xp.min({a}, {axis}) + 0)"]
            options += [f"(small({a}) - xp.sum(small({a}), {along}))"]
            options += [f"xp.argmax({a}, axis={self.random.choice([None, *range(x.ndim)])})"]
        if common.kind in "iu":
            options += [f"({a} {op} {b})" for op in ("//", "%", "^", "&", ">>", "<<")]
        if common.kind == "f":
            options += [f"({a} / {b})"]
        if x.dtype.kind == "f":
            options += [f"xp.sqrt({a})", f"xp.floor({a})", f"({a} * 0.37)"]
        text = self.random.choice(options)
        text = self.scan(a, x) if text == "scan" else text
        text = self.moved(a, x) if text == "moved" else text
        if len(text) > 2000 or self.value(text).size > MAX_SIZE:
            return a
        return f"own({text})"

    def inexact(self, a):
        x = self.value(a)
        bounded = f"xp.clip(finite(cast({a}, 'float32')), -3.0, 3.0)"
        along = f"axis={self.axes(x)}, keepdims=True"
        unary = self.random.choice(["exp", "tanh", "sin", "atan", "expm1"])
        options = [f"xp.{unary}({bounded})", f"xp.sum(xp.exp({bounded}), {along})"]
        if x.size:
            options += [f"xp.exp({bounded}) / xp.sum(xp.exp({bounded}), {along})"]
            options += [f"xp.var({bounded}, {along}) + 1"]
        if x.ndim:
            # NumPy's one-by-one sums drift, so long rows are left to the exact scans.
            lean = f"cast({a} != 0, 'float32')"
            options += [f"xp.cumulative_sum(xp.exp({lean}), axis=-1)"] * (x.shape[-1] < 2000)
        return self.random.choice(options)

    def write(self, name):
        x = self.value(name)
        target = self.random.choice([name, *[name + self.key(x.shape)] * 3])
        if x.size and x.ndim and self.random.random() < 0.25:
            inner = (self.random.choice(["1:-1", "1:", ":", ":", "0", "-1"]) for _ in x.shape)
            target = name + self.random.choice([f"[{', '.join(inner)}, ...]", self.picks(x.shape)])
            target = target if self.value(target).size <= MAX_SIZE else name
        value = f"source(cast({self.partner(self.value(target).shape, 2)}, '{x.dtype}'))"
        operators = ["=", "+="] + ["*=", "-="] * (x.dtype.kind in "iuf")
        operator = self.random.choice(operators)
        if self.random.random() < 0.2:
            value = "True"
        return f"{target}{'[...]' if target == name and operator == '=' else ''} {operator} {value}"

    def step(self):
        choice = self.random.random()
        if not self.names or choice < 0.08:
            return self.bind(self.new())
        name = self.pick()
        if choice < 0.45:
            text = self.exact(name)
            return self.bind(self.exact(text) if choice < 0.25 else text)
        if choice < 0.60:
            return self.bind(self.view(name), is_view=True)
        if choice < 0.85:
            return self.add(self.write(name))
        if choice < 0.89:
            return self.add(f"same({self.view(name)})")
        if choice < 0.92:
            return self.add(f"evaluate({name}, {self.pick()})")
        if choice < 0.96:
            return self.add(f"near({self.inexact(name)})")
        self.names.remove(name)
        return self.add(f"del {name}")


class Program(NamedTuple):
    seed: int
    text: str
    wanted: list
    """Each array that it reads on NumPy, and whether that must be matched exactly."""


def write_program(seed, *, statements=20, fp64=True):
    """Return a program that ends by reading every array that it holds."""
    writer = Writer(seed, fp64)
    with np.errstate(all="ignore"):
        while len(writer.lines) < statements:
            writer.step()
    writer.random.shuffle(writer.names)
    for name in writer.names:
        writer.add(f"same({name})")
    return Program(seed, "\n".join(writer.lines), writer.readings)


@lru_cache(64)
def host_data(seed, shape, dtype):
    values = np.random.default_rng(seed).normal(0, 6, shape)
    if dtype == "bool":
        return np.asarray(values > 0)
    values = values + 1j * values**2 if dtype == "complex64" else values
    return np.array(values.astype("int64") if "int" in dtype else values).astype(dtype)


def scope(xp, readings):
    """Return the names that a program uses. What it reads is appended to `readings`."""

    def data(seed, shape, dtype):
        return xp.asarray(host_data(seed, shape, dtype).copy())

    def indices(seed, shape, size, dtype):
        return np.random.default_rng(seed).integers(-size, size, shape, dtype)

    def own(x):
        # NumPy's results may be scalars, or views, or follow their inputs' strides.
        is_numpy = isinstance(x, np.ndarray | np.generic)
        return np.array(x, order="C") if is_numpy else xp.asarray(x, copy=True)

    def source(x):
        # NumPy reads what it has just written where two overlapping vectors differ in stride.
        return x.copy() if isinstance(x, np.ndarray) else x

    def finite(x):
        return xp.where(xp.abs(x) < 100, x, xp.zeros_like(x))

    def cast(x, dtype):
        if x.dtype == dtype:
            return x
        if x.dtype.kind == "c" and "complex" not in dtype:
            x = xp.real(x)
        if x.dtype.kind == "f" and "int" in dtype:
            x = xp.abs(finite(x))
        return xp.astype(own(x), getattr(xp, dtype))

    def small(x):
        return cast(cast(x, "int32") % 7 - 3, "float32" if x.dtype.kind == "f" else "int32")

    return {
        **{function.__name__: function for function in (data, own, source, finite, cast, small)},
        "indices": indices,
        "xp": xp,
        "evaluate": xpdispatch.evaluate,
        "same": lambda x: readings.append((np.array(x), True)),
        "near": lambda x: readings.append((np.array(x), False)),
    }


def run_program(program, xp):
    """Run a program, compare what it reads with NumPy's, and return that."""
    readings = []
    with np.errstate(all="ignore"):
        exec(compiled(program.text), scope(xp, readings))
    for i, ((got, is_exact), (want, _)) in enumerate(zip(readings, program.wanted, strict=True)):
        if (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes()):
            continue
        note = f"reading {i}"
        if is_exact:
            np.testing.assert_array_equal(got, want, strict=True, err_msg=note)
        else:
            np.testing.assert_allclose(got, want, rtol=2e-4, atol=1e-6, strict=True, err_msg=note)
    return [got for got, _ in readings]


@lru_cache(1)
def compiled(text):
    return compile(text, "<random program>", "exec")


def check(xp, seed, schedules, tiers):
    """Compare a program with NumPy on each path, and the tiers' bits with each other.

    This sets the variables that choose the schedule and the tier, and leaves them set.
    """
    program = write_program(seed, fp64="float64" in xp.__array_namespace_info__().dtypes())
    for schedule in schedules:
        earlier = []
        for tier in tiers:
            os.environ.update(XPDISPATCH_OPENCL_SCHEDULE=schedule, XPDISPATCH_OPENCL_TIER=tier)
            try:
                readings = run_program(program, xp)
                for a, b in zip(earlier, readings):
                    numbers = a == a  # A NaN's payload is no part of the promise.
                    assert a[numbers].tobytes() == b[numbers].tobytes(), "the tiers differ"
            except Exception as error:
                error.add_note(f"seed {seed}, {schedule} schedule, {tier} tier:\n{program.text}")
                raise
            earlier = readings

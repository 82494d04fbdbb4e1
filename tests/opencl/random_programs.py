"""Writes seeded random array programs, as Python text, and runs them on any namespace.

Values that later statements use come only from ops that are exact, so a whole program can be
compared with NumPy bit for bit. Inexact ops appear only inside `near(...)`.
"""

import math
import random

import numpy as np

import xpdispatch

DTYPES = [
    *["float32"] * 5,
    *["int32", "float64"] * 2,
    *["bool", "int8", "uint8", "int16", "uint16", "uint32", "int64", "uint64", "float16"],
    "complex64",
]
LENGTHS = [0, *[1, 2, 3, 4, 5, 7] * 3, 16, 17, 33, 70]
MAX_SIZE = 40_000


class Writer:
    """Grows a program one statement at a time, running it on NumPy to learn shapes and dtypes."""

    def __init__(self, seed, fp64):
        self.random = random.Random(seed)
        self.dtypes = [name for name in DTYPES if fp64 or name != "float64"]
        self.fp64 = fp64
        self.lines = []
        self.names = []
        self.scope = scope(xpdispatch.get_namespace(backend="numpy"), [])

    def value(self, text):
        return np.asarray(eval(text, self.scope))

    def add(self, line):
        exec(line, self.scope)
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
            start, stop = sorted(self.random.choices(range(length + 1), k=2))
            choices = [":", "::-1", "1:", ":-1", "::2", "1::2", f"{start}:{stop}", "None, :"]
            choices += [str(self.random.randrange(-length, length))] * 2 if length else []
            parts.append(self.random.choice(choices))
        return f"[{', '.join([*parts, '...'])}]"

    def view(self, name):
        x = self.value(name)
        axes = tuple(self.random.sample(range(x.ndim), x.ndim))
        return self.random.choice(
            [
                *[name + self.key(x.shape)] * 4,
                f"xp.permute_dims({name}, {axes})",
                f"xp.reshape({name}, {tuple(x.shape[axis] for axis in axes)})",
                f"xp.reshape({name}, (-1,))",
            ]
        )

    def partner(self, shape, depth):
        """Return an expression that broadcasts to `shape`, and if it can, one that aliases."""
        for _ in range(12):
            name = self.pick()
            text = self.random.choice([name, self.view(name), self.view(name)])
            if depth and self.random.random() < 0.4:
                text = self.exact(text, depth - 1)
            other = self.value(text).shape
            pairs = zip(other[::-1], shape[::-1], strict=False)
            if len(other) <= len(shape) and all(a in (1, b) for a, b in pairs):
                return text
        kept = shape[self.random.randint(0, len(shape)) :]
        return self.data([self.random.choice([1, n, n]) for n in kept])

    def axes(self, x):
        count = self.random.randint(min(1, x.ndim), x.ndim)
        axes = tuple(self.random.sample(range(x.ndim), count))
        return self.random.choice([None, axes, *[-1 if x.ndim else None] * 2])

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
        return self.random.choice(options)

    def write(self, name):
        x = self.value(name)
        target = self.random.choice([name, *[name + self.key(x.shape)] * 3])
        value = f"cast({self.partner(self.value(target).shape, 2)}, '{x.dtype}')"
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


def write_program(seed, *, statements=20, fp64=True):
    """Return the text of a program that ends by reading every array that it holds."""
    writer = Writer(seed, fp64)
    with np.errstate(all="ignore"):
        while len(writer.lines) < statements:
            writer.step()
    writer.random.shuffle(writer.names)
    return "\n".join(writer.lines + [f"same({name})" for name in writer.names])


def scope(xp, readings):
    """Return the names that a program uses. What it reads is appended to `readings`."""

    def data(seed, shape, dtype):
        values = np.random.default_rng(seed).normal(0, 6, shape)
        if dtype == "bool":
            return xp.asarray(np.asarray(values > 0))
        values = values + 1j * values**2 if dtype == "complex64" else values
        return xp.asarray(
            np.array(values.astype("int64") if "int" in dtype else values).astype(dtype)
        )

    def own(x):
        # NumPy's results may be scalars, or views, or follow their inputs' strides.
        is_numpy = isinstance(x, np.ndarray | np.generic)
        return np.array(x, order="C") if is_numpy else x.copy()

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
        **{function.__name__: function for function in (data, own, finite, cast, small)},
        "xp": xp,
        "evaluate": xpdispatch.evaluate,
        "same": lambda x: readings.append((np.array(x), True)),
        "near": lambda x: readings.append((np.array(x), False)),
    }


def run_program(text, xp):
    """Return each array that a program reads, and whether it must be exact."""
    readings = []
    with np.errstate(all="ignore"):
        exec(text, scope(xp, readings))
    return readings

"""Functions with state, for running plainly and compiled side by side.

Each maker takes a namespace and what wraps the function. It returns the function, what reads its
state, and changes to make between calls, each of which takes a small integer.
"""

import calendar
import collections
import contextvars
import copy
import dataclasses
import functools
import itertools
import json
import math
import operator
import random
import threading
import time
import types
import weakref

import numpy as np

REPLAYED, PLAIN = [], []


def replayed(maker):
    """List a maker whose function is replayed while nothing changes between calls."""
    REPLAYED.append(maker)
    return maker


def plain(maker):
    """List a maker whose function ends up running plainly."""
    PLAIN.append(maker)
    return maker


def setter(owner, name, make):
    return lambda n: setattr(owner, name, make(n))


def module(source, **names):
    made = types.ModuleType("settings")
    vars(made).update(names)
    exec(source, vars(made))
    return made


@replayed
def descent(xp, wrap):
    class Model:
        def __init__(self):
            self.w, self.t, self.rate, self.log = xp.ones(3), 0, 0.5, []

        @wrap
        def step(self, g):
            self.w = self.w - self.rate * g
            self.t += 1

    model = Model()
    changes = [
        setter(model, "w", lambda n: xp.full(3, float(n))),
        setter(model, "rate", lambda n: n / 8),
        setter(model, "rate", np.float32),
        setter(model, "t", int),
        model.log.append,
        lambda n: model.w.__iadd__(n),
    ]
    return model.step, lambda: vars(model), changes


@replayed
def adam(xp, wrap):
    class Adam:
        __slots__ = ("m", "t", "v", "w")
        beta = 0.9

        def step(self, g):
            self.t += 1
            self.m = self.beta * self.m + (1 - self.beta) * g
            self.v = 0.999 * self.v + 0.001 * g * g
            rate = 0.1 * math.sqrt(1 - 0.999**self.t) * min(1.0, self.t / 100)
            self.w = self.w - rate * self.m / (1 - self.beta**self.t) / (xp.sqrt(self.v) + 1e-3)
            return self.t, np.sqrt(rate), self.w / self.t

    a = Adam()
    a.m, a.v, a.w, a.t = xp.zeros(3), xp.zeros(3), xp.ones(3), 0
    changes = [setter(Adam, "beta", lambda n: n / 10), setter(a, "t", lambda n: 60 * n)]
    return wrap(a.step), lambda: (a.m, a.v, a.w, a.t), changes


@replayed
def swapping_cells(xp, wrap):
    a, b, total = xp.zeros(3), xp.ones(3), xp.sum(xp.zeros(2))

    def step(x):
        nonlocal a, b, total
        a, b = b, a
        a += x
        total += xp.sum(b)
        return total, a is b

    def alias(n):
        nonlocal a
        a = (b, b[::-1], b.copy())[n % 3]

    return wrap(step), lambda: (a, b, total, a is b), [alias]


@replayed
def globals_and_a_module(xp, wrap):
    config = module("rate = 2.0\ndef scaled(x): return x * rate")
    main = module(
        "def step(x):\n global w, n\n w = w + config.scaled(x) + config.rate + abs(n); n += 1",
        w=xp.zeros(3),
        n=0,
        config=config,
    )
    changes = [
        setter(config, "rate", float),
        setter(config, "scaled", lambda n: lambda x: x - n),
        setter(main, "abs", lambda n: lambda x: n),
        setter(main, "w", lambda n: xp.full(3, n, dtype=xp.float32)),
    ]
    return wrap(main.step), lambda: (main.w, main.n), changes


@replayed
def containers(xp, wrap):
    state = {"layers": [xp.ones(3), xp.zeros(3)], "pair": (xp.ones(3), 0.5), 7: {"step": 0}}
    recent = collections.deque([xp.zeros(3), xp.zeros(3)], maxlen=2)

    def step(x):
        state["layers"][0] = state["layers"][-1] + x
        h, decay = state["pair"]
        state["pair"] = h * decay + x, decay * 0.5
        state[7] = {"step": state[7]["step"] + 1}
        recent.append(x * 2)
        return sum(state["layers"]) + recent[0] + state.get("bias", 0)

    changes = [
        lambda n: state["layers"].append(xp.full(3, float(n))),
        lambda n: state["layers"].reverse(),
        lambda n: state.update(bias=n),
    ]
    return wrap(step), lambda: (state, [*recent]), changes


@replayed
def dataclass_state(xp, wrap):
    @dataclasses.dataclass(frozen=True)
    class Train:
        w: object
        count: int

    @wrap
    def update(train, x):
        return dataclasses.replace(train, w=train.w + x / (train.count + 1), count=train.count + 1)

    held = [Train(xp.zeros(3), 0)]

    def step(x):
        held[0] = update(held[0], x)

    return step, lambda: held, []


@replayed
def inherited_members(xp, wrap):
    class Base:
        scale, calls = 2, 0

        @property
        def gain(self):
            return self.scale * self.inner.offset

        def apply_twice(self, x):
            return 2 * x

        def apply_negated(self, x):
            return -x + self.scale

    class Layer(Base):
        def __call__(self, x):
            Base.calls += 1
            return getattr(self, f"apply_{self.how}")(x) * self.gain

    layer = Layer()
    layer.inner, layer.how = types.SimpleNamespace(offset=1.0), "twice"
    changes = [
        *(setter(owner, "scale", int) for owner in (Base, Layer, layer)),
        setter(layer.inner, "offset", float),
        setter(layer, "inner", lambda n: types.SimpleNamespace(offset=xp.full(3, n))),
        setter(layer, "how", lambda n: ("twice", "negated")[n % 2]),
    ]
    return wrap(layer), lambda: Base.calls, changes


@replayed
def lazy_state(xp, wrap):
    class Cell:
        @functools.cached_property
        def mask(self):
            return xp.asarray(self.rng.random(3))

        def __call__(self, x):
            if not hasattr(self, "h"):
                self.h = xp.zeros_like(x)
            self.h += x * self.mask
            return self.h * 1

    cell = Cell()
    cell.rng = np.random.default_rng(0)
    return wrap(cell), lambda: getattr(cell, "h", 0), [lambda n: vars(cell).pop("h", None)]


@replayed
def host_tables(xp, wrap):
    table, sizes, members = np.arange(3.0), list(range(100)), {1}

    def step(x, extra=[0.0]):  # noqa: B006
        return x + table[::-1] + sizes[50] + len(members) + extra[0]

    changes = [
        table.fill,
        lambda n: sizes.__setitem__(50, n),
        members.add,
        lambda n: step.__defaults__[0].__setitem__(0, n),
    ]
    return wrap(step), lambda: table, changes


@replayed
def indirect_holders(xp, wrap):
    @functools.cache
    def workspace(size):
        return {"sum": xp.zeros(size), "factor": 1}

    class Owner:
        shift = 0

    owner, local, variable = Owner(), threading.local(), contextvars.ContextVar("bias", default=0)
    reference, proxy, local.n = weakref.ref(owner), weakref.proxy(owner), 1
    moments = {id(owner): 1}
    inner = wrap(lambda x, y: x * local.n + y + moments[id(owner)])

    def step(offset, x):
        space = workspace(3)
        space["sum"] += inner(x, offset) * space["factor"]
        return space["sum"] + reference().shift + proxy.shift + variable.get(0)

    offset = xp.ones(3)
    changes = [
        setter(owner, "shift", int),
        setter(local, "n", int),
        variable.set,
        offset.__iadd__,
        lambda n: workspace(3).update(factor=n),
        lambda n: workspace.cache_clear(),
    ]
    return wrap(functools.partial(step, offset)), lambda: (), changes


@replayed
def attributes_that_only_a_library_names(xp, wrap):
    class Weights(collections.UserDict):
        pass

    weights = Weights(w=xp.ones(3))

    def step(x):
        weights["w"] = weights["w"] + x

    return wrap(step), lambda: weights.data, [lambda n: weights.update(w=xp.full(3, float(n)))]


@replayed
def attribute_getter(xp, wrap):
    settings, get = types.SimpleNamespace(gain=1), operator.attrgetter("gain")
    return wrap(lambda x: x * get(settings)), lambda: (), [setter(settings, "gain", int)]


@replayed
def device_generator(xp, wrap):
    model = types.SimpleNamespace(rng=xp.random.default_rng(0), n=1)

    def step(x):
        model.n += 1
        return x * model.rng.random(3) + model.rng.normal(0, model.n, 3)

    return wrap(step), lambda: model.rng.random(), [setter(model, "rng", xp.random.default_rng)]


@replayed
def periodic_branch_and_errors(xp, wrap):
    s = types.SimpleNamespace(t=0, w=xp.zeros(3), limit=1000, kept=None)

    def step(x):
        s.t += 1
        s.w = s.w + x
        s.kept = [s.t * 0.5]
        if s.t > s.limit:
            raise ValueError(s.t)
        if s.t % 16 == 0:
            s.w = s.w * (1 / (s.limit - 4))
        return s.w

    return wrap(step), lambda: vars(s), [setter(s, "limit", lambda n: 4 * n)]


@replayed
def logs(xp, wrap):
    s = types.SimpleNamespace(t=0, losses=[], history={"rate": []})
    totals, elsewhere = [], {"alias": []}

    def step(x):
        s.t += 1
        s.losses.append(xp.sum(x))
        s.history["rate"].append(np.clip(s.t / 4, 0, 1))
        totals.append({"step": s.t, "x": x})
        return len(elsewhere["alias"])

    changes = [
        lambda n: s.losses.clear(),
        lambda n: s.history.update(rate=[n]),
        lambda n: elsewhere.update(alias=(totals, s.losses, s.history["rate"])[n % 3]),
        setter(s, "losses", lambda n: totals),
    ]
    return wrap(step), lambda: (vars(s), totals), changes


@replayed
def a_clock_that_is_not_read(xp, wrap):
    s = types.SimpleNamespace(timed=0, load=np.ones(2), ticks=0)

    def step(x):
        if s.timed:
            s.ticks += time.time() > 0
        return x * np.sqrt(s.load.sum())

    return wrap(step), lambda: s.ticks, [setter(s, "timed", lambda n: n % 2)]


@replayed
def code_that_syntax_calls(xp, wrap):
    class Singleton(type):
        def __call__(cls):
            if "only" not in vars(cls):
                cls.only = super().__call__()
            return cls.only

    class Config(metaclass=Singleton):
        rate = 1

    class Layer:
        gain = label = 1

        @functools.singledispatchmethod
        def __call__(self, x):
            return x * self.gain

        def __repr__(self):
            return str(self.label)

    lazy = module("def __getattr__(name): return table[name]", table={"bias": 0})
    layer, config = Layer(), Config()
    changes = [
        setter(config, "rate", int),
        setter(layer, "gain", int),
        setter(layer, "label", int),
        lambda n: lazy.table.update(bias=n),
    ]
    return wrap(lambda x: (layer(x) * Config().rate + lazy.bias, f"{layer}")), tuple, changes


def hidden_use(use):
    """List a function that gets to `box.gain` or to a constructor without naming it or a class."""

    def maker(xp, wrap):
        @dataclasses.dataclass(eq=False, repr=False)
        class Box:
            def __post_init__(self):
                self.made = settings.gain

        settings = types.SimpleNamespace(gain=1)
        box = Box()
        box.gain, Box.__match_args__ = 1, ("gain",)
        changes = [setter(box, "gain", int), setter(settings, "gain", int)]
        return wrap(lambda x: x * use(box)), lambda: box.made, changes

    maker.__name__ = use.__name__
    return replayed(maker)


@hidden_use
def its_own_type(box):
    return type(box)().made


@hidden_use
def initialised_again(box):
    box.__init__()
    return box.made


@hidden_use
def replaced(box):
    return dataclasses.replace(box).made


@hidden_use
def got_by_name(box, name="gain"):
    return box.__getattribute__(name)


@hidden_use
def formatted(box):
    return int(f"{box.gain}")


@replayed
def matched_by_position(xp, wrap):
    class Box:
        __match_args__ = ("gain",)

    def step(x):
        match box:
            case Box(factor):
                return x * factor

    box = Box()
    box.gain = 1
    return wrap(step), tuple, [setter(box, "gain", int)]


@replayed
def compared_dataclasses(xp, wrap):
    @dataclasses.dataclass
    class Options:
        depth: int = 1

    options, usual = Options(), Options()
    return wrap(lambda x: x + (options == usual)), tuple, [setter(options, "depth", int)]


@replayed
def a_property_that_a_constructor_sets(xp, wrap):
    settings = types.SimpleNamespace(gain=1)

    class Scaled:
        def __init__(self, x):
            self.raw = x

        raw = property(None, lambda self, x: setattr(self, "y", x * settings.gain))

    return wrap(lambda x: Scaled(x).y), tuple, [setter(settings, "gain", int)]


@replayed
def a_librarys_object(xp, wrap):
    months = calendar.Calendar()
    changes = [months.setfirstweekday]
    return wrap(lambda x: x * next(months.iterweekdays())), tuple, changes


@plain
def counter_as_an_index(xp, wrap):
    s = types.SimpleNamespace(t=0, rows=xp.zeros((40, 3)), rng=xp.random.default_rng(0))

    def step(x):
        t = s.t = s.t + 1
        s.rows[t] = x
        s.rows[t, 1:] += t
        row, other = s.rows[t], s.rows[t - 1, :]
        row *= 2
        other += 1
        made = xp.ones((t, 2)), xp.arange(t), xp.full(2, t), xp.roll(x, t), xp.asarray([t, 1])
        whole = xp.astype(x, xp.int32)
        used = whole * t, whole ** (t % 3), whole < t, xp.clip(whole, 0, t), xp.where(x > 1, t, 0)
        return xp.sum(s.rows[:t], axis=t % 2), made, used, s.rng.integers(0, t, 2), f"{t:03}"

    return wrap(step), lambda: (s.t, s.rows), []


@plain
def counter_as_a_seed(xp, wrap):
    s = types.SimpleNamespace(t=0)

    def step(x):
        s.t += 1
        return x + np.random.default_rng(s.t).random(3), json.dumps([s.t])

    return wrap(step), lambda: s.t, []


@plain
def counter_on_the_host(xp, wrap):
    s, table = types.SimpleNamespace(t=0), np.arange(40.0)

    def step(x):
        t = s.t = s.t + 1
        arrays = np.arange(t), np.ones(t), np.array([t, 0.5]), table[t:], np.linspace(0, t, t)
        plain = [0] * t, table[t], {t: t}[t], divmod(t, 3), sum(range(t)), copy.deepcopy(t)
        return [*map(xp.asarray, arrays)], plain, xp.random.default_rng(t).random() + x[t % 3]

    return wrap(step), lambda: s.t, []


@plain
def growing_cache(xp, wrap):
    s = types.SimpleNamespace(cache=xp.zeros((0, 3)))

    def step(x):
        s.cache = xp.concat([s.cache, x[None]])
        return xp.sum(s.cache, axis=0)

    return wrap(step), lambda: s.cache, []


@plain
def appended_log(xp, wrap):
    log = []

    def step(x):
        log.append((len(log), xp.sum(x)))

    return wrap(step), lambda: log, []


def drawing(make):
    def maker(xp, wrap):
        draw = make()
        return wrap(lambda x: x + 1 if draw() < 0.2 else x), draw, []

    maker.__name__ = make.__name__
    return plain(maker)


@drawing
def numpys_generator():
    return np.random.default_rng(0).random


@drawing
def numpys_global_generator():
    np.random.seed(0)
    return lambda: np.random.rand()


@drawing
def pythons_generator():
    return random.Random(0).random


@drawing
def pythons_global_generator():
    random.seed(0)
    return lambda: random.uniform(0, 1)


@drawing
def iterator():
    shares = itertools.cycle([0.0, 0.5, 0.9])
    return lambda: next(shares)


@plain
def written_ndarray(xp, wrap):
    counts = np.zeros(1)

    def step(x):
        counts[0] += 1
        return x + counts

    return wrap(step), lambda: counts, []


@plain
def new_object(xp, wrap):
    class Output:
        def __init__(self, y, t):
            self.y, self.t, self.again = y, t, lambda: t

    s = types.SimpleNamespace(t=0)

    def step(x):
        s.t += 1
        return Output(x + 1, s.t)

    wrapped = wrap(step)
    return lambda x: ((out := wrapped(x)).y, out.t, out.again()), lambda: s.t, []

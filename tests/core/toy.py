"""A backend with only the primitives, which is as strict as a decomposition's contract.

Its arrays cannot be written, take only basic indices, refuse to mix devices, and count reads.
The device `toy:narrow` has no float64.
"""

import functools
import operator

import numpy as np

from xpdispatch import plugin
from xpdispatch._core.nesting import map_leaves

WIDE = plugin.Device("toy", "wide", "with float64", "cpu")
NARROW = plugin.Device("toy", "narrow", "without float64", "gpu")
NARROWER = {"float64": "float32", "complex128": "complex64"}
PRIMITIVES = [name for name, op in plugin.OPS.items() if op.is_primitive]


class Toy:
    reads = 0
    __array_ufunc__ = None

    def __init__(self, values, device):
        values = np.asarray(values)
        if device == NARROW and values.dtype.name in NARROWER:
            raise TypeError(f"{device} has no {values.dtype}")
        self.values, self.device = values, device
        self.shape, self.dtype, self.ndim = values.shape, values.dtype, values.ndim

    def __getitem__(self, key):
        parts = key if isinstance(key, tuple) else (key,)
        assert all(isinstance(part, int | slice | None) or part is ... for part in parts)
        return Toy(self.values[key], self.device)

    def __int__(self):
        Toy.reads += 1
        return int(self.values)

    def __float__(self):
        Toy.reads += 1
        return float(self.values)

    def __bool__(self):
        Toy.reads += 1
        return bool(self.values)


def _method(op_name, order=1):
    return lambda *operands: getattr(plugin.namespace("toy"), op_name)(*operands[::order])


for _name, _op in {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "and": "bitwise_and",
    "or": "bitwise_or",
}.items():
    setattr(Toy, f"__{_name}__", _method(_op))
    setattr(Toy, f"__r{_name}__", _method(_op, -1))
for _name, _op in {
    "neg": "negative",
    "invert": "bitwise_invert",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}.items():
    setattr(Toy, f"__{_name}__", _method(_op))


def primitive(op_name, /, *args, device=None, **kwargs):
    """Run NumPy's function on the values of toy arrays."""
    devices = set()

    def unwrap(value):
        if not isinstance(value, Toy):
            return value
        devices.add(value.device)
        return value.values

    def wrap(values):
        named = op_name == "astype" or kwargs.get("dtype") is not None
        if device == NARROW and not named:
            values = values.astype(NARROWER.get(values.dtype.name, values.dtype), copy=False)
        return Toy(values, device)

    args, kwargs = map_leaves(unwrap, (args, kwargs))
    assert len(devices) <= 1, f"{op_name} got arrays on {devices}"
    device = plugin.resolve_device(op_name, device or next(iter(devices), "toy"))
    function = operator.attrgetter(op_name)(plugin.namespace("numpy"))
    return map_leaves(wrap, function(*args, **kwargs))


@plugin.may_decline
def decline(*args, **kwargs):
    return NotImplemented


class ToyBackend(plugin.Backend):
    name = "toy"

    def __init__(self, without=(), **functions):
        self.functions = {name: functools.partial(primitive, name) for name in PRIMITIVES}
        self.functions |= dict.fromkeys(without, decline) | functions
        self.evaluated = []

    def implementations(self):
        return self.functions

    def devices(self):
        return [WIDE, NARROW]

    def parse_device(self, rest):
        if rest not in ("", "wide", "narrow"):
            raise ValueError("the toy devices are wide and narrow.")
        return NARROW if rest == "narrow" else WIDE

    def dtypes(self, device):
        return [n for n in plugin.STANDARD_DTYPES if device == WIDE or n not in NARROWER]

    def device_of(self, x):
        return x.device

    def to_numpy(self, x):
        return x.values.copy()

    def from_numpy(self, x, device):
        return Toy(x.copy(), device)

    def evaluate(self, arrays):
        self.evaluated.append(list(arrays))

"""Dataclasses, and subclasses of list, tuple and dict, come through whole."""

import dataclasses
import enum
import time
from collections import OrderedDict, defaultdict

import numpy as np
import pytest

import xpdispatch
from tests.core.toy import NARROW, ToyBackend
from xpdispatch import to_device
from xpdispatch._core.owners import backend_of
from xpdispatch.plugin import flatten, map_leaves

X = np.arange(3, dtype="float32")


class Node(dict):
    pass


def test_to_device_moves_the_attributes_of_containers(toy):
    class Layers(list):
        def __init__(self, first, extra):
            super().__init__([first])
            self.extra = extra

    class Pair(tuple):
        def __new__(cls, left, right):
            return super().__new__(cls, (left, right))

    class Record(dict):
        def __init__(self, **items):
            super().__init__(items)
            self.__dict__ = self

    record = Record(layers=Layers(X, X + 1), pair=Pair(X, "text"), time=time.gmtime(0))
    moved = to_device(record, NARROW)
    assert moved.layers is moved["layers"]
    assert [*map(type, moved.values())] == [Layers, Pair, time.struct_time]
    assert [x.device for x in (*moved.layers, moved.layers.extra, moved.pair[0])] == [NARROW] * 3
    assert record.layers[0] is X


def family():
    parent = Node(child=Node(w=X), name="text")
    parent.child, parent["child"].parent, parent.activation = parent["child"], parent, np.tanh
    return parent


def test_a_container_that_is_reached_twice_stays_one(toy):
    moved = to_device(family(), NARROW)
    assert moved.child is moved["child"]
    assert moved.child.parent is moved
    assert moved.child["w"].device == NARROW


def test_flatten_and_map_leaves_visit_alike():
    visited, tree = [], (family(), [1, 2] * 2, *[[3]] * 2)
    mapped = map_leaves(lambda x: visited.append(x) or x, tree)
    leaves, nesting = flatten(tree)
    assert [*map(id, leaves)] == [*map(id, visited)]
    assert flatten(mapped)[1] == nesting != flatten((*tree[:3], [3]))[1]


@pytest.mark.parametrize("base", [dict, OrderedDict, defaultdict])
def test_a_frozen_dict_with_its_own_constructor(toy, base):
    class Frozen(base):
        def __init__(self, w, b):
            base.__setitem__(self, "w", w)
            base.__setitem__(self, "b", b)
            vars(self)["size"] = 2

        def __setitem__(self, key, value):
            raise TypeError("frozen")

        size = property(lambda self: vars(self)["size"])

    original = Frozen(X, 1)
    moved = to_device(original, NARROW)
    assert (type(moved), list(moved), moved.size) == (Frozen, ["w", "b"], 2)
    assert moved["w"].device == NARROW
    assert original["w"] is X


def test_a_member_of_an_enum_is_a_leaf():
    class Colour(tuple, enum.Enum):
        RED = (1.0, 0.0)

    assert to_device([Colour.RED], "numpy")[0] is Colour.RED


def test_arrays_in_attributes_are_evaluated_and_choose_the_backend(toy, monkeypatch):
    holder, evaluated = family(), []
    del holder.child["w"]
    holder.extra = to_device(X, NARROW)
    monkeypatch.setattr(ToyBackend, "evaluate", lambda self, arrays: evaluated.extend(arrays))
    monkeypatch.setattr(ToyBackend, "compile", lambda self, function: lambda holder: "recorded")
    xpdispatch.evaluate(holder)
    assert {*map(id, evaluated)} == {id(holder.extra)}
    assert xpdispatch.compile(lambda holder: "called")(holder) == "recorded"


@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"slots": True}])
def test_dataclasses_are_moved_and_evaluated(toy, options):
    @dataclasses.dataclass(**options)
    class Layer:
        w: object
        inner: list
        dtype: object = np.float32
        size: int = dataclasses.field(init=False)

        def __post_init__(self):
            object.__setattr__(self, "size", len(self.w))  # A toy array has no length.

    layer = Layer(X, [Layer(X + 1, [NARROW])])
    moved = to_device(layer, NARROW)
    assert (type(moved), moved.size, moved.dtype) == (Layer, 3, np.float32)
    assert layer.w is X and moved.inner[0].inner[0] is NARROW
    assert (moved.w.device, moved.inner[0].w.values.tolist()) == (NARROW, [1, 2, 3])
    xpdispatch.evaluate(moved)
    (evaluated,) = backend_of(moved.w).evaluated
    assert {*map(id, evaluated)} == {id(moved.w), id(moved.inner[0].w)}

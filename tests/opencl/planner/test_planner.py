"""The planner and its layout arithmetic, with no device."""

import itertools
import random

import numpy as np

from xpdispatch.backends.opencl.codegen.lower import lower
from xpdispatch.backends.opencl.dtypes import COMPLEX64, FLOAT32
from xpdispatch.backends.opencl.graph.layout import (
    Layout,
    compose,
    contiguous,
    may_overlap,
    reshaped,
)
from xpdispatch.backends.opencl.graph.node import Node, stored, view
from xpdispatch.backends.opencl.graph.ops import JOIN, Box, map_op, reduce_op
from xpdispatch.backends.opencl.graph.pattern import pattern_of
from xpdispatch.backends.opencl.graph.trace import trace
from xpdispatch.backends.opencl.planner import placement
from xpdispatch.backends.opencl.planner.placement import plan

ADD = map_op("add", (FLOAT32, FLOAT32), FLOAT32)
EXP = map_op("exp", (FLOAT32,), FLOAT32)


def data(*shape):
    return stored(object(), shape, FLOAT32)


def apply(op, *args):
    shape = np.broadcast_shapes(*(arg.shape for arg in args if isinstance(arg, Node)))
    return Node(op, args, shape, FLOAT32)


def total(x, axis):
    shape = tuple(1 if i == axis else n for i, n in enumerate(x.shape))
    return Node(reduce_op("add", (axis,)), (x,), shape, FLOAT32)


def outputs(*targets):
    """Return the shapes that each kernel stores."""
    return [[item.shape for item in group.outputs] for group in plan(trace(targets)).groups]


def test_a_key_holds_structure_and_no_values():
    def key(scalar, offset, is_shared=False):
        x = view(data(100), contiguous((10,))._replace(offset=offset))
        other = x if is_shared else view(data(100), contiguous((10,)))
        traced = trace([apply(ADD, apply(ADD, x, scalar), other)])
        return traced.structure, traced.sizes

    assert key(b"a" * 8, 3) == key(b"b" * 8, 50)
    assert key(b"a" * 8, 3) != key(b"a" * 8, 3, is_shared=True)


def test_a_trace_knows_what_the_program_holds():
    named = apply(EXP, data(4))
    traced = trace([apply(ADD, apply(ADD, named, named), apply(EXP, named))])
    assert [node for node, held in zip(traced.nodes[1:], traced.held[1:]) if held] == [named]


def test_rows_are_revisited_only_while_they_stay_in_cache():
    def centred(shape, axis):
        x = data(*shape)
        return outputs(apply(ADD, x, total(x, axis)))

    assert centred((8, 16384), 1) == [[(8, 16384)]]
    assert centred((8, 16385), 1) == [[(8, 1)], [(8, 16385)]]
    assert centred((1000, 1000), 0) == [[(1, 1000)], [(1000, 1000)]]


def test_only_cheap_work_is_repeated_under_a_broadcast():
    column, table = data(100, 1), data(100, 100)
    assert outputs(apply(ADD, apply(ADD, column, column), table)) == [[(100, 100)]]
    assert outputs(apply(ADD, apply(EXP, column), table)) == [[(100, 1)], [(100, 100)]]


def test_a_kernel_keeps_within_its_arguments():
    x = data(5)
    for _ in range(50):
        x = apply(ADD, data(5), x)
    groups = plan(trace([x])).groups
    assert len(groups) == 5
    assert all(group.fits() for group in groups)


def test_views_of_views_are_cut_before_they_multiply():
    x = data(1 << 40)
    while (half := x.shape[0] // 2) > 0:
        x = apply(ADD, *(view(x, Layout((half,), (2 * (half > 1),), i)) for i in range(2)))
    groups = plan(trace([x])).groups
    assert len(groups) <= 14
    assert all(group.fits() for group in groups)


def test_complex_functions_keep_a_kernel_short():
    for name, arity in [("pow", 2), ("asin", 1), ("log10", 1), ("expm1", 1), ("divide", 2)]:
        op = map_op(name, (COMPLEX64,) * arity, COMPLEX64)
        x = other = stored(object(), (9,), COMPLEX64)
        for _ in range(12):
            x = Node(op, (x, other)[:arity], x.shape, COMPLEX64)
        assert max(len(lower(group).code) for group in plan(trace([x])).groups) < 400, name


def positions(layout):
    indices = np.indices(layout.shape).reshape(len(layout.shape), -1)
    return layout.offset + np.array(layout.strides) @ indices


def random_view(rng, shape):
    base = np.arange(np.prod(shape)).reshape(shape)
    key = tuple(slice(rng.randrange(n), None, rng.choice([1, 1, 2, 3, -1, -2])) for n in shape)
    x = base[key][tuple(slice(rng.randint(1, n)) for n in shape)]
    x = x.transpose(rng.sample(range(len(shape)), len(shape)))
    strides = tuple(0 if n == 1 else s // x.itemsize for n, s in zip(x.shape, x.strides))
    return Layout(x.shape, strides, int(x.flat[0]))


def test_layout_arithmetic_against_enumeration():
    rng, composed, disjoint = random.Random(0), 0, 0
    for _ in range(2000):
        a, b = random_view(rng, (4, 6, 8)), random_view(rng, rng.choice([(4, 6, 8), (24, 8)]))
        if not may_overlap(a, b):
            disjoint += 1
            assert not set(positions(a)) & set(positions(b))
        inner = random_view(rng, rng.choice([a.shape, a.shape[::-1]]))
        if found := compose(inner, a):
            composed += 1
            assert list(positions(found)) == list(positions(a)[positions(inner)])
    assert composed > 1000 and disjoint > 1000


def test_blocks_of_columns_do_not_overlap():
    blocks = [Layout((50, 128), (512, 1), 128 * i) for i in range(4)]
    assert not any(may_overlap(a, b) for a, b in itertools.combinations(blocks, 2))
    assert reshaped(blocks[1], (50, 2, 64)) == Layout((50, 2, 64), (512, 64, 1), 128)
    assert reshaped(blocks[1], (6400,)) is None


def test_a_pattern_matches_exactly_the_traces_with_its_key():
    def graph(seed):
        """Return small graphs, which often differ in one respect, and the nodes that are held."""
        rng = random.Random(seed)
        nodes = [data(4), data(4)]
        for _ in range(2):
            a, b = rng.choices(nodes, k=2)
            shifted = view(a, Layout((4,), (0,), rng.randrange(2)))
            choices = [apply(ADD, a, b), apply(ADD, a, bytes([seed % 256] * 8)), shifted]
            nodes.append(rng.choice(choices))
            nodes[-1].keep = int(rng.random() < 0.1)
        return nodes[-1], [node for node in nodes if rng.random() < 0.3]

    def key_and_contents(target):
        traced = trace([target])
        key = traced.structure, traced.sizes, traced.held[1:]
        return key, ([*map(id, traced.nodes)], traced.scalars)

    def matched(pattern, target):
        found = pattern(target)
        return found and ([*map(id, found[0])], found[1])

    graphs, matches = [graph(seed) for seed in range(300)], 0
    for first, _ in graphs:
        pattern, (key, _) = pattern_of(trace([first])), key_and_contents(first)
        loose = pattern_of(trace([first]), at_any_size=True)
        for second, _ in graphs:
            other_key, contents = key_and_contents(second)
            assert matched(pattern, second) == (contents if other_key == key else None)
            matches += other_key == key and second is not first
            is_alike = other_key[::2] == key[::2]
            assert matched(loose, second) == (contents if is_alike else None)
            assert not is_alike or loose(second)[2] == other_key[1]
    assert matches > 500


def test_a_chain_of_more_kernels_than_python_has_frames():
    power = map_op("pow", (COMPLEX64, COMPLEX64), COMPLEX64)
    z = w = stored(object(), (4,), COMPLEX64)
    for _ in range(1020):
        z = Node(power, (z, w), (4,), COMPLEX64)
    assert len(outputs(z)) == 1020


def test_a_chain_of_reductions_tries_each_loop_nest_once(monkeypatch):
    tries, extended = [], placement.extended
    monkeypatch.setattr(placement, "extended", lambda *args: tries.append(0) or extended(*args))
    x = data(8, 8)
    for step in range(30):
        x = apply(ADD, x, total(x, step % 2))
    assert len(outputs(x)) <= 30 and len(tries) < 30 * 20


def test_a_chain_of_rolls_is_cut_before_its_pieces_multiply():
    x = data(64)
    for step in range(20):
        shift = step % 7 + 1
        boxes = Box((0,), (shift,)), Box((shift,), (64 - shift,))
        pieces = view(x, ((shift,), (1,), 64 - shift)), view(x, ((64 - shift,), (1,), 0))
        x = Node(JOIN, pieces, x.shape, FLOAT32, boxes)
    assert len(outputs(x)) == 4

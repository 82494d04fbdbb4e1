"""Our namespace under `torch.compile(fullgraph=True)`, with no build of C++."""

import pytest

import xpdispatch
from xpdispatch import plugin
from xpdispatch._plugins import discovery, overrides

torch = pytest.importorskip("torch")


def whole(function, backend="aot_eager"):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend=backend)


def test_as_a_process_first_call(run_python):
    run_python("""
        import torch, xpdispatch

        @xpdispatch.dispatchable
        def f(x):
            xp = xpdispatch.get_namespace(x, 1.0, None)
            ones = xpdispatch.get_namespace(backend="torch").ones(2)
            return xp.nn.softmax(xp.median(x, 0)) + xp.exp(ones) * xp.finfo(x.dtype).eps

        x = torch.rand(3, 2)
        torch.testing.assert_close(torch.compile(f, fullgraph=True, backend="eager")(x), f(x))
    """)


def many_ops(x, axis):
    xp = xpdispatch.get_namespace(x)
    rows = xp.argmax(x, axis=0)
    return (
        xp.at(x)[1:, ::-2].add(1.0),
        xp.at(x)[rows].max(x[0]),
        xp.nanvar(x, axis),
        xp.quantile(x, 0.3, axis),
        xp.pad(x, 1, "reflect"),
        xp.unique_counts(rows, size=3).counts,
        xp.bincount(rows, length=4),
        xp.nn.max_pool(x[None], 2),
        xp.allclose(x, x * 2) + xp.zeros(xp.shape(x)),
    )


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_ops_of_each_kind_as_shapes_and_numbers_change(torch_xp, backend):
    compiled = whole(many_ops, backend)
    for shape, axis in [((3, 4), 0), ((5, 6), 1)]:
        x = torch.rand(shape)
        torch.testing.assert_close(compiled(x, axis), many_ops(x, axis))


def test_autograd_follows_a_compiled_decomposition(torch_xp):
    x = torch.tensor([0.0, 1.0], requires_grad=True)
    whole(lambda x: torch_xp.special.xlogy(x, 2.0).sum())(x).backward()
    torch.testing.assert_close(x.grad, torch.full((2,), 2.0).log())


@xpdispatch.dispatchable
def double(x):
    return x * 2


def test_a_plugin_is_followed_on_and_off(torch_xp, monkeypatch):
    functions = {"torch": {f"{__name__}:double": lambda x: double(x) + 1}}
    entry = plugin.Plugin("odd", interface=1, overrides=functions)
    monkeypatch.setitem(discovery.discover().plugins, "odd", entry)
    compiled, x = whole(lambda x: double(x)), torch.ones(())
    seen = [compiled(x)]
    with xpdispatch.use_plugin("odd"):
        seen.append(compiled(x))
    overrides._table.cache_clear()
    assert [*seen, compiled(x)] == [2, 3, 2]


def test_a_draw_ends_a_graph_and_keeps_its_stream(torch_xp):
    xp = torch_xp
    noisy = torch.compile(lambda x: x + xp.random.rand(2), backend="aot_eager")
    xp.random.seed(0)
    want = [xp.random.rand(2) for _ in range(3)]
    xp.random.seed(0)
    torch.testing.assert_close([noisy(xp.zeros(2)), noisy(xp.zeros(2)), xp.random.rand(2)], want)

"""`use_plugin`, `XPDISPATCH_PLUGINS` and `dispatchable`."""

import inspect
import threading

import numpy as np
import pytest

import xpdispatch
from tests.core.toy import ToyBackend
from xpdispatch import dispatchable, plugin, use_plugin


@dispatchable
def total(arrays, scale=1):
    """Add up."""
    return "generic"


def test_an_override_acts_only_inside_its_block(add_plugin, install):
    add_plugin("mine", toy={"exp": lambda x: "mine"})
    backend = ToyBackend()
    xp = install(backend)
    x = xp.zeros(())
    assert xp.exp(x).values == 1
    with pytest.raises(KeyError), use_plugin("Mine"), use_plugin("mine"):
        assert xp.exp(x) == "mine"
        assert xpdispatch.numpy.exp(0.0) == 1
        raise KeyError
    assert xp.exp(x).values == 1
    assert inspect.signature(xp.exp) == plugin.OPS["exp"].signature
    assert xp.log is backend.functions["log"]


def test_an_override_may_decline_or_call_the_op(add_plugin, install):
    add_plugin("mine", toy={"exp": lambda x: xp.exp(x) + 1 if x.ndim else NotImplemented})
    xp = install(ToyBackend())
    with use_plugin("mine"):
        assert xp.exp(xp.zeros(())).values == 1
        assert xp.exp(xp.zeros(1)).values == 2


def test_an_override_reaches_decompositions_and_aliases(add_plugin, install):
    add_plugin("mine", toy={"multiply": lambda a, b: "product", "linalg.matmul": lambda a, b: "@"})
    xp = install(ToyBackend())
    x = xp.ones(2)
    with use_plugin("mine"):
        assert xp.square(x) == "product"
        assert xp.matmul(x, x) == xp.linalg.matmul(x, x) == "@"


def test_plugins_combine_unless_they_override_one_op(add_plugin, install, monkeypatch):
    add_plugin("one", toy={"matmul": lambda a, b: 1})
    add_plugin("two", toy={"linalg.matmul": lambda a, b: 2})
    add_plugin("other", toy={"sin": lambda x: 3}, elsewhere={"matmul": lambda a, b: 4})
    xp = install(ToyBackend())
    clash = r"^use_plugin: the plugins 'one' and 'two' both override linalg.matmul on toy"
    with use_plugin("one"), use_plugin("other"):
        with pytest.raises(ValueError, match=clash), use_plugin("two"):
            pass
        assert (xp.matmul(0, 0), xp.sin(0)) == (1, 3)
    monkeypatch.setenv("XPDISPATCH_PLUGINS", "one")
    with pytest.raises(ValueError, match=clash), use_plugin("two"):
        pass


def test_only_the_variable_reaches_a_new_thread(add_plugin, install, monkeypatch):
    add_plugin("one", toy={"sin": lambda x: "one"})
    add_plugin("two", toy={"cos": lambda x: "two"})
    xp = install(ToyBackend())
    monkeypatch.setenv("XPDISPATCH_PLUGINS", " One, ")
    seen, x = [], xp.zeros(())
    with use_plugin("two"):
        thread = threading.Thread(target=lambda: seen.extend([xp.sin(x), xp.cos(x).values]))
        thread.start()
        thread.join()
    assert seen == ["one", 1]


def test_bad_names_are_refused():
    with pytest.raises(ValueError, match=r"^use_plugin: there is no plugin 'x'. Installed: numpy"):
        use_plugin("x").__enter__()
    with pytest.raises(TypeError, match=r"^use_plugin: the name is None"):
        use_plugin(None).__enter__()
    with pytest.raises(TypeError, match=r"^dispatchable: got 3"):
        dispatchable(3)


def test_a_plugin_of_overrides_is_no_backend(add_plugin):
    add_plugin("mine", toy={})
    with pytest.raises(ValueError, match=r"no backend.*use_plugin\('mine'\)"):
        xpdispatch.get_namespace(backend="mine")


def test_a_dispatchable_function_is_overridden_for_one_backend(add_plugin, toy):
    def override(arrays, scale=1):
        return ("mine", total(arrays)) if scale else NotImplemented

    add_plugin("mine", toy={f"{__name__}:total": override})
    x = toy.ones(1)
    assert (total([x]), total.__doc__) == ("generic", "Add up.")
    with use_plugin("mine"):
        assert total(arrays={"x": [x]}, scale=np.float32(2)) == ("mine", "generic")
        assert {total([x], 0), total([np.ones(1)]), total([x, np.ones(1)]), total([])} == {
            "generic"
        }


def test_a_dispatchable_functions_signature_is_held(add_plugin):
    add_plugin("mine", toy={f"{__name__}:total": lambda arrays: 0})
    with pytest.raises(ValueError, match=r"'mine'.*total has the signature \(arrays\)"):
        use_plugin("mine").__enter__()


COUNTING = """
    called = []

    def counting(name):
        def override(*args, **kwargs):
            called.append(name)
            return NotImplemented
        return override

    @hookimpl
    def xpdispatch_plugin():
        names = "add subtract multiply divide pow negative less matmul bitwise_and sum".split()
        overrides = {"opencl": {name: counting(name) for name in names}}
        return Plugin("counting", interface=1, overrides=overrides)
"""
DOUBLING = """
    @hookimpl
    def xpdispatch_plugin():
        return Plugin("doubling", interface=1, overrides={"opencl": {"exp": lambda x: x * 2}})
"""


def test_an_override_reaches_opencls_operators(write_plugins, run_python):
    write_plugins(counting=COUNTING)
    run_python("""
        import xpdispatch, xpdispatch.opencl as xp
        from plugin_counting import called

        cases = {"-a": "negative", "a < b": "less", "a @ b": "matmul", "m & m": "bitwise_and"}
        cases["a.sum()"] = "sum"
        for sign, name in zip("+ - * / **".split(), "add subtract multiply divide pow".split()):
            for form in ("a ? b", "a ? 2.0", "2 ? a", "a ?= b", "a ?= 2.0", "a[0] ?= 2.0"):
                cases[form.replace("?", sign)] = name
        a, b, m = xp.ones((2, 2)), xp.ones((2, 2)), xp.eye(2) > 0
        for text, name in cases.items():
            exec(text), exec(text)  # A short path would have learnt the call by now.
            assert not called
            with xpdispatch.use_plugin("counting"):
                exec(text)
            assert called[:1] == [name], text
            called.clear()
    """)


@pytest.mark.parametrize("first", ["library", "quick"])
def test_modules_may_compute_while_they_are_imported(write_plugins, run_python, tmp_path, first):
    write_plugins(
        quick="""
        @hookimpl
        def xpdispatch_plugin():
            functions = {"exp": "quick:mark", "library:smooth": "quick:mark"}
            return Plugin("quick", interface=1, overrides={"numpy": functions})
        """
    )
    start = "import xpdispatch, xpdispatch.numpy as xp\nONE = xp.exp(xp.zeros(1))\n"
    (tmp_path / "library.py").write_text(f"{start}smooth = xpdispatch.dispatchable(lambda x: x)")
    (tmp_path / "quick.py").write_text(
        f"{start}from library import smooth\nmark = lambda x: 'mine'"
    )
    program = f"""
        import {first}, library, quick
        assert library.ONE.tolist() == quick.ONE.tolist() == [1]
        assert library.smooth(library.ONE) == library.xp.exp(library.ONE) == "mine"
    """
    run_python(program, XPDISPATCH_PLUGINS="quick")


def test_compile_records_again_for_other_plugins(write_plugins, run_python):
    write_plugins(doubling=DOUBLING)
    run_python("""
        import os, numpy, xpdispatch, xpdispatch.opencl as xp

        step = xpdispatch.compile(lambda x: xp.exp(x))
        x = xp.asarray(numpy.zeros(3, "float32"))
        with xpdispatch.profile() as counts:
            for _ in range(3):
                assert step(x).tolist() == [1, 1, 1]
                with xpdispatch.use_plugin("doubling"):
                    assert step(x).tolist() == [0, 0, 0]
                    pending = xp.exp(x)
        assert counts.recordings == 2 and pending.tolist() == [0, 0, 0]
        os.environ["XPDISPATCH_PLUGINS"] = "doubling"
        assert step(x).tolist() == [0, 0, 0]
    """)

"""Entry points and imports, each in a new process."""

import textwrap

HEADER = """
from xpdispatch.plugin import Plugin, hookimpl
from xpdispatch.backends.numpy.backend import NumPyBackend
"""
PLUGINS = {
    "crashes": "raise RuntimeError('no luck')",
    "misspelt": "@hookimpl\ndef xpdispatch_bakend(): pass",
    "confused": "@hookimpl\ndef xpdispatch_plugin(): return 'me'",
    "impostor": "@hookimpl\ndef xpdispatch_plugin(): return Plugin('numpy', interface=1)",
    "unloadable": """
        @hookimpl
        def xpdispatch_plugin():
            return Plugin('unloadable', interface=1, backend='absent_library:Backend')
    """,
    "greedy": """
        class Own: pass
        class Greedy(NumPyBackend):
            name = 'greedy'
        @hookimpl
        def xpdispatch_plugin():
            return Plugin('greedy', interface=1, backend=Greedy, array_types=('plugin_greedy:Own',))
    """,
}


def test_bad_plugins_are_reported_and_change_nothing(tmp_path, run_python):
    metadata = tmp_path / "plugins-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugins\nVersion: 1\n")
    points = [f"{name} = plugin_{name}\n" for name in PLUGINS]
    (metadata / "entry_points.txt").write_text("[xpdispatch]\n" + "".join(points))
    for name, source in PLUGINS.items():
        (tmp_path / f"plugin_{name}.py").write_text(HEADER + textwrap.dedent(source))
    run_python(
        """
        import numpy, pytest, xpdispatch, plugin_greedy
        from xpdispatch._discovery import discover

        assert xpdispatch.get_namespace(numpy.ones(1)) is xpdispatch.numpy
        own = xpdispatch.get_namespace(plugin_greedy.Own())
        assert own is xpdispatch.get_namespace(backend="greedy") is not xpdispatch.numpy
        assert str(xpdispatch.devices()[0]) == "numpy"
        assert set(discover().problems) == {"crashes", "misspelt", "confused", "impostor"}
        with pytest.raises(ValueError, match="'crashes' is installed but broken.*no luck"):
            xpdispatch.get_namespace(backend="crashes")
        with pytest.raises(ImportError, match="absent_library"):
            xpdispatch.get_namespace(backend="unloadable")
        """,
    )


def test_imports_wait_until_they_are_needed(run_python):
    run_python("""
        import sys, numpy, xpdispatch

        assert not {"pluggy", "xpdispatch.ops", "xpdispatch.backends"} & sys.modules.keys()
        x = numpy.ones(3)
        xpdispatch.evaluate(xpdispatch.to_device(xpdispatch.get_namespace(x).exp(x), "numpy"))
        heavy = {"pyopencl", "array_api_compat", "xpdispatch.backends.opencl.backend"}
        assert not heavy & sys.modules.keys()
    """)


def test_without_pyopencl_the_extra_is_named(run_python):
    run_python(
        """
        import sys
        sys.modules["pyopencl"] = None
        import numpy, pytest, xpdispatch

        assert [str(device) for device in xpdispatch.devices()] == ["numpy"]
        for ask in (
            lambda: xpdispatch.get_namespace(backend="opencl"),
            lambda: xpdispatch.to_device(numpy.ones(1), "opencl:0"),
            lambda: __import__("xpdispatch.opencl.linalg"),
        ):
            with pytest.raises(ImportError, match=r"pip install '.*/xpdispatch\\[opencl\\]'"):
                ask()
        """
    )


def test_threads_that_start_together_all_get_a_whole_namespace(run_python):
    run_python("""
        import threading, numpy, xpdispatch
        from concurrent.futures import ThreadPoolExecutor

        barrier = threading.Barrier(8)

        def work(index):
            barrier.wait()
            if index % 2:
                import xpdispatch.numpy as xp
                return xp.add
            return get_namespace(numpy.ones(1)).add

        get_namespace = xpdispatch.get_namespace
        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(work, range(8))) == {numpy.add}
    """)

"""What installing plugins leaves alone, and what is imported when; each in a new process."""


def test_the_installed_plugins_change_no_result(run_python):
    program = """
        import hashlib, importlib.metadata, os, numpy, xpdispatch

        every = importlib.metadata.entry_points(group="xpdispatch")
        kept = [p for p in every if os.environ["PLUGINS"] or p.name in ("numpy", "opencl")]
        importlib.metadata.entry_points = lambda group: kept

        from xpdispatch._cli.check.table import CALLS
        from xpdispatch._cli.check.compare import leaves
        from xpdispatch._cli.check.inputs import Inputs
        from xpdispatch._plugins.discovery import discover
        from xpdispatch._plugins.libraries import LIBRARIES
        from xpdispatch.plugin import resolve_device

        print(len(discover().plugins.keys() - LIBRARIES.keys()))
        for backend in ("numpy", "opencl"):
            for name, (call, *_) in CALLS.items():
                dtype = {"f": "float32", "c": "complex64"}.get(call.kinds.lstrip("biu")[:1])
                if dtype and (backend == "numpy" or name.startswith(("fft.", "add", "sum"))):
                    for result in leaves(call(Inputs(resolve_device("test", backend), dtype))):
                        digest = hashlib.sha1(numpy.asarray(result).tobytes()).hexdigest()
                        print(backend, name, type(result), digest)
    """
    (few, *without), (many, *beside) = (
        run_python(program, PLUGINS=value).stdout.splitlines() for value in ("", "all")
    )
    assert int(many) > int(few) == 2 and len(without) > 200
    assert beside == without


def test_imports_wait_until_they_are_needed(run_python):
    run_python("""
        import sys, numpy, xpdispatch

        assert not {"pluggy", "xpdispatch.ops.table", "xpdispatch.backends"} & sys.modules.keys()
        x = numpy.ones(3)
        xpdispatch.evaluate(xpdispatch.to_device(xpdispatch.get_namespace(x).exp(x), "numpy"))
        heavy = {"pyopencl", "array_api_compat", "xpdispatch.backends.opencl.backend"}
        others = {"torch", "dask", "distributed", "pyvkfft", "scipy", "jax", "pytest"}
        assert not (heavy | others) & sys.modules.keys()
        xpdispatch.evaluate(xpdispatch.opencl.fft.fft(xpdispatch.to_device(x, "opencl") + 1))
        assert not others & sys.modules.keys()
    """)


def test_without_pyopencl_the_extra_is_named(run_python):
    run_python(
        """
        import sys
        sys.modules["pyopencl"] = None
        import numpy, pytest, xpdispatch

        backends = {device.backend for device in xpdispatch.devices()}
        assert "numpy" in backends and "opencl" not in backends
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


def test_a_plugin_replaces_a_library_by_its_name_or_its_array_type(run_python, write_plugins):
    plugin = """
        from xpdispatch.backends.array_api_strict import StrictBackend

        class Mine(StrictBackend):
            name = "{0}"

        @hookimpl
        def xpdispatch_plugin():
            return Plugin("{0}", interface=2, backend=Mine, array_types={1})
    """
    types = ("array_api_strict._array_object:Array",)
    write_plugins(jax=plugin.format("jax", ()), mine=plugin.format("mine", types))
    run_python("""
        import array_api_strict, pytest, sys
        from xpdispatch import get_namespace

        assert get_namespace(backend="jax").add is array_api_strict.add and "jax" not in sys.modules
        assert get_namespace(array_api_strict.ones(1)) is get_namespace(backend="mine")
        with pytest.raises(ValueError, match="the plugin 'mine' replaces 'array_api_strict'"):
            get_namespace(backend="array-api-strict")
    """)


def test_numpys_ufuncs_are_its_own_while_a_plugin_is_off(run_python, write_plugins):
    write_plugins(
        quick="""
        @hookimpl
        def xpdispatch_plugin():
            return Plugin("quick", interface=1, overrides={"numpy": {"abs": lambda x: "quick"}})
        """
    )
    run_python("""
        import numpy as np, xpdispatch, xpdispatch.numpy as xp
        from xpdispatch.numpy import *

        assert xp.abs is xp.absolute is abs is np.abs and "abs" in dir(xp)
        with xpdispatch.use_plugin("quick"):
            x = -np.ones(1)
            assert xp.abs(x) == xp.absolute(x) == "quick" and xp.abs.nin == 1
            assert xp.abs(x, out=x) is x
        assert xp.abs is np.abs
    """)

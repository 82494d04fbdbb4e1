"""Other libraries as backends with names."""

import sys

import numpy as np
import pytest

import xpdispatch
from tests.libraries.test_array_api_extra import CALLS as EXTRA_CALLS
from xpdispatch._plugins import discovery
from xpdispatch.plugin import OPS

X = np.arange(6, dtype="float32").reshape(2, 3)


def test_arrays_go_to_each_device_and_back(library):
    name = library._backend_name
    devices = discovery.load_backend(name).devices()
    assert devices
    for device in devices:
        for host in (X[::-1], X.astype(">f4"), np.broadcast_to(X[0], (2, 3)), X[:0], X[0, 0]):
            x = xpdispatch.to_device(host, str(device).upper())
            assert xpdispatch.get_namespace(x) is library
            np.testing.assert_array_equal(xpdispatch.to_device(x, "numpy"), host)
        if name != "dask":  # Its arrays have no `device`.
            assert xpdispatch.to_device(x, x.device) is x
            assert xpdispatch.to_device(X, x.device).device == x.device
            with xpdispatch.use_device(x.device) as xp:
                assert xp.ones(1).device == xp.tri(2).device == x.device
    assert xpdispatch.to_device(X, X.device) is X


def test_standard_ops_are_the_librarys_own(library):
    source = discovery.load_backend(library._backend_name)._source
    wrapped = {
        name
        for name, op in OPS.items()
        if op.is_standard
        and getattr(source, name, None) not in (None, getattr(library, name, None))
    }
    for name in wrapped:
        parameters = OPS[name].signature.parameters
        assert OPS[name].size_keywords or (
            "device" in parameters and source.__name__ == "array_api_strict"
        )


def test_an_index_out_of_range_is_refused(library):
    x, index = library.zeros(2), library.asarray([0, 5])
    for call in (
        lambda: library.nn.scatter_add(x, 0, index, x),
        lambda: library.delete(x, index),
        lambda: library.insert(x, index, 1.0),
        lambda: library.compress(library.ones(3), x),
    ):
        with pytest.raises(IndexError):
            xpdispatch.to_device(call(), "numpy")


def test_a_write_works_or_points_to_at(library):
    x = library.zeros((2, 2))
    if library._backend_name == "jax":
        with pytest.raises(TypeError, match=r"^put: cannot write .*xp\.at"):
            library.put(x, [3], 1.0)
    else:
        library.put(x, [3, 1, 3], [5.0, 2.0, 1.0])
        assert xpdispatch.to_device(x, "numpy").tolist() == [[0, 2], [0, 1]]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_array_api_extra_takes_the_namespace(library):
    import array_api_extra as xpx

    def call(name, arguments, xp):
        *args, kwargs = (
            arguments if arguments and isinstance(arguments[-1], dict) else (*arguments, {})
        )
        return getattr(xpx, name)(*args, **kwargs, xp=xp)

    for name in sorted(
        EXTRA_CALLS.keys() & set(xpx.__all__) - {"default_dtype", "broadcast_shapes"}
    ):
        if (name, library._backend_name) == ("setdiff1d", "dask"):
            continue  # It needs a length that Dask does not know, with Dask's namespace too.
        given = xpdispatch.to_device(EXTRA_CALLS[name], library._backend_name)
        got = xpdispatch.to_device(call(name, given, library), "numpy")
        np.testing.assert_allclose(got, call(name, EXTRA_CALLS[name], np), 1e-5, 1e-6, err_msg=name)


def test_array_api_extra_knows_what_is_lazy(jax_xp):
    import array_api_extra as xpx
    import jax

    def f(x):
        positive = xpx.at(x, x < 0).set(0.0, xp=jax_xp)
        return xpx.lazy_apply(np.sqrt, positive, as_numpy=True, xp=jax_xp), xpx.nunique(
            x, xp=jax_xp
        )

    assert [x.tolist() for x in jax.jit(f)(np.float32([4, -1, 4]))] == [[2, 0, 2], 2]


def test_jax_keeps_its_own_copy_and_loses_no_integer():
    host = np.zeros(4096, "float32")
    x = xpdispatch.to_device(host, "jax")
    host += 1
    xpdispatch.to_device(x, "numpy")[0] = 2
    assert not x.any()
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        xpdispatch.to_device(np.array([2**40]), "jax")


def test_jax_with_several_devices(run_python):
    run_python(
        """
        import sys, numpy as np, xpdispatch
        x = np.ones(2, "float32")
        xpdispatch.get_namespace(x)
        assert "jax" not in sys.modules
        xp = xpdispatch.get_namespace(backend="jax")
        assert xp.ones(1).device.id == xpdispatch.to_device(x, "jax").device.id == 1
        with xpdispatch.use_device("jax:cpu:0"):
            assert xp.ones(1).device.id == 0
        import jax
        mesh = jax.sharding.Mesh(jax.devices("cpu"), "i")
        spread = jax.device_put(x, jax.NamedSharding(mesh, jax.P("i")))
        assert xpdispatch.to_device(x, spread.device).sharding == spread.sharding
        """,
        JAX_NUM_CPU_DEVICES=2,
        XPDISPATCH_DEVICE="jax:cpu:1",
    )


def test_a_library_that_is_absent_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    found = discovery.discover.__wrapped__()
    monkeypatch.setattr(discovery, "discover", lambda: found)
    monkeypatch.setattr(discovery, "_loaded", {})
    with pytest.raises(ModuleNotFoundError, match="'cupy' needs its library: pip install cupy"):
        xpdispatch.to_device(X, "cupy")


def test_what_is_no_array_gets_its_conversion():
    import pandas
    from scipy import sparse

    for value, words in [
        ([1], r"numpy\.asarray\(x\)"),
        (pandas.Series([1]), r"x\.to_numpy\(\)"),
        (sparse.csr_array(X), r"x\.toarray\(\)"),
    ]:
        with pytest.raises(TypeError, match=f"^get_namespace: .*{words}"):
            xpdispatch.get_namespace(value)
        if not isinstance(value, list):
            with pytest.raises(TypeError, match=f"^to_device: .*{words}"):
                xpdispatch.to_device(value, "numpy")

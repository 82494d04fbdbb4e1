"""Conversions that would lose something say so, and other libraries read an array rightly."""

import numpy as np
import pytest
from numpy.exceptions import ComplexWarning

import xpdispatch
from tests.opencl.interop.test_numpy_calls import cases

DROPPING = """
x[:] = z.astype("float32"); x[:] = xp.asarray(z, dtype=xp.int32); x[:] = z; x[0] = z[0]
x[[1, 0]] = z; x[x == 0] = z[0]; x[:] = np.asarray(z); x[0] = np.complex64(2 + 1j); x.fill(z[1])
x[0] = z.sum(dtype="float32"); np.add(z, 1, out=x, casting="unsafe"); x[:] = z.cumsum(dtype="f4")
"""


@pytest.mark.parametrize("case", cases(DROPPING))
def test_dropping_imaginary_parts_warns(xp, case):
    found = []
    for module in (np, xp):
        x, z = module.zeros(2), module.asarray([2 + 5j, 3j + 1])
        with pytest.warns(ComplexWarning):
            exec(case, {"np": np, "xp": module, "x": x, "z": z})
        found.append(x.tolist())
    assert found[0] == found[1]


def test_the_warning_points_at_the_cast(xp):
    with pytest.warns(ComplexWarning) as caught:
        xp.asarray([1j]).astype("float32")
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.filterwarnings("error")
def test_pythons_complex_is_refused_and_a_cast_to_bool_loses_nothing(xp):
    x = xp.zeros(2)
    for value in (1j, [1j, 2]):
        with pytest.raises(TypeError, match=r"^assignment: "):
            x[:] = value
    assert xp.asarray([1j, 0]).astype(bool).tolist() == [True, False]


def test_matplotlib_takes_columns_in_one_download(xp):
    figure = pytest.importorskip("matplotlib.figure")
    axes, x = figure.Figure().subplots(), xp.reshape(xp.arange(40.0), (20, 2))
    with xpdispatch.profile() as counts:
        medians = axes.boxplot(x)["medians"]
        heights = axes.hist(x[:, 0], bins=2)[0]
    assert [line.get_ydata()[0] for line in medians] == [19, 20]
    assert (heights.tolist(), counts.downloads) == ([10, 10], 2)


def test_pytorch_is_refused_before_it_can_end_the_process(run_python):
    pytest.importorskip("torch")
    run_python("""
        import pytest, torch, xpdispatch.opencl as xp

        x = xp.ones(3)
        for convert in (torch.tensor, torch.asarray, torch.as_tensor, torch.from_dlpack):
            for options in ({}, {"device": "cpu"}):
                with pytest.raises(BufferError, match="from_numpy"):
                    convert(x, **options)
        assert torch.from_numpy(x.to_numpy()).tolist() == [1, 1, 1]
    """)


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_numpys_shuffle_loses_no_row(xp, make):
    host = np.arange(12).reshape(6, 2)
    x, rng = xp.asarray(host), make(0)
    with pytest.raises(TypeError, match=r"^shuffle: .*permutation"):
        rng.shuffle(x)
    assert x.tolist() == host.tolist()
    x[0] = x[1]  # Ordinary code beside the call is not taken for it.
    x[...] = x[rng.permutation(len(x))]
    rng.shuffle(x[:, 0])
    assert sorted(x[:, 0].tolist()) == [2, 2, 4, 6, 8, 10]

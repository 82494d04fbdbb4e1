"""NumPy's functions are routed by their signatures, which older versions do not all give."""

import inspect
from operator import attrgetter

import numpy as np
import pytest

from xpdispatch.backends.opencl.interop.signatures import WRITTEN_IN_C, numpy_signature
from xpdispatch.ops.composites.translations import TRANSLATIONS
from xpdispatch.plugin import OPS


def test_each_function_that_a_device_computes_has_a_signature():
    ops = [name for name in OPS if hasattr(np, name) and name != "from_dlpack"]  # Never dispatched.
    functions = [attrgetter(name)(np) for name in (*TRANSLATIONS, *ops)]
    functions = [function for function in functions if not isinstance(function, np.ufunc)]
    assert [f for f in functions if not numpy_signature(f).parameters] == []


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="NumPy gives none")
def test_the_stand_ins_have_numpys_parameters():
    for function, stand_in in WRITTEN_IN_C.items():
        ours = list(inspect.signature(stand_in).parameters.values())
        assert ours == list(inspect.signature(function).parameters.values())[: len(ours)]

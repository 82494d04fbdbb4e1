"""array-api-extra's functions take our namespaces as `xp=`."""

import array_api_extra as xpx
import numpy as np
import pytest

import xpdispatch

MATRIX = np.float32([[3, -1, np.nan], [0.5, 2, 7]])
LABELS = np.array([2, 0, 1, 2])

CALLS = {
    "angle": (MATRIX[1] + 1j,),
    "apply_where": (MATRIX > 0, MATRIX, lambda x: x * 2, lambda x: -x),
    "argpartition": (MATRIX[1], 1),
    "atleast_nd": (LABELS, {"ndim": 3}),
    "broadcast_shapes": ((2, 1), (3,)),
    "cov": (np.nan_to_num(MATRIX),),
    "create_diagonal": (LABELS, {"offset": 1}),
    "default_dtype": (),
    "deg2rad": (MATRIX,),
    "diag_indices": (3,),
    "expand_dims": (LABELS, {"axis": (0, 2)}),
    "isclose": (MATRIX, MATRIX[1]),
    "isin": (LABELS, LABELS[:2]),
    "kron": (MATRIX, MATRIX),
    "lazy_apply": (lambda x: x + 1, MATRIX),
    "nan_to_num": (MATRIX,),
    **dict.fromkeys(("nanmax", "nanmean", "nanmin", "nansum"), (MATRIX, {"axis": 1})),
    "nunique": (LABELS,),
    "one_hot": (LABELS, 3),
    "pad": (MATRIX, (1, 2)),
    "partition": (MATRIX[1], 1),
    "rad2deg": (MATRIX,),
    "searchsorted": (MATRIX[1], MATRIX[0]),
    "setdiff1d": (LABELS, LABELS[:1]),
    "sinc": (MATRIX,),
    **dict.fromkeys(("tril_indices", "triu_indices"), (3,)),
    "union1d": (LABELS, LABELS + 2),
    "unravel_index": (LABELS, (2, 2)),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("backend", ["numpy", "opencl"])
@pytest.mark.parametrize("name", sorted(CALLS.keys() & set(xpx.__all__)))
def test_gives_numpys_result(xp, backend, name):
    def call(arguments, namespace):
        has_options = arguments and isinstance(arguments[-1], dict)
        *args, kwargs = arguments if has_options else (*arguments, {})
        return getattr(xpx, name)(*args, **kwargs, xp=namespace)

    ours = xpdispatch.get_namespace(xpdispatch.to_device(MATRIX, backend))
    got, want = call(xpdispatch.to_device(CALLS[name], backend), ours), call(CALLS[name], np)
    if isinstance(want, type | np.dtype):
        assert got == want
    else:
        got = xpdispatch.to_device(got, "numpy")
        np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-7, strict=True)


def test_at_updates_an_ndarray():
    x = np.zeros(3)
    assert xpx.at(x, 1).add(2, copy=True, xp=xpdispatch.get_namespace(x)).tolist() == [0, 2, 0]

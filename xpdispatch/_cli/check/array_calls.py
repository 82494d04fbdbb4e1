"""Calls of NumPy's functions that make, rearrange, index and describe arrays."""

from __future__ import annotations

import io
import tempfile
from typing import Any

import numpy as np

from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import calls


def _matrix(f: Any, a: Inputs) -> Any:
    return f(a("mn"))


def _pair(f: Any, a: Inputs) -> Any:
    return f(a("mn"), a("mn"))


def _listed(f: Any, a: Inputs) -> Any:
    return f([a("mn"), a("mn")])


def _device(a: Inputs) -> Any:
    return a.xp.__array_namespace_info__().default_device()


def _into_out(*arguments: Any) -> Any:
    """Return a call whose result goes to `out`. An argument that is a function makes an array."""

    def call(f: Any, a: Inputs) -> Any:
        given = [each(a) if callable(each) else each for each in arguments]
        out = a.xp.zeros_like(f(*given))
        return f(*given, out=out) is out, out

    return call


def _in_place(write: Any, axes: str = "mh") -> Any:
    """Return a call that writes to a copy of a matrix, and gives that."""

    def call(f: Any, a: Inputs) -> Any:
        write(f, a, x := a.xp.array(a(axes)))
        return x

    return call


# Creation

calls("array", "f", _matrix, ndmin=3, order="F", copy=True, subok=False)
calls("array", "f", lambda f, a: f([a("n"), a("n")], dtype=a.xp.float32, like=a("3")))
calls("asanyarray copy", "f", _matrix, order="F")
calls("asanyarray", "f", lambda f, a: f([1, 2], dtype=a.dtype, device=_device(a)), copy=True)
calls("ascontiguousarray asfortranarray", "f", _matrix)
calls("ascontiguousarray asfortranarray", "f", lambda f, a: f(2, dtype=a.dtype, like=a("3")))
calls("identity", "f", lambda f, a: f(a.size("m"), dtype=a.dtype, like=a("3")))
calls("tri", "f", lambda f, a: f(a.size("m"), dtype=a.dtype, like=a("3")), M=12, k=-1)
calls("diag diagflat", "f", lambda f, a: f(a("m")), k=-2)
calls("diag", "f", _matrix, k=2)
calls("indices", "f", lambda f, a: f(a.shape("mh"), dtype=a.dtype), sparse=True)
calls("fromfunction", "f", lambda f, a: f(lambda i, j: 2 * i - j, (3, 4), dtype=a.dtype))
calls("frombuffer", "f", lambda f, a: f(b"\x40" * 64, dtype=a.dtype), count=3, offset=8)
calls("fromiter", "f", lambda f, a: f(iter(range(9)), a.dtype), count=3)

# Views

calls("atleast_1d atleast_2d atleast_3d fliplr flipud", "f", _matrix)
calls("atleast_1d atleast_2d atleast_3d", "f", lambda f, a: f(a(""), a("n")))
calls("ravel", "f", _matrix, order="F")
calls("swapaxes", "f", lambda f, a: f(a("m3h"), 0, -1))
calls("rollaxis", "f", lambda f, a: f(a("m3h"), 1), start=3)
calls("rot90", "f", lambda f, a: f(a("m3h")), k=3, axes=(2, 0))
calls("diagonal", "f", lambda f, a: f(a("m3h")), offset=1, axis1=2, axis2=0)
calls("array_split", "f", lambda f, a: f(a("mh"), 4), axis=1)
calls("split", "f", lambda f, a: f(a("m3"), 3), axis=1)
calls("hsplit vsplit dsplit", "f", lambda f, a: f(a("mch"), [1, 3]))
calls("trim_zeros", "f", lambda f, a: f(a.xp.pad(a("m"), 2)), trim="b")
calls("lib.stride_tricks.sliding_window_view", "f", lambda f, a: f(a("kh"), (2, 3)), axis=(1, 1))

# Joins

calls("concatenate", "f", _listed, axis=1, casting="safe")
calls("concatenate", "f", _into_out(lambda a: [a("n"), a("m")]))
calls("concatenate hstack vstack", "f", lambda f, a: f([a("n"), a("n")], dtype=a.xp.float32))
calls("hstack vstack", "f", _listed, casting="no")
calls("dstack column_stack", "f", _listed)
calls("block", "f", lambda f, a: f([[a("mh"), a("m3")], [a("3h"), a("33")]]))
calls("append", "f", _pair, axis=1)
calls("insert", "f", lambda f, a: f(a("mh"), 0, 7), axis=1)
calls("insert", "f", lambda f, a: f(a("mh"), a.indices("h"), a("h")), axis=1)
calls("delete", "f", lambda f, a: f(a("kh"), 2), axis=1)
calls("delete", "f", lambda f, a: f(a("mh"), a.indices("3")), axis=1)
calls("resize", "f", lambda f, a: f(a("mh"), (20, 30)))

# Indices, selection and writes

calls("argwhere flatnonzero", "f", lambda f, a: f(a.with_zeros("mn")))
calls("ix_", "b", lambda f, a: f(a.indices("m"), a("h")))
calls("diag_indices", "b", lambda f, a: f(5), ndim=3)
calls("diag_indices_from", "b", lambda f, a: f(a("mm")))
calls("tril_indices triu_indices", "b", lambda f, a: f(5), k=1, m=7)
calls("tril_indices_from triu_indices_from", "b", lambda f, a: f(a("mh")), k=-1)
calls("mask_indices", "b", lambda f, a: f(5, a.xp.triu), k=1)
calls("unravel_index", "b", lambda f, a: f(a.indices("mh"), (2, 3)), order="F")
calls(
    "ravel_multi_index",
    "b",
    lambda f, a: f((a.indices("mh"), a.indices("h")), (4, 5)),
    mode=("clip", "wrap"),
    order="F",
)
calls("compress", "f", lambda f, a: f(a.mask("m"), a("mh")), axis=0)
calls("compress", "f", _into_out(lambda a: a.mask("m"), lambda a: a("m")))
calls("extract", "f", lambda f, a: f(a.mask("mn"), a("mn")))
calls("choose", "f", lambda f, a: f(a.indices("mn"), [a("n") for _ in range(4)]), mode="wrap")
calls("choose", "f", _into_out(lambda a: a.indices("n"), lambda a: a("cn")))
calls("select", "f", lambda f, a: f([a.mask("mn"), a.mask("n")], [a("n"), a("mn")]), default=7)
calls("packbits", "b", _matrix, axis=0, bitorder="little")
calls("unpackbits", "b", lambda f, a: f(a.xp.packbits(a("kh"))), axis=0, count=9, bitorder="little")
calls("copyto", "f", _in_place(lambda f, a, x: f(x, a("h"), where=a.mask("mh"))), casting="no")
calls("put", "f", _in_place(lambda f, a, x: f(x, a.indices("m") % a.size("h"), 7)), mode="clip")
calls("place putmask", "f", _in_place(lambda f, a, x: f(x, a.mask("mh"), a("k"))))
calls("put_along_axis", "f", _in_place(lambda f, a, x: f(x, a.indices("m1"), a("m1"), 1)))
calls("fill_diagonal", "f", _in_place(lambda f, a, x: f(x, a("3")), "hm"), wrap=True)

# Sets and order

calls("unique", "f", _matrix, return_index=True, return_inverse=True, return_counts=True)
calls("unique", "f", lambda f, a: f(a.with_nans("n")), equal_nan=False)
calls("unique", "b", lambda f, a: f(a("3k"), True, True, True, axis=1))
calls("union1d intersect1d setdiff1d setxor1d", "f", lambda f, a: f(a("m3"), a("h")))
calls("intersect1d", "f", lambda f, a: f(a("k"), a("h"), return_indices=True))
calls(
    "intersect1d setdiff1d setxor1d",
    "f",
    lambda f, a: f(a.xp.unique(a("k")), a.xp.unique(a("h")), assume_unique=True),
)
calls("lexsort", "f", _listed, axis=0)
calls("sort_complex", "c", _matrix)

# Other names for ops, and questions

calls("amax amin", "f", lambda f, a: f(a("kn")), axis=1, keepdims=True)
calls("around", "f", _matrix, decimals=1)
calls("amax amin around", "f", _into_out(lambda a: a("n")))
calls("shape ndim iscomplexobj isrealobj isscalar", "fc", _matrix)
calls("size", "f", _matrix, axis=1)
calls("issubdtype", "fc", lambda f, a: (f(a.dtype, a.xp.floating), f(a.dtype, a.xp.float32)))
calls("promote_types", "if", lambda f, a: f(a.dtype, a.xp.int16) == a.dtype)
calls("array_equal", "f", lambda f, a: f(x := a.with_nans("mn"), x), equal_nan=True)
calls("array_equiv", "f", lambda f, a: (f(x := a("n"), x[None, ...]), f(x, a("h"))))
calls("shares_memory may_share_memory", "f", _pair, max_work=-1)

# Callbacks, files and printing

calls("apply_along_axis", "f", lambda f, a: f(lambda x, k=0: x[k:, None] * x, 0, a("c3")), k=1)
calls("apply_over_axes", "f", lambda f, a: f(lambda x, i: a.xp.sum(x, axis=i), a("m3h"), (0, 2)))
calls("piecewise", "f", lambda f, a: f(x := a("mh"), [x < 0, x > 2], [a.xp.negative, 1, 7]))


def _written(f: Any, a: Inputs) -> Any:
    f(file := io.BytesIO(), a("m3"))
    return file.getvalue()


def _archived(f: Any, a: Inputs) -> Any:
    f(file := io.BytesIO(), x=a("m3"))
    return np.load(io.BytesIO(file.getvalue()))["x"].tolist()


def _loaded(f: Any, a: Inputs) -> Any:
    np.save(file := io.BytesIO(), np.arange(3, dtype=a.dtype_name))
    return f(io.BytesIO(file.getvalue()))


def _read_raw(f: Any, a: Inputs) -> Any:
    with tempfile.TemporaryFile() as file:
        np.arange(3, dtype=a.dtype_name).tofile(file)
        file.seek(0)
        return f(file, dtype=a.dtype)


calls("save", "f", lambda f, a: np.load(io.BytesIO(_written(f, a))).tolist())
calls("savetxt", "f", _written)
calls("savez savez_compressed", "f", _archived)
calls("load", "f", _loaded)
calls("loadtxt", "f", lambda f, a: f(["1 2", "3 4"], dtype=a.dtype), skiprows=1)
calls("fromfile", "f", _read_raw, count=2)
calls("array_repr array_str", "f", lambda f, a: f(a("3")), precision=2)

import numpy as np
import pytest

import xpdispatch

SOURCE = """
kernel void axpy(float a, global const float *x, global float *y) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void reverse(global const float *x, global float *y, unsigned int n) {
    y[get_global_id(0)] = x[n - 1 - get_global_id(0)];
}
kernel void both(global float *a, global float *b) {
    a[get_global_id(0)] += 1;
    b[get_global_id(0)] += 10;
}
kernel void transpose(constant float *x, global float *y, local float *tile, float2 shift) {
    int i = get_local_id(0), j = get_local_id(1), at = get_group_id(0) * 16 + i * 4 + j;
    tile[j * 4 + i] = x[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[at] = tile[i * 4 + j] + shift.y;
}
"""
X = np.arange(32, dtype="float32")


def test_it_runs_in_order_with_pending_work(xp, same):
    x, y = xp.asarray(X) + 1, xp.zeros(32, dtype=xp.float32)
    y[3] = 100
    earlier = y * 2
    with xpdispatch.profile() as counts:
        xp.kernel(SOURCE, "axpy")(2, x, y, global_size=32)
    x[...] = 0
    same(y, 2 * (X + 1) + np.float32(100) * (X == 3))
    same(earlier, np.float32(200) * (X == 3))
    assert counts.downloads == counts.uploads == 0
    assert "axpy" in str(counts)


def test_views_are_seen_in_c_order_and_written_through(xp, same):
    host = X.reshape(4, 8).copy()
    x = xp.asarray(host)
    xp.kernel(SOURCE, "axpy")(np.float64(0.5), x.T[:2], x[::-1, 4::2], global_size=8)
    host[::-1, 4::2] += 0.5 * host.T[:2].reshape(4, 2)
    same(x, host)


@pytest.mark.parametrize("is_exported", [False, True])
def test_an_input_keeps_its_elements_while_an_output_overwrites_them(xp, same, is_exported):
    x = xp.asarray(X)
    shared = xp.to_pyopencl(x) if is_exported else None
    xp.kernel(SOURCE, "reverse")(x, x, 32, global_size=32)
    same(x, X[::-1])
    assert shared is None or (shared.get() == X[::-1]).all()


def test_two_outputs_in_one_buffer(xp, same):
    both, x = xp.kernel(SOURCE, "both"), xp.asarray(X)
    kept = x.copy()
    both(x, x, global_size=32)
    both(x[:16], x[16:], global_size=16)
    same(x, X + np.float32([12] * 16 + [21] * 16))
    same(kept, X)


def test_outputs_that_would_overwrite_each_other_are_refused(xp, same):
    both, x = xp.kernel(SOURCE, "both"), xp.asarray(X)
    with pytest.raises(ValueError, match="both: a and b are views that may overlap"):
        both(x, x[16:], global_size=16)
    both(x[::2], x[1::2], global_size=16)
    same(x, X + np.float32([1, 10] * 16))


def test_local_memory_vectors_and_ndarrays(xp, same):
    y = xp.empty((2, 4, 4), dtype=xp.float32)
    transpose = xp.kernel(SOURCE, "transpose")
    transpose(X, y, 64, np.float32([1, 2]), global_size=(8, 4), local_size=(4, 4))
    same(y, X.reshape(2, 4, 4).mT + 2)


def test_a_program_is_built_once_and_an_empty_range_launches_nothing(xp):
    e = xp.empty(0, dtype=xp.float32)
    xp.kernel(SOURCE, "both")(e, e, global_size=0)
    with xpdispatch.profile() as counts:
        xp.kernel(SOURCE, "axpy")(1, e, e, global_size=0)
    assert counts.builds == counts.launches == 0


def test_outputs_inherit_deferred_errors(xp):
    bad, y = xp.asarray(X)[xp.asarray([40])], xp.zeros(1, dtype=xp.float32)
    xp.kernel(SOURCE, "both")(y, bad, global_size=1)
    with pytest.raises(IndexError):
        np.asarray(y)


def test_a_compile_error_shows_the_users_lines(xp):
    broken = xp.kernel("kernel void f(global int *x) {\n\n    x[0] = missing;\n}", "f")
    with pytest.raises(RuntimeError, match=r"(?s)^f: .*source:3:.*missing") as caught:
        broken(xp.zeros(1, dtype=xp.int32), global_size=1)
    assert "3 |     x[0] = missing;" in str(caught.value)


def test_bad_input(xp):
    x = xp.asarray(X)
    with pytest.raises(ValueError, match="kernel: name"):
        xp.kernel(SOURCE, "axpy()")
    for name, args, sizes, error, text in [
        ("absent", (x,), {}, ValueError, "no kernel 'absent'.*axpy"),
        ("axpy", (x, x), {}, TypeError, r"\(a, x, y\)"),
        ("axpy", (1, x > 0, x), {}, TypeError, "x points to float.*bool"),
        ("axpy", (1, x, X), {}, TypeError, "y is a pointer"),
        ("axpy", (x, x, x), {}, TypeError, "a takes one float32"),
        ("axpy", (1, x, xp.broadcast_to(x[0], 32)), {}, ValueError, "y is not const"),
        ("reverse", (x, x, 1.5), {}, TypeError, "n takes one uint32"),
        ("reverse", (x, x, -1), {}, OverflowError, "cannot hold -1"),
        ("transpose", (x, x, 64, 1.0), {}, TypeError, "shift is a float2"),
        ("transpose", (x, x, 2**40, X[:2]), {}, ValueError, "local memory"),
        ("both", (x, x), {"local_size": 5}, ValueError, "must divide"),
        ("both", (x, x), {"global_size": -1}, ValueError, "global_size"),
    ]:
        with pytest.raises(error, match=text):
            xp.kernel(SOURCE, name)(*args, **{"global_size": 32} | sizes)

"""A write copies nothing that it need not, and overwrites nothing that can still be read."""

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.graph import ownership

SIZE = 1 << 19


def test_this_interpreter_counts_references_exactly():
    assert ownership._IS_TRUSTED
    assert not ownership._is_exact(lambda _: 2)


def test_all_is_copied_where_counts_cannot_be_trusted(xp, run_python):
    run_python(
        """
        import sys, numpy as np
        sys.getrefcount = lambda _: 1
        import xpdispatch.opencl as xp
        x = xp.asarray(np.zeros(1 << 19, np.int32))
        old, part = x.copy(), x[:3] + 5
        x[1] = 2
        x += 1
        assert (x[:3].tolist(), old[:3].tolist(), part.tolist()) == ([1, 3, 1], [0] * 3, [5] * 3)
        """
    )


def test_an_update_takes_the_buffer_of_the_old_value(xp, schedule, tier, growth):
    x = xp.asarray(np.ones(SIZE, np.float32))
    x += 1
    assert growth(lambda: xpdispatch.evaluate(x)) < x.nbytes // 8
    assert np.all(np.asarray(x) == 2)


@pytest.mark.parametrize("reader", ["x.copy()", "x * 1", "x[::-1] + 0", "xp.concat([x, x])[:SIZE]"])
def test_but_not_from_under_a_reader(xp, reader):
    x = xp.asarray(np.ones(SIZE, np.float32))
    old = eval(reader, {"x": x, "xp": xp, "SIZE": SIZE})
    x += 1
    assert np.all(np.asarray(x) == 2) and np.all(np.asarray(old) == 1)


@pytest.mark.parametrize("update", ["x + x[::-1]", "x + xp.roll(x, 1)", "x - x[7]", "x[order] + 1"])
def test_nor_while_other_elements_are_read(xp, schedule, update):
    host, order = np.arange(SIZE, dtype=np.int32), np.arange(SIZE)[::-1].copy()
    x = eval(update, {"x": xp.asarray(host), "xp": xp, "order": xp.asarray(order)})
    want = eval(update, {"x": host, "xp": np, "order": order})
    np.testing.assert_array_equal(np.asarray(x), want)


@pytest.mark.parametrize("use", ["table[i]", "xp.take(table * 2, i)", "2**i", "xp.concat([i + 1])"])
def test_nor_from_an_array_that_the_program_holds(xp, use):
    host = np.arange(SIZE) % 10
    table, i = xp.asarray(np.arange(10) * 100), xp.asarray(host)
    xpdispatch.evaluate(eval(use, {"xp": xp, "table": table, "i": i}))
    np.testing.assert_array_equal(np.asarray(i), host)


def test_an_update_of_an_array_that_fills_most_of_the_device(xp, run_python):
    run_python(
        """
        import numpy as np, xpdispatch.opencl as xp
        a = xp.asarray(np.ones(3 << 20, np.float32))
        a += 1
        a[1:] *= 2
        assert np.asarray(a)[:2].tolist() == [2, 4]
        """,
        XPDISPATCH_OPENCL_MEMORY_LIMIT="16MiB",
    )


@pytest.mark.parametrize("reader", ["y.mean()", "(y * 2)[3, 4]", "y[rows].sum()", "y[0] @ y.T"])
@pytest.mark.parametrize("write", ["y[i] = i", "y[rows] = i", "y[i, 0] = i"])
def test_a_small_reader_keeps_no_copy_of_the_array(xp, growth, reader, write):
    def program(xp):
        scope = {"y": xp.asarray(np.zeros((50, 2048), np.float32)), "rows": xp.asarray([1, 3])}
        for scope["i"] in range(20):
            exec(write, scope)
            results.append(eval(reader, scope))

    results = []
    assert growth(lambda: program(xp)) < 4 * 50 * 2048 * 4
    program(np)
    for got, want in zip(results[:20], results[20:], strict=True):
        np.testing.assert_allclose(np.asarray(got), want, rtol=1e-5)


def test_probes_of_a_time_loop_do_not_fill_the_device(xp, run_python):
    program = """
        import xpdispatch.opencl as xp
        u, probes = xp.arange(2**18, dtype=xp.int32), []
        for _ in range(100):
            u[1:] = u[:-1] + 2
            probes.append(u[200])
        assert xp.stack(probes).tolist() == list(range(201, 301))
        """
    run_python(program, XPDISPATCH_OPENCL_MEMORY_LIMIT="32MiB")

"""llvmpipe cuts long loops short. That must be an error, and never a wrong value."""

import numpy as np
import pytest

from xpdispatch.backends.opencl.runtime import get_context


@pytest.fixture(autouse=True)
def only_llvmpipe():
    if not get_context(None).hardware.limits_loops:
        pytest.skip("only llvmpipe limits loops; `pytest --rusticl` runs this")


@pytest.mark.parametrize(
    ("function", "reference", "shapes"),
    [
        (lambda m, x: m.linalg.eigvalsh(x), np.linalg.eigvalsh, [(160, 160), (40, 40)]),
        (lambda m, x: m.nn.avg_pool(x, x.shape[2:]), np.mean, [(1, 1, 500, 500), (1, 1, 99, 99)]),
    ],
    ids=["eigh", "pooling"],
)
def test_long_loops_give_the_right_value_or_an_error(xp, function, reference, shapes):
    for shape in shapes:
        host = np.random.default_rng(0).random(shape, np.float32)
        try:
            got = np.asarray(function(xp, xp.asarray(host)))
        except RuntimeError as error:
            assert "65,535 turns" in str(error) and shape == shapes[0]
        else:
            np.testing.assert_allclose(got, reference(host), rtol=1e-4, atol=1e-4)


def test_the_schedule_of_long_loops_is_refused(xp, monkeypatch):
    x = xp.asarray(np.float32([2, 1]))
    with monkeypatch.context() as patch:
        patch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "cpu")
        with pytest.raises(RuntimeError, match="sort: XPDISPATCH_OPENCL_SCHEDULE is cpu"):
            xp.sort(x)
    np.testing.assert_array_equal(xp.sort(x), [1, 2])


COUNT = """/* See https://example.org { */ kernel void count(global uint *x, int turns) {
    for (int i = 0; i < turns; i++) x[0] = x[0] * 3 + 1;
}"""


def test_a_users_kernel_runs_all_its_turns_or_raises(xp):
    count, x = xp.kernel(COUNT, "count"), xp.zeros(1, dtype=xp.uint32)
    with pytest.raises(RuntimeError, match=r"count: .* 65,535 turns"):
        count(x, 10**6, global_size=1)
    x[0] = 0
    count(x, 1000, global_size=1)
    assert int(x[0]) == (3**1000 - 1) // 2 % 2**32


def test_a_users_kernel_that_cannot_be_watched_is_refused(xp):
    hidden = "#define HEAD kernel void f(global int *x)\n;HEAD { x[0] = 1; }"
    with pytest.raises(RuntimeError, match="cannot be added to 'f'"):
        xp.kernel(hidden, "f")(xp.zeros(1, dtype=xp.int32), global_size=1)

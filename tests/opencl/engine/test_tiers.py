"""Cold work needs few builds, and hot work earns its own kernel."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[3]

EXPRESSIONS = """
    import numpy, xpdispatch, xpdispatch.opencl
    from benchmarks.expressions import expressions
    with xpdispatch.profile() as profile, xpdispatch.fallback("error"):
        for x in expressions(xpdispatch.opencl):
            numpy.asarray(x)
    print(profile.builds, profile.launches)
"""


def test_500_expressions_need_few_builds_and_then_none(run_python, tmp_path):
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    variables = {"XPDISPATCH_CACHE_DIR": tmp_path / "cache", "PYTHONPATH": path}
    builds, launches = map(int, run_python(EXPRESSIONS, **variables).stdout.split())
    assert 0 < builds <= 40
    assert launches >= 500
    assert run_python(EXPRESSIONS, **variables).stdout.split()[0] == "0"


PROMOTION = """
    import numpy as np, xpdispatch, xpdispatch.opencl as xp

    def run(x, scale=3):
        with xpdispatch.profile() as profile:
            assert (np.asarray(x * scale + 1) == scale + 1).all()
        print("generic" if "(generic)" in str(profile) else "own", profile.builds)

    small, large = xp.asarray(np.ones(20_000, "int32")), xp.asarray(np.ones(2**25, "int8"))
"""


def test_promotion_by_repeats_by_size_and_by_the_disk_cache(run_python, tmp_path):
    cache = {"XPDISPATCH_CACHE_DIR": tmp_path / "cache", "XPDISPATCH_OPENCL_TIER": None}
    first = run_python(
        PROMOTION
        + """
    (xp.asarray([1]) + 1).item()  # A step, which builds the interpreter.
    run(large)
    run(small)
    for i in range(5000):
        xpdispatch.evaluate(small * i + 1)
    run(small)
    """,
        **cache,
    )
    assert first.stdout.splitlines() == ["own 1", "generic 0", "own 0"]
    assert run_python(PROMOTION + "    run(small, 5)", **cache).stdout == "own 0\n"


def test_a_few_kernels_put_off_the_interpreter_and_a_larger_one_serves(run_python, tmp_path):
    program = """
    import numpy as np, xpdispatch, xpdispatch.opencl as xp
    from xpdispatch.backends.opencl.engine.tiers import EARLY_BUILDS

    EARLY_BUILDS.update(cpu=2, gpu=2)
    host = np.linspace(1, 2, 20_000, dtype="float32")
    x = xp.asarray(host)
    for name in "square sqrt exp log negative".split():
        with xpdispatch.profile() as profile:
            np.testing.assert_allclose(getattr(xp, name)(x).get(), getattr(np, name)(host), 1e-6)
        print("generic" if "(generic)" in str(profile) else "own", profile.builds)
    with xpdispatch.profile() as profile:
        assert float(x[0] + 1) == 2
    print("step", profile.builds)
    """
    cache = {"XPDISPATCH_CACHE_DIR": tmp_path / "cache", "XPDISPATCH_OPENCL_TIER": None}
    first, second = (run_python(program, **cache).stdout.splitlines() for _ in range(2))
    assert first == ["own 1"] * 2 + ["generic 1", "generic 0", "generic 0", "step 0"]
    assert second == ["own 0"] * 2 + ["generic 0"] * 3 + ["step 0"]


def test_every_part_of_repeated_work_has_its_own_kernel_by_the_fourth_run(run_python, tmp_path):
    program = """
    import numpy as np, xpdispatch, xpdispatch.opencl as xp

    (xp.asarray([1]) + 1).item()  # A step, which builds the interpreter.
    x = xp.asarray(np.ones(250_000, "float32"))
    for _ in range(4):
        with xpdispatch.profile() as profile:
            y = x
            for _ in range(100):
                y = y * 0.5 + x
            assert not np.asarray(y - xp.mean(y)).any()
        print("(generic)" in str(profile))
    """
    cache = {"XPDISPATCH_CACHE_DIR": tmp_path / "cache", "XPDISPATCH_OPENCL_TIER": None}
    runs = run_python(program, **cache).stdout.split()
    assert (runs[0], runs[-1]) == ("True", "False")

"""The kernels avoid what PoCL accepts but other drivers refuse, and all meet Oclgrind."""

import ast
from pathlib import Path
from types import SimpleNamespace

import xpdispatch.backends.opencl
from tests.opencl.families import FAMILIES, UNRUN, plan
from tests.opencl.small_gpu import gpu_templates, unreached


def test_no_variadic_macros():
    # OpenCL C 1.2 has none, and NVIDIA's compiler holds to that.
    folder = Path(xpdispatch.backends.opencl.__file__).parent
    sources = [*folder.rglob("*.cl"), *folder.rglob("*.py")]
    assert sources
    assert not [path.name for path in sources if "__VA_ARGS__" in path.read_text()]


def test_some_test_runs_each_file_of_the_gpu_schedule_under_oclgrind():
    named = set()
    for path in Path(__file__).parents[1].rglob("test_*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "under_oclgrind":
                named.update(*(gpu_templates(ast.literal_eval(arg)) for arg in node.args[1:]))
    assert named
    assert not sorted(path.name for path in gpu_templates() - named)


def test_the_sample_of_families_reaches_every_kernel():
    launched = set()

    def kernel(name, *parts, **_):
        return SimpleNamespace(name=name, launch=lambda *_: launched.add((name, "".join(parts))))

    gpu = {"schedule": "gpu", "ptx": 0, "max_work_group": 256, "local_memory": 32 << 10}
    for family in FAMILIES | UNRUN:
        plan(family, gpu | {"fp64": True}, kernel)
    assert unreached(["*"], launched) == [
        "nonzero_gpu.cl: list_true",  # A plan reads back a count of zero.
        "householder.cl: combine",  # A GPU has tiles for such matrices.
    ]


def test_a_kernel_that_is_not_launched_is_noticed():
    (path,) = gpu_templates("nonzero_gpu")
    launched = {("count_true", path.read_text()), ("list_true", "another file")}
    assert unreached(["nonzero*", "order"], launched) == ["nonzero_gpu.cl: list_true", "order.cl"]

"""Real drivers that are absent, broken or more than one, each in a process of its own."""

import os
import sys
from pathlib import Path

import pytest

from xpdispatch.backends.opencl.runtime import advice, discovery


@pytest.fixture
def run_with_pocl(run_runtime):
    """Run a program that has the usable devices of PoCL as `pocl`, whichever is the default."""
    if not any(hardware.is_pocl for hardware in discovery.listed_hardware()):
        pytest.skip("PoCL is not installed")
    prelude = """
        from xpdispatch.backends.opencl.runtime.discovery import listed_hardware
        pocl = [d for d in list_devices() if listed_hardware()[int(d.id)].is_pocl]
    """
    return lambda text, **options: run_runtime(prelude + text, XPDISPATCH_DEVICE=None, **options)


def test_with_no_driver_numpy_works_and_opencl_gives_the_install_command(run_runtime, tmp_path):
    program = """
        x = np.arange(3)
        print(*xpdispatch.devices(), xpdispatch.get_namespace(x).sum(x))
        xp.zeros(1)
    """
    result = run_runtime(program, status=1, OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES=None)
    assert result.stdout.startswith("numpy ") and result.stdout.endswith(" 3\n")
    assert "opencl" not in result.stdout
    assert "no usable OpenCL device" in result.stderr and advice.driver_advice() in result.stderr


def test_a_device_that_cannot_build_is_passed_over(run_with_pocl, tmp_path):
    program = """
        assert not pocl
        if list_devices():
            assert xp.asarray([1]).device == list_devices()[0]
        xp.asarray([1], device=f"opencl:{[h.is_pocl for h in listed_hardware()].index(True)}")
    """
    broken = {"POCL_EXTRA_BUILD_FLAGS": "-Dkernel=1", "XPDISPATCH_CACHE_DIR": tmp_path}
    result = run_with_pocl(program, status=1, RUSTICL_ENABLE="llvmpipe", LP_CL=1, **broken)
    assert "is unusable: it cannot build a kernel" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's threads are pinned")
@pytest.mark.parametrize("case", ["one for each core", "fewer", "left free"])
def test_pocls_workers_are_pinned_only_if_each_core_gets_one(run_runtime, tmp_path, case):
    drivers = sorted(Path("/etc/OpenCL/vendors").glob("pocl*.icd"))
    cores = sorted(os.sched_getaffinity(0))[-2:]
    if not drivers or len(cores) < 2:
        pytest.skip("needs the system's PoCL and two cores")
    (tmp_path / "pocl.icd").write_text(drivers[0].read_text())
    program = f"""
        import os

        os.sched_setaffinity(0, {cores})
        triple(get_context(None))
        threads = [*map(int, os.listdir("/proc/self/task"))]
        pinned = [thread for thread in threads if len(os.sched_getaffinity(thread)) == 1]
        assert pinned == [each for each in threads if os.sched_getscheduler(each) == os.SCHED_BATCH]
        print(sorted({{min(os.sched_getaffinity(thread)) for thread in pinned}}))
    """
    workers = 1 if case == "fewer" else 2
    result = run_runtime(
        program,
        OCL_ICD_VENDORS=tmp_path,
        OCL_ICD_FILENAMES=None,
        XPDISPATCH_DEVICE=None,
        POCL_MAX_PTHREAD_COUNT=workers,
        POCL_CPU_MAX_CU_COUNT=workers,
        POCL_AFFINITY=0 if case == "left free" else None,
    )
    assert result.stdout == f"{cores if case == 'one for each core' else []}\n"


def test_a_failed_build_names_the_op_and_loses_nothing(run_runtime, tmp_path):
    program = """
        x = xp.asarray([1, 2], dtype=xp.int32)
        y, compiler = xp.bitwise_xor(x, 3), x._context.compiler
        options = compiler._options
        compiler._options += " -Dget_global_id=missing -Dget_group_id=missing"
        try:
            y.tolist()
        except RuntimeError as error:
            print(error)
        compiler._options = options
        assert y.tolist() == [2, 1]
    """
    for tier in ("generic", "specialised"):
        said = run_runtime(program, XPDISPATCH_OPENCL_TIER=tier).stdout
        assert said.startswith("bitwise_xor") and " on opencl:" in said and "saved as" in said


def test_two_devices_with_transfers_between_them(run_with_pocl):
    program = """
        import os, pickle
        import pytest

        first, second = list_devices()[0], pocl[-1]
        values = np.arange(12, dtype="i4").reshape(3, 4)
        x = xp.asarray(values)
        assert x.device == first != second

        moves = (xpdispatch.to_device, xp.Array.to_device, lambda x, d: xp.asarray(x, device=d))
        for move in moves:
            y = move((x + 1).T, second)
            back = move(y * 2, first)
            assert (y.device, back.device) == (second, first)
            assert np.array_equal(back, (values + 1).T * 2)
        here, there = x * 3, y * 3
        xpdispatch.evaluate(here, there)
        assert np.array_equal(there, np.asarray(here).T + 3)
        with pytest.raises(ValueError, match=r"add: the arrays are on opencl:.*to_device"):
            x + y.T

        before = xp.memory_info(first).in_use
        large = xp.empty(2**20, dtype=xp.int8, device=second)
        assert xp.memory_info(first).in_use == before < 2**20 <= xp.memory_info(second).in_use

        assert pickle.loads(pickle.dumps(y)).device == second
        if first.kind == "cpu":
            assert pickle.loads(pickle.dumps(y, 3).replace(b"cpu", b"gpu")).device == first

        # A choice may come after the first use.
        with xpdispatch.use_device(second):
            assert (xp.ones(1).device, (x + 1).device) == (second, first)
        os.environ["XPDISPATCH_DEVICE"] = str(second)
        assert xp.ones(1).device == pickle.loads(pickle.dumps(x)).device == second
    """
    run_with_pocl(program, POCL_DEVICES="pthread pthread")


def test_a_bad_choice_before_the_first_use_can_be_put_right(run_runtime):
    program = """
        import os
        try:
            xp.ones(1)
        except ValueError as error:
            print(error)
        os.environ["XPDISPATCH_DEVICE"] = str(last := list_devices()[-1])
        assert xp.asarray([1]).device == last
    """
    said = run_runtime(program, XPDISPATCH_DEVICE="opencl:99").stdout
    assert "XPDISPATCH_DEVICE: bad device 'opencl:99'" in said and "opencl:0 (" in said


LOCAL = """
kernel void hoard(global int *x, local int *more) {
    local int own[%d];
    own[x[0]] = more[x[0]] = x[1];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[2] = own[x[3]] + more[x[3]];
}
"""


def test_a_kernel_that_declares_too_much_local_memory_is_refused(open_context):
    context = open_context()
    # NVIDIA's compiler refuses it, and calls the memory shared.
    with pytest.raises(RuntimeError, match=r"(?s)^mine: .*(local memory|shared)"):
        context.kernel("hoard", LOCAL % (2 * context.traits.local_memory), label="mine")


def test_a_users_kernel_has_its_own_local_memory_counted_with_its_arguments(xp):
    x = xp.asarray([0, 4, 0, 0], dtype=xp.int32)
    size = x._context.traits.local_memory
    hoard = xp.kernel(LOCAL % (size // 8), "hoard")
    with pytest.raises(ValueError, match=rf"hoard: asks for \d+ bytes of local .* has {size}"):
        hoard(x, size * 3 // 4, global_size=1)
    hoard(x, 4, global_size=1)
    assert x.tolist() == [0, 4, 8, 0]


def test_a_users_kernel_may_have_the_devices_largest_group(xp):
    size = xp.zeros(1)._context.traits.max_work_group
    x = xp.zeros(size, dtype=xp.int32)
    source = "kernel void place(global int *x) { x[get_global_id(0)] = get_local_id(0); }"
    xp.kernel(source, "place")(x, global_size=size, local_size=size)
    assert x.tolist() == [*range(size)]

# Each target makes the virtual environment and installs what it needs. See docs/guide/install.md.

PYTHON ?= python3
VENV ?= .venv
BACKEND ?= opencl
ARGS ?=
SAMPLING ?= --max-examples 20 --derandomize
WITHOUT ?=

BIN := $(abspath $(VENV))/bin
PLUGINS := $(patsubst plugins/xpdispatch-%/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))
# These bring large libraries, and vkfft needs a compiler.
HEAVY := dask mlx torch vkfft
LIGHT := $(filter-out $(HEAVY),$(PLUGINS))
XFAILS := $(wildcard tests/conformance/$(BACKEND)-xfails.txt)

MINIMUMS_VENV := $(VENV)-minimums
MINIMUMS_PYTHON := $(abspath $(MINIMUMS_VENV))/bin/python
# Every op, and each place where we meet NumPy, pyopencl, pluggy or array-api-compat.
MINIMUMS_TESTS := tests/opencl/ops/test_every_op.py \
    tests/core/ops/test_decompositions.py tests/core/plugins/test_overrides.py \
    $(patsubst %,tests/core/test_%.py,dispatch numpy_backend) \
    $(patsubst %,tests/opencl/interop/test_%.py,custom_kernel dlpack numpy_calls) \
    $(patsubst %,tests/opencl/interop/test_%.py,order sharing signatures) \
    $(patsubst %,tests/opencl/runtime/test_%.py,launch staging) \
    tests/core/cli/test_command_line.py::test_doctor_runs_every_kernel_family_on_each_device

NEWEST := 3.15
NEWEST_PYTHON ?= $(abspath build/tools)/python$(NEWEST)/bin/python
NEWEST_VENV := $(VENV)-newest
# What rests on the interpreter's own workings: reference counts, bytecode, frames and signals.
NEWEST_TESTS := tests/core/test_dispatch.py tests/opencl/ops/test_every_op.py \
    tests/opencl/state tests/opencl/engine/test_laziness.py \
    $(patsubst %,tests/transforms/test_%.py,checks compile state) \
    "tests/opencl/test_random_programs.py::test_shared_launches_match_numpy[cpu-300]"

INTEL := $(abspath build/tools)/intel
INTEL_TESTS := tests/opencl/test_families.py tests/opencl/test_random_programs.py \
    tests/opencl/codegen/test_reductions.py $(patsubst %,tests/opencl/runtime/test_%.py,idioms launch)
# A hundred random programs for each tier are enough here, and the largest sums take too long.
INTEL_LEFT_OUT := simulated or long_mode or -100] or -200] or -400] or -500] or all_pairs or kept_between

.PHONY: help demo test plugins minimums newest rusticl intel offline lint bench conformance downstream

help:
	@echo "make demo    classify a photograph with ResNet-18, on NumPy and on OpenCL"
	@echo "make test    run the tests"
	@echo "make plugins install and test the heavy plugins [WITHOUT='$(HEAVY)']"
	@echo "make minimums"
	@echo "             run a short suite on the oldest version allowed of each dependency"
	@echo "make newest  run a short suite on Python $(NEWEST) [NEWEST_PYTHON=path]"
	@echo "make rusticl run the core tests on Mesa's rusticl, which has no double precision"
	@echo "make intel   run the core tests on Intel's runtime for CPUs, under both schedules"
	@echo "make offline compile a sample of the kernels for Intel's, AMD's and NVIDIA's GPUs"
	@echo "make lint    run ruff, mypy and import-linter"
	@echo "make bench   run the benchmarks"
	@echo "make conformance ARRAY_API_TESTS=path [BACKEND=opencl]"
	@echo "             run a checkout of data-apis/array-api-tests"
	@echo "make downstream ARRAY_API_EXTRA=path"
	@echo "             run the Array API tests of scikit-learn, SciPy and array-api-extra"
	@echo "ARGS='...' passes arguments to the program that a target runs."

demo: $(VENV)/.has-examples
	@"$(BIN)/python" tools/ensure_opencl.py
	"$(BIN)/python" examples/classify.py $(ARGS)

test: $(VENV)/.has-test $(LIGHT:%=$(VENV)/.plugin-%)
	@"$(BIN)/python" tools/ensure_opencl.py
	@"$(BIN)/python" tools/ensure_oclgrind.py
	"$(BIN)/python" -m pytest -n 2 --dist worksteal tests $(LIGHT:%=plugins/xpdispatch-%) $(ARGS)

plugins: $(VENV)/.has-test $(addprefix $(VENV)/.plugin-,$(filter-out $(WITHOUT),$(PLUGINS)))
	@"$(BIN)/python" tools/ensure_opencl.py
	"$(BIN)/python" -m pytest -n 2 --dist worksteal plugins \
	    $(patsubst %,--ignore=plugins/xpdispatch-%,$(LIGHT) $(WITHOUT)) $(ARGS)

minimums: $(MINIMUMS_VENV)/.pinned
	@"$(MINIMUMS_PYTHON)" tools/ensure_opencl.py
	"$(MINIMUMS_PYTHON)" -m pytest -n 2 --dist worksteal $(MINIMUMS_TESTS) $(ARGS)

newest: $(NEWEST_VENV)/.has-newest
	@"$(NEWEST_VENV)/bin/python" tools/ensure_opencl.py
	"$(NEWEST_VENV)/bin/python" -m pytest -n 2 --dist worksteal $(NEWEST_TESTS) $(ARGS)

rusticl: $(VENV)/.has-test
	@"$(BIN)/python" tools/ensure_rusticl.py
	"$(BIN)/python" -m pytest -n 2 --dist loadfile --rusticl tests/opencl $(ARGS)

intel: $(VENV)/.has-test
	@"$(BIN)/python" tools/ensure_intel.py "$(INTEL)"
	OCL_ICD_VENDORS="$(INTEL)/vendors" LD_LIBRARY_PATH="$(INTEL)/lib" XPDISPATCH_DEVICE=opencl \
	    "$(BIN)/python" -m pytest -n 2 --dist worksteal $(INTEL_TESTS) \
	    -k "not ($(INTEL_LEFT_OUT))" $(ARGS)

offline: $(VENV)/.has-test
	@"$(BIN)/python" tools/ensure_opencl.py
	@"$(BIN)/python" tools/ensure_compilers.py
	"$(BIN)/python" -m tools.offline $(ARGS)

lint: $(VENV)/.has-dev
	"$(BIN)/python" -m ruff check .
	"$(BIN)/python" -m ruff format --check .
	"$(BIN)/python" -m mypy
	"$(BIN)/lint-imports"

bench: $(VENV)/.has-examples
	@"$(BIN)/python" tools/ensure_opencl.py
	"$(BIN)/python" -m benchmarks $(ARGS)

conformance: export ARRAY_API_TESTS_MODULE = \
    exec('import xpdispatch; xp = xpdispatch.get_namespace(backend="$(BACKEND)")')
conformance: export XPDISPATCH_FALLBACK ?= $(if $(filter minimal,$(BACKEND)),error,warn)
conformance: export ARRAY_API_TESTS_VERSION = 2025.12
conformance: export SUITE = $(patsubst ~/%,$(HOME)/%,$(ARRAY_API_TESTS))
conformance: $(VENV)/.has-conformance $(addprefix $(VENV)/.plugin-,$(filter $(BACKEND),$(PLUGINS)))
	@test -d "$$SUITE/array_api_tests" -a -d "$$SUITE/array-api/src" || { \
	    echo "ARRAY_API_TESTS must name a checkout of data-apis/array-api-tests with its submodule:"; \
	    echo "    git clone --recursive https://github.com/data-apis/array-api-tests ../array-api-tests"; \
	    echo "    make conformance ARRAY_API_TESTS=../array-api-tests"; exit 2; } >&2
	@test "$(BACKEND)" != opencl || "$(BIN)/python" tools/ensure_opencl.py
	cd "$$SUITE" && "$(BIN)/python" -m pytest --disable-deadline $(SAMPLING) \
	    $(if $(XFAILS),--xfails-file="$(abspath $(XFAILS))") $(ARGS)

downstream: $(VENV)/.has-test
	@"$(BIN)/python" tools/ensure_opencl.py
	"$(BIN)/python" -m tools.downstream $(ARGS) $${ARRAY_API_EXTRA:+--extra "$$ARRAY_API_EXTRA"}

$(VENV)/bin/pip $(MINIMUMS_VENV)/bin/pip:
	"$(PYTHON)" tools/make_venv.py "$(@:/bin/pip=)"

$(MINIMUMS_VENV)/.pinned: pyproject.toml tools/minimums.py | $(MINIMUMS_VENV)/bin/pip
	"$(MINIMUMS_PYTHON)" tools/minimums.py > "$(@D)/minimums.txt"
	"$(MINIMUMS_PYTHON)" -m pip install --quiet -c "$(@D)/minimums.txt" --editable ".[minimums]"
	@touch "$@"

$(abspath build/tools)/python$(NEWEST)/bin/python:
	@command -v micromamba > /dev/null || { \
	    echo "Install micromamba, or name an interpreter: make newest NEWEST_PYTHON=path"; exit 2; } >&2
	micromamba create --quiet --yes --prefix "$(@:/bin/python=)" --channel conda-forge python=$(NEWEST)

$(NEWEST_VENV)/.has-newest: pyproject.toml | $(NEWEST_PYTHON)
	"$(NEWEST_PYTHON)" tools/make_venv.py "$(@D)"
	"$(@D)/bin/python" -m pip install --quiet --editable ".[minimums]"
	@touch "$@"

# One stamp for each extra, renewed when the dependencies change.
$(VENV)/.has-%: pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/python" -m pip install --quiet --editable ".[opencl,$*]"
	@touch "$@"

# And one for each plugin. Its `test` extra pins what the tests run against.
$(VENV)/.plugin-%: export VKFFT_BACKEND = opencl
$(VENV)/.plugin-%: plugins/xpdispatch-%/pyproject.toml | $(VENV)/.has-opencl
	@test "$*" != vkfft || "$(BIN)/python" tools/ensure_headers.py
	"$(BIN)/python" -m pip install --quiet --editable "$(<D)$(if $(shell grep '^test =' $<),[test])"
	@touch "$@"

.PRECIOUS: $(VENV)/.has-%

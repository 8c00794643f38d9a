# Each target does its own set-up, inside .venv and build.
PYTHON ?= python3
CALLERS_PATH := $(PATH)
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

# One tree holds the package's objects and the C++ tests', so that each source is compiled once.
TREE ?= build/dev

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Without its bytecode, each process that a test starts takes five times as long to import PyTorch.
unexport PYTHONDONTWRITEBYTECODE
# With one generator, ccache shares objects between the trees.
build-%: export CMAKE_GENERATOR := Ninja
PIP := "$(BIN)/python" -m pip install --quiet --no-compile
# Two workers, whose waiting threads must leave the cores to each other.
PYTEST := OMP_WAIT_POLICY=passive "$(BIN)/pytest" -q -n 2 --dist worksteal
CANN := $(CURDIR)/$(TREE)/tests/ascend/cann
ON_STAND_IN_NPU := WAVETILE_TEST_DEVICE=stand-in ASCEND_OPP_PATH=$(CANN)/opp \
  LD_LIBRARY_PATH=$(CANN)/lib64:$$LD_LIBRARY_PATH
XSIMD = $$("$(BIN)/python" -c \
  "import importlib.metadata as m; print(m.distribution('pythran').locate_file('pythran'))")

PACKAGE_SOURCES := CMakeLists.txt $(shell find ascend cmake include python sim src -not -path '*__pycache__*')
CPP_SOURCES := $(shell find ascend benchmarks cmake examples include python sim src tests -name '*.cpp' -o -name '*.h' \
  -o -name '*.cu' -o -name '*.cuh')

.PHONY: demo bench bench-model test test-cpp test-python test-sanitized test-simulated test-slow \
  test-emulated test-install test-released test-oldest fuzz gpu-check gpu-bundle npu-check lint \
  format clean cpp-programs test-device test-clients wheel test-wheel test-aarch64-python
.NOTPARALLEL:

demo: .venv/.package
	"$(BIN)/wavetile" demo

bench: .venv/.package .venv/.group-test
	"$(BIN)/wavetile" bench $(ARGS)

# The Ascend kernels on the timing model, and the model beside published measurements. It fails if
# the model is too far from one of those.
bench-model: cpp-programs
	$(TREE)/benchmarks/ascend/ascend_model $(ARGS)

# pip installs PyTorch on one core, so the C++ tests are compiled meanwhile.
test: .venv/.package
	$(MAKE) .venv/.group-test & $(MAKE) cpp-programs; status=$$?; wait $$! && exit $$status
	$(MAKE) test-cpp test-python

test-cpp: cpp-programs
	"$(BIN)/ctest" -j2 --output-on-failure --test-dir $(TREE)

# Everything on the widest instruction set; then the contracts on each narrower one, and on the CUDA
# kernels run on the host; then the ascend back end.
test-python: cpp-programs .venv/.group-test
	$(PYTEST)
	for isa in $$("$(BIN)/python" -c "import wavetile; print(*wavetile.info()['instruction_sets'][:-1])"); \
	do WAVETILE_MAX_ISA=$$isa $(PYTEST) tests/python/contract \
	  -k 'not ascend and not cuda and not torch' || exit; done
	WAVETILE_TEST_NATIVE=$(CURDIR)/$(TREE)/python/host_cuda_module.so $(PYTEST) \
	  tests/python/contract tests/python/cuda/test_cuda_bindings.py -k cuda
	$(ON_STAND_IN_NPU) $(PYTEST) tests/python/ascend/test_npu_tensors.py \
	  tests/python/ascend/test_check.py

# SANITIZED=fuzz takes Clang, and adds a short run of the fuzzer.
SANITIZED ?= sanitize
test-sanitized: build-$(SANITIZED)
	"$(BIN)/ctest" -j2 --preset $(SANITIZED)

# What `make test` leaves out for the simulator, the rest on a chip with fewer cores, and the
# contracts of the ascend back end.
test-simulated: cpp-programs .venv/.group-test
	$(PYTEST) -m 'long and simulated'
	WAVETILE_SIM_SOC=Ascend910B3 $(PYTEST) tests/python/contract -k ascend
	$(ON_STAND_IN_NPU) $(PYTEST) tests/python/contract -k 'ascend and not ascend-sim and not overlaps'

# The torch back end's contracts on one of PyTorch's devices. Arrays that overlap are apart there.
DEVICE ?= stand-in
test-device: .venv/.package .venv/.group-test
	WAVETILE_TEST_DEVICE=$(DEVICE) $(PYTEST) tests/python/contract -k 'torch and not overlaps and not ascend'

fuzz: build-fuzz
	mkdir -p build/fuzz/corpus
	cd build/fuzz && LSAN_OPTIONS=suppressions=$(CURDIR)/tests/fuzz/leaks.txt \
	  tests/fuzz/fuzz corpus -max_len=192 -len_control=0 -max_total_time=600 $(ARGS)

test-install: build-release
	tests/install/run

# One manylinux wheel with CUDA in it, into dist.
wheel:
	PATH="$(CALLERS_PATH)" PYTHON=$(PYTHON) .ci/wheel

test-wheel: wheel .venv/.group-test build/oldest/.installed
	PYTHON=$(PYTHON) tests/install/wheel $(CURDIR)/build/oldest $(CURDIR)/.venv/lib/*/site-packages

test-aarch64-python: .venv/.tools
	tests/install/aarch64

test-released: .venv/.package .venv/.group-test build/oldest/.installed
	tests/released/run $(CURDIR)/build/oldest

test-oldest: .venv/.package .venv/.group-test build/oldest/.installed
	PYTHONPATH=$(CURDIR)/build/oldest $(PYTEST) tests/python/pytorch

# Other toolkits' models. Their packages go into an environment of their own, which also sees .venv.
# NeMo needs TorchScript, and so the oldest PyTorch.
test-clients: .venv/.package .venv/.group-test build/oldest/.installed
	"$(BIN)/python" -m venv --without-pip build/clients
	realpath .venv/lib/*/site-packages > "$$(echo build/clients/lib/*/site-packages)/main.pth"
	build/clients/bin/python -m pip install --quiet --no-compile --no-warn-conflicts --group clients
	build/clients/bin/python -m pip install --quiet --no-compile --no-deps --group clients-alone
	build/clients/bin/python -m pytest -q tests/clients --ignore tests/clients/test_nemo.py
	PYTHONPATH=$(CURDIR)/build/oldest build/clients/bin/python -m pytest -q tests/clients/test_nemo.py

test-slow: .venv/.package .venv/.group-test
	"$(BIN)/pytest" -q -m slow

# From an x86-64 host, with Debian's qemu-user, g++-aarch64-linux-gnu and googletest.
test-emulated: cpp-programs build-aarch64
	qemu-x86_64 -cpu Nehalem $(TREE)/tests/cpp/wavetile_tests --gtest_brief=1 \
	  --gtest_filter=-*/ascendsim
	"$(BIN)/ctest" -j2 --preset aarch64

# For a machine with a GPU, which need not be online: see docs/cuda.md.
gpu-check:
	PATH="$(CALLERS_PATH)" $(PYTHON) tests/cuda/gpu_check.py $(ARGS)

# Run where you are online. It gathers what gpu-check needs into build/gpu-bundle.
gpu-bundle: .venv/.tools
	"$(BIN)/python" tests/cuda/gpu_needs.py gather $(ARGS)

# For a machine with an Atlas A2 or A3, after sourcing CANN's set_env.sh.
npu-check: .venv/.package
	"$(BIN)/wavetile" ascend check $(ARGS)

# clang-tidy reads what has changed since .ci/tidy-base, or with ARGS=--all every source.
lint: cpp-programs .venv/.group-test .venv/.group-lint
	$(CLANG_FORMAT) --dry-run --Werror $(CPP_SOURCES)
	"$(BIN)/ruff" format --check
	"$(BIN)/ruff" check
	"$(BIN)/mypy"
	"$(BIN)/python" .ci/tidy.py --tool $(CLANG_TIDY) $(TREE) $(ARGS)

format: .venv/.group-lint
	$(CLANG_FORMAT) -i $(CPP_SOURCES)
	"$(BIN)/ruff" check --fix-only --quiet
	"$(BIN)/ruff" format

clean:
	rm -rf build .venv

cpp-programs: .venv/.package
	"$(BIN)/cmake" $(TREE) --log-level=WARNING -DWAVETILE_BUILD_TESTS=ON
	"$(BIN)/cmake" --build $(TREE)

# build-sanitize, build-release and so on build the CMake preset of that name, without CUDA.
build-%: .venv/.tools
	"$(BIN)/cmake" --preset $* --log-level=WARNING -DWAVETILE_XSIMD_INCLUDE_DIR="$(XSIMD)" \
	  $(CMAKE_ARGS) -DWAVETILE_CUDA=OFF
	"$(BIN)/cmake" --build --preset $*

# The last wheels are here only for their C++ headers, so their dependencies are left out.
.venv/.tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	$(PIP) --group build
	$(PIP) --no-deps $$(grep -ohE '(pythran|nlohmann-json)==[0-9.]*' $^)
	touch $@

.venv/.group-%: .venv/.tools
	$(PIP) --no-warn-conflicts --group $*
	touch $@

# The oldest PyTorch that pyproject.toml allows, which has TorchScript and no DLPack exchange table.
build/oldest/.installed: .venv/.tools
	$(PIP) --no-warn-conflicts --upgrade --target $(@D) \
	  $$(grep -oE 'torch(audio)?>=[0-9.]+' pyproject.toml | sort -u | tr '>' =)
	touch $@

.venv/.package: .venv/.tools $(PACKAGE_SOURCES)
	@echo "Compiling wavetile, which takes a few minutes the first time, and longer with CUDA."
	$(PIP) --no-warn-conflicts --no-build-isolation -Cbuild-dir=$(TREE) \
	  -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON .
	cp $(TREE)/python/_native.pyi python/wavetile
	touch $@

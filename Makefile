# Each target does its own set-up, inside .venv and build.
PYTHON ?= python3
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
PIP := "$(BIN)/python" -m pip install --quiet
XSIMD = $$("$(BIN)/python" -c \
  "import importlib.metadata as m; print(m.distribution('pythran').locate_file('pythran'))")

PACKAGE_SOURCES := CMakeLists.txt $(shell find ascend cmake include python sim src -not -path '*__pycache__*')
CPP_SOURCES := $(shell find ascend examples include python sim src tests -name '*.cpp' -o -name '*.h')

.PHONY: demo bench test test-cpp test-python test-slow test-emulated lint format clean
.NOTPARALLEL:

demo: .venv/.package
	"$(BIN)/wavetile" demo

bench: .venv/.package .venv/.group-test
	"$(BIN)/wavetile" bench $(ARGS)

test: test-cpp test-python

test-cpp: build-test build-sanitize
	"$(BIN)/ctest" --preset test
	"$(BIN)/ctest" --preset sanitize

# Everything on the widest instruction set, and the contracts on each narrower one.
test-python: .venv/.package .venv/.group-test
	for isa in $$("$(BIN)/python" -c "import wavetile; print(*wavetile.info()['instruction_sets'][:-1])"); \
	do WAVETILE_MAX_ISA=$$isa "$(BIN)/pytest" -q tests/python/contract || exit; done
	"$(BIN)/pytest" -q

test-slow: .venv/.package .venv/.group-test
	"$(BIN)/pytest" -q -m slow

# From an x86-64 host, with Debian's qemu-user, g++-aarch64-linux-gnu and googletest.
test-emulated: build-test build-aarch64
	qemu-x86_64 -cpu Nehalem build/test/tests/cpp/wavetile_tests --gtest_brief=1
	"$(BIN)/ctest" --preset aarch64

lint: .venv/.package .venv/.group-test .venv/.group-lint build-test
	$(CLANG_FORMAT) --dry-run --Werror $(CPP_SOURCES)
	"$(BIN)/ruff" format --check
	"$(BIN)/ruff" check
	"$(BIN)/mypy"
	CLANG_TIDY=$(CLANG_TIDY) .ci/tidy $(filter %.cpp,$(CPP_SOURCES))

format: .venv/.group-lint
	$(CLANG_FORMAT) -i $(CPP_SOURCES)
	"$(BIN)/ruff" check --fix-only --quiet
	"$(BIN)/ruff" format

clean:
	rm -rf build .venv

# build-test, build-sanitize and build-aarch64 build the CMake preset of that name.
build-%: .venv/.tools
	"$(BIN)/cmake" --preset $* --log-level=WARNING -DWAVETILE_XSIMD_INCLUDE_DIR="$(XSIMD)" $(CMAKE_ARGS)
	"$(BIN)/cmake" --build --preset $*

# pythran is here only for its xsimd headers, so its own dependencies are left out.
.venv/.tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	$(PIP) --group build
	$(PIP) --no-deps $$(grep -o 'pythran==[0-9.]*' pyproject.toml)
	touch $@

.venv/.group-%: .venv/.tools
	$(PIP) --no-warn-conflicts --group $*
	touch $@

.venv/.package: .venv/.tools $(PACKAGE_SOURCES)
	@echo "Compiling wavetile, which takes about a minute the first time."
	$(PIP) --no-warn-conflicts --no-build-isolation -Cbuild-dir=build/python \
	  -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON .
	touch $@

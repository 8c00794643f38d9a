"""How the build finds a CUDA compiler, with stand-ins for the driver and for nvcc."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import run_python

ROOT = Path(__file__).parents[3]
PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(trial CXX)
include("{ROOT}/cmake/find_nvcc.cmake")
wavetile_find_driver(driver)
wavetile_find_nvcc("${{driver}}" nvcc why_not)
file(WRITE "${{PROJECT_BINARY_DIR}}/result" "${{nvcc}}${{why_not}}")
"""


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    source = ROOT / "tests/cuda/stand_in_driver.cpp"
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


def toolkit(folder, release, on_compiling="true"):
    nvcc = folder / "bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text(
        f'#!/bin/sh\nif [ "$1" = --version ]; then echo "Cuda tools, release {release}, V"\n'
        f"else {on_compiling}; fi\n"
    )
    nvcc.chmod(0o755)
    return nvcc


def machine(driver_folder, driver, nvcc=None):
    environment = {name: value for name, value in os.environ.items() if "CUDA" not in name}
    environment.pop("CMAKE_ARGS", None)
    return environment | {
        "LD_LIBRARY_PATH": str(driver_folder),
        "WAVETILE_TEST_DRIVER": str(driver),
        "PATH": f"{nvcc.parent}:/usr/bin:/bin" if nvcc else "/usr/bin:/bin",
    }


@pytest.mark.parametrize(
    ("driver", "on_path", "settings", "expected"),
    [
        (13000, None, {}, ["cuda-toolkit[nvcc,cccl]>=13,<13.1"]),
        (13020, "11.5", {}, ["cuda-toolkit[nvcc,cccl]>=13,<13.3"]),
        (14010, None, {}, ["cuda-toolkit[nvcc,cccl]>=13,<14.0"]),
        (13000, "13.1", {}, []),
        (12080, None, {}, []),
        (13000, None, {"cmake.define.WAVETILE_CUDA": "OFF"}, []),
    ],
)
def test_pip_brings_nvcc_only_where_it_is_needed_and_the_driver_runs_it(
    tmp_path, driver_folder, driver, on_path, settings, expected
):
    printed = run_python(
        f"""
        import os, sys
        os.chdir({str(ROOT)!r})
        sys.path.append("cmake")
        import build_backend
        needs = build_backend.get_requires_for_build_wheel({settings})
        print([each for each in needs if "cuda" in each])
        """,
        env=machine(driver_folder, driver, on_path and toolkit(tmp_path, on_path)),
    )
    assert printed == str(expected)


@pytest.fixture(scope="module")
def choose(tmp_path_factory, driver_folder):
    source = tmp_path_factory.mktemp("project")
    (source / "CMakeLists.txt").write_text(PROJECT)
    cmake = shutil.which("cmake", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")

    def run(driver, nvcc, **variables):
        environment = machine(driver_folder, driver, nvcc) | variables
        command = cmake, "-S", source, "-B", source / "build", "-GUnix Makefiles"
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return (source / "build/result").read_text()

    return run


@pytest.mark.parametrize(("driver", "release"), [(12020, "12.8"), (13000, "12.4"), (13000, "13.2")])
def test_the_nvcc_on_path_is_taken_if_the_driver_runs_it(tmp_path, choose, driver, release):
    nvcc = toolkit(tmp_path, release)
    assert choose(driver, nvcc) == str(nvcc)


def test_a_link_to_a_compiler_cache_is_kept(tmp_path, choose):
    nvcc = toolkit(tmp_path, "13.0")
    nvcc.symlink_to(nvcc.rename(tmp_path / "cache"))
    assert choose(13000, nvcc) == str(nvcc)


def test_the_named_compiler_may_come_with_options(tmp_path, choose):
    nvcc = toolkit(tmp_path, "13.0", "echo $* | grep -e -allow-unsupported-compiler")
    assert choose(13000, None, CUDACXX=f"{nvcc} -allow-unsupported-compiler") == str(nvcc)


def test_a_toolkit_elsewhere_takes_the_place_of_one_that_will_not_do(tmp_path, choose):
    good = toolkit(tmp_path / "a home", "12.6")
    found = choose(12060, toolkit(tmp_path, "11.5"), CUDA_HOME=str(good.parents[1]))
    assert found == str(good)


@pytest.mark.parametrize(
    ("driver", "release", "on_compiling", "expected"),
    [
        (12040, "13.0", "true", "too new for the driver; the driver runs at most CUDA 12.4, and"),
        (13000, "12.0", "true", "is CUDA 12.0, which is too old; put the nvcc of CUDA 12.4"),
        (13000, "13.0", "echo 'error: unsupported GNU version'; exit 1", "(error: unsupported GNU"),
    ],
)
def test_one_that_will_not_do_is_named_with_the_remedy(
    tmp_path, choose, driver, release, on_compiling, expected
):
    nvcc = toolkit(tmp_path, release, on_compiling)
    reason = choose(driver, None, CUDACXX=str(nvcc))
    assert reason.startswith(f"{nvcc} ")
    assert expected in reason

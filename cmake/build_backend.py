"""scikit-build-core, which also fetches nvcc where it is needed, and survives a failure of CUDA."""

import ctypes
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

Settings = dict[str, Any] | None

# NVIDIA's wheels of earlier releases have no nvcc.
WHEELS_RELEASE = 13


def _driver_release() -> tuple[int, int] | None:
    """The newest release of CUDA that the driver runs, or None if there is no driver."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return version.value // 1000, version.value % 1000 // 10


def _is_cuda_asked_for(settings: Settings) -> bool | None:
    """None if the caller has left it to the build."""
    said = f"{settings} {os.getenv('CMAKE_ARGS')} {os.getenv('SKBUILD_CMAKE_DEFINE')}"
    given = re.search(r"WAVETILE_CUDA(?::BOOL)?\W+(\w+)", said)
    return given[1].upper() not in ("OFF", "0", "FALSE", "NO") if given else None


def _nvcc_requirements(settings: Settings) -> list[str]:
    """find_nvcc.cmake chooses the compiler. This only offers one, unless PATH has the same."""
    is_asked_for = _is_cuda_asked_for(settings)
    # Without a driver, the first release's output runs on the most machines.
    release = _driver_release() or ((WHEELS_RELEASE, 0) if is_asked_for else None)
    if is_asked_for is False or release is None or release[0] < WHEELS_RELEASE:
        return []
    if f"release {WHEELS_RELEASE}." in subprocess.getoutput("nvcc --version"):
        return []
    # A newer release than the driver's would give PTX that the driver cannot compile.
    beyond = min((release[0], release[1] + 1), (WHEELS_RELEASE + 1, 0))
    return [f"cuda-toolkit[nvcc,cccl]>={WHEELS_RELEASE},<{beyond[0]}.{beyond[1]}"]


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:  # type: ignore[no-redef]
    return build.get_requires_for_build_wheel(config_settings) + _nvcc_requirements(config_settings)


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:  # type: ignore[no-redef]
    requirements = build.get_requires_for_build_editable(config_settings)
    return requirements + _nvcc_requirements(config_settings)


def _with_or_without_cuda(hook: Callable[[], str], settings: Settings) -> str:
    try:
        return hook()
    except SystemExit:
        if _is_cuda_asked_for(settings) is not None or _driver_release() is None:
            raise
    print("The build failed. Trying again without the cuda back end.", flush=True)
    os.environ["WAVETILE_CUDA_HAS_FAILED"] = "1"
    return hook()


def build_wheel(  # type: ignore[no-redef]
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    # Both tries share a tree, so that the second compiles only what is left.
    with tempfile.TemporaryDirectory() as tree:
        settings = {"build-dir": tree, **(config_settings or {})}
        hook = partial(build.build_wheel, wheel_directory, settings, metadata_directory)
        return _with_or_without_cuda(hook, config_settings)


def build_editable(  # type: ignore[no-redef]
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    hook = partial(build.build_editable, wheel_directory, config_settings, metadata_directory)
    return _with_or_without_cuda(hook, config_settings)

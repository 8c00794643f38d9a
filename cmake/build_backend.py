"""scikit-build-core, with CUTLASS among the build's requirements only where it may be compiled."""

import ctypes
import os
import re
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

CUTLASS = "nvidia-cutlass==4.2.0.0"


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _cuda_requirements(settings: dict[str, Any] | None) -> list[str]:
    given = re.search(
        r"WAVETILE_CUDA(?::BOOL)?\W+(\w+)", f"{settings} {os.environ.get('CMAKE_ARGS')}"
    )
    is_wanted = given[1].upper() not in ("OFF", "0", "FALSE", "NO") if given else _has_driver()
    return [CUTLASS] if is_wanted else []


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:  # type: ignore[no-redef]
    return build.get_requires_for_build_wheel(config_settings) + _cuda_requirements(config_settings)


def get_requires_for_build_editable(config_settings: dict[str, Any] | None = None) -> list[str]:  # type: ignore[no-redef]
    requirements = build.get_requires_for_build_editable(config_settings)
    return requirements + _cuda_requirements(config_settings)

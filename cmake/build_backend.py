"""scikit-build-core, with CUTLASS among the build's requirements only where it may be compiled."""

import os
from ctypes.util import find_library
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

CUTLASS = "nvidia-cutlass==4.2.0.0"


def _cuda_requirements(settings: dict[str, Any] | None) -> list[str]:
    is_named = "WAVETILE_CUDA" in f"{settings} {os.environ.get('CMAKE_ARGS')}"
    return [CUTLASS] if is_named or find_library("cuda") else []


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:  # type: ignore[no-redef]
    return build.get_requires_for_build_wheel(config_settings) + _cuda_requirements(config_settings)


def get_requires_for_build_editable(config_settings: dict[str, Any] | None = None) -> list[str]:  # type: ignore[no-redef]
    requirements = build.get_requires_for_build_editable(config_settings)
    return requirements + _cuda_requirements(config_settings)

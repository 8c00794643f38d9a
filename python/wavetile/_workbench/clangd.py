"""Tells clangd how the simulator compiles a folder's sources, so that an editor can follow them."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from wavetile import _native
from wavetile._files import replacing
from wavetile._native import ArgumentError
from wavetile._sim import headers, preludes, units
from wavetile._sim.loaded_operator import Operator
from wavetile._sim.source_tree import SourceTree

_HEADING = "# Written by `wavetile sim --clangd`, for this machine. Run that again to renew it.\n"
# The command's own build reads these, and removes them before the compiler sees them.
_QUALIFIERS = "#define __vector__\n#define __cube__\n#define __mix__(cubes, vectors)\n" + "".join(
    f"#define {name} 1\n" for name in preludes.CORE_MACROS
)
# Clang parses <<<>>> only as CUDA. There its standard headers need two qualifiers, and its <new>
# would add operators for a GPU. A launch's settings are passed to one of two functions.
_FOR_CUDA = """
#include <new>
#define __CLANG_CUDA_WRAPPERS_NEW
#define __host__
#define __device__ __attribute__((device))
""" + "".join(
    f'extern "C" int {name}(unsigned blocks, const void* l2 = nullptr, void* stream = nullptr);\n'
    for name in ("cudaConfigureCall", "__cudaPushCallConfiguration")
)
_AS_CUDA = "-xcuda", "--cuda-host-only", "-nocudainc", "-nocudalib"


def _flags(include: Sequence[Path], define: Sequence[str]) -> list[str]:
    return [*(f"-I{each.absolute()}" for each in include), *(f"-D{each}" for each in define)]


def _write(folder: Path, parts: dict[str, tuple[str, str, list[str]]]) -> Path:
    """Each part has a pattern for its sources' paths, their prelude and their flags."""
    path, generated = folder / ".clangd", folder.absolute() / ".wavetile"
    if path.exists() and not path.read_bytes().startswith(_HEADING.encode()):
        raise ArgumentError(f"{path} is not one that wavetile wrote, so it is kept as it was")
    generated.mkdir(exist_ok=True)
    (generated / ".gitignore").write_text("*\n")
    common = "-std=c++20", "-Wno-narrowing", *_flags([headers.INCLUDE, units.alias_folder()], [])
    fragments = []
    for name, (pattern, prelude, flags) in parts.items():
        header = generated / f"{name}.h"
        header.write_bytes(os.fsencode(prelude))
        fragment = {
            "If": {"PathMatch": pattern},
            "CompileFlags": {"Add": [*flags, *common, "-include", str(header)]},
            # To Clang, a kernel here is a plain function.
            "Diagnostics": {"Suppress": ["kern_call_not_global_function"]},
        }
        fragments.append(json.dumps(fragment, indent=2, ensure_ascii=False))  # JSON is YAML too.
    with replacing(path) as file:
        file.write(os.fsencode(_HEADING + "\n---\n".join(fragments) + "\n"))
    return path


def write_for_program(folder: Path, include: Sequence[Path], define: Sequence[str]) -> Path:
    prelude = _FOR_CUDA + preludes.PROGRAM + _QUALIFIERS
    # Only this folder's own files, since an operator's folder may be inside it.
    return _write(folder, {"program": ("[^/]*", prelude, [*_AS_CUDA, *_flags(include, define)])})


def write_for_operator(
    folder: Path, prefix: str, host_flags: Sequence[str], kernel_flags: Sequence[str]
) -> Path:
    """`prefix` is the code that is generated before the kernel."""
    kernel_prelude = preludes.KERNEL + _QUALIFIERS + prefix
    return _write(
        folder,
        {
            "host": ("op_host/.*", preludes.HOST, ["-xc++", *host_flags]),
            "kernel": ("op_kernel/.*", kernel_prelude, ["-xc++", *kernel_flags]),
        },
    )


def write_for_loaded(operator: Operator) -> Path:
    options = operator.options
    sources = SourceTree(options.folder.absolute())
    macros = sources.kernel_macros(operator.name, _native.simulated_soc(None))
    return write_for_operator(
        options.folder,
        operator.first_kernel_prefix(),
        _flags([*options.include, *sources.host_include], [*sources.host_macros, *options.define]),
        _flags([*options.include, *sources.kernel_include], [*macros, *options.define]),
    )

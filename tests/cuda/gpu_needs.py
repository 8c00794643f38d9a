"""What `make gpu-check` needs beyond nvcc, a C++ compiler, CMake, NumPy and a PyTorch with CUDA.

`gather` puts it into build/gpu-bundle where you are online. On the machine with the GPU, `unpack`
installs that, and `check` compares the installed versions with what is required.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / "build/gpu-bundle"
WORK = ROOT / "build/gpu-check"
TOOLS, HEADERS = WORK / "tools", WORK / "headers"
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]

# Too large for the bundle, so the GPU's machine must have them.
PREINSTALLED = "numpy", "torch"
# No test on a GPU needs these, and the machine's own CMake halves the bundle.
UNUSED = "cmake", "matplotlib", "soundfile", "torchaudio"
# For each library: the wheel that has its headers, where they are in that, and their folder.
HEADER_WHEELS = {
    "xsimd": ("pythran", "pythran", "xsimd"),
    "JSON": ("nlohmann-json", "nlohmann_json/include", "nlohmann"),
}
# The header that states its version, the start of those macros' names, and what is required.
HEADER_VERSIONS = {
    "xsimd": ("xsimd/config/xsimd_config.hpp", "XSIMD_VERSION", ">=14.1"),
    "JSON": ("nlohmann/detail/abi_macros.hpp", "NLOHMANN_JSON_VERSION", ">=3.11"),
}
# The option that makes each program print its version, and what is required.
PROGRAMS = {
    "nvcc": ("--version", ">=12.4"),
    "c++": ("-dumpfullversion", ">=11"),
    "cmake": ("--version", ">=3.25"),
}


def requirements() -> dict[str, str]:
    """Each Python package's name, and the versions that pyproject.toml allows."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    groups = project["dependency-groups"]
    lines = [*project["project"]["dependencies"], *groups["build"], *groups["test"]]
    lines += [line for line in groups["clients"] if line.startswith("transformers")]
    pairs = (re.findall(r"([\w-]+)(.*)", line)[0] for line in lines)
    return {name: versions for name, versions in pairs if name not in UNUSED}


def gather(python_version: str, machine: str) -> None:
    shutil.rmtree(BUNDLE, ignore_errors=True)
    download = [*PIP, "download", f"--dest={BUNDLE}", "--only-binary=:all:"]
    download += [f"--python-version={python_version}", f"--platform=manylinux2014_{machine}"]
    download += [f"--platform=manylinux_2_{glibc}_{machine}" for glibc in range(17, 29)]
    wanted = [name + rest for name, rest in requirements().items() if name not in PREINSTALLED]
    subprocess.run([*download, *wanted], check=True)
    for name in PREINSTALLED:
        for wheel in BUNDLE.glob(f"{name}-*.whl"):
            wheel.unlink()
    with tarfile.open(BUNDLE / "headers.tar.gz", "w:gz") as archive:
        for wheel_name, folder, name in HEADER_WHEELS.values():
            headers = metadata.distribution(wheel_name).locate_file(f"{folder}/{name}")
            archive.add(str(headers), name)
    size = sum(path.stat().st_size for path in BUNDLE.iterdir())
    print(
        f"Bring {BUNDLE.relative_to(ROOT)} along: {size / 1e6:.0f} MB, for Python {python_version}."
    )


def unpack() -> None:
    if not BUNDLE.is_dir():
        sys.exit(f"There is no {BUNDLE.relative_to(ROOT)}; `make gpu-bundle` gathers it.")
    shutil.rmtree(TOOLS, ignore_errors=True)
    HEADERS.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xzf", BUNDLE / "headers.tar.gz", "-C", HEADERS], check=True)
    install = [*PIP, "install", "--no-index", "--no-deps", "--no-compile", f"--target={TOOLS}"]
    subprocess.run([*install, *map(str, BUNDLE.glob("*.whl"))], check=True)


def installed_versions() -> Iterator[tuple[str, str | None, str]]:
    """For each need: its name, its version or None if it is missing, and the required versions."""
    for name, required in requirements().items():
        found = next(iter(metadata.distributions(name=name)), None)
        yield name, found.version if found else None, required
    for name, (header, prefix, required) in HEADER_VERSIONS.items():
        text = (HEADERS / header).read_text("utf-8") if (HEADERS / header).exists() else ""
        numbers = re.findall(rf"#define {prefix}_M(?:AJOR|INOR) (\d+)", text)
        yield name, ".".join(numbers) or None, required
    for name, (option, required) in PROGRAMS.items():
        printed = subprocess.getoutput(f"{name} {option}") if shutil.which(name) else ""
        yield name, next(iter(re.findall(r"\d+\.\d+\.\d+", printed)), None), required


def check() -> None:
    from packaging.specifiers import SpecifierSet  # The bundle has it.

    wrong = []
    for name, version, required in installed_versions():
        fits = version is not None and SpecifierSet(required).contains(version, prereleases=True)
        print(f"{name} {version or 'is missing'}{'' if fits else f'; it must be there {required}'}")
        if not fits:
            wrong.append(name)
    if wrong:
        sys.exit(f"Missing, or of the wrong version: {', '.join(wrong)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["gather", "unpack", "check"])
    parser.add_argument("--python", default="3.12", help="that machine's (default: %(default)s)")
    parser.add_argument("--machine", default="x86_64", help="its processor (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.action == "gather":
        gather(arguments.python, arguments.machine)
    elif arguments.action == "unpack":
        unpack()
    else:
        check()

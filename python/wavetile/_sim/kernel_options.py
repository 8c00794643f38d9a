"""Reads from an operator's build files the options that its kernels are compiled with."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wavetile._sim.cmake_files import Command

_OPTION = re.compile(r"--cce-auto-sync(?:=(\w+))?(?![\w-])")
# These take the operator's name, or ALL, as that argument.
_PER_OPERATOR = {"add_ops_compile_options": 0, "npu_op_kernel_options": 1}
_WITH_OPTIONS = (*_PER_OPERATOR, "add_kernel_sources")

# How specific a setting is, and whether it is on.
_Setting = tuple[int, bool]


def _in_options(options: object) -> bool | None:
    values = _OPTION.findall(str(options))
    return values[-1].lower() not in ("off", "false") if values else None


def _family(soc: str) -> str:
    return "ascend910b" if soc.startswith("Ascend910B") else "ascend910_93"


def _applying(
    commands: Sequence[Command], operator: str, soc: str
) -> Iterator[tuple[Command, int]]:
    """Those that apply to the operator on that chip, and how specific each is."""
    for command in commands:
        units = [each.lower() for each in command.values("COMPUTE_UNIT", "COMPUTE_UNITS")]
        names = command.values("OP_NAME")
        if command.name in _PER_OPERATOR and not names:
            names = command.words[_PER_OPERATOR[command.name] :][:1]
        is_for_chip = not units or any(each.startswith((_family(soc), "${")) for each in units)
        is_for_operator = not names or any(
            each.replace("_", "").lower() in (operator.lower(), "all") or each.startswith("${")
            for each in names
        )
        if is_for_chip and is_for_operator:
            yield command, bool(units) + 2 * (names not in ([], ["ALL"]))


def _in_cmake(commands: Sequence[Command], operator: str, soc: str) -> Iterator[_Setting]:
    for command, specificity in _applying(commands, operator, soc):
        is_on = _in_options(command.words)
        if [value.lower() for value in command.values("AUTO_SYNC")] == ["false"]:
            is_on = False
        if is_on is not None:
            yield specificity, is_on


def _in_json(path: Path, operator: str, family: str) -> Iterator[bool]:
    entries = []
    with suppress(OSError, ValueError):
        entries = json.loads(path.read_bytes())
    for entry in entries:
        if not isinstance(entry, dict) or entry.get("name") != operator:
            continue
        if family in entry.get("compute_units", [family]):
            setting, options = (entry.get(key) for key in ("auto_sync", "compile_options"))
            setting = setting.get(family) if isinstance(setting, dict) else setting
            options = options.get(family) if isinstance(options, dict) else options
            yield setting is not False and _in_options(options) is not False


def macros(commands: Sequence[Command], operator: str, soc: str) -> list[str]:
    """What follows each -D."""
    return [
        macro
        for command, _ in _applying(commands, operator, soc)
        if command.name in _WITH_OPTIONS
        for macro in re.findall(r"(?<!\S)-D(\w+(?:=[^\s$]*)?)(?!\S)", " ".join(command.words))
    ]


def include(commands: Sequence[Command]) -> list[Path]:
    """What follows each -I."""
    return [
        path
        for command in commands
        if command.name in _WITH_OPTIONS
        for path in command.paths(word[2:] for word in command.words if word.startswith("-I"))
    ]


def sources(commands: Sequence[Command], operator: str, soc: str) -> list[str]:
    """The names, without a suffix, of the sources that are given as the kernel's for that chip."""
    applying = _applying(commands, operator, soc)
    return [Path(name).stem for command, _ in applying for name in command.values("KERNEL_SRC")]


def has_auto_sync(commands: Sequence[Command], root: Path, operator: str, soc: str) -> bool:
    """CMake's settings come before the repository's table, and the most specific of them wins."""
    settings = list(_in_cmake(commands, operator, soc))
    if settings:
        return max(reversed(settings), key=lambda setting: setting[0])[1]
    table = root / "scripts/kernel/binary_config/ascendc_config.json"
    return next(_in_json(table, operator, _family(soc)), True)

"""Reads from an operator's build files the options that its kernels are compiled with."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_OPTION = re.compile(r"--cce-auto-sync(?:=(\w+))?(?![\w-])")
# These take the operator's name, or ALL, as that argument.
_PER_OPERATOR = {"add_ops_compile_options": 0, "npu_op_kernel_options": 1}
_KEYWORD = re.compile(r"[A-Z]+(?:_[A-Z]+)*")

# How specific a setting is, and whether it is on.
_Setting = tuple[int, bool]


def _in_options(options: object) -> bool | None:
    values = _OPTION.findall(str(options))
    return values[-1].lower() not in ("off", "false") if values else None


def _commands(path: Path) -> Iterator[tuple[str, list[str]]]:
    text = re.sub(r"(?s:#\[\[.*?\]\])|#.*", "", path.read_text("latin-1")) if path.is_file() else ""
    variables: dict[str, str] = {}
    for name, arguments in re.findall(r"(\w+)\s*\(([^()]*)\)", text):
        arguments = re.sub(r"\$\{(\w+)\}", lambda v: variables.get(v[1], v[0]), arguments)
        with suppress(ValueError):  # An unclosed quotation.
            words = shlex.split(arguments)
            if name.lower() == "set" and words:
                variables[words[0]] = shlex.join(words[1:])
            else:
                yield name.lower(), words


def _values(words: list[str], *keywords: str) -> list[str]:
    """The arguments between one of `keywords` and the next keyword."""
    found, is_inside = [], False
    for word in words:
        if _KEYWORD.fullmatch(word) and word not in ("ON", "OFF", "TRUE", "FALSE"):
            is_inside = word in keywords
        elif is_inside:
            found += word.split(";")
    return found


def _family(soc: str) -> str:
    return "ascend910b" if soc.startswith("Ascend910B") else "ascend910_93"


def _commands_for(path: Path, operator: str, family: str) -> Iterator[tuple[str, list[str], int]]:
    """Those that apply to the operator on that family of chips, and how specific each is."""
    for command, words in _commands(path):
        units = [each.lower() for each in _values(words, "COMPUTE_UNIT", "COMPUTE_UNITS")]
        names = _values(words, "OP_NAME")
        if command in _PER_OPERATOR and not names:
            names = words[_PER_OPERATOR[command] :][:1]
        is_for_chip = not units or any(
            each.startswith(family) or each.startswith("${") for each in units
        )
        is_for_operator = not names or any(
            each.replace("_", "").lower() in (operator.lower(), "all") or each.startswith("${")
            for each in names
        )
        if is_for_chip and is_for_operator:
            yield command, words, bool(units) + 2 * (names not in ([], ["ALL"]))


def _cmake_commands(folder: Path, operator: str, soc: str) -> Iterator[tuple[str, list[str], int]]:
    for part in ("", "op_host", "op_kernel"):
        yield from _commands_for(folder / part / "CMakeLists.txt", operator, _family(soc))


def _in_cmake(folder: Path, operator: str, soc: str) -> Iterator[_Setting]:
    for _, words, specificity in _cmake_commands(folder, operator, soc):
        is_on = _in_options(words)
        if [value.lower() for value in _values(words, "AUTO_SYNC")] == ["false"]:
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


def macros(folder: Path, operator: str, soc: str) -> list[str]:
    """What follows each -D."""
    return [
        macro
        for command, words, _ in _cmake_commands(folder, operator, soc)
        if command in (*_PER_OPERATOR, "add_kernel_sources")
        for macro in re.findall(r"(?<![^\s;])-D(\w+(?:=[^\s;$]*)?)(?![^\s;])", " ".join(words))
    ]


def has_auto_sync(folder: Path, repository: Path | None, operator: str, soc: str) -> bool:
    """CMake's settings come before the repository's table, and the most specific of them wins."""
    settings = list(_in_cmake(folder, operator, soc))
    if settings:
        return max(reversed(settings), key=lambda setting: setting[0])[1]
    table = (repository or folder) / "scripts/kernel/binary_config/ascendc_config.json"
    return next(_in_json(table, operator, _family(soc)), True)

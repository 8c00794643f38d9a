"""Recognises the operators that the simulator is not for, before anything is compiled."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from wavetile._sim import diagnostics, vendor
from wavetile._sim.source_text import Place

_COMMENT = re.compile(r"(?s:/\*.*?\*/)|//.*")
_OUR_CHIPS = r'"ascend910(?:b|_93)"'
# The chip's name was 910_95 before it was released.
_ASCEND_950 = r'"ascend(?:950|910_95)"'


def _code(paths: Iterable[Path]) -> dict[Path, str]:
    """Each C++ file's text. A comment leaves only its line breaks."""
    return {
        path: _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), path.read_text("latin-1"))
        for path in sorted(paths)
        if path.suffix in (".h", ".hpp", ".cpp", ".cc", ".cxx") and path.is_file()
    }


def _find(pattern: str, code: dict[Path, str]) -> Place | None:
    for path, text in code.items():
        if found := re.search(pattern, text):
            return Place(str(path), text.count("\n", 0, found.start()) + 1)
    return None


def _needs(folder: Path, has_kernel: bool) -> Iterator[tuple[Place | None, str]]:
    host = _code([*folder.glob("*"), *folder.glob("op_host/*")])
    definitions = {path: text for path, text in host.items() if re.search(r"\bOP_ADD\b", text)}
    place = _find(r"\b(?:at|torch)::Tensor\b", host)
    if place and not definitions and (folder / "op_kernel").is_dir():
        yield place, vendor.PYTORCH
    if place := _find(r"\bMC2\s*\(\s*\)", definitions):
        yield place, "Hccl, the communication between chips"
    place = _find(_ASCEND_950, definitions)
    if place and not (has_kernel and _find(_OUR_CHIPS, definitions)):
        yield place, "the Ascend 950, and this operator has no kernel for Atlas A2 or A3"


def check(folder: Path, has_kernel: bool) -> None:
    """Raise Unsupported if it is such an operator. `has_kernel` is whether it has one for A2."""
    if findings := [diagnostics.gap(place, what) for place, what in _needs(folder, has_kernel)]:
        raise diagnostics.failure(str(folder), findings)

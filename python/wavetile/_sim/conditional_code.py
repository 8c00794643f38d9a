"""Finds code that the preprocessor keeps for only one of the vendor's builds of a source.

The vendor compiles a source for the host, a vector core and a cube core. The simulator takes the
host's code from the build for a core.
"""

import re

from wavetile._sim import compiler_messages, preludes
from wavetile._sim.core_kinds import Core
from wavetile._sim.preprocess import Preprocessed, read
from wavetile._sim.source_text import Place, SourceText

AS_CORE = {
    Core.VECTOR: "".join(f"#define {name} 1\n" for name in preludes.CORE_MACROS),
    Core.CUBE: "".join(f"#define {name} 1\n" for name in preludes.CORE_MACROS.values()),
}
AS_HOST = "#undef __NPU_ARCH__\n#undef __CCE_AICORE__\n"
_CORE_TEST = re.compile("|".join([*preludes.CORE_MACROS, *preludes.CORE_MACROS.values()]).encode())
# A test of these macros' values chooses a chip, and its other branch is not for the host.
_HOST_TEST = re.compile(rb"(?:ifndef\s+|!\s*defined[\s(]*)__(?:NPU_ARCH|CCE_AICORE)__")


def tests_for_a_core(source: SourceText) -> bool:
    return any(_CORE_TEST.search(read(file)) for file in source.authors_files)


def tests_for_the_host(source: SourceText) -> bool:
    return any(_HOST_TEST.search(read(file)) for file in source.authors_files)


def has_same_code(first: Preprocessed, second: Preprocessed) -> bool:
    def outcome(result: Preprocessed) -> object:
        tokens = re.sub(r"(?m)^# \d.*", "", result.source.text).split()
        return tokens, result.missing_headers, result.errors

    return outcome(first) == outcome(second)


def _work(line: str) -> str:
    return re.sub(r"\breturn\s*;|[\s{};]", "", line)


def first_line_left_out(built: SourceText, other: Preprocessed) -> Place | None:
    """The first line that does something in `other`, and not the same in `built`.

    `other` is a build that the simulator does not make, so it may not even preprocess.
    """
    source = other.source
    lines = (
        at
        for at in source.authors_lines
        if _work(source.line(at)) not in ("", _work(built.line(at)))
    )
    errors = (each.place for each in compiler_messages.parse(other.errors))
    return next(lines, None) or next(errors, None)

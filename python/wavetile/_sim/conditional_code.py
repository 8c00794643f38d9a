"""Finds code that the preprocessor keeps for only one of the vendor's builds of a source.

The vendor compiles a source for the host, a vector core and a cube core. The simulator compiles it
once, as for a vector core.
"""

import re

from wavetile._sim import compiler_messages, preludes
from wavetile._sim.preprocess import Preprocessed, read
from wavetile._sim.source_text import Place, SourceText

AS_CUBE_CORE = "".join(
    f"#undef {vector}\n#define {cube} 1\n" for vector, cube in preludes.CORE_MACROS.items()
)
AS_HOST = "#undef __NPU_ARCH__\n#undef __CCE_AICORE__\n"
_CORE_TEST = re.compile("|".join([*preludes.CORE_MACROS, *preludes.CORE_MACROS.values()]).encode())
# A test of these macros' values chooses a chip, and its other branch is not for the host.
_HOST_TEST = re.compile(rb"(?:ifndef\s+|!\s*defined[\s(]*)__(?:NPU_ARCH|CCE_AICORE)__")


def tests_for_a_core(source: SourceText) -> bool:
    return any(_CORE_TEST.search(read(file)) for file in source.authors_files)


def tests_for_the_host(source: SourceText) -> bool:
    return any(_HOST_TEST.search(read(file)) for file in source.authors_files)


def _work(line: str) -> str:
    return re.sub(r"\breturn\s*;|[\s{};]", "", line)


def first_line_only_in(build: SourceText, other: SourceText) -> Place | None:
    """The first line that does something in `build`, and not the same in `other`."""
    lines = build.authors_lines
    return next(
        (at for at in lines if _work(build.line(at)) not in ("", _work(other.line(at)))), None
    )


def first_line_left_out(built: SourceText, other: Preprocessed) -> Place | None:
    """The same for a build that the simulator does not make, and that may not even preprocess."""
    errors = (each.place for each in compiler_messages.parse(other.errors))
    return first_line_only_in(other.source, built) or next(errors, None)

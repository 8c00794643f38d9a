"""Finds code that the preprocessor keeps only for a cube core, and that is therefore not built."""

import re

from wavetile._sim import compiler_messages, headers
from wavetile._sim.preprocess import Preprocessed, read
from wavetile._sim.source_text import Place, SourceText

AS_CUBE_CORE = "".join(
    f"#undef {vector}\n#define {cube} 1\n" for vector, cube in headers.CORE_MACROS.items()
)
_MACRO = re.compile("|".join([*headers.CORE_MACROS, *headers.CORE_MACROS.values()]).encode())


def may_have_any(source: SourceText) -> bool:
    return any(_MACRO.search(read(file)) for file in source.authors_files)


def _work(line: str) -> str:
    return re.sub(r"\breturn\s*;|[\s{};]", "", line)


def first_line(vector: SourceText, cube: Preprocessed) -> Place | None:
    """The first line that does something on a cube core, and not the same on a vector core."""
    for place in cube.source.authors_lines:
        if _work(cube.source.line(place)) not in ("", _work(vector.line(place))):
            return place
    return next((each.place for each in compiler_messages.parse(cube.errors)), None)

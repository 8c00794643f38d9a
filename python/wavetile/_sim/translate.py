"""Turns preprocessed Ascend C into C++, leaving everything on its line."""

import re
from collections.abc import Iterator

_LITERAL = (
    r"""R"(?P<fence>\w*)\((?s:.*?)\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.\w*|[^'\\\n])'|^#.*"""
)
_KERNEL_TYPES = {
    "__vector__": "",  # The compiler adds what a barrier needs.
    "__cube__": "cube_only",
    "__mix__(0,1)": "vector_with_barrier",
    "__mix__(1,0)": "cube_only",
    "__mix__(1,1)": "cube_and_one_vector",
    "__mix__(1,2)": "cube_and_two_vectors",
}

Edit = tuple[int, int, str]


def _without_literals(code: str) -> str:
    """The same length, with spaces for strings, characters and line markers."""
    return re.sub(_LITERAL, lambda found: " " * len(found[0]), code, flags=re.M)


def _start_of_callee(code: str, end: int) -> int:
    """Where the name that ends here begins, with its namespaces and template arguments."""
    place = len(code[:end].rstrip())
    depth = 0
    while place > 0 and (depth > 0 or code[place - 1] == ">"):
        place -= 1
        depth += {">": 1, "<": -1}.get(code[place], 0)
    name = re.search(r"(?:::)?(?:\w+::)*\w+\s*$", code[code.rfind(";", 0, place) + 1 : place])
    return place - len(name[0]) if name else place


def _launches(code: str) -> Iterator[Edit]:
    for launch in re.finditer(r"(?<!operator)<\s?<\s?<([^;]*?)>\s?>\s?>(?=\s*\()", code):
        start = _start_of_callee(code, launch.start())
        name = code[start : launch.start()].partition("<")[0].strip()
        yield start, start, f'::wavetile::sim::launcher("{name}", [&](auto&... simulated) {{ '
        yield launch.start(), launch.start(1), "(simulated...); }, "
        yield launch.end(1), launch.end(), ")"


def _qualifiers(code: str) -> Iterator[Edit]:
    for found in re.finditer(
        r"\b(?:__vector__|__cube__|__mix__\s*\([^)]*\))(?=[^;{]*([;{]))", code
    ):
        if (kind := _KERNEL_TYPES.get("".join(found[0].split()))) is not None:
            yield found.start(), found.end(), ""
            if kind and found[1] == "{":
                call = f"::wavetile::sim::declare_kernel_type(::wavetile::sim::KernelType::{kind});"
                yield found.end(1), found.end(1), call


def _arrays(code: str) -> Iterator[Edit]:
    """An array is placed in UB. On a pointer, the qualifier changes nothing."""
    for found in re.finditer(r"\b__ubuf__\b(?: +([\w:]+) +(\w+) *((?:\[[^];\n]+\])+) *;)?", code):
        element, name, sizes = found.groups()
        placed = f"auto& {name} = ::wavetile::sim::array_in_ub<{element}{sizes}>([] {{}});"
        yield found.start(), found.end(), placed if name else ""


def translate(preprocessed: str) -> str:
    code = _without_literals(preprocessed)
    edits = [*_launches(code), *_qualifiers(code), *_arrays(code)]
    for start, end, replacement in sorted(edits, reverse=True):
        preprocessed = preprocessed[:start] + replacement + preprocessed[end:]
    # The compiler sees only the end of the text, in which the markers' nesting does not add up.
    return re.sub(r'^# (\d+) (".*")[ \d]*$', r"#line \1 \2", preprocessed, flags=re.M)

"""Turns preprocessed Ascend C into C++, without changing any line number."""

import re
from collections.abc import Iterator

_LITERAL = (
    r"""R"(?P<fence>\w*)\((?s:.*?)\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.\w*|[^'\\\n])'|^#.*"""
)
_KERNEL_TYPES = {
    "__vector__": "",  # The default. The vendor's compiler adds what a barrier needs.
    "__cube__": "cube_only",
    "__mix__(0,1)": "vector_with_barrier",
    "__mix__(1,0)": "cube_only",
    "__mix__(1,1)": "cube_and_one_vector",
    "__mix__(1,2)": "cube_and_two_vectors",
}

# The start and end of some text, and its replacement.
Edit = tuple[int, int, str]


def _without_literals(code: str) -> str:
    """Replace strings, character literals and line markers by as many spaces."""
    return re.sub(_LITERAL, lambda found: " " * len(found[0]), code, flags=re.M)


def _start_of_callee(code: str, end: int) -> int:
    """Where the name that ends at `end` begins, counting its namespaces and template arguments."""
    position = len(code[:end].rstrip())
    depth = 0
    while position > 0 and (depth > 0 or code[position - 1] == ">"):
        position -= 1
        depth += {">": 1, "<": -1}.get(code[position], 0)
    name = re.search(r"(?:::)?(?:\w+::)*\w+\s*$", code[code.rfind(";", 0, position) + 1 : position])
    return position - len(name[0]) if name else position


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
    """Allocate each `__ubuf__` array in UB, and drop that qualifier from pointers."""
    for found in re.finditer(r"\b__ubuf__\b(?: +([\w:]+) +(\w+) *((?:\[[^];\n]+\])+) *;)?", code):
        element, name, sizes = found.groups()
        allocated = f"auto& {name} = ::wavetile::sim::array_in_ub<{element}{sizes}>([] {{}});"
        yield found.start(), found.end(), allocated if name else ""


def translate(preprocessed: str) -> str:
    code = _without_literals(preprocessed)
    edits = [*_launches(code), *_qualifiers(code), *_arrays(code)]
    for start, end, replacement in sorted(edits, reverse=True):
        preprocessed = preprocessed[:start] + replacement + preprocessed[end:]
    # The prelude has been cut off, so the line markers' flags for entering and leaving a file no
    # longer pair up. #line has no such flags.
    return re.sub(r'^# (\d+) (".*")[ \d]*$', r"#line \1 \2", preprocessed, flags=re.M)

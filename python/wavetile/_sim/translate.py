"""Turns preprocessed Ascend C into C++, without changing any line number."""

import re
from collections.abc import Iterator, Mapping

from wavetile._sim.source_text import Place, SourceText, quoted

_KERNEL_TYPES = {
    "__vector__": "vector_with_barrier",  # The vendor's compiler adds what a barrier needs.
    "__cube__": "cube_only",
    "__mix__(0,1)": "vector_with_barrier",
    "__mix__(1,0)": "cube_only",
    "__mix__(1,1)": "cube_and_one_vector",
    "__mix__(1,2)": "cube_and_two_vectors",
}
_DECLARATOR = re.compile(
    r"(?P<type>.*?)(?P<pointer>[*&][\s*&]*(?:const\s+)?)?\b(?P<name>\w+)\s*"
    r"(?P<sizes>(?:\[[^]]*\]\s*)*)(?:=(?P<value>.*)|(?P<braces>\{.*))?",
    re.S,
)
_STORAGE = re.compile(
    r"\b(?:__ubuf__|static|alignas\s*\(.*?\)|__attribute__\s*\(\(aligned\s*\(.*?\)\)\))(?!\w)"
)

# The start and end of some text, and its replacement.
Edit = tuple[int, int, str]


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


def _body(code: str, position: int) -> int | None:
    """Where the body begins, of the function whose heading is at `position`."""
    found = re.compile(r"[;{]").search(code, position)
    return found.end() if found and found[0] == "{" else None


def _kernel_types(code: str) -> Iterator[Edit]:
    for found in re.finditer(r"\b(?:__vector__|__cube__|__mix__\s*\([^)]*\))", code):
        if kind := _KERNEL_TYPES.get("".join(found[0].split())):
            yield found.start(), found.end(), ""
            if body := _body(code, found.end()):
                call = f"::wavetile::sim::declare_kernel_type(::wavetile::sim::KernelType::{kind});"
                yield body, body, call


def _execution_spaces(code: str) -> Iterator[Edit]:
    """Spell each as `__aicore__`. GCC takes no attribute after a lambda's captures."""
    for found in re.finditer(r"\[\s*(?:host\s*,\s*)?aicore\s*\](?=\s*[\w\[])", code):
        yield found.start(), found.end(), "__aicore__ "
    for found in re.finditer(r"(?<!\])\]\s*(__aicore__)(?=\s*[({])", code):
        yield found.start(1), found.end(1), ""


def _system_workspaces(code: str) -> Iterator[Edit]:
    for found in re.finditer(r"\b__kfc_workspace__\b(?=[^,(){};]*?(\w+)\s*[,)])", code):
        if body := _body(code, found.end()):
            yield body, body, f"::wavetile::sim::declare_system_workspace({found[1]});"


def _core_type_tests(source: SourceText) -> Iterator[Edit]:
    """A core's type is only known at run time. A test of more than that must stay a constant."""
    for found in re.finditer(r"\bif\s+(constexpr)\s*\(", source.code):
        condition = source.code[found.end() : source.closing(found.end() - 1)]
        if "sim::core_type" in condition and not re.search(r"&&|\|\|", condition):
            yield found.start(1), found.end(1), " " * len(found[1])


def _selections(source: SourceText) -> Iterator[Edit]:
    """The vendor's build reads ASCENDC_TPL_SEL as text, and passes over an undefined name."""
    code = source.code
    for found in re.finditer(r"\bbool simulated_selection\([^)]*\)\s*\{", code):
        start, end = found.end(), source.closing(found.end() - 1)
        for name in re.compile(r"(?<![\w:])[A-Z]\w*(?=\s*[,}])").finditer(code, start, end):
            is_type = name[0].startswith(("C_DT_", "C_FORMAT_"))
            if not is_type and not re.search(rf"\b{name[0]}\b", code[:start]):
                yield name.start(), name.end(), "~0UL"


def _code_for_one_kind(code: str, kind: str, place: Place) -> Iterator[Edit]:
    site = f"::wavetile::sim::Site({quoted(place.file)}, {place.line})"
    for found in re.finditer(r"\b__global__\b", code):
        if body := _body(code, found.end()):
            yield body, body, f"::wavetile::sim::declare_{kind}_code({site});"


def _array_in_ub(element: str, name: str, sizes: str, value: str) -> str:
    if value and re.match(r"\[\s*\]", sizes):
        inner = sizes.partition("]")[2]
        count = f"[] {{ {element} all{sizes} = {value}; return std::size(all); }}()"
        sizes = f"[({count})]{inner}"
    placed = f"auto& {name} = ::wavetile::sim::array_in_ub<{element}{sizes}>([] {{}});"
    if not value:
        return placed
    # These stores are on the author's line, as the kernel's own would be.
    return (
        f"{placed} {{ {element} simulated_values{sizes} = {value};"
        f" for (size_t simulated = 0; simulated < sizeof {name} / sizeof({element}); ++simulated)"
        f" (({element}*){name})[simulated] = (({element}*)simulated_values)[simulated]; }}"
    )


def _declarations_in_ub(source: SourceText, start: int, end: int) -> str | None:
    """Split a declaration into one for each name. None if it declares no array in UB."""
    element, statements, has_array = "", [], False
    for first, last in source.items(start, end):
        item = " ".join(_STORAGE.sub(" ", re.sub(r"\n#.*", "", source.text[first:last])).split())
        found = _DECLARATOR.fullmatch(item)
        element = element or (found["type"].strip() if found else "")
        if not found or not re.fullmatch(r"[\w\s:]+(?:<.*>[\w\s:]*)?", element):
            return None
        if found["sizes"] and not found["pointer"]:
            has_array = True
            value = found["value"] or found["braces"] or ""
            statements.append(_array_in_ub(element, found["name"], found["sizes"], value))
        else:
            statements.append(f"{element} {item[found.end('type') :]};")
    is_alias = re.match(r"(?:typedef|using|extern)\b", element)
    return "".join(statements) if has_array and not is_alias else None


def _arrays(source: SourceText) -> Iterator[Edit]:
    """Allocate each `__ubuf__` array in UB."""
    code, done = source.code, 0
    for found in re.finditer(r"\b__ubuf__\b[^;()=]*\[", code):
        start, end = source.statement(found.start())
        while code[end : end + 1] == "{" and code[start:end].rstrip().endswith("]"):
            end = source.statement(source.closing(end) + 1)[1]
        start += len(code[start:end]) - len(code[start:end].lstrip())
        if start < done or code[end : end + 1] != ";":
            continue
        if declarations := _declarations_in_ub(source, start, end):
            done = end
            line_ends = "".join(re.findall(r"\n(?:#.*)?", source.text[start:end]))
            yield start, end + 1, declarations + line_ends


def translate(source: SourceText, only_for: Mapping[str, Place] | None = None) -> str:
    """`only_for` has the first line that only a "cube" or a "vector" core would have."""
    code = source.code
    edits = [
        *_launches(code),
        *_kernel_types(code),
        *(edit for each in (only_for or {}).items() for edit in _code_for_one_kind(code, *each)),
        *_system_workspaces(code),
        *_execution_spaces(code),
        *_core_type_tests(source),
        *_selections(source),
        *_arrays(source),
    ]
    parts, done = [], 0
    # The sort is stable, so what is put at one place keeps the order above.
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        parts += [source.text[done:start], replacement]
        done = max(done, end)
    text = "".join([*parts, source.text[done:]])
    # The prelude has been cut off, so the line markers' flags for entering and leaving a file no
    # longer pair up. #line has no such flags.
    return re.sub(r'^# (\d+) (".*")[ \d]*$', r"#line \1 \2", text, flags=re.M)

"""Turns preprocessed Ascend C into C++, without changing any line number."""

import re
from collections.abc import Iterable, Iterator

from wavetile._sim import core_kinds, cube_objects, inference, specialisations
from wavetile._sim.core_kinds import Core, Kernel
from wavetile._sim.source_text import Edit, SourceText

_DECLARATOR = re.compile(
    r"(?P<type>.*?)(?P<pointer>[*&][\s*&]*(?:const\s+)?)?\b(?P<name>\w+)\s*"
    r"(?P<sizes>(?:\[[^]]*\]\s*)*)(?:=(?P<value>.*)|(?P<braces>\{.*))?",
    re.S,
)
_STORAGE = re.compile(
    r"\b(?:__ubuf__|static|alignas\s*\(.*?\)|__attribute__\s*\(\(aligned\s*\(.*?\)\)\))(?!\w)"
)
_QUALIFIERS = re.compile(r"\b(?:const|volatile|struct|class|enum|typename|__\w+__|__restrict)\b")
# A parameter's name follows a type, and is not itself the end of one.
_PARAMETER_NAME = re.compile(
    r"[\w>*&).]\s*\b(?!(?:char|short|int|long|double|unsigned)\b)(\w+)\s*(?:\[[^]]*\]\s*)*$"
)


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
    for found in core_kinds.QUALIFIER.finditer(code):
        if kind := core_kinds.KERNEL_TYPES.get("".join(found[0].split())):
            yield found.start(), found.end(), ""
            if body := _body(code, found.end()):
                call = f"::wavetile::sim::declare_kernel_type(::wavetile::sim::KernelType::{kind});"
                yield body, body, call


def _execution_spaces(code: str) -> Iterator[Edit]:
    """Spell each as `__aicore__`. GCC takes no attribute after a lambda's captures."""
    for found in re.finditer(r"\[\s*(?:host\s*,\s*)?aicore\s*\](?=\s*[\w\[~])", code):
        yield found.start(), found.end(), " __aicore__ "
    for found in re.finditer(r"(?<!\])\]\s*(__aicore__)(?=\s*[({])", code):
        yield found.start(1), found.end(1), ""


def _system_workspaces(code: str) -> Iterator[Edit]:
    for found in re.finditer(r"\b__kfc_workspace__\b(?=[^,(){};]*?(\w+)\s*[,)])", code):
        if body := _body(code, found.end()):
            yield body, body, f"::wavetile::sim::declare_system_workspace({found[1]});"


def _constant_core_type(source: SourceText, core: Core) -> Iterator[Edit]:
    for found in core_kinds.uses_of_core_type(source):
        yield found.start(), found.end(), str(core.value)
    # `if ASCEND_IS_AIC` and its like. Elsewhere this macro stays empty.
    for found in re.finditer(r"\bif\s+(WAVETILE_SIM_CONSTEXPR)\b", source.code):
        yield found.start(1), found.end(1), "constexpr"


def _inferred_types(source: SourceText, is_cube_only: bool) -> Iterator[Edit]:
    for kernel in core_kinds.kernels(source):
        if not core_kinds.declared_types(source, kernel):
            call = f"if ({inference.PLACEHOLDER}) {inference.PLACEHOLDER}({int(is_cube_only)});"
            yield kernel.body + 1, kernel.body + 1, call


def _hand_over(source: SourceText, kernel: Kernel) -> Iterator[Edit]:
    """Start a kernel with a call of its cube build, if it is on a cube core."""
    code, entry = source.code, kernel.body + 1
    # A declaration can turn the launch's first core into a cube core, so it must come before.
    for task in core_kinds.task_types(source, kernel):
        yield entry, entry, " ".join(task[0].split()) + ";"
        yield task.start(), task.end(), "void()" + source.line_ends(task.start(), task.end())
    types: list[str] = []
    arguments = [cube_objects.PLACEHOLDER, "::wavetile::sim::Site()"]
    for start, end in source.items(kernel.parameters + 1, source.closing(kernel.parameters)):
        declaration = code[start:end].partition("=")[0]
        if declaration.strip() in ("void", ""):
            continue
        found = _PARAMETER_NAME.search(_QUALIFIERS.sub("", declaration))
        name = found[1] if found else f"simulated_{len(types)}"
        if not found:
            position = start + len(declaration.partition("[")[0].rstrip())
            yield position, position, f" {name}"
        pack = "..." if re.search(r"\.\.\.\s*\w*\s*$", declaration) else ""
        types.append(f"decltype({name}){pack}")
        arguments.append(name + pack)
    test = f"::wavetile::sim::core_type(false) == {Core.CUBE.value}"
    call = f"::wavetile::sim::hand_over<{', '.join(types)}>({', '.join(arguments)})"
    yield entry, entry, f"if ({test}) return {call};"


def _aggregates(source: SourceText) -> Iterator[Edit]:
    """A struct whose one constructor is `= default` takes a list in the vendor's C++17.

    In C++20 it does so only without that constructor.
    """
    code = source.code
    for found in re.finditer(r"(?<![\w~:])(\w+)\s*\(\s*\)\s*=\s*default\s*;", code):
        name, start = found[1], source.statement(found.start())[0]
        headings = re.finditer(rf"(?:struct|class)\s+{name}\b[^;{{()]*\{{", code[:start])
        if body := max((each.end() - 1 for each in headings), default=0):
            constructors = re.findall(rf"(?<![\w~:]){name}\s*\(", code[body : source.closing(body)])
            if len(constructors) == 1:
                start = max(start, code.rfind(":", start, found.start()) + 1)  # After `public:`.
                yield start, found.end(), source.line_ends(start, found.end())


def _selections(source: SourceText) -> Iterator[Edit]:
    """The vendor's build reads ASCENDC_TPL_SEL as text, and passes over an undefined name."""
    code = source.code
    for found in re.finditer(r"\bbool simulated_selection\([^)]*\)\s*\{", code):
        start, end = found.end(), source.closing(found.end() - 1)
        for name in re.compile(r"(?<![\w:])[A-Z]\w*(?=\s*[,}])").finditer(code, start, end):
            is_type = name[0].startswith(("C_DT_", "C_FORMAT_"))
            if not is_type and not re.search(rf"\b{name[0]}\b", code[:start]):
                yield name.start(), name.end(), "~0UL"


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
            yield start, end + 1, declarations + source.line_ends(start, end)


def _tables(code: str) -> Iterator[Edit]:
    """Where a constant `__gm__` array is cast to a pointer to GM, use a copy that is in GM."""
    table = r"(?m)^const(?:expr)? +__gm__ +\w+ +(\w+) *\[[^]]*\]\s*=\s*\{[^;]*;"
    for found in re.finditer(table, code):
        name, end = found[1], found.end()
        copy = f"simulated_{name}"
        placed = f"::wavetile::sim::table_in_gm({name}, sizeof {name})"
        yield end, end, f" static const auto* const {copy} = (decltype(+{name})){placed};"
        cast = re.compile(rf"\b__gm__\b[\w\s:]*\*\s*(?:\)|>\s*\()\s*(?:\w+::)*({name})\b")
        for use in cast.finditer(code, end):
            yield use.start(1), use.end(1), copy


def _edited(source: SourceText, edits: Iterable[Edit]) -> str:
    parts, done = [], 0
    # The sort is stable, so what is put at one place keeps its order.
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        if start < end <= done:  # An earlier edit has removed this text.
            continue
        parts += [source.text[done:start], replacement]
        done = max(done, end)
    return "".join([*parts, source.text[done:]])


def translate(source: SourceText, core: Core | None = None, *, is_one_of_two: bool = False) -> str:
    """Without a `core`, the code asks as it runs which kind it is on.

    With `is_one_of_two`, the vector's build hands each kernel's cube cores over to the other.
    """
    is_cube_only = core_kinds.is_cube_only(source)
    if core and core_kinds.uses_of_core_type(source):
        source = SourceText(_edited(source, _constant_core_type(source, core)))
    code = source.code
    handed_over = core_kinds.kernels(source) if is_one_of_two and core is Core.VECTOR else ()
    edits = [
        *_launches(code),
        *_kernel_types(code),
        *_inferred_types(source, is_cube_only),
        *(edit for each in handed_over for edit in _hand_over(source, each)),
        *_system_workspaces(code),
        *_execution_spaces(code),
        *specialisations.edits(source),
        *_aggregates(source),
        *_selections(source),
        *_arrays(source),
        *_tables(code),
    ]
    text = _edited(source, edits)
    # The prelude has been cut off, so the line markers' flags for entering and leaving a file no
    # longer pair up. #line has no such flags.
    return re.sub(r'^# (\d+) (".*")[ \d]*$', r"#line \1 \2", text, flags=re.M)

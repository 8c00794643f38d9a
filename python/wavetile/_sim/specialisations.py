"""Rewrites explicit specialisations inside a class, which GCC does not take.

After `template <int N = 0> void f();`, the heading `template <> void f<1>()` becomes
`template <int S = 0> requires (S == 1) void f()`, which is then chosen for the same calls. A nested
class gets one more parameter instead, which makes its specialisations partial ones. GCC 12 confuses
those that differ only in their constraints.
"""

import re
from collections.abc import Iterator

from wavetile._sim.source_text import Edit, SourceText

_EXPLICIT = re.compile(r"\btemplate\s*<\s*>")
_NAME = re.compile(r"\b(operator\s*(?:\(\s*\)|\[\s*\])|\w+)\s*<")
_PARAMETER = re.compile(r"\s*(?P<kind>.*?[\s*&])\s*(?P<name>\w*)\s*(?:=(?P<default>.*))?", re.S)


def _closing_angle(source: SourceText, opening: int) -> int:
    depth, position = 0, opening
    while position < len(source.code):
        character = source.code[position]
        depth += {"<": 1, ">": -1}.get(character, 0)
        if depth == 0:
            break
        position = (source.closing(position) if character == "(" else position) + 1
    return position


def _arguments(source: SourceText, opening: int) -> list[str]:
    ranges = source.items(opening + 1, _closing_angle(source, opening))
    return [" ".join(re.sub(r"\n#.*", "", source.text[a:b]).split()) for a, b in ranges]


def _in_classes(source: SourceText) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield where the class's body begins, and the `template <>`."""
    code, braces = source.code, []
    for found in re.finditer(
        rf"[{{}}]|{_EXPLICIT.pattern}", code if _EXPLICIT.search(code) else ""
    ):
        if found[0] == "{":
            braces.append(found.start())
        elif found[0] == "}":
            del braces[-1:]
        elif braces:
            heading = code[source.statement(braces[-1])[0] : braces[-1]]
            if re.search(r"\b(?:class|struct|union)\b", heading):
                yield braces[-1], found


def _primaries(source: SourceText, name: str, start: int, end: int) -> Iterator[int]:
    """Where the parameters open, of each template with that name between the two positions."""
    code = source.code
    declaration = re.compile(rf"[^;{{}}()]*?(?<!\w){re.escape(name)}\s*[({{;:]")
    for found in re.compile(r"\btemplate\s*<(?!\s*>)").finditer(code, start, end):
        after = _closing_angle(source, found.end() - 1) + 1
        heading = code[after : source.statement(after)[1] + 1]
        if declaration.match(re.sub(r"__attribute__\s*\(\(.*?\)\)", "", heading)):
            yield found.end() - 1


def _bindings(parameters: list[str], arguments: list[str]) -> list[tuple[re.Match[str], str]]:
    """Each parameter and its value. Empty for a form that this cannot rewrite."""
    bindings = []
    for index, parameter in enumerate(parameters):
        found = _PARAMETER.fullmatch(parameter + " ")
        if not found or "..." in parameter or parameter.startswith("template"):
            return []
        value = arguments[index] if index < len(arguments) else found["default"]
        if value is None:
            return []
        bindings.append((found, value))
    return bindings


def _constrained(bindings: list[tuple[re.Match[str], str]]) -> str:
    """A function's new heading. Its parameters are renamed, since the body may use their names."""
    declared, conditions = [], []
    for index, (parameter, value) in enumerate(bindings):
        name, kind = f"simulated_{index}", parameter["kind"].strip()
        declared.append(f"{kind} {name} = {parameter['default'] or value}")
        is_type = kind in ("class", "typename")
        conditions.append(
            f"::std::is_same_v<{name}, {value}>" if is_type else f"{name} == ({value})"
        )
    heading = f"template <{', '.join(declared)}> requires ({' && '.join(conditions)}) "
    for index, (parameter, _) in enumerate(bindings):
        if parameter["name"]:
            heading = re.sub(rf"(?<!::)\b{parameter['name']}\b", f"simulated_{index}", heading)
    return heading


def _rewritten(source: SourceText, body: int, explicit: re.Match[str]) -> Iterator[Edit]:
    code, start, end = source.code, explicit.end(), source.statement(explicit.end())[1]
    is_class = re.match(r"\s*(?:class|struct)\b", code[start:end])
    for name in _NAME.finditer(code, start, end):
        opening, closing = name.end() - 1, _closing_angle(source, name.end() - 1)
        # A function's return type may have arguments too.
        if is_class or code[closing + 1 : end].lstrip().startswith("("):
            break
    else:
        return
    primaries = list(_primaries(source, name[1], body, explicit.start()))
    parameters = _arguments(source, primaries[0 if is_class else -1]) if primaries else []
    if not (bindings := _bindings(parameters, _arguments(source, opening))):
        return
    if is_class:
        heading = "template <class Simulated> "
        arguments = f"<{', '.join(value for _, value in bindings)}, Simulated>"
        for primary in primaries:
            position = _closing_angle(source, primary)
            yield position, position, ", class = void" if primary == primaries[0] else ", class"
    else:
        heading, arguments = _constrained(bindings), ""
    yield explicit.start(), start, heading + source.line_ends(explicit.start(), start)
    yield opening, closing + 1, arguments + source.line_ends(opening, closing)


def edits(source: SourceText) -> set[Edit]:
    return {edit for each in _in_classes(source) for edit in _rewritten(source, *each)}

"""Rewrites explicit specialisations inside a class, which GCC does not take.

After `template <int N = 0> void f();`, the heading `template <> void f<1>()` becomes
`template <int S = 0> requires (S == 1) void f()`, which is then chosen for the same calls.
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


def _primary_parameters(source: SourceText, name: str, start: int, end: int) -> list[str]:
    """Those of the last template with that name that is declared between the two."""
    code, parameters = source.code, []
    declaration = re.compile(rf"[^;{{}}()]*?(?<!\w){re.escape(name)}\s*[({{;:]")
    for found in re.compile(r"\btemplate\s*<(?!\s*>)").finditer(code, start, end):
        after = _closing_angle(source, found.end() - 1) + 1
        heading = re.sub(
            r"__attribute__\s*\(\(.*?\)\)", "", code[after : source.statement(after)[1] + 1]
        )
        if declaration.match(heading):
            parameters = _arguments(source, found.end() - 1)
    return parameters


def _constrained(parameters: list[str], arguments: list[str], *, is_class: bool) -> str | None:
    """The new `template <...> requires ...`. None for a form that this cannot express."""
    declared, conditions = [], []
    for index, parameter in enumerate(parameters):
        found = _PARAMETER.fullmatch(parameter + " ")
        if not found or "..." in parameter or parameter.startswith("template"):
            return None
        value = arguments[index] if index < len(arguments) else found["default"]
        if value is None:
            return None
        # The new parameters have names of their own, since the body may use the old ones.
        name, kind = f"simulated_{index}", found["kind"].strip()
        default = "" if is_class else f" = {found['default'] or value}"
        declared.append(f"{kind} {name}{default}")
        is_type = kind in ("class", "typename")
        conditions.append(
            f"::std::is_same_v<{name}, {value}>" if is_type else f"{name} == ({value})"
        )
    heading = f"template <{', '.join(declared)}> requires ({' && '.join(conditions)}) "
    for index, parameter in enumerate(parameters):
        if (found := _PARAMETER.fullmatch(parameter + " ")) and found["name"]:
            heading = re.sub(rf"(?<!::)\b{found['name']}\b", f"simulated_{index}", heading)
    return heading if parameters else None


def edits(source: SourceText) -> Iterator[Edit]:
    code = source.code
    for body, explicit in _in_classes(source):
        start, end = explicit.end(), source.statement(explicit.end())[1]
        is_class = bool(re.match(r"\s*(?:class|struct)\b", code[start:end]))
        for name in _NAME.finditer(code, start, end):
            opening, closing = name.end() - 1, _closing_angle(source, name.end() - 1)
            if not (is_class or code[closing + 1 : end].lstrip().startswith("(")):
                continue  # It is in the return type.
            parameters = _primary_parameters(source, name[1], body, explicit.start())
            if heading := _constrained(parameters, _arguments(source, opening), is_class=is_class):
                names = ", ".join(f"simulated_{index}" for index in range(len(parameters)))
                kept = f"<{names}>" if is_class else ""
                yield explicit.start(), start, heading + source.line_ends(explicit.start(), start)
                yield opening, closing + 1, kept + source.line_ends(opening, closing)
            break

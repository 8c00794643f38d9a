"""Turns a compiler's errors into a few lines. It knows GCC's words and Clang's."""

import linecache
import re
from collections.abc import Iterable

from wavetile._sim.headers import INCLUDE

_MOST_OTHER_ERRORS = 5
_PLACED = re.compile(r"^(.+?):(\d+):(?:\d+:)? +(?:(fatal error|error|note): )?(.*)$", re.M)
_MISSING_HEADER = re.compile(r"(\S+): No such file or directory|'(.+)' file not found")
_UNKNOWN_NAME = re.compile(
    r"'(?:\w+::)*(\w+)' (?:was not declared|has not been declared|is not a member of"
    r"|(?:in (?:namespace )?'.*' )?does not name a)"
    r"|has no member named '(\w+)'|no arguments to '(\w+)' that depend"
    r"|(?:undeclared identifier|no (?:member|type|template) named|unknown type name) '(\w+)'"
)
_UNKNOWN_FORM = re.compile(
    r"no matching (?:member )?function for call to '(?:[^(]*?::)?(\w+)(?:<[^(]*)?[(']"
)
_UNDEFINED = re.compile(r"undefined (?:reference to `|symbol: )([^'\n]+)")


def missing_header(output: str) -> tuple[str, str] | None:
    """The one at which the preprocessor stopped, and where it is included."""
    for file, line, _, message in _PLACED.findall(output):
        if found := _MISSING_HEADER.match(message):
            return found[1] or found[2], f"{file}:{line}"
    return None


def _is_the_authors(file: str) -> bool:
    return not file.startswith(str(INCLUDE)) and "/include/c++/" not in file


def _errors(output: str) -> Iterable[tuple[str, str]]:
    """Each with the author's line, even if it lies in a library's macro or template."""
    lines = _PLACED.findall(output)
    for index, (_, _, kind, message) in enumerate(lines):
        if kind.endswith("error"):
            # GCC tells where a template was used before the error, and Clang after it.
            nearby = [
                lines[index],
                *lines[max(index - 2, 0) : index],
                *lines[index + 1 : index + 3],
            ]
            file, line, *_ = next(
                (each for each in nearby if _is_the_authors(each[0])), lines[index]
            )
            yield f"{file}:{line}", message


def _is_declared_with_one_of(name: str, lacking: dict[str, str]) -> bool:
    """A variable whose type is unknown is unknown too, but it is the author's own."""
    for kind, place in lacking.items():
        file, _, line = place.rpartition(":")
        declaration = rf"\b{re.escape(kind)}(<.*>)?[\s*&]+{name}\b"
        if re.search(declaration, linecache.getline(file, int(line))):
            return True
    return False


def explain(subject: str, output: str, headers: dict[str, str]) -> str:
    """`headers` are those that were not found, with where each is included."""
    lacking = {f"<{name}>": place for name, place in headers.items()}
    others = []
    linecache.checkcache()
    for place, message in _errors(output):
        if found := _UNKNOWN_NAME.search(message):
            name = next(filter(None, found.groups()))
            if not _is_declared_with_one_of(name, lacking):
                lacking.setdefault(name, place)
        elif (found := _UNKNOWN_FORM.search(message)) and "to 'std::" not in message:
            lacking.setdefault(f"{found[1]} with these arguments", place)
        else:
            others.append(f"{place}: {message}")
    others += dict.fromkeys(f"{name} is never defined" for name in _UNDEFINED.findall(output))

    if not lacking:
        shown = others[:_MOST_OTHER_ERRORS] or output.splitlines()[:_MOST_OTHER_ERRORS]
        return "\n  ".join([f"{subject} does not compile:", *shown])
    width = max(map(len, lacking))
    # The other errors mostly follow from these.
    return "\n  ".join(
        [
            f"{subject} uses what the simulator lacks, or what is misspelt:",
            *(f"{name:{width}}  {place}" for name, place in lacking.items()),
        ]
    )

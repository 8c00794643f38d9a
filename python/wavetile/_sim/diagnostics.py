"""Turns a compiler's errors into a few lines. It reads both GCC's messages and Clang's."""

import linecache
import re
from collections.abc import Iterable

from wavetile._sim.headers import is_authors_file

_MAX_OTHER_ERRORS = 5
_LOCATED_MESSAGE = re.compile(r"^(.+?):(\d+):(?:\d+:)? +(?:(fatal error|error|note): )?(.*)$", re.M)
_MISSING_HEADER = re.compile(r"(\S+): No such file or directory|'(.+)' file not found")
_UNKNOWN_NAME = re.compile(
    r"'(?:\w+::)*(\w+)' (?:was not declared|has not been declared|is not a member of"
    r"|(?:in (?:namespace )?'.*' )?does not name a)"
    r"|has no member named '(\w+)'|no arguments to '(\w+)' that depend"
    r"|(?:undeclared identifier|no (?:member|type|template) named|unknown type name) '(\w+)'"
)
_NO_MATCHING_OVERLOAD = re.compile(
    r"no matching (?:member )?function for call to '(?:[^(]*?::)?(\w+)(?:<[^(]*)?[(']"
)
_UNDEFINED = re.compile(r"undefined (?:reference to `|symbol: )([^'\n]+)")


def missing_header(output: str) -> tuple[str, str] | None:
    """Return the header that the preprocessor could not find, and the line that includes it."""
    for file, line, _, message in _LOCATED_MESSAGE.findall(output):
        if found := _MISSING_HEADER.match(message):
            return found[1] or found[2], f"{file}:{line}"
    return None


def _errors(output: str) -> Iterable[tuple[str, str]]:
    """Yield each error's location and message.

    For an error inside a library's macro or template, the location is the author's line.
    """
    lines = _LOCATED_MESSAGE.findall(output)
    for index, (_, _, kind, message) in enumerate(lines):
        if kind.endswith("error"):
            # GCC tells where a template was used before the error, and Clang after it.
            nearby = [
                lines[index],
                *lines[max(index - 2, 0) : index],
                *lines[index + 1 : index + 3],
            ]
            file, line, *_ = next(
                (each for each in nearby if is_authors_file(each[0])), lines[index]
            )
            yield f"{file}:{line}", message


def _has_unknown_type(name: str, unknown: dict[str, str]) -> bool:
    """Whether `name` is the author's own variable, unknown only because its type is."""
    for kind, location in unknown.items():
        file, _, line = location.rpartition(":")
        declaration = rf"\b{re.escape(kind)}(<.*>)?[\s*&]+{name}\b"
        if re.search(declaration, linecache.getline(file, int(line))):
            return True
    return False


def explain(subject: str, output: str, headers: dict[str, str]) -> str:
    """Summarise `output`. `headers` maps each missing header to the line that includes it."""
    unknown = {f"<{name}>": location for name, location in headers.items()}
    others = []
    linecache.checkcache()
    for location, message in _errors(output):
        if found := _UNKNOWN_NAME.search(message):
            name = next(filter(None, found.groups()))
            if not _has_unknown_type(name, unknown):
                unknown.setdefault(name, location)
        elif (found := _NO_MATCHING_OVERLOAD.search(message)) and "to 'std::" not in message:
            unknown.setdefault(f"{found[1]} with these arguments", location)
        else:
            others.append(f"{location}: {message}")
    others += dict.fromkeys(f"{name} is never defined" for name in _UNDEFINED.findall(output))

    if not unknown:
        shown = others[:_MAX_OTHER_ERRORS] or output.splitlines()[:_MAX_OTHER_ERRORS]
        return "\n  ".join([f"{subject} does not compile:", *shown])
    width = max(map(len, unknown))
    # The other errors are left out, since most are caused by the unknown names.
    return "\n  ".join(
        [
            f"{subject} uses what the simulator lacks, or what is misspelt:",
            *(f"{name:{width}}  {location}" for name, location in unknown.items()),
        ]
    )

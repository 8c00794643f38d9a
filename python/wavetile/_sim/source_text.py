"""Finds files, lines, statements and brackets in preprocessed code."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wavetile._sim.headers import is_authors_file

_LITERAL = re.compile(
    r"""R"(?P<fence>\w*)\((?s:.*?)\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.\w*|[^'\\\n])'|^#.*""",
    re.M,
)
_MARKER = re.compile(r'^#(?:line)? (\d+) "(.*)".*\n', re.M)
_BRACKET = re.compile(r"[][(){}]")
_ESCAPES = {b"n": b"\n", b"t": b"\t"}

# The start and end of some text, and its replacement.
Edit = tuple[int, int, str]


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def quoted(path: str | os.PathLike[str]) -> str:
    """`path` as a string literal of C++."""
    escaped = os.fspath(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def _unescaped(name: str) -> str:
    def byte(found: re.Match[bytes]) -> bytes:
        return bytes([int(found[1], 8)]) if found[1] else _ESCAPES.get(found[2], found[2])

    return os.fsdecode(re.sub(rb"\\(?:([0-7]{3})|(.))", byte, os.fsencode(name)))


class _Run(NamedTuple):
    """The text between two line markers."""

    start: int
    end: int
    file: str
    first_line: int


class SourceText:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def code(self) -> str:
        """The text with spaces for its strings, character literals and line markers."""
        return _LITERAL.sub(lambda found: re.sub(".", " ", found[0]), self.text)

    @cached_property
    def _runs(self) -> list[_Run]:
        markers = list(_MARKER.finditer(self.text))
        ends = [*(each.start() for each in markers[1:]), len(self.text)]
        names = {name: _unescaped(name) for name in {each[2] for each in markers}}
        return [
            _Run(each.end(), end, names[each[2]], int(each[1]))
            for each, end in zip(markers, ends, strict=False)
        ]

    @cached_property
    def authors_files(self) -> list[str]:
        return [file for file in dict.fromkeys(r.file for r in self._runs) if is_authors_file(file)]

    def _lines_of(self, run: _Run) -> Iterator[tuple[int, int, str]]:
        """Yield each line's number, position and code."""
        position = run.start
        for number, line in enumerate(self.code[run.start : run.end].split("\n"), run.first_line):
            yield number, position, line
            position += len(line) + 1

    @cached_property
    def authors_lines(self) -> dict[Place, list[tuple[int, str]]]:
        """The position and code of each line's parts. A system header's macro splits a line."""
        files = set(self.authors_files)
        lines: dict[Place, list[tuple[int, str]]] = {}
        for run in self._runs:
            for number, position, line in self._lines_of(run) if run.file in files else ():
                if line.strip():
                    lines.setdefault(Place(run.file, number), []).append((position, line))
        return lines

    def line(self, place: Place) -> str:
        return "".join(part for _, part in self.authors_lines.get(place, []))

    def position(self, place: Place, column: int = 0) -> int | None:
        """Without a column, it is that of the line's first token."""
        parts = self.authors_lines.get(place)
        if not parts:
            return None
        for position, part in parts:
            if part[column - 1 : column].strip():
                return position + column - 1
        position, part = parts[0]
        return position + len(part) - len(part.lstrip())

    def place(self, position: int) -> Place:
        run = self._runs[max(bisect_right(self._runs, position, key=lambda r: r.start) - 1, 0)]
        return Place(run.file, run.first_line + self.text.count("\n", run.start, position))

    @cached_property
    def _boundaries(self) -> list[int]:
        """The semicolons, and the braces of blocks. Those of initialisers are inside statements."""
        boundaries = [-1]
        open_braces: list[bool] = []
        for found in re.finditer(r"[;{}]", self.code):
            at = found.start()
            if found[0] == "{":
                before = self.code[max(at - 200, 0) : at].rstrip()[-1:]
                is_nested = bool(open_braces) and not open_braces[-1]
                open_braces.append(not (is_nested or before in ("=", ",", "(")))
                is_boundary = open_braces[-1]
            else:
                is_boundary = found[0] == ";" or not open_braces or open_braces.pop()
            if is_boundary:
                boundaries.append(at)
        return [*boundaries, len(self.code)]

    def statement(self, position: int) -> tuple[int, int]:
        """The start of the statement or heading there, and where its `;` or brace is."""
        index = bisect_right(self._boundaries, position - 1)
        return self._boundaries[index - 1] + 1, self._boundaries[index]

    def statements_on(self, place: Place) -> tuple[int, int]:
        """The start and the end of all the statements that have a part on that line."""
        parts = self.authors_lines.get(place)
        if not parts:
            return 0, 0
        (first, head), (last, tail) = parts[0], parts[-1]
        start = self.statement(first + len(head) - len(head.lstrip()))[0]
        return start, self.statement(last + len(tail.rstrip()) - 1)[1]

    def line_ends(self, start: int, end: int) -> str:
        """What a replacement for that text must keep, so that no line's number changes."""
        return "".join(re.findall(r"\n(?:#.*)?", self.text[start:end]))

    def closing(self, opening: int) -> int:
        """Where the bracket at `opening` is closed."""
        depth = 0
        for found in _BRACKET.finditer(self.code, opening):
            depth += 1 if found[0] in "([{" else -1
            if depth == 0:
                return found.start()
        return len(self.code)

    def items(self, start: int, end: int) -> list[tuple[int, int]]:
        """Split a range at the commas that are outside all brackets."""
        cuts, position = [start - 1], start
        while position < end:
            character = self.code[position]
            if character in "([{":
                position = self.closing(position)
            elif character == "<" and (close := self._closing_angle(position, end)):
                position = close
            elif character == ",":
                cuts.append(position)
            position += 1
        ranges = [(cut + 1, stop) for cut, stop in zip(cuts, [*cuts[1:], end], strict=True)]
        return ranges if self.text[start:end].strip() else []

    def _closing_angle(self, opening: int, end: int) -> int | None:
        """None if the `<` is a comparison or a shift."""
        if not re.fullmatch(r"\w<[^<=]", self.code[opening - 1 : opening + 2]):
            return None
        depth = 0
        for found in re.compile(r"<|(?<!-)>").finditer(self.code, opening, end):
            depth += 1 if found[0] == "<" else -1
            if depth == 0:
                return found.start()
        return None

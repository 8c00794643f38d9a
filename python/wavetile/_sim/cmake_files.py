"""Reads the commands of CMake files, without running CMake.

Conditions are not tested, and the body of a function is read where it stands. A variable that is
not known stays as it was written.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

_COMMENT = re.compile(r"(?s:#\[\[.*?\]\])|#.*")
_COMMAND = re.compile(r"(\w+)\s*\(([^()]*)\)")
_ARGUMENT = re.compile(r'"((?:\\.|[^"\\])*)"|(\S+)', re.S)
_KEYWORD = re.compile(r"[A-Z]+(?:_[A-Z]+)*")


class Command(NamedTuple):
    name: str
    """In lower case."""
    words: list[str]
    folder: Path
    """What a relative path in it starts from."""

    def values(self, *keywords: str) -> list[str]:
        """The arguments between one of `keywords` and the next keyword."""
        found, is_inside = [], False
        for word in self.words:
            if _KEYWORD.fullmatch(word) and word not in ("ON", "OFF", "TRUE", "FALSE"):
                is_inside = word in keywords
            elif is_inside:
                found.append(word)
        return found

    def paths(self, words: Iterable[str]) -> list[Path]:
        """Those of `words` that are paths with no unknown variable. They may not exist."""
        return [
            Path(os.path.normpath(self.folder / word))
            for word in words
            if "${" not in word and "$<" not in word and not _KEYWORD.fullmatch(word)
        ]


class Reader:
    """Keeps the variables from one file to the next, as a parent's scope does."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = dict(variables)
        self._included: set[Path] = set()

    def _words(self, arguments: str) -> list[str]:
        expanded = (
            re.sub(r"\$\{(\w+)\}", lambda use: self.variables.get(use[1], use[0]), quoted or bare)
            for quoted, bare in _ARGUMENT.findall(arguments)
        )
        return [word for each in expanded for word in each.split(";") if word]

    def _commands(self, path: Path, folder: Path) -> Iterator[Command]:
        text = os.fsdecode(path.read_bytes()) if path.is_file() else ""
        for name, arguments in _COMMAND.findall(_COMMENT.sub("", text)):
            self.variables["CMAKE_CURRENT_LIST_DIR"] = str(path.parent)
            command = Command(name.lower(), self._words(arguments), folder)
            match command.name, command.words:
                case "set", [variable, *values]:
                    end = values.index("CACHE") if "CACHE" in values else None
                    self.variables[variable] = ";".join(values[:end])
                case "list", ["APPEND", variable, *values]:
                    self.variables[variable] = ";".join([self.variables.get(variable, ""), *values])
                case "get_filename_component", [variable, value, "ABSOLUTE" | "REALPATH"]:
                    self.variables[variable] = str(next(iter(command.paths([value])), value))
                case "include", [file, *_]:
                    for included in set(command.paths([file])) - self._included:
                        self._included.add(included)
                        yield from self._commands(included, folder)
                case _:
                    yield command

    def read(self, folder: Path) -> list[Command]:
        """The commands of the folder's CMakeLists.txt and of what that includes."""
        self.variables["CMAKE_CURRENT_SOURCE_DIR"] = str(folder)
        return list(self._commands(folder / "CMakeLists.txt", folder))

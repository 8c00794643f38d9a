"""Reads the errors and warnings that GCC and Clang print."""

import re
from dataclasses import dataclass, field

from wavetile._sim.headers import INCLUDE, is_authors_file
from wavetile._sim.source_text import Place

_LINE = re.compile(
    r"(?P<file>.+?):(?P<line>\d+):(?:(?P<column>\d+):)? +"
    r"(?:(?P<kind>fatal error|error|warning|note): )?(?P<text>.*?)(?: \[(?P<option>-[Wf][^]]*)\])?"
)
_WHY_NOT = "substitution failed:", "constraints not satisfied"
_INSTANTIATION = re.compile(r"in instantiation of|while substituting|while checking|in call to")


@dataclass
class Message:
    is_error: bool
    text: str
    option: str
    """The warning's flag."""
    origin: Place
    """Where the compiler found it, which may be in a library."""
    place: Place
    """The author's line that led there."""
    column: int
    notes: list[str] = field(default_factory=list)
    uses: list[tuple[Place, int]] = field(default_factory=list)
    """The lines and columns through which a template was instantiated."""
    involves_simulator: bool = False
    """Whether a note, such as an overload that did not fit, is in the simulator's headers."""

    @property
    def is_in_library(self) -> bool:
        return not is_authors_file(self.origin.file)


def parse(output: str) -> list[Message]:
    messages: list[Message] = []
    # GCC tells once where a template was used, before all its errors. Clang tells after each.
    uses: list[tuple[Place, int]] = []
    for line in output.split("\n"):
        if re.search(r": (?:In |At global scope)", line) and not re.search(r":\d+: ", line):
            uses = []
        found = _LINE.fullmatch(line)
        if not found or line.lstrip().startswith(("In file included from", "from ")):
            continue
        here = Place(found["file"], int(found["line"])), int(found["column"] or 0)
        kind, text = found["kind"], found["text"]
        # GCC prints why an overload does not fit as an error of its own.
        if kind == "error" and messages and "".join(messages[-1].notes[-1:]).endswith(_WHY_NOT):
            kind = "note"
        if kind is None:
            uses.append(here)
        elif kind != "note":
            blamed = next((each for each in (here, *uses) if is_authors_file(each[0].file)), here)
            option = found["option"] or ""
            messages.append(Message(kind != "warning", text, option, here[0], *blamed))
            messages[-1].uses += uses
            if not is_authors_file(here[0].file):
                messages[-1].involves_simulator = any(
                    place.file.startswith(str(INCLUDE)) for place, _ in uses
                )
        elif messages:
            last = messages[-1]
            last.notes.append(text)
            if "macro" not in text and here[0].file.startswith(str(INCLUDE)):
                last.involves_simulator = True
            is_use = _INSTANTIATION.match(text) or "expansion of macro" in text
            last.uses += [here] if is_use else []
            if is_use and not is_authors_file(last.place.file) and is_authors_file(here[0].file):
                last.place, last.column = here
    return messages

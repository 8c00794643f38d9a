"""Preprocesses a source, and accounts for the headers that are missing."""

import codecs
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wavetile._sim import cache, compiler_messages, core_kinds, vendor
from wavetile._sim.compiler import Compiler, Refusal
from wavetile._sim.diagnostics import authors_error, gap, unexplained
from wavetile._sim.errors import Finding
from wavetile._sim.source_text import Place, SourceText

# Marks where the author's code begins in the preprocessor's output.
_END_OF_PRELUDE = 'static_assert(sizeof "the prelude\'s end" > 0);'
_MISSING_HEADER = re.compile(r"(.+): No such file or directory$|'(.+?)' file not found")
# A neighbouring operator's header is reached through the links of `SourceTree.kernel_include`.
_THROUGH_A_LINK = re.compile(r'(?<=")/[^"\n]*/[0-9a-f]{32}/_/[^"\n]*(?=")')
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(if|elif|ifdef|ifndef)\b((?:\\\r?\n|.)*)", re.M)
# The compiler's own macros, and those that the vendor's build sets for each kernel.
_NOT_FROM_A_HEADER = re.compile(r"__|(?:ORIG_DTYPE|DT|FORMAT)_|(?:defined|true|false|and|or|not)$")


@dataclass
class Preprocessed:
    source: SourceText
    """The code after the prelude."""
    whole_text: str
    missing_headers: dict[str, Place] = field(default_factory=dict)
    """Each stood empty, so that one message can list them all."""
    errors: str = ""
    """What the preprocessor printed, if it failed."""


def read(file: str | Path, most: int = -1) -> bytes:
    """Empty if there is no such file, since `#line` may give any name."""
    with suppress(OSError), Path(file).open("rb") as opened:
        return opened.read(most)
    return b""


def _missing_header(output: str) -> tuple[str, Place] | None:
    for message in compiler_messages.parse(output):
        if found := _MISSING_HEADER.match(message.text):
            return found[1] or found[2], message.origin
    return None


def preprocess(
    compiler: Compiler, flags: Sequence[str], prelude: Path, prefix: str, source: Path
) -> Preprocessed:
    first = cache.text_file(f"#include <{prelude.name}>\n{_END_OF_PRELUDE}\n{prefix}\n", "prefix.h")
    missing: dict[str, Place] = {}
    with tempfile.TemporaryDirectory() as folder:
        stubs = Path(folder, *"_" * 8)  # Deep, so that ../x.h stays inside.
        arguments = *flags, f"-I{prelude.parent}", f"-I{stubs}", "-include", first, "-E", "-xc++"
        while True:
            try:
                text, errors = compiler.run(*arguments, source)[0], ""
            except Refusal as refusal:
                text, errors = refusal.output, refusal.messages
            if found := _missing_header(errors):
                name, place = found
                stub = Path(os.path.normpath(stubs / name))
                is_new = name not in missing
                missing.setdefault(name, place)
                if is_new and stub.is_relative_to(folder):
                    stubs.mkdir(parents=True, exist_ok=True)
                    stub.parent.mkdir(parents=True, exist_ok=True)
                    stub.touch()
                    continue
            code = text.partition(_END_OF_PRELUDE)[2].replace(folder, "<missing>")
            code = _THROUGH_A_LINK.sub(lambda path: os.path.realpath(path[0]), code)
            return Preprocessed(
                core_kinds.with_types_in_kernels(SourceText(code)), text, missing, errors
            )


def failures(result: Preprocessed) -> Iterator[Finding]:
    """Why the preprocessor failed, other than for a missing header."""
    messages = [each for each in compiler_messages.parse(result.errors) if each.is_error]
    if not messages:
        yield unexplained(result.errors)
    for each in messages:
        if _MISSING_HEADER.match(each.text):
            continue
        macro = re.search(r'macro "(\w+)"', each.text)
        if (
            result.missing_headers
            or each.involves_simulator
            or (macro and vendor.has_name(macro[1]))
        ):
            yield gap(each.place, f"what this line needs ({each.text})")
        else:
            yield authors_error(each.place, each.text)


def wide_encodings(files: Sequence[str]) -> Iterator[Finding]:
    for file in files:
        start = read(file, 4)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in start:
            yield authors_error(Place(file, 1), "this file is in UTF-16; save it as UTF-8")


def authors_missing_headers(missing: dict[str, Place]) -> Iterator[Finding]:
    for name, place in missing.items():
        if not vendor.has_header(name):
            yield authors_error(place, f"there is no header {name}; give its folder with -I")


def with_missing_headers(errors: Sequence[Finding], missing: dict[str, Place]) -> list[Finding]:
    """A source's findings, if it has `errors`. A whole library that is absent accounts for all."""
    libraries: dict[str, Place] = {}
    for name, place in missing.items():
        if library := vendor.library_of(name):
            libraries.setdefault(library, place)
    if libraries:
        return [gap(place, library) for library, place in libraries.items()]
    vendors = {name: place for name, place in missing.items() if vendor.has_header(name)}
    return [*(gap(place, f"the header {name}") for name, place in vendors.items()), *errors]


def doubtful_macros(result: Preprocessed) -> dict[str, Place]:
    """The macros that conditions test, and that a missing header of the vendor's may define."""
    are_all_known = all(map(vendor.lists_names_of, result.missing_headers))
    tested: dict[str, Place] = {}
    optional: set[str] = set()
    for file in result.source.authors_files:
        text = read(file).decode("latin-1")
        for found in _CONDITION.finditer(text):
            condition = re.sub(r"//.*|/\*.*", "", found[2])
            names = re.findall(r"\b[A-Za-z_]\w*", condition)
            is_ifdef = found[1].endswith("def")
            optional.update(names if is_ifdef else re.findall(r"defined[\s(]*(\w+)", condition))
            for name in names:
                tested.setdefault(name, Place(file, text.count("\n", 0, found.start()) + 1))
    # If a macro's value is used without `defined`, the author expects some header to have it.
    return {
        name: place
        for name, place in tested.items()
        if not _NOT_FROM_A_HEADER.match(name)
        and (vendor.has_macro(name) or not (are_all_known or name in optional))
    }

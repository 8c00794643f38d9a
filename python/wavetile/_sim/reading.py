"""Preprocesses a unit for one kind of core, and finds the code that this would lose."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wavetile._sim import cache, conditional_code, diagnostics, headers, preludes, preprocess
from wavetile._sim.compiler import Compiler
from wavetile._sim.core_kinds import Core
from wavetile._sim.errors import Finding
from wavetile._sim.preprocess import Preprocessed
from wavetile._sim.source_text import SourceText
from wavetile._sim.units import TranslationUnit


@dataclass(frozen=True, eq=False)
class Reading:
    unit: TranslationUnit
    prelude: Path
    preprocessed: Preprocessed
    errors: list[Finding] = field(default_factory=list)
    may_compile: bool = True
    """Whether the compiler could add to the errors."""

    @property
    def source(self) -> SourceText:
        return self.preprocessed.source

    @property
    def may_be_skipped(self) -> bool:
        is_for_other_chips = not self.unit.has_kernels and any(
            name.startswith(headers.OTHER_CHIPS_HEADERS)
            for name in self.preprocessed.missing_headers
        )
        return self.unit.is_optional or is_for_other_chips


def _digests(files: Sequence[str]) -> list[str]:
    return [hashlib.sha256(preprocess.read(file)).hexdigest() for file in files]


class Reader:
    """`identity` has all that a precompiled prelude depends on, besides its unit."""

    def __init__(self, compiler: Compiler, author_flags: Sequence[str], identity: object) -> None:
        self._compiler = compiler
        self._author_flags = author_flags
        self._identity = identity

    def _preprocess(
        self, unit: TranslationUnit, prelude: Path, macros: str, *flags: str
    ) -> Preprocessed:
        return preprocess.preprocess(
            self._compiler,
            [*self._author_flags, *unit.flags, *flags],
            prelude,
            (preludes.KEEP_QUALIFIERS + macros if unit.has_kernels else "") + unit.prefix,
            unit.source,
        )

    def _preprocess_again(self, first: Reading, macros: str, *flags: str) -> Preprocessed:
        """The result is cached while its files, and what `first` made of them, stay the same.

        Of the whole text, only the `#define` lines' beginnings are kept.
        """
        unit, missing = first.unit, first.preprocessed.missing_headers
        inputs = first.prelude, self._author_flags, unit.prefix, macros, flags, cache.version()
        record = cache.entry(inputs, first.source.text, list(missing), suffix=".json")
        if record.exists():
            text, defines, errors, digests = json.loads(record.read_text())
            source = SourceText(text)
            if _digests(source.authors_files) == digests:
                return Preprocessed(source, defines, missing, errors)
        start = time.time()
        result = self._preprocess(unit, first.prelude, macros, *flags)
        digests = _digests(result.source.authors_files)
        files = filter(Path.exists, map(Path, result.source.authors_files))
        was_saved_meanwhile = any(start <= each.stat().st_mtime <= time.time() for each in files)
        # Nothing would tell that a header which only this run misses has since been written.
        if result.missing_headers == missing and not was_saved_meanwhile:
            defines = "\n".join(re.findall(r"^#define \w+", result.whole_text, re.M))
            with cache.creating(record) as partial:
                partial.write_text(
                    json.dumps([result.source.text, defines, result.errors, digests])
                )
        return result

    def _dropped_code(self, reading: Reading, macros: str) -> list[Finding]:
        """The conditions that a missing header of the vendor's might have changed."""
        result = reading.preprocessed
        doubtful = preprocess.doubtful_macros(result) if result.missing_headers else {}
        text = self._preprocess_again(reading, macros, "-dD").whole_text if doubtful else ""
        defined = set(re.findall(r"^#define (\w+)", text, re.M))
        return [
            diagnostics.gap(place, f"the macro {name}, if a header that it lacks defines that")
            for name, place in doubtful.items()
            if name not in defined
        ]

    def _dropped_host_code(self, reading: Reading, macros: str) -> list[Finding]:
        source = reading.source
        is_program = reading.unit.prelude == preludes.PROGRAM
        if not (is_program and conditional_code.tests_for_the_host(source)):
            return []
        as_host = self._preprocess_again(reading, macros + conditional_code.AS_HOST)
        place = conditional_code.first_line_left_out(source, as_host)
        return (
            [diagnostics.gap(place, "a build for the host alone, which this line needs")]
            if place
            else []
        )

    def _checked(
        self, unit: TranslationUnit, prelude: Path, result: Preprocessed, macros: str
    ) -> Reading:
        files = str(unit.source), *result.source.authors_files
        if errors := list(preprocess.wide_encodings(files)):
            return Reading(unit, prelude, result, errors, may_compile=False)
        unchecked = Reading(unit, prelude, result)
        errors = (
            list(preprocess.authors_missing_headers(result.missing_headers))
            or self._dropped_code(unchecked, macros)
            or self._dropped_host_code(unchecked, macros)
        )
        if result.errors:
            errors += preprocess.failures(result)
        return Reading(unit, prelude, result, errors, may_compile=not result.errors)

    def read(self, unit: TranslationUnit) -> Reading:
        """Read it as a vector core's build does."""
        identity = ascii((self._identity, unit.flags))
        prelude = cache.text_file(f"// {identity}\n{unit.prelude}", "simulator_prelude.h")
        macros = conditional_code.AS_CORE[Core.VECTOR]
        return self._checked(unit, prelude, self._preprocess(unit, prelude, macros), macros)

    def read_for_cube(self, first: Reading) -> Reading:
        """Returns `first` itself if a cube core is given the same code."""
        if not (first.unit.has_kernels and conditional_code.tests_for_a_core(first.source)):
            return first
        macros = conditional_code.AS_CORE[Core.CUBE]
        result = self._preprocess_again(first, macros)
        is_same = conditional_code.has_same_code(first.preprocessed, result)
        return first if is_same else self._checked(first.unit, first.prelude, result, macros)

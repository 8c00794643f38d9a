"""Builds a program for the simulator: reads its units, compiles them and links them."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wavetile._sim import cache, core_kinds, device_code, diagnostics, headers, registrations
from wavetile._sim.compilation import Compilation, Job, UnitCompiler, has_device_code
from wavetile._sim.compiler import Compiler
from wavetile._sim.core_kinds import Core
from wavetile._sim.errors import BuildError, Finding, Unsupported
from wavetile._sim.linking import Linker
from wavetile._sim.process import recording
from wavetile._sim.progress import Progress
from wavetile._sim.reading import Reader, Reading
from wavetile._sim.source_text import Place
from wavetile._sim.units import TranslationUnit

__all__ = ["Builder", "TranslationUnit"]

_START = """
    namespace wavetile::sim { void start_reporting(); }
    [[gnu::constructor(65535)]] static void start() { wavetile::sim::start_reporting(); }
"""


def _is_clean(compilation: Compilation) -> bool:
    checks = (each.check for each in compilation.warnings)
    return compilation.object is not None and device_code.CHECK not in checks


def _only_in_cube_build(findings: list[Finding], earlier: list[Finding]) -> list[Finding]:
    """Leave out what the vector's build has found, in other words or at another use."""
    places = {(each.file, each.line) for each in earlier}
    gaps = {each.message for each in earlier if each.check == Unsupported.verdict}
    return [
        replace(each, message=f"{each.message} (in the build for a cube core)")
        for each in findings
        if (each.file, each.line) not in places and each.message not in gaps
    ]


class Builder:
    """`subject` names what is built, for messages. `include` and `define` are -I and -D.

    If `allow` has "device-code", what only the vendor's compiler would refuse is a warning.
    With `debug`, a debugger can show the local variables.
    """

    def __init__(
        self,
        subject: str,
        include: Sequence[Path],
        define: Sequence[str],
        *,
        allow: Sequence[str] = (),
        debug: bool = False,
    ) -> None:
        self._subject = subject
        self._allows_host_code = device_code.CHECK in allow
        self._compiler = compiler = Compiler()
        debug_flag = "-g2" if debug else "-g1"  # -g1 gives only functions and lines.
        identity = (
            debug_flag,
            compiler.identity,
            headers.LIBRARY,
            headers.LIBRARY.stat().st_mtime_ns,
        )
        flags = [*(f"-I{folder}" for folder in include), *(f"-D{macro}" for macro in define)]
        self._progress = Progress()
        self._reader = Reader(compiler, flags, identity)
        self._unit_compiler = UnitCompiler(compiler, debug_flag, self._progress)
        self._linker = Linker(compiler, subject)
        self.warnings: list[Finding] = []
        """The last build's. They have been printed."""
        self.skipped_errors: list[Finding] = []
        """The errors of the sources that the last build went on without."""
        self.skipped_sources: list[Path] = []
        self.files: list[Path] = []
        """The author's files that the last build read, even if it failed."""

    @property
    def undefined(self) -> dict[str, Place | None]:
        """The symbols that the last build went on without, and where each is used."""
        return self._linker.undefined

    def undefined_call(self, reports: Path) -> tuple[str, Place | None] | None:
        """The undefined function that stopped the last build's program, and where it is used."""
        return self._linker.undefined_call(reports)

    def _compile(self, builds: dict[Core | None, list[Reading]]) -> list[Compilation]:
        """Each build has all the units, of which the first is not the author's."""
        jobs = []
        for core, readings in builds.items():
            for number, reading in enumerate(readings):
                label = f"{reading.unit.source.name} ({number} of {len(readings) - 1})"
                job = Job(reading, label if number else "", core, len(builds) > 1)
                if not job.is_second:
                    jobs.append(job)
                elif has_device_code(reading) or reading.errors:
                    jobs.append(replace(job, label=f"{label} for a cube core"))
        return self._compiler.in_parallel(self._unit_compiler.compile, jobs)

    def _compile_for_cores(self, readings: list[Reading]) -> list[Compilation]:
        """All units get the same builds, since they may share inline functions that differ."""
        sources = [each.source for each in readings if each.unit.has_kernels]
        cores = core_kinds.cores(sources)
        builds: dict[Core | None, list[Reading]] = dict.fromkeys(cores, readings)
        if Core.CUBE in cores:
            builds[Core.CUBE] = self._compiler.in_parallel(self._reader.read_for_cube, readings)
        if (
            len(cores) == 1
            or builds[Core.CUBE] != readings
            or any(map(core_kinds.needs_constant, sources))
        ):
            return self._compile(builds)
        if not any(map(core_kinds.uses_of_core_type, sources)):
            return self._compile({None: readings})
        # Only the compiler can tell whether the code relies on a branch being discarded.
        needs_both = cache.entry("needs both builds", [each.text for each in sources])
        if not needs_both.exists():
            compilations = self._compile({None: readings})
            if all(map(_is_clean, compilations)):
                return compilations
        compilations = self._compile(builds)
        if all(each.object for each in compilations):
            with cache.creating(needs_both) as partial:
                partial.touch()
        return compilations

    def _judge(self, compilations: list[Compilation]) -> None:
        """Print the warnings, and raise BuildError if there are errors."""
        first = [each for each in compilations if not each.job.is_second]
        second = [each for each in compilations if each.job.is_second]
        skipped = [each for each in first if each.errors and each.job.reading.may_be_skipped]
        self.skipped_sources = [each.job.reading.unit.source for each in skipped]
        self.skipped_errors = [error for each in skipped for error in each.errors]
        errors = [error for each in first if each not in skipped for error in each.errors]
        errors += _only_in_cube_build([error for each in second for error in each.errors], errors)
        linked = (each.job.reading for each in first if each.object)
        errors += registrations.duplicates(
            each.source for each in linked if not (each.unit.has_kernels or each.unit.is_optional)
        )
        warnings = [found for each in first for found in each.warnings]
        warnings += _only_in_cube_build(
            [found for each in second for found in each.warnings], warnings
        )
        for finding in dict.fromkeys(warnings):
            if finding.check == device_code.CHECK and not self._allows_host_code:
                errors.append(replace(finding, check=BuildError.verdict))
            else:
                self.warnings.append(finding)
                recording.add_warnings([finding])
                sys.stderr.write(
                    f"wavetile: warning: {diagnostics.located(finding)}{finding.message}\n"
                )
        if errors:
            raise diagnostics.failure(self._subject, errors)

    def _link(self, compilations: list[Compilation], tolerates_undefined: bool) -> Path:
        objects: dict[bool, dict[TranslationUnit, Path]] = {False: {}, True: {}}
        for each in compilations:
            if each.object:
                objects[each.job.is_second][each.job.reading.unit] = each.object
        cube_builds = {objects[False][unit]: path for unit, path in objects[True].items()}
        return self._linker.link(list(objects[False].values()), cube_builds, tolerates_undefined)

    def build(
        self, units: Sequence[TranslationUnit], main: str = "", *, tolerates_undefined: bool = False
    ) -> Path:
        """Return the program. `main` is extra code, which must itself declare what it calls.

        With `tolerates_undefined`, a function that is never defined stops the program if called.
        """
        start = TranslationUnit(cache.text_file(_START + main, "start.cpp"), units[0].prelude)
        self.warnings, self.files = [], [each.source for each in units]
        self._progress.start()
        try:
            readings = self._compiler.in_parallel(self._reader.read, [start, *units])
            compilations = self._compile_for_cores(readings)
            readings += [each.job.reading for each in compilations]
            files = (Path(file) for each in readings for file in each.source.authors_files)
            self.files = list(dict.fromkeys([*self.files, *files]))
            self._judge(compilations)
            return self._link(compilations, tolerates_undefined)
        finally:
            cache.trim_if_grown()

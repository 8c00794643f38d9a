"""Compiles and links for the simulator. Objects and programs go into the build cache."""

import json
import os
import re
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from wavetile._sim import (
    cache,
    compiler_messages,
    conditional_code,
    device_code,
    diagnostics,
    gimple,
    headers,
    linker_messages,
    llvm_ir,
    preludes,
    preprocess,
    registrations,
    symbols,
)
from wavetile._sim.compiler import WORKING_DIRECTORY, Compiler, CompilerError, Refusal
from wavetile._sim.errors import BuildError, Finding
from wavetile._sim.process import recording
from wavetile._sim.source_text import Place, SourceText, quoted
from wavetile._sim.translate import translate

# The simulator's own code takes nearly all the run time, so optimising would only slow the build.
# -fpermissive and -Wno-narrowing accept code that the vendor's compiler does, and GCC would not.
# With DWARF 5, binutils gives the wrong file for the first function.
_FLAGS = (
    *("-std=c++20", "-O0", "-gdwarf-4", "-ffp-contract=off"),
    *("-fpermissive", "-Wno-narrowing"),
)
# The flags for each kind of unit, and for its precompiled prelude. The linker gets none of them.
_HOST_FLAGS = (*_FLAGS, "-w")
# The sanitizers' calls, at each load and store and where a function ends without its value, go to
# sim/src/server/sanitizer_hooks.cpp.
_KERNEL_FLAGS = (*_FLAGS, "-fsanitize=thread,return", "-U__SANITIZE_THREAD__")
# The last of each keeps the files' names in the debug information as they were given.
_GCC_FLAGS = (
    *("-fno-diagnostics-show-caret", "-fdiagnostics-column-unit=byte"),
    *("--param=tsan-instrument-func-entry-exit=0", f"-fdebug-prefix-map={WORKING_DIRECTORY}=."),
)
_CLANG_FLAGS = "-fno-caret-diagnostics", "-ferror-limit=0", "-fdebug-compilation-dir=."
_START = """
    namespace wavetile::sim { void start_reporting(); }
    [[gnu::constructor(65535)]] static void start() { wavetile::sim::start_reporting(); }
"""
# Stands for a function that nothing defines. `Builder.undefined_call` reads the file.
_STUB = """
    void stub_{number}() asm("{symbol}");
    void stub_{number}() {{ stop({number}); }}
"""
_STUBS = """
    #include <cstdio>
    #include <cstdlib>
    #include <string>
    static void stop(int number) {
      const std::string folder = std::getenv("WAVETILE_SIM_REPORTS");
      std::fprintf(std::fopen((folder + "/undefined").c_str(), "w"), "%d", number);
      std::fflush(nullptr);
      std::_Exit(1);
    }
"""
# A build prints its progress only once it has taken this long.
_QUIET_SECONDS = 2


def _version() -> int:
    """It changes with this package's code, whose findings are cached."""
    return max(path.stat().st_mtime_ns for path in Path(__file__).parent.glob("*.py"))


def _alias_folder() -> Path:
    """A folder of one-line headers, one for each name in `headers.ALIASES`."""
    folder = cache.entry(headers.ALIASES)
    if not folder.exists():
        with cache.creating(folder) as partial:
            for target, names in headers.ALIASES.items():
                for name in names:
                    (partial / name).parent.mkdir(parents=True, exist_ok=True)
                    (partial / name).write_text(f"#include <{target}>\n")
    return folder


@dataclass(frozen=True)
class TranslationUnit:
    """A source, and the code that is compiled around it."""

    source: Path
    prelude: str
    """Comes first, as a precompiled header."""
    prefix: str = ""
    """Comes between the prelude and the source."""
    suffix: Callable[[str], str] = lambda preprocessed: ""
    """Given the preprocessed source, returns the code that follows it."""
    is_optional: bool = False
    """Whether the build goes on without this source if it does not compile."""

    @property
    def has_kernels(self) -> bool:
        return self.prelude != preludes.HOST

    @property
    def flags(self) -> Sequence[str]:
        return _KERNEL_FLAGS if self.has_kernels else _HOST_FLAGS


@dataclass
class _Compilation:
    unit: TranslationUnit
    source: SourceText
    may_be_skipped: bool
    object: Path | None = None
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    """Those of the device-code check are errors, unless it is allowed."""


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
        self._compiler = Compiler()
        self._allows_host_code = device_code.CHECK in allow
        self._debug_flag = "-g2" if debug else "-g1"  # -g1 gives only functions and lines.
        self._identity = (
            self._debug_flag,
            self._compiler.identity,
            headers.LIBRARY,
            headers.LIBRARY.stat().st_mtime_ns,
        )
        self._author_flags = [
            *(f"-I{folder}" for folder in include),
            *(f"-D{macro}" for macro in define),
        ]
        self._prelude_lock = threading.Lock()
        self._is_slow = threading.Event()
        self._is_cache_larger = False
        self._stubs: list[tuple[str, Place | None]] = []
        self.warnings: list[Finding] = []
        """The last build's. They have been printed."""
        self.skipped_errors: list[Finding] = []
        """The errors of the sources that the last build went on without."""
        self.skipped_sources: list[Path] = []
        self.files: list[Path] = []
        """The author's files that the last build read, even if it failed."""

    def _print_progress(self, step: str) -> None:
        if self._is_slow.is_set():
            sys.stderr.write(f"wavetile: {step}\n")  # One write, so that threads cannot mix lines.

    def _compiler_flags(self, unit: TranslationUnit) -> list[str]:
        own = _CLANG_FLAGS if self._compiler.is_clang else _GCC_FLAGS
        return [*unit.flags, self._debug_flag, *own, f"-I{headers.INCLUDE}", f"-I{_alias_folder()}"]

    def _precompile(self, unit: TranslationUnit, prelude: Path) -> None:
        compiled = prelude.with_suffix(".h.gch")
        with self._prelude_lock:
            if compiled.exists():
                return
            self._is_slow.set()
            self._print_progress("compiling the simulator's headers, once")
            flags = *self._compiler_flags(unit), "-w", "-xc++-header"
            try:
                with cache.creating(compiled) as partial:
                    self._compiler.run(*flags, prelude, "-o", partial)
            except Refusal as refusal:
                raise CompilerError(
                    f"{self._compiler.name} cannot compile the simulator's headers, "
                    f"which need C++20:\n{refusal.messages[:1000]}"
                ) from None

    def _preprocess(
        self, unit: TranslationUnit, prelude: Path, more: str = "", *flags: str
    ) -> preprocess.Preprocessed:
        return preprocess.preprocess(
            self._compiler,
            [
                *unit.flags,
                *flags,
                *self._author_flags,
                f"-I{headers.INCLUDE}",
                f"-I{_alias_folder()}",
            ],
            prelude,
            f"{preludes.KEEP_QUALIFIERS if unit.has_kernels else ''}{more}{unit.prefix}",
            unit.source,
        )

    def _dropped_code(
        self, unit: TranslationUnit, prelude: Path, result: preprocess.Preprocessed
    ) -> list[Finding]:
        """The conditions that a missing header of the vendor's might have changed."""
        doubtful = preprocess.doubtful_macros(result) if result.missing_headers else {}
        text = self._preprocess(unit, prelude, "", "-dD").whole_text if doubtful else ""
        defined = set(re.findall(r"^#define (\w+)", text, re.M))
        return [
            diagnostics.gap(place, f"the macro {name}, if a header that it lacks defines that")
            for name, place in doubtful.items()
            if name not in defined
        ]

    def _dropped_host_code(
        self, unit: TranslationUnit, prelude: Path, source: SourceText
    ) -> list[Finding]:
        if not conditional_code.tests_for_the_host(source):
            return []
        as_host = self._preprocess(unit, prelude, conditional_code.AS_HOST)
        place = conditional_code.first_line_left_out(source, as_host)
        return (
            [diagnostics.gap(place, "a build for the host alone, which this line needs")]
            if place
            else []
        )

    def _make_object(
        self, unit: TranslationUnit, prelude: Path, source: SourceText, partial: Path
    ) -> list[Finding]:
        """Return the warnings, and what is not device code."""
        flags = self._compiler_flags(unit)
        run, folder = self._compiler.run, partial.parent
        from_input = "-include", prelude, "-xc++", "-"
        if not (unit.has_kernels and re.search("__global__|__aicore__", source.code)):
            run(*flags, "-c", *from_input, "-o", partial, text=source.text)
            return []
        if self._compiler.is_clang:
            code = folder / "code.ll"
            _, printed = run(*flags, *llvm_ir.FLAGS, *from_input, "-o", code, text=source.text)
            run(*flags, "-c", code, "-o", partial)
            graph = llvm_ir.read(code)
        else:
            dump = gimple.flags(folder)
            _, printed = run(*flags, *dump, "-c", *from_input, "-o", partial, text=source.text)
            graph = gimple.read(folder, device_code.type_aliases(source))
        messages = compiler_messages.parse(printed)
        return [
            *device_code.check(graph, source, messages, symbols.writable_variables(partial)),
            *(
                Finding("warning", *each.place, "this function may end without returning its value")
                for each in messages
                if each.option == "-Wreturn-type" and not each.is_in_library
            ),
        ]

    def _translate(self, unit: TranslationUnit, prelude: Path, source: SourceText) -> SourceText:
        if not unit.has_kernels:
            return SourceText(translate(source))
        only_for: dict[str, Place | None] = {}
        if conditional_code.tests_for_a_core(source):
            cube = self._preprocess(unit, prelude, conditional_code.AS_CUBE_CORE)
            only_for["cube"] = conditional_code.first_line_left_out(source, cube)
            only_for["vector"] = conditional_code.first_line_only_in(source, cube.source)
        code = translate(source, {kind: place for kind, place in only_for.items() if place})
        if suffix := unit.suffix(code):
            code += f"\n#line 1 {quoted(unit.source)}\n{suffix}"
        return SourceText(device_code.PRAGMAS + code)

    def _compile(self, unit: TranslationUnit, progress: str) -> _Compilation:
        identity = ascii((self._identity, unit.flags))
        prelude = cache.text_file(f"// {identity}\n{unit.prelude}", "simulator_prelude.h")
        result = self._preprocess(unit, prelude)
        missing = result.missing_headers
        is_for_other_chips = not unit.has_kernels and any(
            name.startswith(headers.OTHER_CHIPS_HEADERS) for name in missing
        )
        compilation = _Compilation(unit, result.source, unit.is_optional or is_for_other_chips)
        errors = compilation.errors
        errors += preprocess.wide_encodings([str(unit.source), *result.source.authors_files])
        if errors:
            return compilation
        errors += preprocess.authors_missing_headers(missing)
        if not errors:
            errors += self._dropped_code(unit, prelude, result)
        if not errors and unit.prelude == preludes.PROGRAM:
            errors += self._dropped_host_code(unit, prelude, result.source)
        if result.errors:
            errors += preprocess.failures(result)
        else:
            self._compile_text(compilation, prelude, list(missing), progress)
        # A missing header of the vendor's is no error if the source does without it.
        if errors:
            compilation.object = None
            errors[:0] = preprocess.vendors_missing_headers(missing)
        return compilation

    def _compile_text(
        self, compilation: _Compilation, prelude: Path, missing_headers: list[str], progress: str
    ) -> None:
        unit = compilation.unit
        source = self._translate(unit, prelude, compilation.source)
        entry = cache.entry(str(prelude), source.text, _version())
        if not entry.exists():
            self._is_cache_larger = True
            self._precompile(unit, prelude)
            if progress:
                self._print_progress(f"compiling {unit.source.name}{progress}")
            try:
                with cache.creating(entry) as partial:
                    partial.mkdir()
                    scratch = partial.with_name("code.o")
                    found = self._make_object(unit, prelude, source, scratch)
                    scratch.rename(partial / "code.o")
                    (partial / "findings.json").write_text(json.dumps(list(map(astuple, found))))
            except Refusal as refusal:
                messages = compiler_messages.parse(refusal.messages)
                compilation.errors += diagnostics.judge(messages, source, missing_headers)
                if not compilation.errors:
                    compilation.errors.append(diagnostics.unexplained(refusal.messages))
                return
        compilation.object = entry / "code.o"
        rows = json.loads((entry / "findings.json").read_text())
        compilation.warnings = [Finding(*row) for row in rows]

    def _link(self, objects: list[Path], tolerates_undefined: bool) -> Path:
        entry = cache.entry(objects, tolerates_undefined)
        if not entry.exists():
            self._is_cache_larger = True
            with cache.creating(entry) as partial:
                partial.mkdir()
                stubs = self._link_into(partial / "program", objects, tolerates_undefined)
                (partial / "stubs.json").write_text(json.dumps(stubs))
        rows = json.loads((entry / "stubs.json").read_text())
        self._stubs = [(symbol, Place(*place) if place else None) for symbol, place in rows]
        return entry / "program"

    def _link_into(
        self, program: Path, objects: list[Path], tolerates_undefined: bool
    ) -> list[tuple[str, Place | None]]:
        """Return the functions that were given stubs."""
        # -no-pie lets addr2line turn a crash's addresses into lines.
        link = *objects, headers.LIBRARY, "-pthread", "-no-pie", "-Wl,--no-demangle", "-o", program
        try:
            try:
                self._compiler.run(*link)
                return []
            except Refusal as refusal:
                undefined = linker_messages.undefined(refusal.messages)
                if not (tolerates_undefined and undefined):
                    raise
            # An undefined variable is left at address 0, so that using it is a crash.
            stubs = [each for each in undefined.items() if symbols.is_function(each[0])]
            code = "".join(_STUB.format(number=n, symbol=each[0]) for n, each in enumerate(stubs))
            ignore = "-Wl,--unresolved-symbols=ignore-in-object-files"
            self._compiler.run(*link, ignore, "-xc++", "-", text=_STUBS + code)
            return stubs
        except Refusal as refusal:
            findings = list(linker_messages.findings(refusal.messages))
            if not findings:
                raise CompilerError(f"the linker failed:\n{refusal.messages[:1000]}") from None
            raise diagnostics.failure(self._subject, findings) from None

    def undefined_call(self, reports: Path) -> tuple[str, Place | None] | None:
        """The undefined function that stopped the last build's program, and where it is used."""
        record = reports / "undefined"
        return self._stubs[int(record.read_text())] if record.exists() else None

    def _compile_all(self, units: Sequence[TranslationUnit]) -> list[_Compilation]:
        progress = ["", *(f" ({number} of {len(units) - 1})" for number in range(1, len(units)))]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            try:
                return list(pool.map(self._compile, units, progress))
            except BaseException:
                self._compiler.stop()
                raise

    def _judge(self, compilations: list[_Compilation]) -> None:
        """Print the warnings, and raise BuildError if there are errors."""
        failed = [each for each in compilations if not each.object]
        skipped = [each for each in failed if each.may_be_skipped]
        self.skipped_sources = [each.unit.source for each in skipped]
        self.skipped_errors = [error for each in skipped for error in each.errors]
        errors = [error for each in failed if not each.may_be_skipped for error in each.errors]
        errors += registrations.duplicates(
            each.source
            for each in compilations
            if each.object and not each.unit.has_kernels and not each.unit.is_optional
        )
        for finding in dict.fromkeys(found for each in compilations for found in each.warnings):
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

    def build(
        self, units: Sequence[TranslationUnit], main: str = "", *, tolerates_undefined: bool = False
    ) -> Path:
        """Return the program. `main` is extra code, which must itself declare what it calls.

        With `tolerates_undefined`, a function that is never defined stops the program if called.
        """
        start = TranslationUnit(cache.text_file(_START + main, "start.cpp"), units[0].prelude)
        self._compiler = Compiler()
        self.warnings, self.files = [], [each.source for each in units]
        self._is_slow.clear()
        timer = threading.Timer(_QUIET_SECONDS, self._is_slow.set)
        timer.start()
        try:
            compilations = self._compile_all([start, *units])
        finally:
            timer.cancel()
        files = (Path(file) for each in compilations for file in each.source.authors_files)
        self.files = list(dict.fromkeys([*self.files, *files]))
        try:
            self._judge(compilations)
            objects = [each.object for each in compilations if each.object]
            return self._link(objects, tolerates_undefined)
        finally:
            if self._is_cache_larger:
                cache.trim()

"""Compiles a preprocessed unit to an object in the build cache, and checks its device code."""

import json
import re
import threading
from dataclasses import astuple, dataclass, field
from pathlib import Path

from wavetile._sim import (
    cache,
    compiler_messages,
    cube_objects,
    device_code,
    diagnostics,
    gimple,
    inference,
    llvm_ir,
    preprocess,
)
from wavetile._sim.compiler import WORKING_DIRECTORY, Compiler, CompilerError, Refusal
from wavetile._sim.core_kinds import Core
from wavetile._sim.elf import ObjectFile
from wavetile._sim.errors import Finding
from wavetile._sim.progress import Progress
from wavetile._sim.reading import Reading
from wavetile._sim.source_text import SourceText, quoted
from wavetile._sim.translate import translate

# The last of each keeps the files' names in the debug information as they were given.
_GCC_FLAGS = (
    *("-fno-diagnostics-show-caret", "-fdiagnostics-column-unit=byte"),
    *("--param=tsan-instrument-func-entry-exit=0", f"-fdebug-prefix-map={WORKING_DIRECTORY}=."),
)
_CLANG_FLAGS = "-fno-caret-diagnostics", "-ferror-limit=0", "-fdebug-compilation-dir=."


def has_device_code(reading: Reading) -> bool:
    return reading.unit.has_kernels and bool(
        re.search("__global__|__aicore__", reading.source.code)
    )


@dataclass(frozen=True)
class Job:
    reading: Reading
    label: str
    """What the progress calls it. Empty if it is not the author's."""
    core: Core | None = None
    """The value of `g_coreType`. None if that is known only at run time."""
    is_one_of_two: bool = False
    """Whether the program has a build for the other kind of core too."""

    @property
    def is_second(self) -> bool:
        return self.is_one_of_two and self.core is Core.CUBE


@dataclass(eq=False)
class Compilation:
    job: Job
    object: Path | None = None
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    """Those of the device-code check are errors, unless it is allowed."""


def _translate(job: Job) -> SourceText:
    unit, source = job.reading.unit, job.reading.source
    if not unit.has_kernels:
        return SourceText(translate(source))
    code = translate(source, job.core, is_one_of_two=job.is_one_of_two)
    if suffix := unit.suffix(code):
        code += f"\n#line 1 {quoted(unit.source)}\n{suffix}"
    return SourceText(device_code.PRAGMAS + code)


class UnitCompiler:
    """Several threads may use it at once."""

    def __init__(self, compiler: Compiler, debug_flag: str, progress: Progress) -> None:
        self._compiler = compiler
        self._debug_flag = debug_flag
        self._progress = progress
        self._prelude_lock = threading.Lock()

    def _flags(self, reading: Reading) -> list[str]:
        own = _CLANG_FLAGS if self._compiler.is_clang else _GCC_FLAGS
        return [*reading.unit.flags, self._debug_flag, *own]

    def _precompile(self, reading: Reading) -> None:
        prelude = reading.prelude
        compiled = prelude.with_suffix(".h.gch")
        with self._prelude_lock:
            if compiled.exists():
                return
            self._progress.print("compiling the simulator's headers, once", is_slow=True)
            flags = *self._flags(reading), "-w", "-xc++-header"
            try:
                with cache.creating(compiled) as partial:
                    self._compiler.run(*flags, prelude, "-o", partial)
            except Refusal as refusal:
                raise CompilerError(
                    f"{self._compiler.name} cannot compile the simulator's headers, "
                    f"which need C++20:\n{refusal.messages[:1000]}"
                ) from None

    def _make_object(self, job: Job, source: SourceText, partial: Path) -> list[Finding]:
        """Return the warnings, and what is not device code."""
        flags = [*self._flags(job.reading), *(cube_objects.FLAGS if job.is_second else ())]
        run, folder = self._compiler.run, partial.parent
        from_input = "-include", job.reading.prelude, "-xc++", "-"
        if not has_device_code(job.reading):
            run(*flags, "-c", *from_input, "-o", partial, text=source.text)
            return []
        flags += inference.FLAGS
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
        writable = set(ObjectFile(partial).writable_variables())
        return [
            *device_code.check(graph, source, messages, writable),
            *(
                Finding("warning", *each.place, "this function may end without returning its value")
                for each in messages
                if each.option == "-Wreturn-type" and not each.is_in_library
            ),
        ]

    def _compile_text(self, compilation: Compilation) -> None:
        job, reading = compilation.job, compilation.job.reading
        source = _translate(job)
        entry = cache.entry(str(reading.prelude), source.text, job.is_second, cache.version())
        if not entry.exists():
            self._precompile(reading)
            if job.label:
                self._progress.print(f"compiling {job.label}")
            try:
                with cache.creating(entry) as partial:
                    partial.mkdir()
                    scratch = partial.with_name("code.o")
                    found = self._make_object(job, source, scratch)
                    scratch.rename(partial / "code.o")
                    (partial / "findings.json").write_text(json.dumps(list(map(astuple, found))))
            except Refusal as refusal:
                messages = compiler_messages.parse(refusal.messages)
                missing_headers = reading.preprocessed.missing_headers
                compilation.errors += diagnostics.judge(messages, source, missing_headers)
                if not compilation.errors:
                    compilation.errors.append(diagnostics.unexplained(refusal.messages))
                return
        compilation.object = entry / "code.o"
        rows = json.loads((entry / "findings.json").read_text())
        compilation.warnings = [Finding(*row) for row in rows]

    def compile(self, job: Job) -> Compilation:
        compilation = Compilation(job, errors=list(job.reading.errors))
        if job.reading.may_compile:
            self._compile_text(compilation)
        # A missing header of the vendor's is no error if the source does without it.
        if compilation.errors:
            compilation.object = None
            missing = job.reading.preprocessed.missing_headers
            compilation.errors = preprocess.with_missing_headers(compilation.errors, missing)
        return compilation

"""Compiles and links for the simulator. Objects and programs go into the build cache."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from wavetile._sim import cache, diagnostics, headers
from wavetile._sim.errors import BuildError
from wavetile._sim.translate import translate

# The simulator's own code takes nearly all the run time, so optimising would only slow the build.
# -fpermissive and -Wno-narrowing accept code that the vendor's compiler does, and GCC would not.
_FLAGS = "-std=c++20", "-O0", "-g1", "-w", "-fpermissive", "-Wno-narrowing", "-ffp-contract=off"
# Marks where the author's code begins in the preprocessor's output.
_END_OF_PRELUDE = 'static_assert(sizeof "the prelude\'s end" > 0);'
# A build prints its progress only once it has taken this long.
_QUIET_SECONDS = 2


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


@dataclass
class _Compilation:
    object: Path | None = None
    errors: str = ""
    may_be_skipped: bool = False
    missing_headers: dict[str, str] = field(default_factory=dict)


class Builder:
    """`subject` names what is built, for messages. `include` and `define` are -I and -D."""

    def __init__(self, subject: str, include: Sequence[Path], define: Sequence[str]) -> None:
        self._subject = subject
        self._compiler = shlex.split(os.environ.get("CXX") or "c++")
        found = shutil.which(self._compiler[0])
        if found is None:
            raise BuildError(
                f"there is no C++ compiler named {self._compiler[0]}; install g++, or set CXX"
            )
        self._identity = (
            self._compiler,
            _FLAGS,
            *(path.stat().st_mtime_ns for path in (Path(found), headers.LIBRARY)),
        )
        self._simulator_flags = [f"-I{headers.INCLUDE}", f"-I{_alias_folder()}"]
        self._author_flags = [
            *(f"-I{folder}" for folder in include),
            *(f"-D{macro}" for macro in define),
        ]
        self._prelude_lock = threading.Lock()
        self._is_slow = threading.Event()
        self.skipped_errors = ""
        """The errors of the sources that the last build went on without."""

    def _run(self, *arguments: object, text: str = "") -> tuple[bool, str, str]:
        done = subprocess.run(
            [*self._compiler, *map(str, arguments)],
            input=os.fsencode(text),
            capture_output=True,
            env={**os.environ, "LC_ALL": "C"},
        )
        return done.returncode == 0, os.fsdecode(done.stdout), os.fsdecode(done.stderr)

    def _print_progress(self, step: str) -> None:
        if self._is_slow.is_set():
            sys.stderr.write(f"wavetile: {step}\n")  # One write, so that threads cannot mix lines.

    def _precompile(self, prelude: Path) -> None:
        compiled = prelude.with_suffix(".h.gch")
        with self._prelude_lock:
            if compiled.exists():
                return
            self._is_slow.set()
            self._print_progress("compiling the simulator's headers, once")
            with cache.creating(compiled) as partial:
                passed, _, errors = self._run(
                    *_FLAGS, *self._simulator_flags, "-xc++-header", prelude, "-o", partial
                )
        if not passed:
            raise BuildError(
                f"{self._compiler[0]} cannot compile the simulator's headers, which need C++20:\n"
                f"{errors[:1000]}"
            )

    def _preprocess(
        self, unit: TranslationUnit, prelude: Path, compilation: _Compilation
    ) -> str | None:
        """Return the preprocessed code after the prelude, or None if that fails.

        Each missing header is replaced by an empty one, so that one message can list them all.
        """
        first = cache.text_file(
            f'#include "{prelude}"\n{_END_OF_PRELUDE}\n{unit.prefix}\n', "prefix.h"
        )
        with tempfile.TemporaryDirectory() as folder:
            stubs = Path(folder, *"_" * 8)  # Deep, so that ../x.h stays inside.
            while True:
                passed, text, compilation.errors = self._run(
                    *_FLAGS,
                    *self._author_flags,
                    *self._simulator_flags,
                    f"-I{stubs}",
                    "-include",
                    first,
                    "-E",
                    "-xc++",
                    unit.source,
                )
                if passed:
                    return text.partition(_END_OF_PRELUDE)[2].replace(str(stubs), "")
                name, place = diagnostics.missing_header(compilation.errors) or ("", "")
                stub = Path(os.path.normpath(stubs / name))
                if (
                    not name
                    or name in compilation.missing_headers
                    or not stub.is_relative_to(folder)
                ):
                    return None
                compilation.missing_headers[name] = place
                stubs.mkdir(parents=True, exist_ok=True)
                stub.parent.mkdir(parents=True, exist_ok=True)
                stub.touch()

    def _compile(self, unit: TranslationUnit, progress: str) -> _Compilation:
        compilation = _Compilation()
        prelude = cache.text_file(f"// {self._identity}\n{unit.prelude}", "prelude.h")
        preprocessed = self._preprocess(unit, prelude, compilation)
        compilation.may_be_skipped = unit.is_optional or (
            unit.prelude == headers.HOST_PRELUDE
            and any(
                name.startswith(headers.OTHER_CHIPS_HEADERS) for name in compilation.missing_headers
            )
        )
        if preprocessed is None:
            return compilation
        code = translate(preprocessed)
        code += f'\n#line 1 "{unit.source}"\n{unit.suffix(code)}'
        object_file = cache.entry(str(prelude), code).with_suffix(".o")
        if not object_file.exists():
            self._precompile(prelude)
            if progress:
                self._print_progress(f"compiling {unit.source.name}{progress}")
            with cache.creating(object_file) as partial:
                _, _, compilation.errors = self._run(
                    *_FLAGS,
                    *self._simulator_flags,
                    "-include",
                    prelude,
                    "-c",
                    "-xc++",
                    "-",
                    "-o",
                    partial,
                    text=code,
                )
        # A missing header is no error if the source compiled without it.
        compilation.object = object_file if object_file.exists() else None
        return compilation

    def _explain(self, compilations: list[_Compilation]) -> str:
        missing = {
            name: place for each in compilations for name, place in each.missing_headers.items()
        }
        return diagnostics.explain(
            self._subject, "".join(each.errors for each in compilations), missing
        )

    def _link(self, objects: list[Path], flags: Sequence[str]) -> Path:
        program = cache.entry(objects, flags)
        if not program.exists():
            with cache.creating(program) as partial:
                # -no-pie lets addr2line turn a crash's addresses into lines.
                passed, _, errors = self._run(
                    *objects, headers.LIBRARY, "-pthread", "-no-pie", *flags, "-o", partial
                )
            if not passed:
                raise BuildError(diagnostics.explain(self._subject, errors, {}))
        return program

    def build(
        self, units: Sequence[TranslationUnit], main: str = "", link_flags: Sequence[str] = ()
    ) -> Path:
        """Return the program. `main` is extra code, which must itself declare what it calls."""
        start = f"""
            namespace wavetile::sim {{ void start_reporting(); }}
            [[gnu::constructor(65535)]] static void start() {{ wavetile::sim::start_reporting(); }}
            {main}
        """
        units = [TranslationUnit(cache.text_file(start, "start.cpp"), units[0].prelude), *units]
        progress = ["", *(f" ({number} of {len(units) - 1})" for number in range(1, len(units)))]
        self._is_slow.clear()
        timer = threading.Timer(_QUIET_SECONDS, self._is_slow.set)
        timer.start()
        try:
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                compilations = list(pool.map(self._compile, units, progress))
        finally:
            timer.cancel()
        failed = [each for each in compilations if not (each.object or each.may_be_skipped)]
        if failed:
            raise BuildError(self._explain(failed))
        skipped = [each for each in compilations if not each.object]
        self.skipped_errors = self._explain(skipped) if skipped else ""
        return self._link([each.object for each in compilations if each.object], link_flags)

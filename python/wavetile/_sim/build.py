"""Compiles and links for the simulator. Whatever it makes is kept under a hash of its inputs."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wavetile._sim import diagnostics, headers
from wavetile._sim.errors import BuildError
from wavetile._sim.translate import translate

# The simulator's own code takes nearly all the run time, so optimising would only slow the build.
# The vendor's compiler lets much pass that GCC would not.
_FLAGS = "-std=c++20", "-O0", "-g1", "-w", "-fpermissive", "-Wno-narrowing", "-ffp-contract=off"
_END_OF_PRELUDE = 'static_assert(sizeof "the prelude\'s end" > 0);'
# A build that is done sooner says nothing.
_QUIET_SECONDS = 2


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wavetile" / "sim"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@contextmanager
def making(path: Path) -> Iterator[Path]:
    """Gives a name to make it under, so that no other build sees it before it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        yield partial
        if partial.exists() and not path.is_dir():
            partial.replace(path)


def _kept(text: str, name: str) -> Path:
    path = cache_folder() / digest(text) / name
    if not path.exists():
        with making(path) as partial:
            partial.write_bytes(os.fsencode(text))
    return path


def _alias_folder() -> Path:
    folder = cache_folder() / digest(headers.ALIASES)
    if not folder.exists():
        with making(folder) as partial:
            for target, names in headers.ALIASES.items():
                for name in names:
                    (partial / name).parent.mkdir(parents=True, exist_ok=True)
                    (partial / name).write_text(f"#include <{target}>\n")
    return folder


@dataclass(frozen=True)
class Unit:
    """One source, which is compiled after a prelude and then after `before`."""

    source: Path
    prelude: str
    before: str = ""
    after: Callable[[str], str] = lambda preprocessed: ""
    is_optional: bool = False
    """Whether it is left out if it does not compile."""


@dataclass
class _Outcome:
    object: Path | None = None
    errors: str = ""
    may_be_absent: bool = False
    missing_headers: dict[str, str] = field(default_factory=dict)


class Builder:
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
        self._ours = [f"-I{headers.INCLUDE}", f"-I{_alias_folder()}"]
        self._theirs = [*(f"-I{folder}" for folder in include), *(f"-D{macro}" for macro in define)]
        self._prelude_lock = threading.Lock()
        self._is_slow = threading.Event()
        self.left_out = ""
        """Why some sources of the last build were."""

    def _run(self, *arguments: object, text: str = "") -> tuple[bool, str, str]:
        done = subprocess.run(
            [*self._compiler, *map(str, arguments)],
            input=os.fsencode(text),
            capture_output=True,
            env={**os.environ, "LC_ALL": "C"},
        )
        return done.returncode == 0, os.fsdecode(done.stdout), os.fsdecode(done.stderr)

    def _announce(self, step: str) -> None:
        if self._is_slow.is_set():
            sys.stderr.write(f"wavetile: {step}\n")  # In one piece, since threads share it.

    def _precompile(self, prelude: Path) -> None:
        compiled = prelude.with_suffix(".h.gch")
        with self._prelude_lock:
            if compiled.exists():
                return
            self._is_slow.set()
            self._announce("compiling the simulator's headers, once")
            with making(compiled) as partial:
                passed, _, errors = self._run(
                    *_FLAGS, *self._ours, "-xc++-header", prelude, "-o", partial
                )
        if not passed:
            raise BuildError(
                f"{self._compiler[0]} cannot compile the simulator's headers, which need C++20:\n"
                f"{errors[:1000]}"
            )

    def _preprocess(self, unit: Unit, prelude: Path, outcome: _Outcome) -> str | None:
        """A header that is missing counts as empty, so that all of them come to light at once."""
        first = _kept(f'#include "{prelude}"\n{_END_OF_PRELUDE}\n{unit.before}\n', "before.h")
        with tempfile.TemporaryDirectory() as folder:
            stand_ins = Path(folder, *"_" * 8)  # Deep enough for any ../ to stay inside.
            while True:
                passed, text, outcome.errors = self._run(
                    *_FLAGS,
                    *self._theirs,
                    *self._ours,
                    f"-I{stand_ins}",
                    "-include",
                    first,
                    "-E",
                    "-xc++",
                    unit.source,
                )
                if passed:
                    return text.partition(_END_OF_PRELUDE)[2].replace(str(stand_ins), "")
                name, place = diagnostics.missing_header(outcome.errors) or ("", "")
                stand_in = Path(os.path.normpath(stand_ins / name))
                if (
                    not name
                    or name in outcome.missing_headers
                    or not stand_in.is_relative_to(folder)
                ):
                    return None
                outcome.missing_headers[name] = place
                stand_ins.mkdir(parents=True, exist_ok=True)
                stand_in.parent.mkdir(parents=True, exist_ok=True)
                stand_in.touch()

    def _compile(self, unit: Unit, place: str) -> _Outcome:
        outcome = _Outcome()
        prelude = _kept(f"// {self._identity}\n{unit.prelude}", "prelude.h")
        preprocessed = self._preprocess(unit, prelude, outcome)
        outcome.may_be_absent = unit.is_optional or (
            unit.prelude == headers.HOST_PRELUDE
            and any(name.startswith(headers.OF_OTHER_CHIPS) for name in outcome.missing_headers)
        )
        if preprocessed is None:
            return outcome
        code = translate(preprocessed)
        code += f'\n#line 1 "{unit.source}"\n{unit.after(code)}'
        kept = cache_folder() / f"{digest(str(prelude), code)}.o"
        if not kept.exists():
            self._precompile(prelude)
            if place:
                self._announce(f"compiling {unit.source.name}{place}")
            with making(kept) as partial:
                _, _, outcome.errors = self._run(
                    *_FLAGS,
                    *self._ours,
                    "-include",
                    prelude,
                    "-c",
                    "-xc++",
                    "-",
                    "-o",
                    partial,
                    text=code,
                )
        # An object that needed nothing of a missing header is as good as any.
        outcome.object = kept if kept.exists() else None
        return outcome

    def _explain(self, outcomes: list[_Outcome]) -> str:
        missing = {name: place for each in outcomes for name, place in each.missing_headers.items()}
        return diagnostics.explain(
            self._subject, "".join(each.errors for each in outcomes), missing
        )

    def _link(self, objects: list[Path], flags: Sequence[str]) -> Path:
        program = cache_folder() / digest(objects, flags)
        if not program.exists():
            with making(program) as partial:
                # At a fixed address, so that a crash's addresses lead to lines.
                passed, _, errors = self._run(
                    *objects, headers.LIBRARY, "-pthread", "-no-pie", *flags, "-o", partial
                )
            if not passed:
                raise BuildError(diagnostics.explain(self._subject, errors, {}))
        return program

    def build(self, units: Sequence[Unit], main: str = "", link_flags: Sequence[str] = ()) -> Path:
        """`main` is more code, in which the simulator's functions must be declared by hand."""
        start = f"""
            namespace wavetile::sim {{ void start_reporting(); }}
            [[gnu::constructor(65535)]] static void start() {{ wavetile::sim::start_reporting(); }}
            {main}
        """
        units = [Unit(_kept(start, "start.cpp"), units[0].prelude), *units]
        places = ["", *(f" ({number} of {len(units) - 1})" for number in range(1, len(units)))]
        self._is_slow.clear()
        timer = threading.Timer(_QUIET_SECONDS, self._is_slow.set)
        timer.start()
        try:
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                outcomes = list(pool.map(self._compile, units, places))
        finally:
            timer.cancel()
        failed = [each for each in outcomes if not (each.object or each.may_be_absent)]
        if failed:
            raise BuildError(self._explain(failed))
        absent = [each for each in outcomes if not each.object]
        self.left_out = self._explain(absent) if absent else ""
        return self._link([each.object for each in outcomes if each.object], link_flags)

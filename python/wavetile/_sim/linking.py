"""Links objects into a program in the build cache."""

import json
from pathlib import Path

from wavetile._sim import (
    cache,
    cube_objects,
    diagnostics,
    headers,
    inference,
    linker_messages,
    symbols,
)
from wavetile._sim.compiler import Compiler, CompilerError, Refusal
from wavetile._sim.elf import ObjectFile
from wavetile._sim.source_text import Place

# Stands for a function that nothing defines. `Linker.undefined_call` reads the file.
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


def _adapted(objects: list[Path], cube_builds: dict[Path, Path], folder: Path) -> list[Path]:
    """Return what to link. For cube cores the objects need changes, so those are copies."""
    if not (
        cube_builds or any(inference.may_have_cube_work(each.read_bytes()) for each in objects)
    ):
        return objects
    first = {path: ObjectFile(path) for path in objects}
    second = {first[path]: ObjectFile(cube) for path, cube in cube_builds.items()}
    inference.declare_types(list(first.values()), second)
    cube_objects.combine(second)
    copies = []
    for number, each in enumerate([*first.values(), *second.values()]):
        copies.append(folder / f"{number}.o")
        each.write(copies[-1])
    return copies


class Linker:
    """`subject` names what is built, for messages."""

    def __init__(self, compiler: Compiler, subject: str) -> None:
        self._compiler = compiler
        self._subject = subject
        self.undefined: dict[str, Place | None] = {}
        """The symbols that the last program was linked without, and where each is used."""

    def link(
        self, objects: list[Path], cube_builds: dict[Path, Path], tolerates_undefined: bool
    ) -> Path:
        """`cube_builds` has a second build, for the cube cores, of some of the objects."""
        entry = cache.entry(objects, cube_builds, tolerates_undefined)
        if not entry.exists():
            with cache.creating(entry) as partial:
                partial.mkdir()
                objects = _adapted(objects, cube_builds, partial.parent)
                stubs = self._link_into(partial / "program", objects, tolerates_undefined)
                (partial / "stubs.json").write_text(json.dumps(stubs))
        rows = json.loads((entry / "stubs.json").read_text())
        self.undefined = {symbol: Place(*place) if place else None for symbol, place in rows}
        return entry / "program"

    def _link_into(
        self, program: Path, objects: list[Path], tolerates_undefined: bool
    ) -> list[tuple[str, Place | None]]:
        """Return the symbols that are undefined. Each function among them is given a stub."""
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
            code = "".join(
                _STUB.format(number=number, symbol=symbol)
                for number, symbol in enumerate(undefined)
                if symbols.is_function(symbol)
            )
            ignore = "-Wl,--unresolved-symbols=ignore-in-object-files"
            self._compiler.run(*link, ignore, "-xc++", "-", text=_STUBS + code)
            return list(undefined.items())
        except Refusal as refusal:
            findings = list(linker_messages.findings(refusal.messages))
            if not findings:
                raise CompilerError(f"the linker failed:\n{refusal.messages[:1000]}") from None
            raise diagnostics.failure(self._subject, findings) from None

    def undefined_call(self, reports: Path) -> tuple[str, Place | None] | None:
        """The undefined function that stopped the last build's program, and where it is used."""
        record = reports / "undefined"
        return [*self.undefined.items()][int(record.read_text())] if record.exists() else None

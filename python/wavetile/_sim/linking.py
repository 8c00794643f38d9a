"""Links objects into a program in the build cache."""

import json
from pathlib import Path

from wavetile._sim import cache, cube_objects, diagnostics, headers, linker_messages, symbols
from wavetile._sim.compiler import Compiler, CompilerError, Refusal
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


class Linker:
    """`subject` names what is built, for messages."""

    def __init__(self, compiler: Compiler, subject: str) -> None:
        self._compiler = compiler
        self._subject = subject
        self._stubs: list[tuple[str, Place | None]] = []

    def link(
        self, objects: list[Path], cube_builds: dict[Path, Path], tolerates_undefined: bool
    ) -> Path:
        """`cube_builds` has a second build, for the cube cores, of some of the objects."""
        entry = cache.entry(objects, cube_builds, tolerates_undefined)
        if not entry.exists():
            with cache.creating(entry) as partial:
                partial.mkdir()
                objects = cube_objects.combine(objects, cube_builds, partial.parent)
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

"""A source that is to be built, and the compiler's flags for it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wavetile._sim import cache, headers, preludes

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


def alias_folder() -> Path:
    """A folder of one-line headers, one for each name in `headers.ALIASES`."""
    folder = cache.entry(headers.ALIASES)
    if not folder.exists():
        with cache.creating(folder) as partial:
            for target, names in headers.ALIASES.items():
                for name in names:
                    (partial / name).parent.mkdir(parents=True, exist_ok=True)
                    (partial / name).write_text(f"#include <{target}>\n")
    return folder


@dataclass(frozen=True, eq=False)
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
    def flags(self) -> list[str]:
        own = _KERNEL_FLAGS if self.has_kernels else _HOST_FLAGS
        return [*own, f"-I{headers.INCLUDE}", f"-I{alias_folder()}"]

"""Infers the type of a kernel that declares none, from the instructions that it reaches.

The vendor's build disassembles a kernel. With cube instructions alone it has only cube cores, with
vector instructions too it is mixed, and otherwise it has only vector cores. This follows the
objects' references instead, which also lead into other sources.
"""

import re
from collections.abc import Sequence

from wavetile._sim import elf
from wavetile._sim.elf import ObjectFile, Symbol

# With a section for each function, every call is a reference.
FLAGS = ("-ffunction-sections",)
# A kernel calls this first, unless it is null. See wavetile/sim/command.h.
PLACEHOLDER = "simulated_infer_type"


def _library_symbols(names: str) -> re.Pattern[str]:
    """Matches those in wavetile::sim or its `request` that begin with one of `names`."""
    return re.compile(rf"_ZNK?8wavetile3sim(?:7request)?\d+(?:{'|'.join(names.split())})")


_CUBE_WORK = _library_symbols("LoadData Mmad Fixpipe FillCubeMemory Cube4Init")
_VECTOR_WORK = _library_symbols(
    """
    BasicInstruction MathsRoutine BulkInstruction Routine Cast CreateVecIndex Compare Select
    WholeReduce BlockReduce PairReduce Reduce CumSum Duplicate Brcb Broadcast Copy Gather Transpose
    TransDataTo5HD Sort MrgSort Extract
    """,
)
# Which kind of core a copy is for depends on its tensors, which are known only at run time.
_COPY = _library_symbols("DataCopy")
_MATMUL_SERVER = _library_symbols("register_matmul")
_CORE_TYPE = _library_symbols("core_type")

_Section = tuple[ObjectFile, int]


def may_have_cube_work(contents: bytes) -> bool:
    """A quick look at an object, which spares most programs the rest."""
    text = contents.decode("latin-1")
    return bool(_CUBE_WORK.search(text) or _MATMUL_SERVER.search(text))


class _Build:
    """The objects for one kind of core."""

    def __init__(self, objects: Sequence[ObjectFile]) -> None:
        self._definitions: dict[str, _Section] = {}
        self._uses: dict[_Section, set[Symbol]] = {}
        for each in objects:
            for symbol in each.symbols:
                if symbol.section > 0 and symbol.binding != elf.LOCAL:
                    self._definitions.setdefault(symbol.name, (each, symbol.section))
            for reference in each.references():
                self._uses.setdefault((each, reference.section), set()).add(reference.symbol)

    def library_calls(self, owner: ObjectFile, name: str) -> str:
        """The undefined symbols that the function reaches, with spaces between them."""
        pending = [(owner, each.section) for each in owner.symbols if each.name == name]
        seen, names = set(pending), set()
        while pending:
            section = pending.pop()
            for symbol in self._uses.get(section, ()):
                is_here = symbol.section > 0
                target = (
                    (section[0], symbol.section) if is_here else self._definitions.get(symbol.name)
                )
                if target is None:
                    names.add(symbol.name)
                elif target not in seen:
                    seen.add(target)
                    pending.append(target)
        return " ".join(names)


def _type(first: str, cube: str | None) -> str | None:
    """From the calls of the kernel's first build, and of its cube build if it has two."""
    if _MATMUL_SERVER.search(first):
        return "mixed"
    if not _CUBE_WORK.search(first if cube is None else cube):
        return None
    # A copy may be the vector cores', unless the kernel does the same on both kinds.
    tells_kinds_apart = _CORE_TYPE.search(first) if cube is None else _COPY.search(first)
    return "mixed" if _VECTOR_WORK.search(first) or tells_kinds_apart else "cube_only"


def declare_types(objects: Sequence[ObjectFile], cube_builds: dict[ObjectFile, ObjectFile]) -> None:
    """Link each kernel that has cube work to the function that declares its type."""
    first, second = _Build(objects), _Build(list(cube_builds.values()))
    for each in objects:
        for reference, kernel in each.users_of(PLACEHOLDER):
            cube = cube_builds.get(each)
            found = _type(
                first.library_calls(each, kernel.name),
                second.library_calls(cube, kernel.name) if cube else None,
            )
            if found:
                target = Symbol(f"simulated_infer_{found}", elf.GLOBAL, elf.FUNCTION)
                each.redirect(reference, each.add(target))

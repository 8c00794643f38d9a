"""Lets one program hold both the vector cores' and the cube cores' build of its sources.

The two builds give the same names to different functions and constants, so the cube's are renamed.
They share their variables, which only the vector's build constructs.
"""

from collections.abc import Mapping
from dataclasses import replace

from wavetile._sim import elf
from wavetile._sim.elf import ObjectFile, Symbol

# With a section for each variable, a reference to a static one says which it means.
FLAGS = ("-fdata-sections",)
# In a kernel, this stands for the cube's build of that kernel. See wavetile/sim/command.h.
PLACEHOLDER = "simulated_cube_build"
# Demanglers and debuggers show what follows a dot as the name of a clone.
_SUFFIX = ".cube"


class _Pair:
    """The two builds of a source."""

    def __init__(self, vector: ObjectFile, cube: ObjectFile, number: int) -> None:
        self._vector, self._cube = vector, cube
        self._number = number
        originals = self._vector.writable_variables()
        variables = self._cube.writable_variables()
        self._shared = {
            each: originals[name]
            for name, each in variables.items()
            if name in originals
            and self._vector.initial_value(originals[name]) == self._cube.initial_value(each)
        }
        # A variable that only the cube's build has may be the library's, so it keeps its name too.
        kept = {*self._shared, *(variables[name] for name in variables.keys() - originals.keys())}
        self._own = {each for each in self._cube.symbols if each.section > 0} - kept
        self._own |= set(self._cube.group_names()) - kept

    @property
    def own_names(self) -> set[str]:
        """The names that other sources' cube builds must find in this one."""
        return {each.name for each in self._own if each.binding != elf.LOCAL}

    def _exported(self, owner: ObjectFile, symbol: Symbol) -> Symbol:
        """Return an undefined symbol through which the other build reaches one of `owner`'s."""
        if symbol.binding == elf.LOCAL:
            symbol = replace(symbol, name=f"{symbol.name}.{self._number}", binding=elf.GLOBAL)
            owner.add(symbol)
        return Symbol(symbol.name, elf.GLOBAL, symbol.kind)

    def share_static_variables(self) -> None:
        by_section = {
            own.section: self._cube.add(self._exported(self._vector, original))
            for own, original in self._shared.items()
            if own.binding == elf.LOCAL and not own.name.startswith(".")
        }
        for reference in self._cube.references():
            if (index := by_section.get(reference.symbol.section)) is not None:
                self._cube.redirect(reference, index)

    def rename(self, own_names: set[str]) -> None:
        for each in self._cube.symbols:
            if each.section > 0 and each.binding == elf.GLOBAL:
                each.binding = elf.WEAK  # So only the vector's build reports a second definition.
            is_own = each in self._own or (each.section == 0 and each.name in own_names)
            if is_own and each.name and each.kind != elf.SECTION:
                each.name += _SUFFIX

    def connect_kernels(self) -> None:
        functions = {each.name: each for each in self._cube.symbols if each.kind == elf.FUNCTION}
        for reference, kernel in self._vector.users_of(PLACEHOLDER):
            if counterpart := functions.get(kernel.name + _SUFFIX):
                index = self._vector.add(self._exported(self._cube, counterpart))
                self._vector.redirect(reference, index)


def combine(cube_builds: Mapping[ObjectFile, ObjectFile]) -> None:
    """Change each vector's object and its cube build. The former must all be linked first."""
    pairs = [_Pair(*each, number) for number, each in enumerate(cube_builds.items())]
    own_names = {name for each in pairs for name in each.own_names}
    for pair in pairs:
        pair.rename(own_names)
        pair.share_static_variables()
        pair.connect_kernels()
    for cube in cube_builds.values():
        cube.drop_constructors()

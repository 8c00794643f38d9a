"""Works out for which kinds of core a program must be compiled.

The vendor compiles a source for a vector core and for a cube core, and `g_coreType` is a constant
in each. Where one build that asks as it runs does the same, the simulator saves the other.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from wavetile._sim.headers import is_authors_file
from wavetile._sim.source_text import SourceText


class Core(Enum):
    """The values are those of `g_coreType`."""

    CUBE = 1
    VECTOR = 2


BOTH = Core.VECTOR, Core.CUBE
# The library's KernelType for each of the vendor's qualifiers.
KERNEL_TYPES = {
    "__vector__": "vector_with_barrier",  # The vendor's compiler adds what a barrier needs.
    "__cube__": "cube_only",
    "__mix__(0,1)": "vector_with_barrier",
    "__mix__(1,0)": "cube_only",
    "__mix__(1,1)": "cube_and_one_vector",
    "__mix__(1,2)": "cube_and_two_vectors",
}
QUALIFIER = re.compile(r"\b(?:__vector__|__cube__|__mix__\s*\([^)]*\))")
# What g_coreType expands to. The argument is ASCENDC_CUBE_ONLY.
_CORE_TYPE = re.compile(r"::wavetile::sim::core_type\((?:true|false)\)")
# What KERNEL_TASK_TYPE_DEFAULT expands to. KERNEL_TASK_TYPE puts a test of the key around it.
_TASK_TYPE = re.compile(
    r"(?P<key>::wavetile::sim::tiling_key\(\) == [^?;]*\?\s*)?"
    r"::wavetile::sim::declare_kernel_type\(simulated_kernel_type\((?P<type>[^()]*)\)\)"
    r"(?(key)\s*: void\(\))"
)
_NOT_PARAMETERS = re.compile(r"\b(?:__\w+__|noexcept|requires|decltype|alignas)\s*$")


class Kernel(NamedTuple):
    """Where the parts of a `__global__` function's definition are."""

    start: int
    parameters: int
    """The opening bracket."""
    body: int
    """The opening brace."""


def kernels(source: SourceText) -> Iterator[Kernel]:
    code, bracket = source.code, re.compile(r"[;{(]")
    for mark in re.finditer(r"\b__global__\b", code):
        parameters, position = None, mark.end()
        while (found := bracket.search(code, position)) and found[0] == "(":
            if not _NOT_PARAMETERS.search(code[position : found.start()]):
                parameters = found.start()
            position = source.closing(found.start()) + 1
        if found and found[0] == "{" and parameters:
            yield Kernel(source.statement(mark.start())[0], parameters, found.start())


def task_types(source: SourceText, kernel: Kernel) -> list[re.Match[str]]:
    """Its uses of KERNEL_TASK_TYPE_DEFAULT, and then those that have a `key`."""
    found = _TASK_TYPE.finditer(source.code, kernel.body, source.closing(kernel.body))
    return sorted(found, key=lambda each: bool(each["key"]))


def with_types_in_kernels(source: SourceText) -> SourceText:
    """Move a KERNEL_TASK_TYPE that stands outside any braces into each kernel, which it is for."""
    code, text = source.code, source.text
    outside = [
        each
        for each in _TASK_TYPE.finditer(code)
        if code.count("{", 0, each.start()) == code.count("}", 0, each.start())
    ]
    if not outside:
        return source
    moved = "".join(f"{' '.join(each[0].split())};" for each in outside)
    edits = [(kernel.body + 1, kernel.body + 1, moved) for kernel in kernels(source)]
    for each in outside:
        start, end = source.statement(each.start())
        start = code.rindex("(", start, each.start()) if each["key"] else each.start()
        edits.append((start, end, source.line_ends(start, end)))
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return SourceText(text)


def declared_types(source: SourceText, kernel: Kernel) -> list[str]:
    """The types that it declares. Empty unless one of them holds for any tiling key."""
    qualifiers = QUALIFIER.findall(source.code, kernel.start, kernel.body)
    tasks = task_types(source, kernel)
    if not qualifiers and all(each["key"] for each in tasks):
        return []
    return ["".join(each.split()) for each in (*qualifiers, *(task["type"] for task in tasks))]


def _cores_of(declared_type: str) -> tuple[Core, ...]:
    kind = KERNEL_TYPES.get(declared_type, declared_type)
    if kind in ("vector_with_barrier", "KERNEL_TYPE_AIV_ONLY", "KERNEL_TYPE_MIX_AIV_1_0"):
        return (Core.VECTOR,)
    if kind in ("cube_only", "KERNEL_TYPE_AIC_ONLY", "KERNEL_TYPE_MIX_AIC_1_0"):
        return (Core.CUBE,)
    return BOTH


def cores(sources: Iterable[SourceText]) -> tuple[Core, ...]:
    """The kinds of core that their kernels may run on. The first one's build has the host code."""
    found = {
        core
        for source in sources
        for kernel in kernels(source)
        for declared in declared_types(source, kernel) or [""]
        for core in _cores_of(declared)
    }
    return tuple(core for core in BOTH if core in found) or (Core.VECTOR,)


def uses_of_core_type(source: SourceText) -> list[re.Match[str]]:
    """The author's uses of `g_coreType`."""
    uses = _CORE_TYPE.finditer(source.code)
    return [each for each in uses if is_authors_file(source.place(each.start()).file)]


def is_cube_only(source: SourceText) -> bool:
    """Whether g_coreType or REGIST_MATMUL_OBJ was expanded under ASCENDC_CUBE_ONLY."""
    return bool(re.search(r"::(?:core_type|simulated_register)\(true\b", source.code))


def needs_constant(source: SourceText) -> bool:
    """Whether `g_coreType` is used other than in the condition of a plain `if`."""
    plain_if = re.compile(r"\s*(?:else\s+)?if\b(?!\s*constexpr\b)")
    return not all(
        plain_if.match(source.code, source.statement(each.start())[0])
        for each in uses_of_core_type(source)
    )

"""Writes what CANN's build would put around a kernel: macros, tiling structs and an entry point."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from wavetile._sim.definition import FORMATS, TYPES, Definition
from wavetile._sim.errors import BuildError
from wavetile._sim.headers import INCLUDE

# A kernel may ask about types that Atlas A2 lacks.
_CODES = {each.name: code for code, each in TYPES.items()} | {
    "INT4": 29, "COMPLEX32": 33, "HIFLOAT8": 34, "FLOAT8_E5M2": 35, "FLOAT8_E4M3FN": 36,
}  # fmt: skip
_ENTRY = re.compile(
    r"(?:\btemplate\s*<(?P<parameters>[^;{}]*?)>[^;{}<>]*?)?\bsimulated_entry\b[^;{}]*?\bvoid\s+(?P<name>\w+)\s*\("
)


@cache
def _given_structs() -> list[str]:
    header = (INCLUDE / "kernel_tiling" / "kernel_tiling.h").read_text("utf-8")
    return re.findall(r"AscendC::tiling::(\w+)", header)


@dataclass(frozen=True)
class TilingStructs:
    """Those that the host defines with BEGIN_TILING_DATA_DEF."""

    fields: Sequence[tuple[str, str, str, int]]
    """Each has its struct, type, name and length."""
    registered: dict[str, str]

    def _declare(self, name: str, declared: dict[str, str]) -> None:
        own = [field[1:] for field in self.fields if field[0] == name]
        if (
            name in declared
            or name in _given_structs()
            or not (own or name in self.registered.values())
        ):
            return
        members = []
        for spelling, member, length in own:
            kind = spelling.rpartition("::")[2]
            self._declare(kind, declared)
            members.append(f"{kind} {member}[{length}];" if length else f"{kind} {member};")
        declared[name] = f"struct {name} {{ {' '.join(members)} }};"

    def code(self, operator: str, key: int) -> str:
        declared: dict[str, str] = {}
        for owner, name in self.registered.items():
            if re.fullmatch(rf"{operator}(_\d+)?", owner):
                self._declare(name, declared)
        chosen = self.registered.get(f"{operator}_{key}") or self.registered.get(operator)
        return "\n".join(
            [*declared.values(), f"using SimulatedTiling = {chosen};" if chosen else ""]
        )


def macros(parameters: dict[str, tuple[int, int]], key: int) -> str:
    """`parameters` has the type and the format of each."""
    defined: dict[str, object] = {f"DT_{name}": code for name, code in _CODES.items()}
    defined |= {f"FORMAT_{name}": code for name, code in FORMATS.items()}
    for name, (code, layout) in parameters.items():
        if code in TYPES:
            defined[f"DTYPE_{name.upper()}"] = TYPES[code].in_kernel
        defined[f"ORIG_DTYPE_{name.upper()}"] = code
        defined[f"FORMAT_{name.upper()}"] = layout
    defined["TILING_KEY_VAR"] = f"{key}UL"
    # It leaves a mark by which `entry_point` finds the kernel.
    defined["__global__"] = "__attribute__((simulated_entry))"
    return "".join(f"#undef {name}\n#define {name} {value}\n" for name, value in defined.items())


def entry_point(definition: Definition, key: int, code: str) -> str:
    """A main function, which takes the kernel's template arguments from the tiling key."""
    entries = {
        found["name"]: found["parameters"]
        for found in _ENTRY.finditer(re.sub(r"(?m)^#.*", "", code))
    }
    if not entries:
        raise BuildError(f"{definition.name}'s kernel has no __global__ function")
    names = definition.kernel_function, definition.snake_case_name, *entries
    name = next(each for each in names if each in entries)
    arguments = []
    for index, parameter in enumerate(entries[name].split(",") if entries[name] else ()):
        value = f"::wavetile::sim::unpack_argument(simulated_key_fields, {index}, {key}UL)"
        is_type = parameter.split()[0] in ("typename", "class")
        arguments.append(f"SimulatedType<{value}>::Type" if is_type else value)
    types = "".join(
        f"template <> struct SimulatedType<{number}> {{ using Type = {each.in_kernel}; }};"
        for number, each in TYPES.items()
    )
    instance = f"{name}<{', '.join(arguments)}>" if arguments else name
    return (
        f"template <uint64_t> struct SimulatedType; {types}"
        f"int main() {{ return ::wavetile::sim::serve_kernel(&{instance}); }}"
    )

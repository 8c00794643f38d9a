"""Writes what CANN's build would put around a kernel: macros, tiling structs and an entry point."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from wavetile._sim.definition import FORMATS, TYPES, Definition
from wavetile._sim.headers import is_authors_file

# A kernel's #if may name types that Atlas A2 lacks.
_CODES = {each.name: code for code, each in TYPES.items()} | {
    "INT4": 29, "COMPLEX32": 33, "HIFLOAT8": 34, "FLOAT8_E5M2": 35, "FLOAT8_E4M3FN": 36,
}  # fmt: skip
_IN_KERNEL = {code: each.in_kernel for code, each in TYPES.items()} | {
    _CODES["INT4"]: "AscendC::int4b_t"
}
# A kernel may declare constants under these names, since its compiler includes no C library.
_LIKE_A_C_MACRO = re.compile(
    r"\bconst(?:expr)?\b[\w ]* ((?:U?(?:INT|L?LONG|SHRT|CHAR)\d*|FLT|DBL)_(?:MAX|MIN)"
    r"|INFINITY|NAN|M_PI) *="
)
_ENTRY = re.compile(
    r"(?:\btemplate\s*<(?P<parameters>[^;{}]*?)>[^;{}<>]*?)?\b__global__\b[^;{}]*?\bvoid\s+(?P<name>\w+)\s*\("
)


@dataclass(frozen=True)
class TilingField:
    struct: str
    type: str
    name: str
    length: int
    """0 unless it is an array."""
    source_file: list[int]
    """The bytes of its path."""

    @property
    def is_authors(self) -> bool:
        return is_authors_file(os.fsdecode(bytes(self.source_file)))


@dataclass(frozen=True)
class TilingStructs:
    """The structs that the host code defines with BEGIN_TILING_DATA_DEF."""

    fields: Sequence[TilingField]
    registered: dict[str, str]
    """The struct of each operator, and of each `Operator_key` that has one of its own."""

    def _declare(self, name: str, declared: dict[str, str]) -> None:
        """Add the struct `name` to `declared`, after those that it contains."""
        fields = [field for field in self.fields if field.struct == name]
        is_struct = bool(fields) or name in self.registered.values()
        # The kernel's prelude already has the simulator's structs, such as TCubeTiling.
        is_authors = all(field.is_authors for field in fields)
        if name in declared or not (is_struct and is_authors):
            return
        members = []
        for field in fields:
            kind = field.type.rpartition("::")[2]
            self._declare(kind, declared)
            extent = f"[{field.length}]" if field.length else ""
            members.append(f"{kind} {field.name}{extent};")
        declared[name] = f"struct {name} {{ {' '.join(members)} }};"

    def code(self, operator: str, key: int, kernel_text: str) -> str:
        """Declare the operator's structs, and name the one for this tiling key SimulatedTiling.

        If the kernel defines and registers a struct of that name, it needs none of the host's.
        """
        chosen = self.registered.get(f"{operator}_{key}") or self.registered.get(operator)
        own = (
            rf"\b(?:struct|class) (?:alignas\(\w+\) )?{chosen}\s*\{{",
            rf"\bREGISTER_TILING_DEFAULT\s*\(\s*{chosen}\b",
        )
        if all(re.search(each, kernel_text) for each in own):
            return ""
        declared: dict[str, str] = {}
        for owner, name in self.registered.items():
            if re.fullmatch(rf"{operator}(_\d+)?", owner):
                self._declare(name, declared)
        return "\n".join(
            [*declared.values(), f"using SimulatedTiling = {chosen};" if chosen else ""]
        )


def macros(parameters: dict[str, tuple[int, int]], key: int, kernel_text: str = "") -> str:
    """`parameters` maps each input's and output's name to the codes of its type and its format."""
    defined: dict[str, object] = {f"DT_{name}": code for name, code in _CODES.items()}
    defined |= {f"FORMAT_{name}": code for name, code in FORMATS.items()}
    for name, (code, layout) in parameters.items():
        if code in _IN_KERNEL:
            defined[f"DTYPE_{name.upper()}"] = _IN_KERNEL[code]
        defined[f"ORIG_DTYPE_{name.upper()}"] = code
        defined[f"FORMAT_{name.upper()}"] = layout
    defined["TILING_KEY_VAR"] = f"{key}UL"
    # An #undef would not do, since the preprocessed code is compiled after the prelude again.
    defined |= {name: f"{name}_of_the_kernel" for name in _LIKE_A_C_MACRO.findall(kernel_text)}
    defined["assert"] = "ascendc_assert"  # On the device, a message may follow the condition.
    return "".join(f"#undef {name}\n#define {name} {value}\n" for name, value in defined.items())


def entry_point(definition: Definition, key: int, code: str) -> str:
    """A main function, which takes the kernel's template arguments from the tiling key."""
    entries = {
        found["name"]: found["parameters"]
        for found in _ENTRY.finditer(re.sub(r"(?m)^#.*", "", code))
    }
    if not entries:
        return f'static_assert(false, "{definition.name}\'s kernel has no __global__ function");'
    names = definition.kernel_function, definition.snake_case_name, *entries
    name = next(each for each in names if each in entries)
    arguments = []
    for index, parameter in enumerate(entries[name].split(",") if entries[name] else ()):
        value = f"::wavetile::sim::unpack_argument(simulated_key_fields, {index}, Key)"
        is_type = parameter.split()[0] in ("typename", "class")
        arguments.append(f"typename SimulatedType<{value}>::Type" if is_type else value)
    types = "".join(
        f"template <> struct SimulatedType<{number}> {{ using Type = {spelling}; }};"
        for number, spelling in _IN_KERNEL.items()
    )
    instance = f"{name}<{', '.join(arguments)}>" if arguments else name
    serve = f"return ::wavetile::sim::serve_kernel(&{instance});"
    if arguments and "simulated_selection" in code:
        # The kernel need not compile for a key that is not selected, so it is not instantiated.
        serve = (
            f"if constexpr (simulated_selection(Key)) {serve} else return "
            f"::wavetile::sim::refuse_key(Key, simulated_selection_site());"
        )
    return (
        f"template <uint64_t> struct SimulatedType; {types}"
        f"template <uint64_t Key> int simulated_main() {{ {serve} }}"
        f"int main() {{ return simulated_main<{key}UL>(); }}"
    )

"""Writes a new operator from the files in template/."""

import ctypes
import os
import re
from pathlib import Path

from wavetile._native import ArgumentError
from wavetile._sim import codegen
from wavetile._sim.definition import FORMATS, snake_case
from wavetile._workbench import clangd

_TEMPLATE = Path(__file__).with_name("template")
# The template is an operator of this name, so that it compiles as it stands.
_TEMPLATE_NAME = "MyOperator"
# Names that a kernel, or the class of its definition, cannot have: C++'s keywords, the macros of C,
# and what Ascend C and OpDef declare. The C library's functions are looked up.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
    or_eq private protected public register reinterpret_cast requires return short signed sizeof
    static static_assert static_cast struct switch template this thread_local throw true try typedef
    typeid typename union unsigned using virtual void volatile while xor xor_eq
    alloca assert errno fpclassify isfinite isnormal lerp linux main offsetof signbit std uint ulong
    unix ushort attr block_idx block_num ge gert half input likely matmul max min op_def ops
    optiling output pipe_barrier set_flag unlikely wait_flag wavetile
"""


def operator_name(folder_name: str) -> str:
    """Such as AsinGrad for asin_grad, asin-grad or AsinGrad."""
    if not re.fullmatch(r"[\W_]*[A-Za-z].*", folder_name, re.S) or not folder_name.isascii():
        raise ArgumentError(
            f"--new names the operator after its folder, {folder_name!r}; that must be in ASCII "
            "and start with a letter, as asin_grad does"
        )
    name = "".join(map(str.capitalize, re.findall(r"[a-z\d]+", snake_case(folder_name))))
    # The vendor's tools differ on where the words of a run of capitals end.
    name = re.sub(r"(?<=[A-Z])[A-Z](?![a-z])", lambda found: found[0].lower(), name)
    kernel = snake_case(name)
    is_in_c = hasattr(ctypes.CDLL("libm.so.6"), kernel)  # That searches libc too.
    is_taken = is_in_c or kernel in _RESERVED.split() or kernel.endswith("_t")
    return f"{name}Custom" if is_taken else name


def write_operator(folder: Path) -> tuple[str, list[Path]]:
    """Return the operator's name, and the files that its author will edit."""
    name = operator_name(folder.resolve().name)
    is_empty = folder.is_dir() and {each.name for each in folder.iterdir()} <= {".git"}
    if os.path.lexists(folder) and not is_empty:
        raise ArgumentError(f"--new needs a new or empty folder, and {folder} is not one")
    spellings = {_TEMPLATE_NAME: name, snake_case(_TEMPLATE_NAME): snake_case(name)}

    def renamed(text: str) -> str:
        return re.sub("|".join(spellings), lambda found: spellings[found[0]], text)

    written = []
    for source in sorted(_TEMPLATE.rglob("*")):
        if source.is_file() and source.suffix != ".pyc":
            path = folder / renamed(str(source.relative_to(_TEMPLATE)))
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(renamed(source.read_text("utf-8")))
            written.append(path)
    floats = dict.fromkeys("xyz", (0, FORMATS["ND"]))
    clangd.write_for_operator(folder, codegen.macros(floats, 0), [], [])
    return name, written

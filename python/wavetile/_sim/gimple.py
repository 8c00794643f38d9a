"""Reads GCC's intermediate code, in which templates are instantiated and constants are folded."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from wavetile._sim.call_graph import CallGraph, Function, Operation, base_object_symbol
from wavetile._sim.compiler import CompilerError
from wavetile._sim.headers import is_authors_file
from wavetile._sim.source_text import Place

# Unoptimised code keeps temporaries on the stack, and the simulator's tensors are larger than the
# vendor's. So this much of a frame is not counted.
_FRAME_OVERHEAD = 2048
# Each tensor, even a temporary one, has a place of its own there, of at most this many bytes.
_TENSOR_BYTES = 192
_HEADING = re.compile(r"^;; Function .* \(\*?(\S+), funcdef_no=", re.M)
_FRAME = re.compile(r"^(?:(.+?):(\d+):\d+:)?.*\t(\d+)\t", re.M)
_LOCATION = re.compile(r"\[((?:[^][]|\[[^][]*\])+?):(\d+):\d+(?: discrim \d+)?\] ")
_DECLARATION = re.compile(r"^  (?!\[)(?:static )?(.+?) ([\w.]+)(?:\[.*)?(?: = .*)?;$", re.M)
_CALL = re.compile(r"(?:^|= )\*?([\w.]+) \(")
_VALUE = r"[\w.+-]+(?:\(D\))?"
_CONVERSION = re.compile(rf"({_VALUE}) = \(([\w ]+)\) ({_VALUE});")
_ARITHMETIC = re.compile(rf"(?:({_VALUE}) = |if \()({_VALUE}) (?:[-+*/]|u?[<>=!]=?) ({_VALUE})[;)]")
_COPY = re.compile(r"(?:# )?(\S+) = (?:PHI <(.*)>|(\S+);)")
_UNSIGNED = re.compile(r"(?:long )*unsigned int|uint(?:32|64)_t|size_t")


def flags(folder: Path) -> list[str]:
    """That pass runs at -O0, after every symbol has its name and before any sanitiser."""
    return [f"-fdump-tree-cplxlower0-lineno-asmname={folder / 'gimple'}", "-fstack-usage"]


class _Values:
    """The types of one function's variables, and which hold only constants."""

    def __init__(self, declarations: str, aliases: Mapping[str, str]) -> None:
        signature, _, variables = declarations.partition("\n{\n")
        parameters = re.findall(r"(?<=[(,]) ?([\w ]+) (\w+)(?=[,)])", signature)
        self._types: dict[str, str] = {}
        for kind, name in [*parameters, *_DECLARATION.findall(variables)]:
            kind = re.sub(r"\b(?:const|volatile) ", "", kind)
            kind = aliases.get(kind, kind)
            # Two blocks may use one name for different types.
            self._types[name] = kind if self._types.get(name, kind) == kind else ""
        self.constants: set[str] = set()

    def type_of(self, value: str) -> str:
        return self._types.get(value) or self._types.get(re.sub(r"_\d+(\(D\))?$", "", value), "")

    def is_constant(self, value: str) -> bool:
        return value in self.constants or value.lstrip("-")[:1].isdigit() or value in ("Inf", "Nan")

    def operation(self, statement: str) -> Operation | None:
        """Statements must come in order, since this also follows constants."""
        if found := _CONVERSION.fullmatch(statement):
            result, _, value = found.groups()
            operands, types = [value], (self.type_of(value), self.type_of(result) or found[2])
        elif found := _ARITHMETIC.match(statement):
            result, *operands = found.groups()
            types = (self.type_of(operands[0]), self.type_of(operands[1]))
        elif found := _COPY.fullmatch(statement):
            result, types = found[1], ("", "")
            operands = re.findall(r"(\S+)\(\d+\)", found[2]) if found[2] else [found[3]]
        else:
            return None
        if len(operands) == 1 and not operands[0][0].isdigit():
            # The vendor's compiler refuses these for any variable, whatever is known of its value.
            if types[1] == "float" and _UNSIGNED.fullmatch(types[0]):
                return Operation.UNSIGNED_TO_FLOAT
            if types[0] == "float" and _UNSIGNED.fullmatch(types[1]):
                return Operation.FLOAT_TO_UNSIGNED
        if all(map(self.is_constant, operands)):
            if result and re.search(r"_\d+$", result):  # Only such a name is assigned once.
                self.constants.add(result)
            return None
        if any(kind in ("double", "long double") for kind in types):
            return Operation.DOUBLE
        is_with_constant = "float" in types and any(map(self.is_constant, operands))
        return Operation.FLOAT_WITH_CONSTANT if is_with_constant else None


def read(folder: Path, aliases: Mapping[str, str]) -> CallGraph:
    """`aliases` gives the types behind the author's typedefs, which the dump does not resolve."""
    dump = folder / "gimple"
    _, *parts = _HEADING.split(os.fsdecode(dump.read_bytes()) if dump.exists() else "")
    bodies = dict(zip(parts[::2], parts[1::2], strict=True))
    # This file has no symbols, but it lists the same functions in the same order.
    usage = "".join(os.fsdecode(path.read_bytes()) for path in folder.glob("*.su"))
    frames = [
        (Place(file, int(line)) if file else None, int(size))
        for file, line, size in _FRAME.findall(usage)
    ]
    if len(frames) != len(bodies):
        raise CompilerError("the compiler's dump is not as expected; use GCC 11 or later, or Clang")
    nodes = dict(zip(bodies, frames, strict=True))

    def has_attribute(body: str, names: str) -> bool:
        heading = body[: body.find("\n{\n")]
        return bool(re.search(rf"^__attribute__.*\b(?:{names})\b", heading, re.M))

    @cache
    def find(symbol: str) -> Function | None:
        if symbol not in bodies:
            return None
        declarations, _, statements = bodies[symbol].partition("  <bb ")
        place, frame = nodes[symbol]
        tensors = len(re.findall(r"\bstruct (?:Local|Global)Tensor [\w.]+;", declarations))
        stack_bytes = max(frame - _FRAME_OVERHEAD - tensors * _TENSOR_BYTES, 0)
        function = Function(place, has_attribute(declarations, "no_icf|no_reorder"), stack_bytes)
        values = _Values(declarations, aliases)
        for line in statements.split("\n"):
            located = _LOCATION.search(line)
            here = Place(located[1], int(located[2])) if located else place
            statement = re.sub(r'".*"|// .*', "", _LOCATION.sub("", line)).strip()
            if here is None:
                continue
            if call := _CALL.search(statement):
                callee = base_object_symbol(call[1], bodies.__contains__)
                function.calls.append((here, callee))
            if is_authors_file(here.file):
                if operation := values.operation(statement):
                    function.operations.append((here, operation))
                names = re.findall(r"(?<![\w.>])[A-Za-z_]\w*(?![\w(]| \(|\.\d)", statement)
                function.variables += [
                    (here, name) for name in names if name[:2] == "_Z" or not values.type_of(name)
                ]
        return function

    kernels = [symbol for symbol, body in bodies.items() if has_attribute(body, "no_reorder")]
    return CallGraph(kernels, find)

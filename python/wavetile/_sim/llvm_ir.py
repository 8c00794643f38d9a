"""Reads Clang's intermediate code, in which templates are instantiated and constants are folded."""

import os
import re
from functools import cache
from pathlib import Path

from wavetile._sim.call_graph import CallGraph, Function, Operation, base_object_symbol
from wavetile._sim.source_text import Place

FLAGS = "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"
_SYMBOL = r'@"?([\w.$]+)"?'
_DEFINITION = re.compile(rf"^define [^@\n]*{_SYMBOL}\((.*)\n((?:(?!\}}).*\n)*)", re.M)
_ANNOTATION = re.compile(rf"{_SYMBOL}[^@]*{_SYMBOL}[^@]*@[^@]*?, i32 \d+, [^@,]+ null \}}")
_INSTRUCTION = re.compile(r"  (?:(%[\w.]+) = )?(?:tail )?(\w+) (.*)")
_ARITHMETIC = "fadd", "fsub", "fmul", "fdiv", "fcmp"
_CONVERSIONS = "fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui"
_SIZES = {"float": 4, "double": 8, "i8": 1, "i16": 2, "i32": 4, "i64": 8}


def _operation(opcode: str, operands: str) -> Operation | None:
    if opcode == "call" and "@llvm.fmuladd.f64" in operands:
        return Operation.DOUBLE
    if opcode not in (*_ARITHMETIC, *_CONVERSIONS):
        return None
    if re.search(r"\b(?:double|x86_fp80|fp128)\b", operands):
        return Operation.DOUBLE
    if re.search(r"\bi(?:32|64)\b", operands):
        kinds = {"uitofp": Operation.UNSIGNED_TO_FLOAT, "fptoui": Operation.FLOAT_TO_UNSIGNED}
        return kinds.get(opcode)
    return None


class _Module:
    def __init__(self, text: str) -> None:
        self.definitions = {found[1]: found for found in _DEFINITION.finditer(text)}
        self._metadata = dict(re.findall(r"^(!\d+) = (.*)", text, re.M))
        self._structs = dict(re.findall(r"^(%.+) = type <?\{ (.*) \}>?$", text, re.M))
        marks = dict(re.findall(rf'^{_SYMBOL} = .* c"(simulated_\w+)\\00"', text, re.M))
        annotations = "".join(re.findall(r"^@llvm\.global\.annotations = .*", text, re.M))
        self.marked = [(name, marks.get(mark)) for name, mark in _ANNOTATION.findall(annotations)]

    def _place(self, text: str) -> Place | None:
        found = re.search(r"!dbg (!\d+)", text)
        node = self._metadata[found[1]] if found else ""
        line = re.search(r"\bline: ([1-9]\d*)", node)
        while link := re.search(r"\bfile: (!\d+)", node) or re.search(r"\bscope: (!\d+)", node):
            node = self._metadata[link[1]]
        file = re.search(r'filename: "([^"]*)"', node)
        if not (line and file):
            return None
        name = re.sub(
            rb"\\(\\|[0-9A-F]{2})",
            lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]),
            os.fsencode(file[1]),
        )
        return Place(os.fsdecode(name), int(line[1]))

    def _size(self, kind: str) -> int:
        """Without padding, pointers or the simulator's own types."""
        if array := re.fullmatch(r"\[(\d+) x (.*)\]", kind):
            return int(array[1]) * self._size(array[2])
        if "NarrowFloat" in kind and not kind.endswith("*"):
            return 2
        if kind in self._structs and "simulated" not in kind:
            members = re.findall(r'(?:"[^"]*"|[^,])+', self._structs[kind])
            return sum(self._size(each.strip()) for each in members)
        return _SIZES.get(kind, 0)

    def function(self, symbol: str) -> Function | None:
        if symbol not in self.definitions:
            return None
        _, heading, body = self.definitions[symbol].groups()
        function = Function(self._place(heading), any(name == symbol for name, _ in self.marked))
        # Registers that hold only constants, and variables in which only constants are stored.
        constants = set(re.findall(r"store double [^%,]+, \S+ (%[\w.]+)", body))
        constants -= set(re.findall(r"store double %[\w.]+, \S+ (%[\w.]+)", body))
        constants &= set(re.findall(r"(%[\w.]+) = alloca ", body))
        for line in re.sub(r"\n +to label", " to label", body).split("\n"):
            if not (found := _INSTRUCTION.match(line)):
                continue
            result, opcode, operands = found.groups()
            if opcode == "alloca":
                # Blocks share the stack once it is optimised, so only the largest is certain.
                size = self._size(operands.partition(", align")[0])
                function.stack_bytes = max(function.stack_bytes, size)
            values = re.findall(r"%[\w.]+", operands)
            if opcode in ("select", "phi"):
                values = re.findall(r"(?:\[|, \w+) (%[\w.]+)", operands)
            if opcode in (*_ARITHMETIC, *_CONVERSIONS, "fneg", "select", "phi", "load") and (
                "@" not in operands and constants.issuperset(values)
            ):
                constants.add(result)
                continue
            operation = _operation(opcode, operands)
            place = self._place(operands) if operation or "@" in operands else None
            if place is None:
                continue
            if operation:
                function.operations.append((place, operation))
            for name, is_called in re.findall(rf"{_SYMBOL}(\(?)", operands):
                if is_called:
                    # A function of libm may appear as an intrinsic, such as llvm.floor.f32.
                    name = name.split(".")[1] if name.startswith("llvm.") else name
                    name = base_object_symbol(name, self.definitions.__contains__)
                (function.calls if is_called else function.variables).append((place, name))
        return function


def read(path: Path) -> CallGraph:
    module = _Module(os.fsdecode(path.read_bytes()))
    kernels = [symbol for symbol, mark in module.marked if mark == "simulated_kernel"]
    return CallGraph(kernels, cache(module.function))

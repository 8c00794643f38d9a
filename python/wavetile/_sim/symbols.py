"""The symbols of object files."""

import ctypes
import os
import re
import struct
from pathlib import Path

_SYMBOL_TABLE, _WRITABLE = 2, 1
_VARIABLES = 1, 6  # Ordinary and thread-local.


def demangled(symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return symbol
    library = ctypes.CDLL("libstdc++.so.6")
    demangle = library["__cxa_demangle"]
    demangle.restype = ctypes.POINTER(ctypes.c_char)
    name = demangle(os.fsencode(symbol), None, None, None)
    if not name:
        return symbol
    text = os.fsdecode(ctypes.string_at(name))
    library.free(name)
    return text


def is_function(symbol: str) -> bool:
    """A name of C does not say, and is taken for a function's."""
    return not symbol.startswith("_Z") or "(" in demangled(symbol)


def plain_name(symbol: str) -> str:
    """The qualified name, without a return type, template arguments or parameters."""
    name = re.sub(r"\(anonymous namespace\)::|\[abi:\w+\]|__cxx11::|__1::", "", demangled(symbol))
    name, is_operator, rest = name.partition("operator")
    count = 1
    while count:
        name, count = re.subn(r"<[^<>]*>|\([^()]*\)(?: const)?", "", name)
    operator = re.match(r"\(\)|[^(]*", rest)
    last = name.split(" ")[-1] if is_operator else name.strip().split(" ")[-1]
    return last + is_operator + (operator[0] if operator else "")


def writable_variables(object_file: Path) -> set[str]:
    """The variables that a 64-bit ELF object defines in memory that its code may change."""
    data = object_file.read_bytes()
    (table,) = struct.unpack_from("Q", data, 0x28)
    count, names_index = struct.unpack_from("HH", data, 0x3C)
    sections = [struct.unpack_from("IIQQQQIIQQ", data, table + 64 * i) for i in range(count)]

    def string(section: int, offset: int) -> str:
        start = sections[section][4] + offset
        return os.fsdecode(data[start : data.index(0, start)])

    def is_writable(section: int) -> bool:
        name, _, flags, *_ = sections[section]
        # The loader writes .data.rel.ro, and then protects it.
        return bool(flags & _WRITABLE) and not string(names_index, name).startswith(".data.rel.ro")

    found = set()
    for _, kind, _, _, start, size, strings, *_ in sections:
        entries = data[start : start + size] if kind == _SYMBOL_TABLE else b""
        for name, info, _, index, _, _ in struct.iter_unpack("IBBHQQ", entries):
            if info & 0xF in _VARIABLES and index < count and is_writable(index):
                found.add(string(strings, name))
    return found

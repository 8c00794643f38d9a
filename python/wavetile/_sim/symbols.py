"""Reads the names of symbols."""

import ctypes
import os
import re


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


def is_of_class(symbol: str) -> bool:
    """Whether it is a class's virtual table or type information. `plain_name` gives the class."""
    return symbol.startswith(("_ZTV", "_ZTI"))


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

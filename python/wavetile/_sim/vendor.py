"""What the vendor's toolkit declares. It tells a gap in the simulator from an invented name.

The sections of vendor_names.txt:

- global, namespaced: what is declared outside any class, at file scope or in a namespace.
- members: the members of any class or enum. classes: all those of the basic API's classes.
- signatures: the overloads for Atlas A2. A member function's name starts with a dot.
- macros: the constants that an `#if` might test.
- headers: those whose names are all listed. other headers: those whose contents are not known.

In a signature, L and G are a LocalTensor and a GlobalTensor, and those with the same digit have the
same element type. n is a number, p a pointer, s a struct and x anything. ? marks a default.
"""

import re
from collections.abc import Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

PYTORCH = "a host that is a PyTorch extension"
# What the simulator has no part of, and the headers that mean it. Without one of these, nothing
# can be said about the errors in the code that uses it.
_LIBRARIES = {
    PYTORCH: "ATen/* c10/* pybind11/* torch/* torch_npu/*",
    "CATLASS; give its include folder with -I": "catlass/* tla/*",
    "nlohmann's JSON library; install it, or give its include folder with -I": "nlohmann/*",
    "GE, the graph engine": "ge/*",
}
# Whole libraries of the toolkit, and the headers that its build generates.
_HEADER_PATTERNS = """
    acl/ops/* aclnn/* aclnnop/* atvoss/* blaze/* exe_graph/* graph/* hccl/* op_common/* opdev/*
    register/* version/* aclnn_*.h aclrtlaunch_*.h
"""
_NUMBER = re.compile(r"(?:(?:un)?signed|int|long|short|char|bool|float|double|half|\w+_t|\s)+")


@cache
def _sections() -> dict[str, frozenset[str]]:
    text = Path(__file__).with_name("vendor_names.txt").read_text("ascii")
    _, *parts = re.split(r"(?m)^\[(.+)\]$", text)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {title: frozenset(words.split()) for title, words in pairs}


def is_global(name: str) -> bool:
    return name in _sections()["global"]


def has_name(name: str) -> bool:
    return is_global(name) or name in _sections()["namespaced"]


def has_member(owner: str, name: str) -> bool:
    listed = _sections()["classes"]
    if any(each.startswith(f"{owner}.") for each in listed):
        return f"{owner}.{name}" in listed
    # The host reaches a tiling struct's fields through these.
    return re.sub("^[gs]et_", "", name) in _sections()["members"] or has_name(name)


def has_macro(name: str) -> bool:
    return name in _sections()["macros"]


def lists_names_of(header: str) -> bool:
    return header in _sections()["headers"]


def _matches(header: str, patterns: str) -> bool:
    return any(fnmatch(header, pattern) for pattern in patterns.split())


def library_of(header: str) -> str | None:
    return next((name for name, each in _LIBRARIES.items() if _matches(header, each)), None)


def has_header(header: str) -> bool:
    return (
        lists_names_of(header)
        or header in _sections()["other headers"]
        or _matches(header, _HEADER_PATTERNS)
        or library_of(header) is not None
    )


def _fits(parameters: Sequence[str], types: Sequence[str | None]) -> bool:
    if "..." in parameters:
        return len(types) >= parameters.index("...")
    if not sum(not each.endswith("?") for each in parameters) <= len(types) <= len(parameters):
        return False
    elements: dict[str, str] = {}
    for parameter, given in zip(parameters, types, strict=False):
        kind, digit = parameter[0], parameter[1:].rstrip("?")
        if given is None or kind == "x":
            continue
        given = re.sub(r"\b(?:const|volatile)\b|&", "", given).strip()
        if tensor := re.fullmatch(r"(?:\w+::)*([LG])(?:ocal|lobal)Tensor<(.*)>", given):
            if kind != tensor[1] or (digit and elements.setdefault(digit, tensor[2]) != tensor[2]):
                return False
        elif kind in "LG" or (kind == "s" and _NUMBER.fullmatch(given)):
            return False
    return True


def may_take(function: str, types: Sequence[str | None]) -> bool:
    """False if none of the vendor's overloads takes such arguments. None is an unknown type."""
    overloads = [
        each[len(function) + 1 : -1]
        for each in _sections()["signatures"]
        if each.startswith(f"{function}(")
    ]
    return not overloads or any(_fits(each.split(",") if each else [], types) for each in overloads)

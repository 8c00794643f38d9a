"""Finds host code that registers the same thing twice. Which one CANN then uses is an accident."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from wavetile._sim.diagnostics import authors_error
from wavetile._sim.errors import Finding
from wavetile._sim.source_text import Place, SourceText

# What OP_ADD, the IMPL_OP macros and REGISTER_TILING_DATA_CLASS expand to.
_REGISTRATION = re.compile(
    r'sim::add_operator\(\s*\w+\s*\(\s*"(?P<defined>\w+)"'
    r'|OpImplRegisterV2\(\s*"(?P<implemented>\w+)"'
    r'|sim::tiling_classes\(\)\[\s*"(?P<tiled>\w+)"'
)
_FUNCTIONS = {
    "Tiling": "tiling function",
    "InferShape": "shape inference",
    "InferDataType": "type inference",
}


def _registrations(source: SourceText) -> Iterator[tuple[str, Place]]:
    for found in _REGISTRATION.finditer(source.text):
        place = source.place(found.start())
        if found["defined"]:
            yield f"the operator {found['defined']}", place
        elif found["tiled"]:
            yield f"the tiling data of {found['tiled']}", place
        else:
            calls = source.code[found.end() : source.code.find(";", found.end())]
            for name in set(re.findall(r"\.\s*(\w+)\s*\(", calls)) & _FUNCTIONS.keys():
                yield f"the {_FUNCTIONS[name]} of {found['implemented']}", place


def duplicates(sources: Iterable[SourceText]) -> Iterator[Finding]:
    first: dict[str, Place] = {}
    for source in sources:
        for what, place in _registrations(source):
            # A header that two sources include registers the same thing in both.
            earlier = first.setdefault(what, place)
            if earlier.line != place.line or not _is_same_file(earlier.file, place.file):
                yield authors_error(place, f"{what} is defined twice, here and at {earlier}")


def _is_same_file(one: str, other: str) -> bool:
    return Path(one).resolve() == Path(other).resolve()

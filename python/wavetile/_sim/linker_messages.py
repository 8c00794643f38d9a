"""Reads the errors of the GNU linkers and of LLD."""

import re
from collections.abc import Iterator

from wavetile._sim import symbols, vendor
from wavetile._sim.diagnostics import authors_error, gap
from wavetile._sim.errors import Finding
from wavetile._sim.source_text import Place

_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )([^'\s]+)")
_TWICE = re.compile(r"multiple definition of [`']([^']+)'|duplicate symbol: (\S+)")
_PLACE = re.compile(r"(?:^(?:\S*\bld\S*: )?|; (?:\S+\.o:)?)([^:;]+):(\d+)\b")


def _places(line: str) -> list[Place]:
    return [Place(file, int(number)) for file, number in _PLACE.findall(line)]


def undefined(output: str) -> dict[str, Place | None]:
    """Each symbol that is never defined, and its first use."""
    found: dict[str, Place | None] = {}
    for line in output.split("\n"):
        if symbol := _UNDEFINED.search(line):
            found.setdefault(symbol[1], next(iter(_places(line)), None))
    return found


def never_defined(symbol: str, place: Place | None) -> Finding:
    name = symbols.plain_name(symbol)
    scope, _, last = name.rpartition("::")
    is_vendors = vendor.has_name(scope.partition("::")[0]) if scope else vendor.is_global(name)
    if (
        "simulated" in scope
        or last.startswith("aclrtlaunch_")
        or (is_vendors and vendor.has_name(last))
    ):
        return gap(place, name)
    return authors_error(place, f"{symbols.demangled(symbol)} is never defined")


def findings(output: str) -> Iterator[Finding]:
    for symbol, place in undefined(output).items():
        yield never_defined(symbol, place)
    for line in output.split("\n"):
        if found := _TWICE.search(line):
            places = _places(line)
            also = f", here and at {places[1]}" if places[1:] else ""
            name = symbols.demangled(found[1] or found[2])
            yield authors_error(next(iter(places), None), f"{name} is defined twice{also}")

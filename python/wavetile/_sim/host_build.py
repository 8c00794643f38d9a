"""Builds an operator's host code.

A repository links the host code of all its operators into one library. To compile less, this takes
the operator's own sources, and adds only those others that define what they use.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from wavetile._sim import diagnostics, linker_messages, preludes, symbols
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.errors import Finding
from wavetile._sim.source_text import Place
from wavetile._sim.source_tree import SourceTree

_MAIN = """
    namespace wavetile::sim { int serve_host(); }
    int main() { return wavetile::sim::serve_host(); }
"""


def _definition(symbol: str, name: str) -> str:
    """A pattern for the code that defines it. `name` is its last part."""
    function = rf"(?<![\w.>]){re.escape(name)}\s*\([^;{{]*\{{"
    variable = rf"[\w>*&][ :]+{re.escape(name)}\s*(?:\[\w*\]\s*)?[=;{{]"
    if symbols.is_of_class(symbol):
        return rf"\b{name}::~?\w+\s*\([^;{{]*\{{"
    if symbol == name:  # A name that is not mangled does not say which it is.
        return f"{function}|{variable}"
    return function if symbols.is_function(symbol) else variable


def _definers(undefined: Iterable[str], sources: Sequence[Path]) -> list[Path]:
    """For each symbol, the first of `sources` that seems to define it."""
    text = cache(lambda path: path.read_text("latin-1"))
    found = []
    for symbol in undefined:
        *scopes, name = symbols.plain_name(symbol).split("::")
        definition = _definition(symbol, name)
        found += [
            path
            for path in sources
            if all(each in text(path) for each in (name, *scopes))
            and re.search(definition, text(path))
        ][:1]
    return list(dict.fromkeys(found))


def build(builder: Builder, tree: SourceTree) -> Path:
    """Return the program. It may call the tiling of other chips, whose sources are left out."""
    own, others = tree.host_sources, [*tree.optional_host_sources]
    while True:
        units = [
            TranslationUnit(path, preludes.HOST, is_optional=path in others)
            for path in (*own, *others)
        ]
        program = builder.build(units, _MAIN, tolerates_undefined=True)
        tried = {unit.source.resolve() for unit in units}
        shared = tree.shared_host_sources(builder.files)
        untried = [path for path in shared if path.resolve() not in tried]
        more = _definers(builder.undefined, untried)
        if not more:
            return program
        others += more


def missing_function(
    builder: Builder, tree: SourceTree, symbol: str, place: Place | None
) -> Finding:
    """Whose fault it is that the host code has called a function that was not linked."""
    built = {path.resolve() for path in builder.files if path not in builder.skipped_sources}
    sources = (*builder.skipped_sources, *tree.every_host_source)
    if _definers([symbol], [path for path in sources if path.resolve() not in built]):
        name = symbols.plain_name(symbol)
        return diagnostics.gap(place, f"{name}, whose source it does not build")
    return linker_messages.never_defined(symbol, place)

"""Reads the symbols of a 64-bit ELF object, and changes what they are linked to."""

import os
import struct
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

LOCAL, GLOBAL, WEAK = 0, 1, 2
FUNCTION, SECTION = 2, 3
_VARIABLES = 1, 6  # Ordinary and thread-local.
_SYMBOL_TABLE, _RELOCATIONS, _ZEROS, _GROUP, _LONG_INDICES = 2, 4, 8, 17, 18
_WRITABLE, _LOADED = 1, 2
# A symbol's section index has 16 bits, and those from _RESERVED on have special meanings.
_RESERVED, _SEE_LONG_INDEX = 0xFF00, 0xFFFF
_SECTION_HEADER = struct.Struct("IIQQQQIIQQ")
_SYMBOL = struct.Struct("IBBHQQ")
_RELOCATION = struct.Struct("QQq")


@dataclass
class Section:
    name_offset: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


@dataclass(eq=False)
class Symbol:
    name: str
    binding: int
    kind: int
    section: int = 0
    """0 if the object does not define it. Negative for a reserved index."""
    value: int = 0
    size: int = 0
    visibility: int = 0

    @property
    def is_variable(self) -> bool:
        return self.kind in _VARIABLES


@dataclass(frozen=True)
class Reference:
    """A place in a section that the linker fills with a symbol's address."""

    section: int
    offset: int
    symbol: Symbol
    entry: int
    """Where its relocation is in the file."""


class ObjectFile:
    def __init__(self, path: Path) -> None:
        self._data = data = bytearray(path.read_bytes())
        (self._headers,) = struct.unpack_from("Q", data, 0x28)
        count, names = struct.unpack_from("HH", data, 0x3C)
        first = self._read_section(0)  # It holds these two numbers if they are large.
        self._sections = [self._read_section(index) for index in range(count or first.size)]
        self._section_names = self._sections[first.link if names == _SEE_LONG_INDEX else names]
        self._table = next(self._sections_of(_SYMBOL_TABLE))
        self._strings = self._sections[self._table.link]
        self.symbols = list(self._read_symbols())

    def _read_section(self, index: int) -> Section:
        position = self._headers + index * _SECTION_HEADER.size
        return Section(*_SECTION_HEADER.unpack_from(self._data, position))

    def _sections_of(self, kind: int) -> Iterator[Section]:
        return (each for each in self._sections if each.kind == kind)

    def _bytes(self, section: Section) -> bytearray:
        return self._data[section.offset : section.offset + section.size]

    def _string(self, table: Section, offset: int) -> str:
        start = table.offset + offset
        return os.fsdecode(bytes(self._data[start : self._data.index(0, start)]))

    def _section_name(self, index: int) -> str:
        return self._string(self._section_names, self._sections[index].name_offset)

    def _read_symbols(self) -> Iterator[Symbol]:
        long_indices = b"".join(map(self._bytes, self._sections_of(_LONG_INDICES)))
        for number, row in enumerate(_SYMBOL.iter_unpack(self._bytes(self._table))):
            name, info, visibility, section, value, size = row
            if section == _SEE_LONG_INDEX:
                (section,) = struct.unpack_from("I", long_indices, 4 * number)
            elif section >= _RESERVED:
                section = -section
            name = self._string(self._strings, name)
            yield Symbol(name, info >> 4, info & 0xF, section, value, size, visibility)

    def writable_variables(self) -> dict[str, Symbol]:
        """The variables that it defines in memory that its code may change."""
        return {
            each.name: each
            for each in self.symbols
            if each.is_variable
            and each.section > 0
            and self._sections[each.section].flags & _WRITABLE
            # The loader writes .data.rel.ro, and then protects it.
            and not self._section_name(each.section).startswith(".data.rel.ro")
        }

    def initial_value(self, variable: Symbol) -> bytes:
        """Addresses in it are zeros."""
        section = self._sections[variable.section]
        if section.kind == _ZEROS:
            return bytes(variable.size)
        start = section.offset + variable.value
        return bytes(self._data[start : start + variable.size])

    def group_names(self) -> list[Symbol]:
        """Of the groups of sections that have one name, the linker keeps only the first."""
        return [self.symbols[each.info] for each in self._sections_of(_GROUP)]

    def references(self) -> Iterator[Reference]:
        """Those of code and data, without the debug information's."""
        for table in self._sections_of(_RELOCATIONS):
            if self._sections[table.info].flags & _LOADED:
                for number, row in enumerate(_RELOCATION.iter_unpack(self._bytes(table))):
                    entry = table.offset + number * _RELOCATION.size
                    yield Reference(table.info, row[0], self.symbols[row[1] >> 32], entry)

    def users_of(self, name: str) -> list[tuple[Reference, Symbol]]:
        """Each reference to that symbol, and the function that makes it."""
        references = [each for each in self.references() if each.symbol.name == name]
        return [
            (reference, each)
            for reference in references
            for each in self.symbols
            if (each.kind, each.section) == (FUNCTION, reference.section)
            and each.value <= reference.offset < each.value + each.size
        ]

    def add(self, symbol: Symbol) -> int:
        """Return its index. It must not be local, since those come first."""
        self.symbols.append(symbol)
        return len(self.symbols) - 1

    def redirect(self, reference: Reference, index: int) -> None:
        offset, info, addend = _RELOCATION.unpack_from(self._data, reference.entry)
        info = index << 32 | info & 0xFFFFFFFF
        _RELOCATION.pack_into(self._data, reference.entry, offset, info, addend)

    def drop_constructors(self) -> None:
        """Then nothing of this object runs before main."""
        for index, section in enumerate(self._sections):
            target = section.info if section.kind == _RELOCATIONS else index
            if self._section_name(target).startswith((".init_array", ".fini_array", ".ctors")):
                section.size = 0

    def _replace(self, section: Section, content: bytes | bytearray) -> None:
        self._data += bytes(-len(self._data) % 8)
        section.offset, section.size = len(self._data), len(content)
        self._data += content

    def write(self, path: Path) -> None:
        # Clang keeps the sections' names in the same table, so the old strings stay.
        strings, table, long_indices = self._bytes(self._strings), bytearray(), bytearray()
        for each in self.symbols:
            is_long = each.section >= _RESERVED
            section = _SEE_LONG_INDEX if is_long else abs(each.section)
            name, info = len(strings) if each.name else 0, each.binding << 4 | each.kind
            table += _SYMBOL.pack(name, info, each.visibility, section, each.value, each.size)
            long_indices += struct.pack("I", each.section if is_long else 0)
            strings += os.fsencode(each.name) + b"\0"
        self._replace(self._strings, strings)
        self._replace(self._table, table)
        for indices in self._sections_of(_LONG_INDICES):
            self._replace(indices, long_indices)
        headers = b"".join(_SECTION_HEADER.pack(*astuple(each)) for each in self._sections)
        self._data[self._headers : self._headers + len(headers)] = headers
        path.write_bytes(self._data)

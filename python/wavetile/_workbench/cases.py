"""The cases of a test, from an operator's definition and its golden file."""

import math
import operator
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from wavetile._native import ArgumentError
from wavetile._reference import DType
from wavetile._sim.definition import (
    DYNAMIC,
    FORMATS,
    OPTIONAL,
    TYPES,
    Definition,
    Parameter,
    Signature,
)
from wavetile._workbench import values
from wavetile._workbench.golden import Golden

# A copy moves whole blocks, and a vector instruction works in repeats.
_BLOCK_BYTES = 32
_REPEAT_BYTES = 256
# In elements. Most kernels' tiles are one of these, or divide the last.
_USUAL_TILES = 1024, 4096, 16384
# The most of any chip, so that a case has one number on all of them.
_CORES = 48
_UB_BYTES = 192 << 10
# Enough for every pair of two inputs' special values to come up several times.
_SPECIAL_ELEMENTS = 2000
# How many tensors a dynamic input gets, unless the golden file says.
_LIST_LENGTH = 2

Shape = tuple[int, ...]


def _shape_of(tensor: Any) -> Shape:
    return tuple(tensor.shape if isinstance(tensor, np.ndarray) else tensor)


def _dtype(signature: Signature, name: str) -> DType:
    return TYPES[signature.codes[name]].dtype


@dataclass(frozen=True)
class Case:
    number: int
    signature: Signature
    types: str
    """The signature in words."""
    purpose: str
    tensors: dict[str, list[Any]]
    """For each input, a shape or an array for each of its tensors. An absent one has none."""
    attributes: dict[str, Any]
    is_special: bool = False

    @property
    def elements(self) -> int:
        return sum(math.prod(_shape_of(each)) for own in self.tensors.values() for each in own)

    @property
    def is_degenerate(self) -> bool:
        """Whether it is one of the usual cases for which a reduction has no value."""
        return self.purpose in ("empty", "scalar")

    @property
    def shapes(self) -> str:
        """Such as "[3, 5]" if all the inputs have it, and otherwise "a [3, 5], b [5, 2]"."""
        shapes = {
            name: " ".join(str(list(_shape_of(each))) for each in tensors)
            for name, tensors in self.tensors.items()
        }
        if len(set(shapes.values())) == 1:
            return next(iter(shapes.values()))
        return ", ".join(
            f"{name} {each}" if each else f"no {name}" for name, each in shapes.items()
        )

    @property
    def settings(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.attributes.items())

    def __str__(self) -> str:
        parts = self.types, self.shapes, self.settings, self.purpose
        return f"case {self.number} ({'; '.join(filter(None, parts))})"

    def inputs(self, definition: Definition, ranges: Mapping[str, values.Range]) -> list[Any]:
        """As a call takes them. They stay the same when other cases are added."""
        random = np.random.default_rng(zlib.crc32(f"{self.types} {self.shapes}".encode()))
        inputs = []
        for parameter in definition.inputs:
            dtype = _dtype(self.signature, parameter.name)
            wanted = ranges.get(parameter.name, values.WHOLE_RANGE)
            arrays = [
                each.astype(dtype)
                if isinstance(each, np.ndarray)
                else values.draw(random, each, dtype, wanted, self.is_special)
                for each in self.tensors[parameter.name]
            ]
            inputs.append(arrays if parameter.option == DYNAMIC else next(iter(arrays), None))
        return inputs


def _signatures_in(definition: Definition, combination: int) -> Iterator[Signature]:
    followers = {each.name: each.typed_like for each in definition.outputs if each.typed_like}
    # An output that has an input's name is that input.
    free: dict[str, Sequence[int]] = {}
    for each in (*definition.inputs, *definition.outputs):
        if each.name not in followers or each in definition.inputs:
            any_type = each.takes_any_type and each.types
            free.setdefault(each.name, any_type or [each.type_in(combination)])
    for choice in product(*free.values()):
        codes = dict(zip(free, choice, strict=True))
        yield Signature(combination, {name: codes[to] for name, to in followers.items()} | codes)


def _in_words(definition: Definition, signature: Signature) -> str:
    def names(parameters: list[Parameter]) -> list[str]:
        codes = (signature.codes[each.name] for each in parameters)
        return [TYPES[code].dtype.name if code in TYPES else f"type {code}" for code in codes]

    inputs, outputs = names(definition.inputs), names(definition.outputs)
    if len({*inputs, *outputs}) == 1:
        return outputs[0]
    return f"{', '.join(inputs)} -> {', '.join(outputs)}"


def _signatures(definition: Definition) -> tuple[dict[str, Signature], list[str]]:
    """Those to test, by their words, and a sentence for each that cannot be tested."""
    parameters = *definition.inputs, *definition.outputs

    def formats(combination: int) -> list[int]:
        return [each.format_in(combination) for each in parameters]

    tested: dict[str, Signature] = {}
    left_out = []
    for combination in sorted(
        definition.combinations, key=lambda each: set(formats(each)) != {FORMATS["ND"]}
    ):
        for signature in _signatures_in(definition, combination):
            words = _in_words(definition, signature)
            if not set(signature.codes.values()) <= set(TYPES):
                left_out.append(f"{words} is not tested, since NumPy lacks such a type")
            elif formats(tested.setdefault(words, signature).combination) != formats(combination):
                left_out.append(f"{words} is tested in only one of its formats")
    return tested, list(dict.fromkeys(left_out))


def _usual_shapes(item_sizes: Sequence[int]) -> Iterator[tuple[str, Shape]]:
    """Each with its purpose. `item_sizes` are the inputs', in bytes."""
    yield "empty", (0,)
    yield "empty", (3, 0, 5)
    yield "scalar", ()
    yield "one element", (1,)
    # What is a tail for the narrowest type is one for the others too.
    block, repeat = (size // min(item_sizes) for size in (_BLOCK_BYTES, _REPEAT_BYTES))
    for unit, size in (
        ("a block", block),
        ("a repeat", repeat),
        *(("a usual tile", each) for each in _USUAL_TILES),
    ):
        yield f"just under {unit}", (size - 1,)
        yield unit, (size,)
        yield f"just over {unit}", (size + 1,)
    yield "two axes", (37, 61)
    yield "eight axes", (2, 3, 1, 2, 5, 1, 3, 7)
    yield "all cores", (_CORES, _USUAL_TILES[1])
    yield "all cores, with a tail", (_CORES * _USUAL_TILES[1] + 1,)
    # Each core's share is more than its UB holds, so no tiling can take it in one piece.
    yield "several tiles on each core", (_CORES * _UB_BYTES // max(item_sizes) + 13,)


class Plan:
    """Checks a golden file's settings against the definition, and lists the `cases`."""

    def __init__(self, definition: Definition, golden: Golden) -> None:
        self._definition = definition
        self._golden = golden
        self._inputs = {each.name: each for each in definition.inputs}
        self._attributes = {each.name: each for each in definition.attributes}
        signatures, self.left_out = _signatures(definition)
        if not signatures:
            raise ArgumentError(f"{definition.name}: {self.left_out[0]}")
        self.ranges = self._read_ranges(list(signatures.values()))
        cases = (case for each in signatures.items() for case in self._cases_of(*each))
        self.cases = [replace(case, number=number) for number, case in enumerate(cases, 1)]
        self.left_out += [
            f"{golden.name} has {alike}, which is not read; the setting is {setting}"
            for setting, alike in golden.misspelt.items()
        ]
        varied = {name for case in self.cases for name in case.attributes}
        if fixed := [name for name in self._attributes if name not in varied]:
            self.left_out.append(
                f"only the default of {', '.join(fixed)} is tested; give other values in ATTRIBUTES"
            )

    def _refuse(self, reason: str) -> NoReturn:
        raise ArgumentError(f"{self._golden.name}: {reason}")

    def _check_names(self, setting: str, given: Any, known: Sequence[str]) -> None:
        if not isinstance(given, Mapping):
            self._refuse(f"{setting} has {given!r:.60}, where there must be a dict")
        for name in given:
            if name not in known:
                choices = ", ".join(known) or "none"
                self._refuse(f"{setting} names {name!r}; {self._definition.name} has {choices}")

    def _entries(self, setting: str, kind: str, given: Any) -> Sequence[Any]:
        if not isinstance(given, list | tuple) or not given:
            self._refuse(f"{setting} is {given!r:.60}; it must be a list of one or more {kind}")
        return given

    def _read_ranges(self, signatures: Sequence[Signature]) -> dict[str, values.Range]:
        given = {} if self._golden.ranges is None else self._golden.ranges
        self._check_names("RANGES", given, list(self._inputs))
        for name, ends in given.items():
            is_pair = isinstance(ends, tuple | list) and len(ends) == 2
            if not (is_pair and all(isinstance(end, Real) for end in ends) and ends[0] <= ends[1]):
                self._refuse(f"RANGES gives {name} {ends!r}; it must be (lowest, highest)")
            for dtype in (_dtype(each, name) for each in signatures):
                low, high = values.within(dtype, ends)
                if low > high:
                    self._refuse(f"RANGES gives {name} {ends!r}, in which there is no {dtype}")
        return {name: (low, high) for name, (low, high) in given.items()}

    def _read_tensor(self, name: str, given: Any) -> Any:
        if isinstance(given, np.ndarray):
            return given
        is_shape = isinstance(given, tuple | list) and all(
            isinstance(size, int | np.integer) and size >= 0 for size in given
        )
        if not is_shape:
            self._refuse(
                f"SHAPES gives {name} {given!r:.60}; it must be a shape such as (3, 5), or an array"
            )
        return tuple(map(operator.index, given))

    def _all_of(self, shape: Shape) -> dict[str, list[Any]]:
        return {
            name: [shape] * (_LIST_LENGTH if each.option == DYNAMIC else 1)
            for name, each in self._inputs.items()
        }

    def _read_entry(self, entry: Any) -> tuple[dict[str, list[Any]], dict[str, Any]]:
        """The tensors and the attributes of one entry of SHAPES."""
        if not isinstance(entry, Mapping):
            return self._all_of(self._read_tensor("the inputs", entry)), {}
        self._check_names("SHAPES", entry, [*self._inputs, *self._attributes])
        tensors: dict[str, list[Any]] = {}
        for name, parameter in self._inputs.items():
            given = entry.get(name)
            if given is None and parameter.option != OPTIONAL:
                self._refuse(f"an entry of SHAPES lacks the input {name}")
            is_list = parameter.option == DYNAMIC and isinstance(given, list)
            listed = [] if given is None else given if is_list else [given]
            tensors[name] = [self._read_tensor(name, each) for each in listed]
        return tensors, {name: entry[name] for name in self._attributes if name in entry}

    def _read_settings(self) -> Sequence[Mapping[str, Any]]:
        if self._golden.attributes is None:
            return [{}]
        settings = self._entries("ATTRIBUTES", "dicts", self._golden.attributes)
        for each in settings:
            self._check_names("ATTRIBUTES", each, list(self._attributes))
        return settings

    def _check_attributes(self, given: Mapping[str, Any]) -> None:
        for name, attribute in self._attributes.items():
            if name in given:
                attribute.to_json(self._golden.name, given[name])
            elif attribute.is_required:
                self._refuse(
                    f"the attribute {name} has no default; "
                    f'give it values, as in ATTRIBUTES = [{{"{name}": ...}}]'
                )

    def _cases_of(self, words: str, signature: Signature) -> Iterator[Case]:
        blank = Case(0, signature, words, "", {}, {})
        if self._golden.shapes is None:
            sizes = [_dtype(signature, name).itemsize for name in self._inputs or signature.codes]
            cases = [
                replace(blank, purpose=purpose, tensors=self._all_of(shape))
                for purpose, shape in _usual_shapes(sizes)
            ]
        else:
            entries = map(self._read_entry, self._entries("SHAPES", "shapes", self._golden.shapes))
            cases = [replace(blank, tensors=each[0], attributes=each[1]) for each in entries]
        # The variations are made on the smallest case that has room for the special values.
        roomy = [each for each in cases if each.elements >= _SPECIAL_ELEMENTS * len(self._inputs)]
        size = operator.attrgetter("elements")
        base = min(roomy, key=size) if roomy else max(cases, key=size)
        cases.append(replace(base, purpose="special values", is_special=True))
        if self._golden.shapes is None:
            optional = [name for name, each in self._inputs.items() if each.option == OPTIONAL]
            groups = dict.fromkeys([*((name,) for name in optional), tuple(optional)])
            for absent in filter(None, groups):
                tensors = {k: [] if k in absent else own for k, own in base.tensors.items()}
                cases.append(replace(base, purpose="optional inputs left out", tensors=tensors))
        settings = self._read_settings()
        for case in cases:
            # An entry's own attributes win, and may make two settings the same.
            merged = ({**setting, **case.attributes} for setting in settings)
            for attributes in {repr(each): each for each in merged}.values():
                self._check_attributes(attributes)
                yield replace(case, attributes=attributes)

"""An author's reference for an operator: its function, and what it says about the cases."""

import difflib
import inspect
import os
import runpy
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from wavetile._frameworks import NumpyArray
from wavetile._native import ArgumentError
from wavetile._sim.definition import DYNAMIC, OPTIONAL, Definition, Parameter

_SETTINGS = "SHAPES", "RANGES", "ATTRIBUTES"
# One letter more, less or wrong in the shortest of those is still above this.
_ALIKE = 0.8


class GoldenError(ArgumentError):
    """The author's code has raised an exception."""


@contextmanager
def _blaming(name: str, file: str | None, doing: str) -> Iterator[None]:
    """Turn an exception of the author's code into an error that has its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and error.code == 128 + signal.SIGTERM:
            raise  # The command is being stopped.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == file]
        place = f"{file}{lines[-1]}" if lines else name
        raise GoldenError(f"{place}: {doing} raised {type(error).__name__}: {error}") from error


def _run_file(path: str) -> dict[str, Any]:
    if not Path(path).is_file():
        raise ArgumentError(f"there is no golden file {path}")
    # As for a script, so that it can import its neighbours.
    folder = str(Path(path).resolve().parent)
    sys.path.insert(0, folder)
    try:
        with _blaming(path, path, "loading it"):
            return runpy.run_path(path, run_name="golden")
    finally:
        sys.path.remove(folder)


def _widened(value: Any) -> Any:
    """A copy, which the golden function is free to change. Floats become float64."""
    if isinstance(value, list):
        return [_widened(each) for each in value]
    if value is None or value.dtype.kind in "biu":
        return None if value is None else value.copy()
    return value.astype(np.complex128 if value.dtype.kind == "c" else np.float64)


@dataclass(frozen=True)
class Golden:
    function: Callable[..., Any]
    name: str
    """For messages."""
    file: Path | None
    """None unless that file alone gives the cases, so that a command can repeat them."""
    shapes: Any
    ranges: Any
    attributes: Any
    """These three are as the author wrote them, or None. cases.py checks them."""
    misspelt: dict[str, str]
    """For a setting that it lacks, a name of its own that is much like that."""

    @classmethod
    def load(
        cls, source: str | os.PathLike[str] | ModuleType | Callable[..., Any], *replacements: Any
    ) -> "Golden":
        """`replacements` are for SHAPES, RANGES and ATTRIBUTES. None keeps the source's own."""
        file = None
        if isinstance(source, str | os.PathLike):
            file = Path(source)
            name, names = str(file), _run_file(str(file))
        elif isinstance(source, ModuleType):
            name, names = source.__name__, vars(source)
        else:
            # After `from golden import golden`, that file's settings still apply.
            name, names = "the golden function", getattr(source, "__globals__", {})
            if names.get("golden") is not source:
                names = {"golden": source}
        if not callable(names.get("golden")):
            raise ArgumentError(f"{name} must define a function golden(*inputs, **attributes)")
        settings = [names.get(each) for each in _SETTINGS]
        for index, replacement in enumerate(replacements):
            if replacement is not None:
                settings[index], file = replacement, None
        others = names.keys() - set(_SETTINGS)
        misspelt = {
            setting: alike
            for setting, value in zip(_SETTINGS, settings, strict=True)
            if value is None
            for alike in difflib.get_close_matches(setting, others, 1, _ALIKE)
        }
        shapes, ranges, attributes = settings
        return cls(names["golden"], name, file, shapes, ranges, attributes, misspelt)

    @property
    def source_file(self) -> str | None:
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return code.co_filename if code else None

    def _takes(self, attribute: str) -> bool:
        try:
            inspect.signature(self.function).bind_partial(**{attribute: None})
        except (TypeError, ValueError):  # The second is for a function that has no signature.
            return False
        return True

    def _arrays(self, parameter: Parameter, value: Any, label: str) -> list[NumpyArray]:
        if value is None and parameter.option == OPTIONAL:
            return []
        is_list = parameter.option == DYNAMIC and isinstance(value, list | tuple)
        with _blaming(self.name, None, f"for {label}, making an array of {parameter.name}"):
            arrays = [np.asarray(each) for each in (value if is_list else [value])]
        if not all(np.can_cast(each.dtype, np.complex128, "same_kind") for each in arrays):
            raise ArgumentError(
                f"{self.name}: for {label}, golden gives {value!r:.40} for the output "
                f"{parameter.name}; it must return an array of numbers"
            )
        return [_widened(each) for each in arrays]

    def outputs(
        self,
        definition: Definition,
        inputs: Sequence[Any],
        attributes: Mapping[str, Any],
        label: str,
    ) -> list[list[NumpyArray]]:
        """Each output's arrays. `attributes` are those that the case `label` sets."""
        named = {}
        for each in definition.attributes:
            is_set = each.name in attributes
            value = each.to_json(definition.name, attributes[each.name]) if is_set else each.default
            # The function need not mention an attribute that stays at its default.
            if value != each.default or self._takes(each.name):
                named[each.name] = each.from_json(value)
        # Special values overflow and divide by zero on purpose.
        with (
            _blaming(self.name, self.source_file, f"for {label}, golden"),
            np.errstate(all="ignore"),
        ):
            result = self.function(*map(_widened, inputs), **named)
        outputs = definition.outputs
        is_several = isinstance(result, tuple | list)
        if len(outputs) == 1:
            is_several = isinstance(result, tuple) and outputs[0].option != DYNAMIC
        values = result if is_several else [result]
        if len(values) != len(outputs):
            raise ArgumentError(
                f"{self.name}: golden must return {', '.join(each.name for each in outputs)}, "
                f"which is {len(outputs)} in all, but for {label} it returns {len(values)}"
            )
        return [self._arrays(*pair, label) for pair in zip(outputs, values, strict=True)]

"""An operator from its folder: its host code prepares each call, and its kernel then runs."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wavetile import _native
from wavetile._frameworks import NumpyArray
from wavetile._native import ArgumentError
from wavetile._sim import headers, kernel
from wavetile._sim.buffers import NULL, Buffers
from wavetile._sim.build import Builder, Unit
from wavetile._sim.definition import CODES, DYNAMIC, TYPES, Definition
from wavetile._sim.errors import BuildError, Fault
from wavetile._sim.layout import Layout
from wavetile._sim.operands import Call, Operand
from wavetile._sim.process import Checks, Process, process, request

_HOST_MAIN = """
    namespace wavetile::sim { int serve_host(); }
    int main() { return wavetile::sim::serve_host(); }
"""
# Host code also calls its tiling for other chips, in branches that are never taken here.
_HOST_LINK_FLAGS = ("-Wl,--unresolved-symbols=ignore-in-object-files",)
# A kernel that sizes an output writes its rank and at most eight sizes.
_SHAPE_WORDS = 9


def _blank(shape: Sequence[int], code: int, owner: str) -> NumpyArray:
    if code not in TYPES:
        raise ArgumentError(f"{owner}: an output has the type {code}, which NumPy lacks")
    return np.broadcast_to(np.zeros((), TYPES[code].dtype), shape)


class Operator:
    """Call it with NumPy arrays, as `operator(*inputs, **attributes)`.

    It returns its output, or a tuple if it has several. An input may also be given by name, an
    optional one may be None, and a dynamic one is a list. An array under an output's name gives
    that output's shape, dtype and first values. No argument is changed.
    """

    def __init__(
        self,
        folder: Path,
        name: str | None,
        checks: Checks,
        include: Sequence[Path],
        define: Sequence[str],
    ) -> None:
        self._layout = layout = Layout(folder)
        self._checks = checks
        self._kernel_builder = Builder(
            f"{folder}'s kernel", [*include, *layout.kernel_include], define
        )
        self._kernels: dict[str, Path] = {}
        units = [Unit(path, headers.HOST_PRELUDE) for path in layout.host_sources]
        units += [
            Unit(path, headers.HOST_PRELUDE, is_optional=True)
            for path in layout.borrowed_host_sources
        ]
        builder = Builder(f"{folder}'s host code", [*include, *layout.host_include], define)
        self._host = builder.build(units, _HOST_MAIN, _HOST_LINK_FLAGS)
        self._left_out = builder.left_out
        self._definitions: dict[str, Definition] = {}
        with process() as host:
            rows, fields, registered = self._ask(host, request("describe"))
        self._structs = kernel.TilingStructs(fields, dict(registered))
        self.name = self._choose([Definition.parse(row) for row in rows], name)
        self.inputs = tuple(each.name for each in self._definition.inputs)
        self.outputs = tuple(each.name for each in self._definition.outputs)
        self.attributes = tuple(each.name for each in self._definition.attributes)

    def __repr__(self) -> str:
        arguments = ", ".join([*self.inputs, *(f"{name}=" for name in self.attributes)])
        return f"<{self.name}({arguments}) -> {', '.join(self.outputs)}>"

    def _choose(self, found: list[Definition], name: str | None) -> str:
        folder = self._layout.folder
        wanted = [each for each in found if name in (None, each.name, each.snake_case_name)]
        if len(wanted) > 1:
            wanted = [each for each in wanted if each.snake_case_name == folder.resolve().name]
        if len(wanted) != 1:
            names = ", ".join(each.name for each in found)
            raise BuildError(
                f"{folder} defines {names}; name one of them"
                if found
                else f"{folder}/op_host has no OP_ADD"
            )
        return wanted[0].name

    @property
    def _definition(self) -> Definition:
        """For the chip that is simulated now, since each family may have its own types."""
        soc = _native.simulated_soc(None)
        if soc not in self._definitions:
            with process() as host:
                rows, *_ = self._ask(host, request("describe"))
            self._definitions[soc] = next(
                Definition.parse(row) for row in rows if row[0] == self.name
            )
        return self._definitions[soc]

    def _ask(self, host: Process, question: bytes) -> Any:
        host.serve(self._host, self._checks, question)
        return json.loads((host.folder / "answer").read_bytes(), strict=False)

    def _ask_about(self, host: Process, question: str, call: Call) -> Any:
        inputs, outputs = (
            [each.described(call.row) for each in side] for side in (call.inputs, call.outputs)
        )
        return self._ask(host, request(question, self.name, inputs, outputs, *call.attributes))

    def _settle_outputs(self, host: Process, call: Call) -> None:
        """Gives a type and a shape to each that the caller did not."""
        definition = self._definition
        inputs = {each.parameter.name: each.arrays for each in call.inputs}
        lists = [len(each.arrays) for each in call.inputs if each.parameter.option == DYNAMIC]
        rows = call.matching_rows(definition)
        unsettled = [each for each in call.outputs if not each.is_given]

        def take_row(row: int) -> None:
            call.row = row
            for each in unsettled:
                like = inputs.get(each.parameter.typed_like)
                code = CODES[like[0].dtype] if like else each.parameter.type_in(row)
                count = lists[0] if each.parameter.option == DYNAMIC and lists else 1
                each.arrays = [_blank((), code, self.name)] * count

        take_row(rows[0])
        if len(rows) > 1 and unsettled:
            owners = [each.parameter for each in call.outputs for _ in each.arrays]
            codes = self._ask_about(host, "types", call)
            take_row(
                next(
                    (
                        row
                        for row in rows
                        if all(
                            each.allows(row, code) for each, code in zip(owners, codes, strict=True)
                        )
                    ),
                    rows[0],
                )
            )
        if not unsettled:
            return
        shapes = iter(self._ask_about(host, "shapes", call)) if definition.infers_shapes else None
        for each in call.outputs:
            like = inputs.get(each.parameter.shaped_like, [])
            found = (
                [next(shapes) for _ in each.arrays] if shapes else [array.shape for array in like]
            )
            if each.is_given:
                continue
            if not found or any(size < 0 for shape in found for size in shape):
                raise ArgumentError(
                    f"{self.name}: its host code does not give the shape of the output "
                    f"{each.parameter.name}; pass an array under that name"
                )
            each.arrays = [_blank(shape, CODES[each.arrays[0].dtype], self.name) for shape in found]

    def _kernel(self, call: Call, key: int) -> Path:
        definition = self._definition
        parameters = {
            each.parameter.name: (
                CODES[each.arrays[0].dtype] if each.arrays else each.parameter.type_in(call.row),
                each.parameter.format_in(call.row),
            )
            for each in (*call.inputs, *call.outputs)
        }
        before = kernel.macros(parameters, key) + self._structs.code(self.name, key)
        if before not in self._kernels:
            source = self._layout.kernel_source(definition.kernel_file, definition.snake_case_name)
            unit = Unit(
                source, headers.KERNEL_PRELUDE, before, partial(kernel.entry_point, definition, key)
            )
            self._kernels[before] = self._kernel_builder.build([unit])
        return self._kernels[before]

    def _launch(self, run: Process, call: Call) -> list[list[NumpyArray]]:
        key, blocks, workspace_bytes = self._ask_about(run, "tiling", call)
        buffers = Buffers(run)
        placed: dict[str, list[int]] = {}  # An output with an input's name is that input.

        def place(operand: Operand) -> int:
            parameter = operand.parameter
            if parameter.name not in placed:
                placed[parameter.name] = [
                    buffers.add(
                        parameter.name,
                        array,
                        has_contents=operand.is_given or parameter.starts_as_zero,
                        is_result=parameter.name in self.outputs,
                        must_be_whole=not parameter.is_sized_by_kernel,
                    )
                    for array in operand.arrays
                ]
            numbers = placed[parameter.name]
            if parameter.option == DYNAMIC:
                return buffers.add_list(parameter.name, numbers)
            return numbers[0] if numbers else NULL

        arguments = [place(each) for each in (*call.inputs, *call.outputs)]
        sized = [each.parameter.name for each in call.outputs if each.parameter.is_sized_by_kernel]
        if sized:
            arguments.append(
                buffers.add(
                    "shapes", np.zeros((len(sized), _SHAPE_WORDS), np.uint64), is_result=True
                )
            )
        tiling = buffers.add("tiling", np.fromfile(run.folder / "tiling", np.uint8))
        summary = f"key {key}, {blocks} blocks"
        run.serve(
            self._kernel(call, key),
            self._checks,
            request(
                self.name,
                summary,
                key,
                blocks,
                workspace_bytes,
                buffers.described(),
                [*arguments, tiling],
            ),
        )
        results = {
            name: [buffers.result(number) for number in placed[name]] for name in self.outputs
        }
        for name, (rank, *sizes) in zip(
            sized, buffers.result(arguments[-1]).tolist() if sized else (), strict=True
        ):
            shape = sizes[: rank & 0xFF]
            if math.prod(shape) > results[name][0].size:
                raise Fault(
                    f"{self.name}: the kernel gives {name} the shape {shape}, "
                    "which is larger than its room"
                )
            results[name] = [results[name][0].reshape(-1)[: math.prod(shape)].reshape(shape)]
        return list(results.values())

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        definition = self._definition
        if not definition.is_for_chip:
            raise ArgumentError(
                f"{self.name}: its definition has no AddConfig for {_native.simulated_soc(None)}"
            )
        if not definition.has_tiling:
            raise BuildError(
                self._left_out or f"{self.name} has no tiling function for Atlas A2 or A3"
            )
        call = Call.bind(definition, inputs, named)
        with process() as run:
            self._settle_outputs(run, call)
            # As in CANN, nothing is launched for empty outputs.
            is_empty = not any(array.size for each in call.outputs for array in each.arrays)
            arrays = (
                [[array.copy() for array in each.arrays] for each in call.outputs]
                if is_empty
                else self._launch(run, call)
            )
        results = [
            each if parameter.option == DYNAMIC else next(iter(each), None)
            for parameter, each in zip(definition.outputs, arrays, strict=True)
        ]
        return results[0] if len(results) == 1 else tuple(results)

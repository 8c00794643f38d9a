"""An operator from its folder: its host code prepares each call, and its kernel then runs."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wavetile import _native
from wavetile._frameworks import NumpyArray
from wavetile._native import ArgumentError
from wavetile._sim import cache, codegen, diagnostics, host_build, preludes
from wavetile._sim.buffers import NULL, Buffers
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.definition import CODES, DYNAMIC, TYPES, Definition, Signature
from wavetile._sim.errors import BuildError, Fault
from wavetile._sim.invocation import Invocation, Operand
from wavetile._sim.process import Checks, Runner, temporary_runner
from wavetile._sim.snapshot import Snapshot
from wavetile._sim.source_tree import SourceTree

# A kernel that sizes an output writes its rank and at most eight sizes.
_SHAPE_WORDS = 9

# For each output, the shape of each of its tensors.
Shapes = Mapping[str, Sequence[tuple[int, ...]]]


def _placeholder(shape: Sequence[int], code: int, operator_name: str) -> NumpyArray:
    """An array of zeros that takes no memory."""
    if code not in TYPES:
        raise ArgumentError(f"{operator_name}: an output has the type {code}, which NumPy lacks")
    return np.broadcast_to(np.zeros((), TYPES[code].dtype), shape)


@dataclass(frozen=True)
class Options:
    """How an operator was loaded, as its author gave it."""

    folder: Path
    name: str | None
    checks: Checks
    include: Sequence[Path]
    define: Sequence[str]
    debug: bool = False
    """Whether its kernel runs in gdb, and its host code too if that fails."""


class Operator:
    """Call it with NumPy arrays, as `operator(*inputs, **attributes)`.

    It returns its output, or a tuple if it has several. An input may also be given by name, an
    optional one may be None, and a dynamic one is a list. An array under an output's name gives
    that output's shape, dtype and first values. No argument is changed.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        # Kernels are built later, perhaps from another working directory.
        self._sources = sources = SourceTree(options.folder.absolute())
        self._include = [each.absolute() for each in options.include]
        self._define = tuple(options.define)
        self._checks = options.checks
        self._subject = str(options.folder)
        self._snapshot = Snapshot([*sources.kernel_files, *sources.host_sources])
        self._kernels: dict[tuple[str, tuple[str, ...]], Path] = {}
        self._kernel_files: list[Path] = []
        self._host_builder = self._builder("host code", sources.host_include, sources.host_macros)
        self._host_program: Path | None = None
        host = self._describe_host()
        self._structs = codegen.TilingStructs(
            [codegen.TilingField(**each) for each in host["tiling_fields"]], host["tiling_classes"]
        )
        chosen = self._choose(
            [Definition.from_json(each) for each in host["operators"]], options.name
        )
        self.name = chosen.name
        self._definitions = {_native.simulated_soc(None): chosen}
        self.inputs = tuple(each.name for each in self.definition.inputs)
        self.outputs = tuple(each.name for each in self.definition.outputs)
        self.attributes = tuple(each.name for each in self.definition.attributes)

    def __repr__(self) -> str:
        arguments = ", ".join([*self.inputs, *(f"{name}=" for name in self.attributes)])
        return f"<{self.name}({arguments}) -> {', '.join(self.outputs)}>"

    def _builder(self, part: str, include: Sequence[Path], macros: Sequence[str] = ()) -> Builder:
        subject = f"{self._subject}'s {part}"
        return Builder(
            subject,
            [*self._include, *include],
            [*macros, *self._define],
            allow=self._checks.allow,
            debug=self.options.debug,
        )

    @contextmanager
    def _building(self, builder: Builder) -> Iterator[None]:
        """Refuse the build if a source has changed since the load."""
        try:
            yield
        except BuildError:
            self._snapshot.check([*builder.files, *self._snapshot.vanished()])
            raise
        self._snapshot.check(builder.files)

    @property
    def _host(self) -> Path:
        """The host's program. It is built again if the cache has lost it."""
        if self._host_program is None or not cache.use(self._host_program.parent):
            with self._building(self._host_builder):
                program = host_build.build(self._host_builder, self._sources)
            self._host_program = program
        return self._host_program

    def _run_host(self, runner: Runner, request: dict[str, object]) -> Any:
        try:
            return runner.ask(self._host, request)
        except Fault:
            call = self._host_builder.undefined_call(runner.folder)
            if call is None:
                if self.options.debug:  # Host code has no effects, so it can run again.
                    runner.ask(self._host, request, self._host_builder.files)
                raise
        finding = host_build.missing_function(self._host_builder, self._sources, *call)
        raise diagnostics.failure(f"{self._subject}'s host code", [finding])

    def _choose(self, found: list[Definition], name: str | None) -> Definition:
        folder = self._sources.folder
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
        return wanted[0]

    def _describe_host(self) -> Any:
        with temporary_runner(self._checks) as runner:
            return self._run_host(runner, {"question": "describe"})

    @property
    def definition(self) -> Definition:
        """The definition for the chip that is being simulated. Each family may have its own."""
        soc = _native.simulated_soc(None)
        if soc not in self._definitions:
            operators = self._describe_host()["operators"]
            fields = next(each for each in operators if each["name"] == self.name)
            self._definitions[soc] = Definition.from_json(fields)
        return self._definitions[soc]

    def _ask_host(self, runner: Runner, question: str, call: Invocation) -> Any:
        request: dict[str, object] = {
            "question": question,
            "operator_name": self.name,
            "inputs": [each.to_json(call.combination, runner.folder) for each in call.inputs],
            "outputs": [each.to_json(call.combination, runner.folder) for each in call.outputs],
            "attributes": call.attributes,
        }
        return self._run_host(runner, request)

    def _infer_types(self, runner: Runner, call: Invocation) -> None:
        """Choose the combination of types, and give a dtype to each output that was not passed."""
        inputs = {each.parameter.name: each.arrays for each in call.inputs}
        lists = [len(each.arrays) for each in call.inputs if each.parameter.option == DYNAMIC]
        candidates = call.matching_combinations(self.definition)
        to_infer = [each for each in call.outputs if not each.is_given]

        def choose(combination: int) -> None:
            call.combination = combination
            for each in to_infer:
                like = inputs.get(each.parameter.typed_like)
                code = CODES[like[0].dtype] if like else each.parameter.type_in(combination)
                count = lists[0] if each.parameter.option == DYNAMIC and lists else 1
                each.arrays = [_placeholder((), code, self.name)] * count

        choose(candidates[0])
        if len(candidates) > 1 and to_infer:
            parameters = [each.parameter for each in call.outputs for _ in each.arrays]
            codes = self._ask_host(runner, "infer_types", call)["types"]
            inferred = list(zip(parameters, codes, strict=True))
            for candidate in candidates:
                if all(parameter.allows(candidate, code) for parameter, code in inferred):
                    choose(candidate)
                    break

    def _infer_shapes(self, runner: Runner, call: Invocation, expected: Shapes) -> None:
        """Give a shape to each output that was not passed, from `expected` as a last resort."""
        if all(each.is_given for each in call.outputs):
            return
        inputs = {each.parameter.name: each.arrays for each in call.inputs}
        inferred = None
        if self.definition.infers_shapes:
            inferred = iter(self._ask_host(runner, "infer_shapes", call)["shapes"])
        for each in call.outputs:
            if inferred is None:
                shapes = [array.shape for array in inputs.get(each.parameter.shaped_like, [])]
            else:
                shapes = [next(inferred) for _ in each.arrays]
            if each.is_given:
                continue
            if not shapes or any(size < 0 for shape in shapes for size in shape):
                shapes = list(expected.get(each.parameter.name, []))
            if not shapes:
                raise ArgumentError(
                    f"{self.name}: its host code does not give the shape of the output "
                    f"{each.parameter.name}; pass an array under that name"
                )
            code = CODES[each.arrays[0].dtype]
            each.arrays = [_placeholder(shape, code, self.name) for shape in shapes]

    def _kernel_prefix(self, parameters: dict[str, tuple[int, int]], key: int) -> str:
        text = self._sources.kernel_text
        return codegen.macros(parameters, key, text) + self._structs.code(self.name, key, text)

    def first_kernel_prefix(self) -> str:
        """The code that is generated before the kernel, for its first types and the key 0."""
        parameters = *self.definition.inputs, *self.definition.outputs
        return self._kernel_prefix({x.name: (x.type_in(0), x.format_in(0)) for x in parameters}, 0)

    def _kernel(self, call: Invocation, key: int) -> Path:
        """The kernel's program for these types and this tiling key. It is built on first use."""
        definition = self.definition
        combination = call.combination
        parameters = {
            each.parameter.name: (
                CODES[each.arrays[0].dtype] if each.arrays else each.parameter.type_in(combination),
                each.parameter.format_in(combination),
            )
            for each in (*call.inputs, *call.outputs)
        }
        prefix = self._kernel_prefix(parameters, key)
        soc = _native.simulated_soc(None)
        macros = tuple(self._sources.kernel_macros(self.name, soc))
        variant = prefix, macros
        if variant not in self._kernels or not cache.use(self._kernels[variant].parent):
            source = self._sources.kernel_source(
                self.name, soc, definition.kernel_file, definition.snake_case_name
            )
            suffix = partial(codegen.entry_point, definition, key)
            unit = TranslationUnit(source, preludes.KERNEL, prefix, suffix)
            builder = self._builder("kernel", self._sources.kernel_include, macros)
            try:
                with self._building(builder):
                    program = builder.build([unit])
            except BuildError as error:
                # A host source that was skipped may be the one that defines the tiling's struct.
                skipped = self._host_builder.skipped_errors
                if skipped and re.search("TilingData'|GET_TILING_DATA", str(error)):
                    raise diagnostics.failure(f"{self._subject}'s host code", skipped) from None
                raise
            self._kernels[variant] = program
            self._kernel_files += builder.files
        return self._kernels[variant]

    def _launch(self, runner: Runner, call: Invocation) -> list[list[NumpyArray]]:
        """Run the tiling function and then the kernel, and return each output's arrays."""
        tiling = self._ask_host(runner, "tiling", call)
        buffers = Buffers(runner.folder)
        # By name, since an output that has an input's name shares that input's buffers.
        indices: dict[str, list[int]] = {}

        sized = [each.parameter.name for each in call.outputs if each.parameter.is_sized_by_kernel]

        def add_argument(operand: Operand) -> int:
            parameter = operand.parameter
            if parameter.name not in indices:
                indices[parameter.name] = [
                    buffers.add(
                        parameter.name,
                        array,
                        has_contents=operand.is_given or parameter.starts_as_zero,
                        is_result=parameter.name in self.outputs,
                        has_first_values=operand.is_given
                        and not (parameter.starts_as_zero or parameter.name in self.inputs),
                        shape_row=sized.index(parameter.name) if parameter.name in sized else -1,
                    )
                    for array in operand.arrays
                ]
            members = indices[parameter.name]
            if parameter.option == DYNAMIC:
                return buffers.add_list(parameter.name, members)
            return members[0] if members else NULL

        arguments = [add_argument(each) for each in (*call.inputs, *call.outputs)]
        if sized:
            shapes = np.zeros((len(sized), _SHAPE_WORDS), np.uint64)
            arguments.append(buffers.add("shapes", shapes, is_result=True))
        tiling_data = buffers.add(
            "the tiling data", np.fromfile(runner.folder / tiling["file"], np.uint8)
        )
        request = {
            "operator_name": self.name,
            "tiling_key": tiling["key"],
            "blocks": tiling["blocks"],
            "workspace_bytes": tiling["workspace_bytes"],
            "starts_blocks_together": tiling["starts_blocks_together"],
            "buffers": buffers.descriptions,
            "shapes": arguments[-1] if sized else -1,
            "arguments": [*arguments, tiling_data],
        }
        program = self._kernel(call, tiling["key"])
        runner.ask(program, request, self._kernel_files if self.options.debug else ())
        results = {
            name: [buffers.result(index) for index in indices[name]] for name in self.outputs
        }
        if sized:
            for name, words in zip(sized, buffers.result(arguments[-1]).tolist(), strict=True):
                results[name] = [self._trim(name, results[name][0], words)]
        return list(results.values())

    def _trim(self, name: str, output: NumpyArray, shape_words: list[int]) -> NumpyArray:
        """Cut an output down to the shape that the kernel has written for it."""
        rank, *sizes = shape_words
        shape = sizes[: rank & 0xFF]
        if math.prod(shape) > output.size:
            raise Fault(
                f"{self.name}: the kernel gives {name} the shape {shape}, "
                "which is larger than its room"
            )
        return output.reshape(-1)[: math.prod(shape)].reshape(shape)

    @property
    def checks(self) -> Checks:
        """Those of the options, with auto-sync as the build files say if it was left to them."""
        if self._checks.auto_sync is not None:
            return self._checks
        auto_sync = self._sources.has_auto_sync(self.name, _native.simulated_soc(None))
        return replace(self._checks, auto_sync=auto_sync)

    def _bind(self, inputs: Sequence[Any], named: dict[str, Any]) -> Invocation:
        definition = self.definition
        if not definition.is_for_chip:
            raise ArgumentError(
                f"{self.name}: its definition has no AddConfig for {_native.simulated_soc(None)}"
            )
        if not definition.has_tiling:
            if errors := self._host_builder.skipped_errors:
                raise diagnostics.failure(f"{self._subject}'s host code", errors)
            raise BuildError(f"{self.name} has no tiling function for Atlas A2 or A3")
        return Invocation.bind(definition, inputs, named)

    def _finish(self, runner: Runner, call: Invocation, expected: Shapes) -> list[list[NumpyArray]]:
        """Return each output's arrays. `call` has its types."""
        self._infer_shapes(runner, call, expected)
        # As in CANN, nothing is launched for empty outputs.
        if any(array.size for each in call.outputs for array in each.arrays):
            return self._launch(runner, call)
        return [[array.copy() for array in each.arrays] for each in call.outputs]

    def run(
        self, signature: Signature, arguments: dict[str, Any], expected: Shapes
    ) -> list[list[NumpyArray]]:
        """Call it with these very types, and return each output's arrays.

        `expected` says how many tensors each output has. Their shapes are used only where the host
        code gives none.
        """
        call = self._bind((), arguments)
        call.combination = signature.combination
        for each in call.outputs:
            if not each.is_given:
                name = each.parameter.name
                blank = _placeholder((), signature.codes[name], self.name)
                each.arrays = [blank] * len(expected[name])
                each.is_given = not each.arrays
        with temporary_runner(self.checks) as runner:
            return self._finish(runner, call, expected)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        call = self._bind(inputs, named)
        with temporary_runner(self.checks) as runner:
            self._infer_types(runner, call)
            arrays = self._finish(runner, call, {})
        results = [
            each if parameter.option == DYNAMIC else next(iter(each), None)
            for parameter, each in zip(self.definition.outputs, arrays, strict=True)
        ]
        return results[0] if len(results) == 1 else tuple(results)

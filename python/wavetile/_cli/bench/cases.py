"""What is timed, and the speed that the project holds itself to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from types import ModuleType
from typing import Any, Literal

import numpy as np

from wavetile._cli import samples
from wavetile._cli.bench import alone, contenders, joiner, variants
from wavetile._cli.bench.layers import Layer
from wavetile._cli.timing import Contender
from wavetile._reference import FLOAT_DTYPES, DType

FLOAT32, FLOAT16, BFLOAT16 = FLOAT_DTYPES
SIMULATED_ELEMENTS = 1 << 22
# Of the joiner's batch. With all thirty, its cases would take longer than all the others.
DEFAULT_UTTERANCES = 4
# What --odd adds to each size that is large enough to stay near where it was.
NUDGES = (-1, 3, 1, -3)
MIN_NUDGED_SIZE = 20
# What a target may name in place of a contender.
FASTEST_PEER, LIMIT = "the fastest peer", "the limit"


@dataclass(frozen=True)
class Target:
    """wavetile runs at `ratio` times the rate of the contender named `versus`, or faster."""

    versus: str
    ratio: float


@dataclass(frozen=True)
class Case:
    name: str
    contenders: Callable[[], list[Contender]]
    targets: Sequence[Target] = ()
    table: Literal["speed", "scaling", "simulator"] = "speed"
    logits_bytes: Callable[[], int] | None = None
    """If set, memory is measured too, and given as a share of this."""


@dataclass(frozen=True)
class _Cases:
    torch: ModuleType | None
    is_odd: bool

    def sizes(self, *sizes: int) -> tuple[int, ...]:
        return tuple(
            size + (nudge if self.is_odd and size >= MIN_NUDGED_SIZE else 0)
            for size, nudge in zip(sizes, NUDGES, strict=False)
        )

    def elementwise(self) -> list[Case]:
        asin_grad = partial(contenders.asin_grad, self.torch)
        sigmoid = partial(contenders.sigmoid, self.torch)
        large, cached = self.sizes(1 << 24, 1 << 16)
        step, add = [Target(contenders.TORCH_NEG, 0.85)], Target(contenders.TORCH_ADD, 0.9)
        full = [Target(contenders.TORCH_SIGMOID, 1.7)]
        near_limit = Target(LIMIT, 0.8)
        half = [Target(contenders.TORCH_SIGMOID, 2.2), near_limit]
        return [
            *(
                Case(
                    f"asin_grad 2^24 {each}",
                    partial(asin_grad, large, each),
                    [add] if each == FLOAT32 else [add, near_limit],
                )
                for each in FLOAT_DTYPES
            ),
            Case(
                "asin_grad 2^16 float32",
                partial(asin_grad, cached, FLOAT32),
                [Target(contenders.TORCH_FORMULA, 1.5)],
            ),
            Case("sigmoid_ 2^24 float32", partial(sigmoid, large, FLOAT32), full),
            Case("sigmoid_ 2^24 float16", partial(sigmoid, large, FLOAT16), half),
            Case("sigmoid_ 2^24 bfloat16", partial(sigmoid, large, BFLOAT16), half),
            Case("sigmoid_ 2^24 int16", partial(sigmoid, large, np.dtype(np.int16)), step),
            Case("sigmoid_ 2^24 int8", partial(sigmoid, large, np.dtype(np.int8)), step),
            Case("sigmoid_ 2^24 float32 to 100", partial(sigmoid, large, FLOAT32, 25), full),
            Case(
                "sigmoid_ 2^16 float32",
                partial(sigmoid, cached, FLOAT32),
                [Target(contenders.TORCH_SIGMOID, 1.5)],
            ),
        ]

    def tiny_calls(self) -> list[Case]:
        cases = [
            Case(
                "1000 calls of 16 NumPy",
                partial(contenders.tiny_calls, None),
                [Target(contenders.NUMPY_ADD, 1 / 2)],
            )
        ]
        if self.torch is not None:
            build = partial(contenders.tiny_calls, self.torch)
            cases.append(
                Case("1000 calls of 16 PyTorch", build, [Target(contenders.TORCH_ADD, 1 / 3)])
            )
        return cases

    def matmul(self) -> list[Case]:
        def case(
            shape: tuple[int, ...],
            dtype: DType,
            activation: str | None,
            notes: str,
            *targets: Target,
        ) -> Case:
            layer = Layer(self.torch, self.sizes(*shape), dtype, activation, "B^T" in notes)
            words = "matmul", ",".join(map(str, shape)), dtype.name, activation, notes
            build = layer.training if "autograd" in notes else layer.forward
            return Case(" ".join(filter(None, words)), build, targets)

        ahead = partial(Target, FASTEST_PEER)
        layers = [*product(((1024, 256, 640), (4096, 640, 1024)), FLOAT_DTYPES)]
        return [
            *(case((1024, 256, 640), FLOAT16, each, "") for each in ("leaky_relu", "abs", "sinh")),
            *(case(*layer, "gelu", "B^T", ahead(1.2)) for layer in layers),
            *(case(*layer, "gelu", "B^T autograd", ahead(1.1)) for layer in layers if self.torch),
            *(
                case((2048, 2048, 2048), each, None, "", Target(LIMIT, 0.88))
                for each in FLOAT_DTYPES
            ),
            *(
                case((1, 4096, 4096), each, "relu", "B^T", ahead(1.05), Target(LIMIT, 0.85))
                for each in FLOAT_DTYPES
            ),
            *(
                case((m, 4096, 4096), each, "relu", "B^T", ahead(1.05))
                for m, each in product((8, 32, 256, 2048), FLOAT_DTYPES)
            ),
            *(case((m, 4096, 4096), FLOAT16, None, "") for m in (1, 8)),
        ]

    def rnnt_loss(self) -> list[Case]:
        def case(shape: tuple[int, ...], autograd: bool, scale: int = 1) -> Case:
            name = f"rnnt_loss {','.join(map(str, shape))} {'autograd' if autograd else 'out='}"
            return Case(
                name + (" confident" if scale > 1 else ""),
                partial(contenders.rnnt_loss, self.torch, self.sizes(*shape), autograd, scale),
                [
                    Target(contenders.TORCHAUDIO, 50)
                    if autograd
                    else Target(contenders.TORCH_COPY, 1 / 1.6)
                ],
            )

        large = [(8, 400, 90, 500), (1, 400, 90, 500), (4, 150, 20, 5000)]
        short = 16, 150, 40, 28
        cases = [
            *(case(shape, False) for shape in large),
            case(large[1], False, 30),
            Case(
                "rnnt_loss 16,150,40,28 out=",
                partial(
                    contenders.short_rows, self.torch, self.sizes(*short), self.sizes(*large[0])
                ),
                [Target(contenders.LONG_ROWS, 1 / 2)],
            ),
        ]
        if self.torch is not None:
            cases += [case(shape, True) for shape in (*large, short)]
        return cases

    def joint_rnnt_loss(self, utterances: int) -> list[Case]:
        sizes = self.sizes(joiner.FEATURES, joiner.CLASSES)
        inputs = partial(joiner.librispeech_inputs, utterances, *sizes)

        def case(name: str, *targets: Target, is_trained: bool = False, **options: Any) -> Case:
            arrays = partial(inputs, is_trained=is_trained)
            return Case(
                f"joiner {utterances} utterances{name}",
                partial(joiner.contenders, self.torch, arrays, **options),
                list(targets),
                logits_bytes=lambda: joiner.logits_bytes(inputs()),
            )

        cases = [
            case(""),
            case(" skip_below=0", Target(joiner.PEAK, 0.9), skip_below=0),
            case(" gelu dropout", Target(joiner.PLAIN, 1 / 1.15), activation="gelu", dropout=0.2),
            case(" TDT", Target(joiner.PLAIN, 1 / 1.25), durations=variants.DURATIONS),
        ]
        if self.torch is not None:
            cases.append(case(" on torch", Target(joiner.UNPADDED, 1.3), backend="torch"))
        return [*cases, case(" trained", is_trained=True)]

    def large_vocabularies(self) -> list[Case]:
        return [
            Case(
                f"vocabulary of {thousands}k",
                partial(joiner.large_vocabulary, *self.sizes(joiner.FEATURES, thousands * 1000)),
                [Target(joiner.USUAL_VOCABULARY, 1 / 1.15)],
            )
            for thousands in (8, 32, 128)
        ]

    def variants(self) -> list[Case]:
        if (torch := self.torch) is None:
            return []
        size, *lengths = self.sizes(8, 200, 50)
        sizes = self.sizes(joiner.FEATURES, joiner.CLASSES)
        inputs = partial(samples.joiner_inputs, [(lengths[0], lengths[1])] * size, *sizes)
        return [
            Case(
                "TDT loss 8,200,50,1025+5",
                partial(variants.tdt_loss, torch, self.sizes(8, 200, 50, 1025)),
                [Target(variants.PLAIN_LOSS, 1 / 1.25)],
            ),
            Case(
                "pruned step 8,200,50,512,500",
                lambda: variants.pruned(torch, inputs()),
                [Target(variants.FAST_RNNT, 1.5)],
                logits_bytes=lambda: joiner.logits_bytes(inputs()),
            ),
        ]


def _scaling_cases() -> list[Case]:
    return [
        Case(f"scaling {name}", partial(alone.scaled, build, size), table="scaling")
        for name, build, size in (
            ("asin_grad", alone.asin_grad, 1 << 24),
            ("sigmoid_", alone.sigmoid, 1 << 24),
            ("matmul rows", alone.matmul_of_rows, 2048),
            ("matmul columns", alone.matmul_of_columns, 16384),
            ("rnnt_loss batch", alone.rnnt_loss_of_batch, 1),
        )
    ]


def _simulator_cases() -> list[Case]:
    return [
        Case(f"simulator {name}", partial(alone.simulated, build), table="simulator")
        for name, build in (
            ("asin_grad 2^22", partial(alone.asin_grad, SIMULATED_ELEMENTS)),
            ("sigmoid_ 2^22", partial(alone.sigmoid, SIMULATED_ELEMENTS)),
            ("matmul example", partial(alone.matmul, (1024, 256, 640))),
        )
    ]


def all_cases(is_odd: bool = False, utterances: int = DEFAULT_UTTERANCES) -> list[Case]:
    """`is_odd` moves the sizes off their round numbers, and leaves the names."""
    cases = _Cases(contenders.import_peer("torch"), is_odd)
    return [
        *cases.elementwise(),
        *cases.tiny_calls(),
        *cases.matmul(),
        *cases.rnnt_loss(),
        *cases.joint_rnnt_loss(utterances),
        *cases.large_vocabularies(),
        *cases.variants(),
        *_scaling_cases(),
        *_simulator_cases(),
    ]

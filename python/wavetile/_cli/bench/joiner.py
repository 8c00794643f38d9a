"""The fused joiner, forward and backward, and what it is compared with.

None spends work on padding. They take arrays, or tensors on any device.
"""

import math
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

import wavetile as wt
from wavetile._cli import samples
from wavetile._cli.bench.layers import multiply_adds
from wavetile._cli.timing import Contender
from wavetile._declarations import JointInputs

# The frames and tokens of the first batch of LibriSpeech in csukuangfj/transducer-loss-benchmarking
# (Apache-2.0), and the sizes of its joiner.
LIBRISPEECH = (
    *((433, 101), (288, 73), (325, 92), (342, 83), (381, 77), (360, 73), (419, 73), (396, 77)),
    *((323, 59), (133, 32), (320, 70), (326, 87), (361, 72), (312, 76), (354, 80), (282, 67)),
    *((370, 76), (393, 89), (335, 93), (354, 93), (236, 32), (185, 53), (336, 82), (283, 78)),
    *((347, 67), (76, 18), (327, 70), (54, 18), (80, 19), (437, 64)),
)
FEATURES, CLASSES = 512, 500
BLANK = 0

PLAIN = "the plain joiner"
PRODUCTS = "three products"
UNPADDED = "torch joiner"
PEAK = "FMA peak"
USUAL_VOCABULARY = "as many multiply-adds at V = 500"
# The products take this many rows at a time, which is enough for a GEMM's full speed.
_PRODUCT_ROWS = 1 << 13


def gradients(loss: Any, inputs: JointInputs) -> object:
    import torch

    leaves: tuple[Any, ...] = inputs[:4]
    return torch.autograd.grad(loss, leaves)


def fused(inputs: JointInputs, **options: Any) -> object:
    if isinstance(inputs.weight, np.ndarray):
        return wt.joint_rnnt_loss_and_grad(*inputs, BLANK, **options)
    return gradients(wt.joint_rnnt_loss(*inputs, BLANK, **options), inputs)


def unpadded(inputs: JointInputs) -> object:
    """The ordinary route at its best: PyTorch's joiner on packed cells, and wavetile's loss."""
    import torch

    lengths = inputs.logit_lengths.tolist(), inputs.target_lengths.tolist()
    hidden = torch.cat(
        [
            (encoder[:frames, None] + predictor[: labels + 1]).flatten(0, 1)
            for encoder, predictor, frames, labels in zip(*inputs[:2], *lengths, strict=True)
        ]
    ).tanh_()
    logits = torch.nn.functional.linear(hidden, inputs.weight, inputs.bias)
    loss = wt.rnnt_loss(logits, *inputs[4:], BLANK)
    del hidden, logits
    return gradients(loss, inputs)


def _cells(inputs: JointInputs) -> int:
    return int((inputs.logit_lengths * (inputs.target_lengths + 1)).sum())


def saved_cells(inputs: JointInputs, **options: Any) -> Any:
    """What the forward pass keeps of each real cell, for tensors: a shift, a weight, the gradient
    at the blank and at the label, and then the durations' gradient."""
    import torch

    seed = wt._torch.transducer_ops.seed_tensor(options.pop("seed", 0))
    _, lattice = torch.ops.wavetile.joint_forward(*inputs, BLANK, seed=seed, **options)
    return lattice.flatten(0, 2)[: _cells(inputs)]


def scored_cells(inputs: JointInputs, **options: Any) -> Any:
    """Whether each real cell was scored, and has a posterior of at least 1e-300.

    Adding to every logit changes no probability, but makes each row that is scored need a shift.
    """
    raised = inputs.weight.new_full(inputs.weight.shape[:1], 100).float()
    bias = raised if inputs.bias is None else raised + inputs.bias
    return saved_cells(inputs._replace(bias=bias), skip_below=1e-300, **options)[:, 0] != 0


def _work(inputs: JointInputs) -> int:
    """The multiply-adds of four products: the logits are made again for the backward pass."""
    return 4 * _cells(inputs) * math.prod(inputs.weight.shape)


def products(
    framework: ModuleType, inputs: JointInputs, rows: int = _PRODUCT_ROWS, cells: int | None = None
) -> Callable[[], None]:
    """Those of the ordinary route with nothing else: the logits, and the gradients of the weight
    and of the hidden values. By default there is a row for each cell."""
    weight = inputs.weight if framework is np else inputs.weight.detach()
    cells = cells or _cells(inputs)
    hidden = framework.tile(weight[0], (min(rows, cells), 1))
    logits, by_weight, by_hidden = hidden @ weight.T, weight * 0, hidden * 0

    def multiply() -> None:
        for left in range(cells, 0, -rows):
            framework.matmul(hidden[:left], weight.T, out=logits[:left])
            framework.matmul(logits[:left].T, hidden[:left], out=by_weight)
            framework.matmul(logits[:left], weight, out=by_hidden[:left])

    return multiply


def as_leaves(inputs: JointInputs) -> JointInputs:
    """From arrays or tensors, to tensors of which the first four need a gradient."""
    import torch

    return JointInputs(
        *(torch.as_tensor(each).requires_grad_(place < 4) for place, each in enumerate(inputs))
    )


def logits_bytes(inputs: JointInputs) -> int:
    """Of the padded float32 logits that the ordinary route would store."""
    size, frames, _ = inputs.encoder_out.shape
    return int(4 * size * frames * inputs.predictor_out.shape[1] * len(inputs.weight))


def librispeech_inputs(
    utterances: int, features: int, classes: int, *, is_trained: bool = False
) -> JointInputs:
    make = samples.trained_joiner_inputs if is_trained else samples.joiner_inputs
    return make(LIBRISPEECH[:utterances], features, classes)


def contenders(
    torch: ModuleType | None, arrays: Callable[[], JointInputs], **options: Any
) -> list[Contender]:
    inputs = arrays()
    # Durations come on top of the plain joiner's classes.
    extra = len(options.get("durations", ()))
    weight, bias = (np.concatenate([each, each[:extra]]) for each in inputs[2:4])  # type: ignore[index]
    own = inputs._replace(weight=weight, bias=bias)
    if torch is not None:
        inputs, own = as_leaves(inputs), as_leaves(own)
    found = [
        Contender("wavetile", "wavetile", partial(fused, own, **options)),
        Contender(PRODUCTS, "limit", products(torch or np, inputs)),
    ]
    if options.get("skip_below") == 0:
        found.append(Contender(PEAK, "yardstick", multiply_adds(_work(inputs))))
    if {"activation", "durations"} & options.keys():
        found.append(Contender(PLAIN, "yardstick", partial(fused, inputs)))
    elif torch is not None:
        found.append(Contender(UNPADDED, "peer", partial(unpadded, inputs)))
    return found


def large_vocabulary(features: int, classes: int) -> list[Contender]:
    """One short utterance, beside a long one with the usual vocabulary. No cell is skipped."""
    own = samples.joiner_inputs([(100, 19)], features, classes)
    usual = librispeech_inputs(1, features, CLASSES)
    return [
        Contender("wavetile", "wavetile", partial(fused, own, skip_below=0)),
        Contender(PEAK, "limit", multiply_adds(_work(own))),
        Contender(
            USUAL_VOCABULARY,
            "yardstick",
            partial(fused, usual, skip_below=0),
            work=_work(usual) / _work(own),
        ),
    ]

"""TDT and the pruned loss, forward and backward in PyTorch, and what they are compared with."""

import importlib
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

import wavetile as wt
from wavetile._cli import samples
from wavetile._cli.bench import joiner
from wavetile._cli.bench.contenders import import_peer, loss_traffic
from wavetile._cli.timing import Contender
from wavetile._declarations import JointInputs

# Those of NeMo's and icefall's recipes.
DURATIONS = [0, 1, 2, 3, 4]
S_RANGE = 5

PLAIN_LOSS = "the plain loss"
TRANSFORMERS = "Transformers"
FAST_RNNT = "fast_rnnt"


def tdt_loss(torch: ModuleType, shape: tuple[int, ...]) -> list[Contender]:
    size, frames, labels, tokens = shape
    batch = samples.utterances(size, frames, labels, tokens + len(DURATIONS), np.float32)
    logits, targets, *lengths = map(torch.tensor, batch)
    transcripts = targets % (tokens - 1), *lengths

    def step(name: str, role: Any, loss: Any, rows: Any = logits) -> Contender:
        return Contender(name, role, lambda: loss(rows.detach().requires_grad_()).backward())

    found = [
        step("wavetile", "wavetile", lambda x: wt.rnnt_loss(x, *transcripts, durations=DURATIONS)),
        step(
            PLAIN_LOSS,
            "yardstick",
            lambda x: wt.rnnt_loss(x, *transcripts),
            logits[..., :tokens].clone(),
        ),
        loss_traffic(logits.numpy(), batch.logits),
    ]
    if import_peer("transformers") is not None:
        theirs = importlib.import_module("transformers.loss.loss_tdt").tdt_loss
        found.append(
            step(
                TRANSFORMERS,
                "peer",
                lambda x: theirs(
                    *x.split([tokens, len(DURATIONS)], 3), *transcripts, tokens - 1, DURATIONS
                ),
            )
        )
    return found


def pruned_step(k2: Any, inputs: JointInputs) -> object:
    """As icefall's, from the encoder's and the predictor's outputs to their gradients. One layer
    stands for the three that make logits."""
    import torch

    am, lm, weight, bias, targets, frames, labels = inputs
    layer = partial(torch.nn.functional.linear, weight=weight, bias=bias)
    symbols = targets.long()
    boundary = torch.stack([0 * labels, 0 * frames, labels, frames], 1).long()
    simple, posteriors = k2.rnnt_loss_smoothed(
        layer(lm), layer(am), symbols, joiner.BLANK, 0.25, 0.0, boundary, return_grad=True
    )
    ranges = k2.get_rnnt_prune_ranges(*posteriors, boundary, S_RANGE)
    logits = layer(torch.add(*k2.do_rnnt_pruning(am, lm, ranges)).tanh())
    loss = 0.5 * simple + k2.rnnt_loss_pruned(logits, symbols, ranges, joiner.BLANK, boundary)
    del logits
    return joiner.gradients(loss, inputs)


def pruned(torch: ModuleType, arrays: JointInputs) -> list[Contender]:
    inputs = joiner.as_leaves(arrays)
    size, frames, _ = arrays.encoder_out.shape
    rows = size * (frames * (S_RANGE + 1) + arrays.predictor_out.shape[1])
    found = [
        Contender("wavetile", "wavetile", partial(pruned_step, wt.compat.k2, inputs)),
        Contender(joiner.PRODUCTS, "limit", joiner.products(torch, inputs, cells=rows)),
    ]
    if (peer := import_peer(FAST_RNNT)) is not None:
        found.append(Contender(FAST_RNNT, "peer", partial(pruned_step, peer, inputs)))
    return found

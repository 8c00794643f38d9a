"""A small character transducer: a convolutional encoder, and a predictor of two characters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

import wavetile as wt
from features import BANDS
from wavetile.compat import k2

BLANK = 0
STEPS_PER_FRAME = 4
WIDTH = 160
JOINER_WIDTH = 160
# Two characters are enough to spell "ll", and too few to recite a transcript without listening.
CONTEXT = 2
MAX_CHARACTERS_PER_FRAME = 4
# The settings of NeMo's TDT recipe, and of icefall's pruned one.
DURATIONS, SIGMA = [0, 1, 2, 3, 4], 0.05
S_RANGE, LM_ONLY_SCALE = 5, 0.25


class Batch(NamedTuple):
    features: Tensor
    steps: Tensor
    targets: Tensor
    target_lengths: Tensor


class Block(nn.Module):
    """Mixes over time, and then over channels. Nothing in it depends on the rest of the batch."""

    def __init__(self) -> None:
        super().__init__()
        self.over_time = nn.Conv2d(WIDTH, WIDTH, (7, 1), padding="same", groups=WIDTH)
        self.over_channels = nn.Sequential(
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 2 * WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(2 * WIDTH, WIDTH),
        )

    def forward(self, frames: Tensor, is_speech: Tensor) -> Tensor:
        # As an image of one column, the frames are channels-last, which convolves fastest.
        image = (frames * is_speech)[:, :, None].permute(0, 3, 1, 2)
        update: Tensor = self.over_channels(self.over_time(image)[..., 0].mT)
        return frames + update


class Transducer(nn.Module):
    def __init__(self, alphabet: str, loss: str = "exact") -> None:
        super().__init__()
        self.alphabet = alphabet
        self.loss = loss
        self.tokens = len(alphabet) + 1
        self.tdt: dict[str, Any] = {"durations": DURATIONS, "sigma": SIGMA} if loss == "tdt" else {}
        self.subsample = nn.Conv1d(BANDS, WIDTH, 2 * STEPS_PER_FRAME, STEPS_PER_FRAME)
        self.blocks = nn.ModuleList(Block() for _ in range(5))
        self.encoder_end = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, JOINER_WIDTH))
        self.predictor = nn.Sequential(
            nn.Embedding(self.tokens, WIDTH // CONTEXT),
            nn.Flatten(-2),
            nn.Dropout(0.3),
            nn.Linear(WIDTH, JOINER_WIDTH),
        )
        self.output = nn.Linear(JOINER_WIDTH, self.tokens + (len(DURATIONS) if self.tdt else 0))
        if loss == "pruned":
            self.simple_am, self.simple_lm = (
                nn.Linear(JOINER_WIDTH, self.tokens) for _ in range(2)
            )

    def make_batch(self, features: Sequence[Tensor], texts: Sequence[str]) -> Batch:
        labels = [torch.tensor([self.alphabet.index(each) + 1 for each in text]) for text in texts]
        device = self.output.weight.device  # The lengths stay on the host, which reads them.
        return Batch(
            pad_sequence(list(features), batch_first=True).to(device),
            torch.tensor([len(each) for each in features], dtype=torch.int32),
            pad_sequence(labels, batch_first=True).int().to(device),
            torch.tensor([len(each) for each in labels], dtype=torch.int32),
        )

    def encode(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The encoder's output, and each utterance's frames."""
        lengths = batch.steps // STEPS_PER_FRAME + 1
        frames = self.subsample(nn.functional.pad(batch.features.mT, (STEPS_PER_FRAME,) * 2)).mT
        is_speech = (torch.arange(frames.size(1)) < lengths[:, None])[..., None].to(frames.device)
        for block in self.blocks:
            frames = block(frames, is_speech)
        return self.encoder_end(frames), lengths

    def predict(self, targets: Tensor) -> Tensor:
        contexts = nn.functional.pad(targets, (CONTEXT, 0), value=BLANK).unfold(1, CONTEXT, 1)
        predictor_out: Tensor = self.predictor(contexts)
        return predictor_out

    def join(self, encoder_out: Tensor, predictor_out: Tensor) -> Tensor:
        """The [B, T, U+1, V] logits, which training with wavetile never needs."""
        logits: Tensor = self.output(torch.tanh(encoder_out[:, :, None] + predictor_out[:, None]))
        return logits

    def forward(self, batch: Batch, warmth: float = 1.0) -> Tensor:
        """The sum of the utterances' costs. `warmth` rises from 0 to 1 early in training."""
        encoder_out, lengths = self.encode(batch)
        predictor_out = self.predict(batch.targets)
        transcripts = batch.targets, lengths, batch.target_lengths
        if self.loss == "pruned":
            return self.pruned_loss(encoder_out, predictor_out, *transcripts, warmth)
        if self.loss == "torchaudio":
            from torchaudio.functional import rnnt_loss

            logits = self.join(encoder_out, predictor_out)
            loss: Tensor = rnnt_loss(logits, *transcripts, BLANK, reduction="sum")
            return loss
        return wt.joint_rnnt_loss(
            encoder_out,
            predictor_out,
            self.output.weight,
            self.output.bias,
            *transcripts,
            BLANK,
            "sum",
            **self.tdt,
        )

    def pruned_loss(
        self, am: Tensor, lm: Tensor, targets: Tensor, frames: Tensor, labels: Tensor, warmth: float
    ) -> Tensor:
        """A simple joiner finds a band of likely paths, and the real one runs only on that."""
        boundary = torch.stack([0 * labels, 0 * frames, labels, frames], 1)
        simple, (px_grad, py_grad) = k2.rnnt_loss_smoothed(
            self.simple_lm(lm),
            self.simple_am(am),
            targets,
            BLANK,
            LM_ONLY_SCALE,
            0,
            boundary,
            reduction="sum",
            return_grad=True,
        )
        ranges = k2.get_rnnt_prune_ranges(px_grad, py_grad, boundary, S_RANGE)
        logits = self.output(torch.add(*k2.do_rnnt_pruning(am, lm, ranges)).tanh())
        pruned = k2.rnnt_loss_pruned(logits, targets, ranges, BLANK, boundary, reduction="sum")
        # The band is of little use until the simple joiner has learnt something.
        loss: Tensor = (1 - 0.5 * warmth) * simple + (0.1 + 0.9 * warmth) * pruned
        return loss

    @torch.no_grad()
    def transcribe(self, batch: Batch) -> list[str]:
        """Greedy decoding: at each step, every utterance takes its most likely class."""
        encoder_out, lengths = self.encode(batch)
        contexts = torch.full((len(lengths), CONTEXT), BLANK)
        everyone = torch.arange(len(lengths))
        t, in_frame = torch.zeros(2, len(lengths), dtype=torch.int64)
        emitted = []
        while (is_active := t < lengths).any():
            frames = encoder_out[everyone, t.minimum(lengths - 1)]
            logits = self.join(frames[:, None], self.predictor(contexts)[:, None])[:, 0, 0]
            best = torch.where(is_active, logits[:, : self.tokens].argmax(1), BLANK)
            emitted.append(best)
            emits = best != BLANK
            contexts[emits] = torch.cat([contexts[:, 1:], best[:, None]], 1)[emits]
            jumps = (
                torch.tensor(DURATIONS)[logits[:, self.tokens :].argmax(1)] if self.tdt else 0 * t
            )
            jumps = jumps.maximum(~emits | (in_frame + 1 == MAX_CHARACTERS_PER_FRAME))
            t, in_frame = t + jumps, (in_frame + 1) * (jumps == 0)
        rows = torch.stack(emitted, 1).tolist()
        return ["".join(self.alphabet[each - 1] for each in row if each != BLANK) for row in rows]

    @torch.no_grad()
    def align(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The frame and the posterior of each character."""
        encoder_out, lengths = self.encode(batch)
        logits = self.join(encoder_out, self.predict(batch.targets))
        return wt.rnnt_align(
            logits, batch.targets, lengths, batch.target_lengths, BLANK, **self.tdt
        )

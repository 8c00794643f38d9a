"""Times the fused joiner's forward and backward passes beside the ordinary routes, with memory."""

import argparse
import csv
import ctypes
import random
import re
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from rich import box
from rich.console import Console
from rich.table import Table
from torch import Tensor
from torch.nn.functional import linear, pad
from torchaudio.functional import rnnt_loss as torchaudio_loss

import wavetile as wt
from wavetile._cli.timing import Contender, Timing, format_seconds, race

FEATURES = 512
CLASSES = 500
BLANK = 0
GEMMS = "three dense float32 GEMMs alone"

Shapes = list[tuple[int, int]]


class Joiner(NamedTuple):
    encoder_out: Tensor
    predictor_out: Tensor
    weight: Tensor
    bias: Tensor
    targets: Tensor
    logit_lengths: Tensor
    target_lengths: Tensor

    @property
    def cells(self) -> int:
        return self.encoder_out[..., 0].numel() * self.predictor_out.size(1)


def random_joiner(shapes: Shapes) -> Joiner:
    """Normal inputs, and an output layer as PyTorch initialises it."""
    torch.manual_seed(0)
    frames, labels = torch.tensor(shapes, dtype=torch.int32).T.contiguous()
    layer = torch.nn.Linear(FEATURES, CLASSES)
    return Joiner(
        torch.randn(len(shapes), int(frames.max()), FEATURES),
        torch.randn(len(shapes), int(labels.max()) + 1, FEATURES),
        layer.weight,
        layer.bias,
        torch.randint(1, CLASSES, (len(shapes), int(labels.max())), dtype=torch.int32),
        frames,
        labels,
    )


@torch.no_grad()
def trained_joiner(shapes: Shapes, checkpoint: Path, sounds: Path, transcripts: Path) -> Joiner:
    """The speech example's joiner, on held-out recordings and pauses, strung to these shapes.

    It is widened to the benchmark's size with features of no weight and classes of no probability,
    which cost what any other does and leave the posteriors alone.
    """
    sys.path.insert(0, str(Path(__file__).parents[1] / "examples/speech"))
    from corpus import read_corpus
    from model import STEPS_PER_FRAME, Transducer

    saved = torch.load(checkpoint)
    model = Transducer(saved["alphabet"]).eval()
    model.load_state_dict(saved["weights"])
    utterances = [each for each in read_corpus(sounds, transcripts)[0] if each.is_held_out]
    shuffler = random.Random(0)
    recordings, texts = [], []
    for frames, labels in shapes:
        parts, words, steps_left = [], list[str](), (frames - 1) * STEPS_PER_FRAME
        for each in shuffler.sample(utterances, len(utterances)):
            if len(" ".join([*words, each.text])) <= labels and len(each.features) <= steps_left:
                parts.append(each.features)
                words.append(each.text)
                steps_left -= len(each.features)
        if not parts:
            sys.exit(f"error: no held-out recording fits in {frames} frames and {labels} tokens")
        spaced = torch.cat([pad(each, (0, 0, 0, steps_left // len(parts))) for each in parts])
        recordings.append(pad(spaced, (0, 0, 0, steps_left % len(parts))))
        texts.append(" ".join(words))

    batch = model.make_batch(recordings, texts)
    encoder_out, lengths = model.encode(batch)
    spare_classes, spare_features = (
        wide - narrow
        for wide, narrow in zip((CLASSES, FEATURES), model.output.weight.shape, strict=True)
    )
    return Joiner(
        pad(encoder_out, (0, spare_features), value=0.5),
        pad(model.predict(batch.targets), (0, spare_features)),
        pad(model.output.weight, (0, spare_features, 0, spare_classes)),
        pad(model.output.bias, (0, spare_classes), value=-20),
        batch.targets,
        lengths,
        batch.target_lengths,
    )


def fused(joiner: Joiner, **options: Any) -> object:
    loss = wt.joint_rnnt_loss(*joiner, BLANK, **options)
    return torch.autograd.grad(loss, joiner[:4])


def ordinary(joiner: Joiner, loss_function: Callable[..., Tensor]) -> object:
    hidden = (joiner.encoder_out[:, :, None] + joiner.predictor_out[:, None]).tanh_()
    loss = loss_function(linear(hidden, joiner.weight, joiner.bias), *joiner[4:], BLANK)
    del hidden
    return torch.autograd.grad(loss, joiner[:4])


def unpadded(joiner: Joiner) -> object:
    """The ordinary route at its best: packed logits, and wavetile's loss."""
    lengths = joiner.logit_lengths.tolist(), joiner.target_lengths.tolist()
    hidden = torch.cat(
        [
            (encoder[:frames, None] + predictor[: labels + 1]).flatten(0, 1)
            for encoder, predictor, frames, labels in zip(*joiner[:2], *lengths, strict=True)
        ]
    ).tanh_()
    loss = wt.rnnt_loss(linear(hidden, joiner.weight, joiner.bias), *joiner[4:], BLANK)
    del hidden
    return torch.autograd.grad(loss, joiner[:4])


def dense_products(joiner: Joiner) -> Callable[[], object]:
    """The logits, and the gradients of the weight and of the hidden values, in ready memory."""
    weight = torch.randn(CLASSES, FEATURES) / FEATURES**0.5
    hidden, logits = torch.randn(joiner.cells, FEATURES), torch.zeros(joiner.cells, CLASSES)
    grad_hidden, grad_weight = torch.zeros_like(hidden), torch.zeros_like(weight)

    def multiply() -> None:
        torch.mm(hidden, weight.T, out=logits)
        torch.mm(logits.T, hidden, out=grad_weight)
        torch.mm(logits, weight, out=grad_hidden)

    return multiply


def peak_extra_bytes(call: Callable[[], object]) -> int:
    """How far the process's resident memory rises during the call, its results included."""

    def resident(field: str) -> int:
        return 1024 * int(
            re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        )

    ctypes.CDLL(None).malloc_trim(0)  # Or memory that an earlier call freed would not count.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident("VmRSS")
    call()
    return resident("VmHWM") - before


def measure(joiner: Joiner, rounds: int, peers: str) -> Iterator[tuple[Timing, int | None]]:
    for tensor in joiner[:4]:
        tensor.requires_grad_()
    routes: dict[str, Callable[[], object]] = {
        "joint_rnnt_loss": partial(fused, joiner),
        "joint_rnnt_loss, skip_below=0": partial(fused, joiner, skip_below=0),
        "joint_rnnt_loss, GELU, dropout 0.2": partial(
            fused, joiner, activation="gelu", dropout=0.2
        ),
        "joint_rnnt_loss, backend torch": partial(fused, joiner, backend="torch"),
    }
    if peers != "none":
        routes["PyTorch's joiner unpadded, wavetile's loss"] = partial(unpadded, joiner)
    memory = {name: peak_extra_bytes(call) for name, call in routes.items()}
    # Only the "wavetile" role runs in every round, however slow it is.
    calls = {GEMMS: dense_products(joiner), **routes}
    timings = race([Contender(name, "wavetile", call) for name, call in calls.items()], rounds)
    del calls  # The peers need its memory.
    yield from ((timing, memory.get(timing.name)) for timing in timings)
    padded = {"wavetile's": wt.rnnt_loss, "torchaudio's": torchaudio_loss} if peers == "all" else {}
    for name, loss_function in padded.items():
        call = partial(ordinary, joiner, loss_function)
        peer = Contender(f"PyTorch's joiner, {name} loss", "peer", call)
        yield race([peer], rounds)[0], peak_extra_bytes(call)


def tabulate(title: str, joiner: Joiner, results: list[tuple[Timing, int | None]]) -> Table:
    logits_bytes = 4 * joiner.cells * CLASSES
    used = int((joiner.logit_lengths * (joiner.target_lengths + 1)).sum()) / joiner.cells
    shape = [*joiner.encoder_out.shape[:2], joiner.predictor_out.size(1), CLASSES]
    table = Table(
        "Route", "Time", "Of the GEMMs'", "Peak extra memory", "Of the logits", box=box.SIMPLE
    )
    table.title = f"{title}: logits {shape} of {logits_bytes / 1e9:.2f} GB, {1 - used:.0%} padding"
    gemms = results[0][0]
    for timing, memory in results:
        ratio = statistics.median(x / y for x, y in zip(timing.turns, gemms.turns, strict=False))
        time = f"{format_seconds(timing.seconds)} ±{timing.spread:.0%}"
        sizes = [] if memory is None else [f"{memory / 1e6:.0f} MB", f"{memory / logits_bytes:.1%}"]
        table.add_row(timing.name, time, f"{ratio:.2f}", *sizes)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", type=Path, help="a CSV file with the columns frames and tokens")
    parser.add_argument("--batch", type=int, default=30, help="its first rows; default: 30")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--peers",
        choices=["all", "unpadded", "none"],
        default="all",
        help="all need 13 GB at a batch of 30",
    )
    parser.add_argument("--no-peers", dest="peers", action="store_const", const="none")
    parser.add_argument(
        "--trained",
        nargs=3,
        type=Path,
        metavar=("MODEL", "SOUNDS", "TRANSCRIPTS"),
        help="also time the speech example's model.pt, on its corpus",
    )
    arguments = parser.parse_args()
    with arguments.shapes.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))[: arguments.batch]
    if not rows or not {"frames", "tokens"} <= rows[0].keys():
        parser.error(f"{arguments.shapes} must have rows under the header frames,tokens")
    shapes = [(int(row["frames"]), int(row["tokens"])) for row in rows]

    cases = [("Random weights", random_joiner(shapes), arguments.peers)]
    if arguments.trained:
        cases.append(("Trained", trained_joiner(shapes, *arguments.trained), "none"))
    console = Console(width=110)
    console.print(f"{wt.info()['instruction_set']}, {torch.get_num_threads()} threads")
    for title, joiner, peers in cases:
        results = list(measure(joiner, arguments.rounds, peers))
        console.print(tabulate(title, joiner, results))


if __name__ == "__main__":
    main()

"""`wavetile bench joiner` on lengths of your own, on a trained model, and beside padded routes."""

import argparse
import csv
import random
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import matplotlib
import torch
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table
from torch import Tensor
from torch.nn.functional import linear, pad
from torchaudio.functional import rnnt_loss as torchaudio_loss

import wavetile as wt
from wavetile._cli import samples
from wavetile._cli.bench.joiner import (
    BLANK,
    CLASSES,
    FEATURES,
    PRODUCTS,
    as_leaves,
    fused,
    gradients,
    logits_bytes,
    products,
    unpadded,
)
from wavetile._cli.bench.memory import peak_extra_bytes
from wavetile._cli.bench.report import describe_machine, summarise_machine
from wavetile._cli.timing import Contender, Timing, format_seconds, race
from wavetile._declarations import JointInputs

Shapes = list[tuple[int, int]]


@torch.no_grad()
def trained_joiner(
    shapes: Shapes, checkpoint: Path, sounds: Path, transcripts: Path
) -> JointInputs:
    """The speech example's joiner, on held-out recordings and pauses, strung to these shapes.

    It is widened to the benchmark's size with features of no weight and classes of no probability,
    which cost what any other does and leave the posteriors alone.
    """
    sys.path.insert(0, str(Path(__file__).parents[1] / "examples/speech"))
    from corpus import read_corpus
    from model import STEPS_PER_FRAME, Transducer

    saved = torch.load(checkpoint)
    if saved.get("loss") == "tdt":
        sys.exit(f"error: {checkpoint} is a TDT model; train one with --loss exact")
    model = Transducer(saved["alphabet"], saved.get("loss", "exact")).eval()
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
    return JointInputs(
        pad(encoder_out, (0, spare_features), value=0.5),
        pad(model.predict(batch.targets), (0, spare_features)),
        pad(model.output.weight, (0, spare_features, 0, spare_classes)),
        pad(model.output.bias, (0, spare_classes), value=-20),
        batch.targets,
        lengths,
        batch.target_lengths,
    )


def ordinary(joiner: JointInputs, loss_function: Callable[..., Tensor]) -> object:
    hidden = (joiner.encoder_out[:, :, None] + joiner.predictor_out[:, None]).tanh_()
    loss = loss_function(linear(hidden, joiner.weight, joiner.bias), *joiner[4:], BLANK)
    del hidden
    return gradients(loss, joiner)


def measure(joiner: JointInputs, rounds: int, peers: str) -> Iterator[tuple[Timing, int | None]]:
    routes: dict[str, Callable[[], object]] = {
        "joint_rnnt_loss": partial(fused, joiner),
        "joint_rnnt_loss, skip_below=0": partial(fused, joiner, skip_below=0),
    }
    if peers != "none":
        routes["PyTorch's joiner unpadded, wavetile's loss"] = partial(unpadded, joiner)
    memory = {name: peak_extra_bytes(call) for name, call in routes.items()}
    # Only the "wavetile" role runs in every round, however slow it is.
    calls = {PRODUCTS: products(torch, joiner), **routes}
    timings = race([Contender(name, "wavetile", call) for name, call in calls.items()], rounds)
    yield from ((timing, memory.get(timing.name)) for timing in timings)
    padded = {"wavetile's": wt.rnnt_loss, "torchaudio's": torchaudio_loss} if peers == "all" else {}
    for name, loss_function in padded.items():
        call = partial(ordinary, joiner, loss_function)
        peer = Contender(f"PyTorch's joiner, {name} loss", "peer", call)
        yield race([peer], rounds)[0], peak_extra_bytes(call)


def tabulate(title: str, joiner: JointInputs, results: list[tuple[Timing, int | None]]) -> Table:
    whole = logits_bytes(joiner)
    used = int((joiner.logit_lengths * (joiner.target_lengths + 1)).sum()) * 4 * CLASSES / whole
    shape = [*joiner.encoder_out.shape[:2], joiner.predictor_out.size(1), CLASSES]
    table = Table(
        "Route", "Time", "Of the products'", "Peak extra memory", "Of the logits", box=box.SIMPLE
    )
    table.title = f"{title}: logits {shape} of {whole / 1e9:.2f} GB, {1 - used:.0%} padding"
    limit = results[0][0]
    for timing, memory in results:
        ratio = statistics.median(x / y for x, y in zip(timing.turns, limit.turns, strict=False))
        time = f"{format_seconds(timing.seconds)} ±{timing.spread:.0%}"
        sizes = [] if memory is None else [f"{memory / 1e6:.0f} MB", f"{memory / whole:.1%}"]
        table.add_row(timing.name, time, f"{ratio:.2f}", *sizes)
    return table


def draw(title: str, results: list[tuple[Timing, int | None]], path: Path) -> None:
    rows = [
        (timing, memory)
        for timing, memory in results
        if memory is not None and "skip" not in timing.name
    ]
    names = [timing.name for timing, _ in rows]
    colours = ["#2a78c5", *["#9aa5b1"] * (len(rows) - 1)]
    figure = Figure(figsize=(9, 0.9 + 0.36 * len(rows)), layout="constrained")
    figure.suptitle(title, size=10)
    times, sizes = figure.subplots(1, 2, sharey=True)
    for axes, heading, values, unit in (
        (times, "Forward and backward", [timing.seconds for timing, _ in rows], "{:.1f} s"),
        (sizes, "Peak extra memory", [memory / 1e6 for _, memory in rows], "{:,.0f} MB"),
    ):
        axes.bar_label(axes.barh(names, values, color=colours), fmt=unit, padding=3)
        axes.set_title(heading, loc="left", size=10, weight="bold")
        axes.set(xticks=[], xlim=(0, 1.3 * max(values)))
        axes.tick_params(left=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    times.invert_yaxis()
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # Text stays text, and the file small.
        figure.savefig(path)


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
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="draw the random weights' results"
    )
    arguments = parser.parse_args()
    with arguments.shapes.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))[: arguments.batch]
    if not rows or not {"frames", "tokens"} <= rows[0].keys():
        parser.error(f"{arguments.shapes} must have rows under the header frames,tokens")
    shapes = [(int(row["frames"]), int(row["tokens"])) for row in rows]

    cases = [("Random weights", samples.joiner_inputs(shapes, FEATURES, CLASSES), arguments.peers)]
    if arguments.trained:
        cases.append(("Trained", trained_joiner(shapes, *arguments.trained), "none"))
    console = Console(width=110)
    console.print(f"{wt.info()['instruction_set']}, {torch.get_num_threads()} threads")
    for title, inputs, peers in cases:
        joiner = as_leaves(inputs)
        results = list(measure(joiner, arguments.rounds, peers))
        console.print(tabulate(title, joiner, results))
        if arguments.chart and inputs is cases[0][1]:
            sizes = f"{len(shapes)} utterances, D = {FEATURES}, V = {CLASSES}"
            draw(f"{sizes}, on {summarise_machine(describe_machine())}", results, arguments.chart)


if __name__ == "__main__":
    main()

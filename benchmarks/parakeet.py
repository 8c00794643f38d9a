"""Time the joiner of the real Parakeet on real speech, and a whole fine-tuning step around it."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import torch
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from rich import box
from rich.console import Console
from rich.table import Table
from torch import Tensor

import wavetile as wt
from wavetile._cli.bench import joiner, variants
from wavetile._cli.bench.memory import peak_extra_bytes
from wavetile._cli.timing import Contender, format_seconds, race
from wavetile._declarations import JointInputs

sys.path.insert(0, str(Path(__file__).parents[1] / "examples/parakeet"))
from pretrained import DEFAULT_MODEL, load, read_for
from recordings import Recording, RecordingsError, find_recordings

# NeMo's settings for training Parakeet: the joiner's dropout, and SpecAugment's masks.
DROPOUT = 0.2
BAND_MASKS, WIDEST_BAND_MASK = 2, 27
TIME_MASKS, WIDEST_TIME_MASK = 10, 0.05
# The English models' vocabulary, the blank included.
FEW_TOKENS = 1025

Routes = dict[str, Callable[[], object]]


def augmented_batch(processor: Any, recordings: Sequence[Recording]) -> Any:
    """The recordings as one utterance, with SpecAugment."""
    audio = np.concatenate([read_for(processor, each.path) for each in recordings])
    text = " ".join(each.text for each in recordings)
    batch = processor([audio], [text], sampling_rate=processor.feature_extractor.sampling_rate)
    features = batch["input_features"][0]
    rng = np.random.default_rng(0)
    for axis, masks, widest in (
        (1, BAND_MASKS, WIDEST_BAND_MASK),
        (0, TIME_MASKS, int(WIDEST_TIME_MASK * len(features))),
    ):
        for _ in range(masks):
            width = int(rng.integers(widest + 1))
            features.narrow(axis, int(rng.integers(features.size(axis) - width)), width).zero_()
    return batch


@torch.no_grad()
def joiner_inputs(model: Any, batch: Any) -> JointInputs:
    encoded = model.get_audio_features(batch["input_features"], batch["attention_mask"])
    frames, labels = encoded.attention_mask.sum(1), batch["labels"]
    return JointInputs(
        encoded.pooler_output[:, : int(frames)],
        model.decoder(batch["decoder_input_ids"]),
        model.joint.head.weight.detach(),
        model.joint.head.bias.detach(),
        labels,
        frames,
        torch.tensor([labels.size(1)]),
    )


def with_classes(inputs: JointInputs, kept: Tensor) -> JointInputs:
    """Only these rows of the output layer, which include the transcript's, in this order."""
    assert inputs.bias is not None
    targets = (inputs.targets[..., None] == kept).int().argmax(-1)
    return joiner.as_leaves(
        inputs._replace(weight=inputs.weight[kept], bias=inputs.bias[kept], targets=targets)
    )


def transformers_step(model: Any, inputs: JointInputs) -> object:
    config = model.config
    hidden = model.joint.activation(inputs.encoder_out[:, :, None] + inputs.predictor_out[:, None])
    logits = torch.nn.functional.linear(hidden, inputs.weight, inputs.bias)
    parts = logits.split([config.vocab_size, len(config.durations)], 3)
    loss = model.loss_function(*parts, *inputs[4:], joiner.BLANK, config.durations)
    return joiner.gradients(loss, inputs)


def joiner_cases(model: Any, given: JointInputs) -> Iterator[tuple[str, JointInputs, Any, Routes]]:
    """Each has a name, its inputs and options, and what it is timed beside."""
    config = model.config
    # The blank goes first, then the transcript's tokens, the other tokens, and the durations.
    is_used = torch.isin(torch.arange(config.blank_token_id), given.targets)
    tokens = torch.cat([torch.tensor([config.blank_token_id]), (~is_used).argsort(stable=True)])
    durations = torch.arange(config.vocab_size, len(given.weight))
    whole, few, plain = (
        with_classes(given, torch.cat(kept))
        for kept in ((tokens, durations), (tokens[:FEW_TOKENS], durations), (tokens,))
    )
    rnnt = {"activation": config.hidden_act, "dropout": DROPOUT, "seed": 0}
    tdt = rnnt | {"durations": config.durations}
    yield (
        "TDT",
        whole,
        tdt,
        {'backend="torch"': partial(joiner.fused, whole, **tdt, backend="torch")},
    )
    stock = partial(transformers_step, model, whole)
    align = partial(
        wt.joint_rnnt_align,
        *whole,
        joiner.BLANK,
        activation=config.hidden_act,
        durations=config.durations,
    )
    others: Routes = {"Transformers": stock, "joint_rnnt_align": align}
    yield "No dropout", whole, tdt | {"dropout": 0}, others
    yield f"{FEW_TOKENS} tokens", few, tdt, {}
    pruned = partial(variants.pruned_step, wt.compat.k2, plain)
    yield "As RNN-T", plain, rnnt, {f"A pruned step, s_range={variants.S_RANGE}": pruned}


def time_routes(table: Table, case: str, routes: Routes, rounds: int) -> None:
    """Adds a row for each, with its time as a multiple of the first one's."""
    timings = race([Contender(name, "wavetile", call) for name, call in routes.items()], rounds)
    for timing, call in zip(timings, routes.values(), strict=True):
        time = f"{format_seconds(timing.seconds)} ±{timing.spread:.0%}"
        ratio, memory = timing.seconds / timings[0].seconds, peak_extra_bytes(call) / 1e6
        table.add_row(case, timing.name, time, f"{ratio:.2f}", f"{memory:,.0f} MB")
        case = ""


def step_routes(model: Any, batch: Any) -> Routes:
    """Every weight is trained, by AdamW. A rate of 0 keeps the model the same from step to step."""
    optimiser = torch.optim.AdamW(model.parameters(), lr=0, fused=True)
    model.train().encoder.layerdrop = 0.0

    def step(forward: Callable[..., Any]) -> None:
        forward(**batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    stock = model.forward
    return {"Patched": partial(step, wt.patch(model).forward), "Stock": partial(step, stock)}


def draw(inputs: JointInputs, options: Any, path: Path) -> None:
    frames, width = inputs.encoder_out.size(1), inputs.predictor_out.size(1)
    scored = joiner.scored_cells(inputs, **options)
    likely = joiner.saved_cells(inputs, **options, skip_below=0.5)[:, 1:].any(1)
    shades = {
        f"Bounded: {1 - scored.float().mean():.1%} of the cells": "#e9edf1",
        f"Evaluated: {scored.float().mean():.1%}": "#7fb2e5",
        "Evaluated, and crossed by most paths": "#12406e",
    }
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    cells = (scored.int() + likely).reshape(frames, width).T
    colours = ListedColormap(list(shades.values()))
    axes.imshow(cells, colours, vmin=0, vmax=2, origin="lower", aspect="auto", interpolation="none")
    axes.set(xlabel="Frame", ylabel="Labels emitted")
    patches = [Patch(fc=colour, ec="#9aa5b1", label=name) for name, colour in shades.items()]
    axes.legend(handles=patches, loc="upper left")
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # Text stays text, and the file small.
        figure.savefig(path)


def span(text: str) -> slice:
    first, last = map(int, text.split("-"))
    return slice(first - 1, last)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="recordings, as for examples/parakeet/finetune.py")
    add("spans", type=span, nargs="+", help="such as 3-4, which joins the third and the fourth")
    add("--model", default=DEFAULT_MODEL, help="a Parakeet with a TDT head")
    add("--rounds", type=int, default=3)
    add("--step", action="store_true", help="time a whole fine-tuning step, which needs 20 GB")
    add("--chart", type=Path, metavar="FILE", help="draw the first utterance's evaluated cells")
    options = parser.parse_args(arguments)
    try:
        recordings = find_recordings(options.folder)
    except RecordingsError as error:
        parser.error(str(error))
    if not all(recordings[each] for each in options.spans):
        parser.error(f"each span must lie within 1-{len(recordings)}")

    console = Console(width=120)
    console.print(f"{wt.info()['instruction_set']}, {torch.get_num_threads()} threads")
    for each in options.spans:
        model, processor = load(options.model)
        batch = augmented_batch(processor, recordings[each])
        given = joiner_inputs(model, batch)
        table = Table(
            "Case", "Route", "Time", "Of the first's", "Peak extra memory", box=box.SIMPLE
        )
        table.title = f"T = {given.encoder_out.size(1)}, U = {given.targets.size(1)}"
        if options.step:
            time_routes(table, "A whole step", step_routes(model, batch), options.rounds)
        for name, inputs, settings, others in [] if options.step else joiner_cases(model, given):
            scored = joiner.scored_cells(inputs, **settings)
            routes: Routes = {
                "joint_rnnt_loss": partial(joiner.fused, inputs, **settings),
                "Three products of those cells": joiner.products(
                    torch, inputs, cells=int(scored.sum())
                ),
                "skip_below=0": partial(joiner.fused, inputs, **settings, skip_below=0),
            }
            case = f"{name}: {scored.float().mean():.1%} evaluated"
            time_routes(table, case, routes | others, options.rounds)
            if options.chart:
                draw(inputs, settings, options.chart)
                options.chart = None
        console.print(table)


if __name__ == "__main__":
    main()

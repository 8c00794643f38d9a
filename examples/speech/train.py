"""Trains a small character transducer with a choice of losses, alone or under torchrun."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import Progress
from torch import distributed, nn

import report
from corpus import CorpusError, Utterance, read_corpus
from features import STEPS_PER_SECOND, augment
from model import Batch, Transducer

# Of padded audio. Smaller batches learn more from a minute's computing, until overheads take over.
BATCH_SECONDS = 30
PEAK_LEARNING_RATE = 3e-3
# Of the steps. Over these the pruned loss takes over from the simple one.
WARM_UP_SHARE = 0.2


def parse_arguments() -> argparse.Namespace:
    def positive(text: str) -> int:
        if not text.isdecimal() or int(text) < 1:
            raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
        return int(text)

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", type=Path, help="a folder of WAV files")
    parser.add_argument("transcripts", type=Path, help="lines of 'name: text', for name.wav")
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the results")
    parser.add_argument("--steps", type=positive, default=3000, help="default: %(default)s")
    parser.add_argument(
        "--loss",
        choices=["exact", "tdt", "pruned", "torchaudio"],
        type=lambda name: "exact" if name == "wavetile" else name,
        default="exact",
        help="default: %(default)s",
    )
    parser.add_argument("--device", default="cpu", help="PyTorch's name for it, such as cuda")
    arguments = parser.parse_args()
    try:
        torch.empty(0, device=arguments.device)
    except (RuntimeError, AssertionError, ImportError) as error:
        parser.error(f"cannot use --device {arguments.device}: {str(error).splitlines()[0]}")
    if arguments.device != "cpu" and distributed.is_torchelastic_launched():
        parser.error("--device is for one process; torchrun trains on the CPU")
    if arguments.out.exists() and (arguments.out.is_file() or any(arguments.out.iterdir())):
        parser.error(f"{arguments.out} is not an empty folder; choose another --out")
    return arguments


def rank_and_count() -> tuple[int, int]:
    """This process's place among those that train."""
    if distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def plan_steps(utterances: Sequence[Utterance], steps: int) -> list[list[Utterance]]:
    """Batches of similar lengths, epoch after epoch. Every process makes the same plan."""
    processes = rank_and_count()[1]
    if len(utterances) < processes:
        raise CorpusError(f"{len(utterances)} utterances are too few for {processes} processes")
    generator = torch.Generator().manual_seed(0)
    lengths = torch.tensor([len(each.features) for each in utterances])
    plan: list[list[Utterance]] = []
    while len(plan) < steps:
        jitter = 1 + 0.3 * torch.rand(len(lengths), generator=generator)
        batches: list[list[Utterance]] = [[]]
        for index in (lengths * jitter).argsort().tolist():
            is_full = (len(batches[-1]) + 1) * lengths[index] > BATCH_SECONDS * STEPS_PER_SECOND
            if is_full and len(batches[-1]) >= processes:
                batches.append([])
            batches[-1].append(utterances[index])
        if len(batches[-1]) < processes:
            rest = batches.pop()
            batches[-1] += rest
        plan += [batches[i] for i in torch.randperm(len(batches), generator=generator).tolist()]
    return plan[:steps]


def backpropagate(model: nn.Module, share: Batch, characters: int, warmth: float = 1.0) -> float:
    """Return the loss per character of a batch, and leave its gradient in the model.

    Each process brings its own share of the batch, which has `characters` in all.
    """
    processes = rank_and_count()[1]
    loss = model(share, warmth) / characters
    (loss * processes).backward()  # DistributedDataParallel averages, and we want the sum.
    total = loss.detach()
    if processes > 1:
        distributed.all_reduce(total)
    return float(total)


def train(model: Transducer, plan: Sequence[Sequence[Utterance]], console: Console) -> list[float]:
    rank, processes = rank_and_count()
    shared = nn.parallel.DistributedDataParallel(model) if processes > 1 else model
    torch.manual_seed(1 + rank)
    optimizer = torch.optim.AdamW(
        model.parameters(), PEAK_LEARNING_RATE, weight_decay=0.1, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 100, 1 - step / len(plan))
    )
    losses: list[float] = []
    reported = 0
    with Progress(console=console, transient=True) as progress:
        for batch in progress.track(plan, description="Training"):
            mine = batch[rank::processes]
            share = model.make_batch([augment(x.features) for x in mine], [x.text for x in mine])
            optimizer.zero_grad()
            warmth = min(len(losses) / (WARM_UP_SHARE * len(plan)), 1)
            losses.append(backpropagate(shared, share, sum(len(x.text) for x in batch), warmth))
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            if len(losses) - reported >= len(plan) / 20:
                mean = sum(losses[reported:]) / (len(losses) - reported)
                console.print(f"step {len(losses):5}  loss per character {mean:.6f}")
                reported = len(losses)
    return losses


def show_results(
    model: Transducer, sets: dict[str, list[Utterance]], out: Path, console: Console
) -> None:
    """Print each set's error rate with some examples, and plot an alignment from the last."""
    for name, utterances in sets.items():
        heard = report.transcribe(model, utterances)
        rate = report.character_error_rate(utterances, heard)
        console.print(f"{name} character error rate {rate:.1%} on {len(utterances)} utterances")
        for utterance, text in list(zip(utterances, heard, strict=True))[:: len(heard) // 3 + 1]:
            console.print(f"  said  {utterance.text}\n  heard {text}")
    legible = min([*sets.values()][-1], key=lambda each: abs(len(each.text) - 40))
    report.plot_alignment(model, legible, out / "alignment.png")


def run(arguments: argparse.Namespace) -> None:
    is_first = rank_and_count()[0] == 0
    console = Console(quiet=not is_first, markup=False, highlight=False, soft_wrap=True)
    utterances, left_out = read_corpus(arguments.sounds, arguments.transcripts)
    minutes = sum(len(each.features) for each in utterances) / STEPS_PER_SECOND / 60
    characters = sum(len(each.text) for each in utterances)
    console.print(f"{len(utterances)} utterances, {characters} characters, {minutes:.1f} minutes")
    for reason, count in left_out.items():
        console.print(f"Left out {count} {reason}")
    sets = {"Training": [each for each in utterances if not each.is_held_out]}
    if held_out := [each for each in utterances if each.is_held_out]:
        sets["Held-out"] = held_out
    plan = plan_steps(sets["Training"], arguments.steps)
    arguments.out.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    model = Transducer(
        "".join(sorted(set(" ").union(*(each.text for each in utterances)))), arguments.loss
    )
    losses = train(model.to(arguments.device), plan, console)
    if is_first:
        model.cpu()
        saved = {"alphabet": model.alphabet, "loss": model.loss, "weights": model.state_dict()}
        torch.save(saved, arguments.out / "model.pt")
        report.plot_losses(losses, arguments.out / "loss.png")
        show_results(model.eval(), sets, arguments.out, console)
        console.print(f"Wrote model.pt, loss.png and alignment.png in {arguments.out}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Transcripts may be in any script.
    arguments = parse_arguments()
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("gloo")
    try:
        run(arguments)
    except (CorpusError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()


if __name__ == "__main__":
    main()

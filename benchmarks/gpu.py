"""Time the cuda back end beside its peers and a copy on the same GPU, and print Markdown.

Under each case come the times of its kernels. The exit status is 1 if a target is missed.
"""

import argparse
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import gelu, leaky_relu_, linear
from torch.profiler import ProfilerActivity, profile

import wavetile as wt
from wavetile._cli import samples
from wavetile._cli.bench import joiner
from wavetile._cli.bench.memory import peak_extra_bytes
from wavetile._cli.bench.variants import DURATIONS
from wavetile._cli.timing import TURN_SECONDS, Contender, format_seconds, race
from wavetile._declarations import JointInputs

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
# Calls are queued this many at a time, so that launching overlaps the work and one wait is shared.
CALLS_PER_WAIT = 10
ROUNDS = 5


@dataclass(frozen=True)
class Sizes:
    elements: int
    side: int
    transducer: tuple[int, int, int, int]
    joiner: tuple[int, int, int, int, int]
    """B, the largest T, the largest U, D and V."""
    have_targets: bool = True


ROUND_SIZES = Sizes(2**28, 8192, (30, 437, 101, 500), (128, 250, 96, 640, 1024))
ODD_SIZES = Sizes(
    2**28 - 3, 4099, (15, 433, 97, 1025), (32, 250, 96, 640, 1025), have_targets=False
)
TRIAL_SIZES = Sizes(4099, 24, (2, 5, 3, 7), (2, 9, 5, 6, 7))


@dataclass(frozen=True)
class Rival:
    name: str
    call: Callable[[], object]
    target: float | None = None
    """The least that wavetile's speed should be, as a multiple of this one's."""
    work: float = 1
    """wavetile's bytes, as a multiple of this one's, where bandwidth is compared."""


@dataclass(frozen=True)
class Case:
    name: str
    call: Callable[[], object]
    rivals: list[Rival]
    budget: tuple[float, int] | None = None
    """The most seconds and bytes that a call should take."""
    calls_per_wait: int = CALLS_PER_WAIT


def elementwise_cases(like: Tensor, elements: int) -> Iterator[Case]:
    y, dy, out = (like.new_empty(elements).uniform_(-0.99, 0.99) for _ in range(3))
    copy = partial(out.copy_, y)
    yield Case(
        f"asin_grad, {elements}",
        partial(wt.asin_grad, y, dy, out=out),
        [
            Rival("a copy's bandwidth", copy, target=0.9, work=1.5),
            Rival("PyTorch's formula", lambda: dy * (1 - y * y).rsqrt()),
        ],
    )
    yield Case(
        f"sigmoid_, {elements}",
        partial(wt.sigmoid_, dy),
        [Rival("a copy's bandwidth", copy, target=0.9), Rival("PyTorch", dy.sigmoid_)],
    )


def matmul_cases(like: Tensor, side: int) -> Iterator[Case]:
    a, b = (like.new_empty(side, side).normal_() for _ in range(2))
    bias = torch.randn(side, device=like.device)
    is_half = like.dtype != torch.float32

    def product(right: Tensor) -> Tensor:
        """The result is float32, like ours. PyTorch offers that only on a GPU."""
        return torch.mm(a, right, out_dtype=torch.float32) if is_half and a.is_cuda else a @ right

    def layer(right: Tensor) -> Tensor:
        return leaky_relu_(product(right).add_(bias), 0.001)

    for name, right in (("B", b), ("B transposed", b.T)):
        yield Case(
            f"matmul, {side} cubed, {name}",
            partial(wt.matmul, a, right, bias, activation="leaky_relu"),
            [
                Rival("cuBLAS alone", partial(product, right)),
                Rival("cuBLAS, bias, activation", partial(layer, right), target=1),
            ],
        )
    narrow_bias = bias.to(a.dtype)
    yield Case(
        f"matmul, {side} cubed, GELU, a result of the factors' type",
        partial(wt.matmul, a, b.T, bias, activation="gelu", out_dtype=a.dtype),
        [Rival("F.linear and F.gelu", lambda: gelu(linear(a, b, narrow_bias)))],
    )


def transducer_cases(like: Tensor, shape: tuple[int, int, int, int]) -> Iterator[Case]:
    batch, frames, labels, classes = shape
    logits = like.new_empty(batch, frames, labels + 1, classes).normal_().requires_grad_()
    targets = torch.randint(1, classes, (batch, labels), dtype=torch.int32, device=like.device)
    indices = targets, targets.new_full((batch,), frames), targets.new_full((batch,), labels)

    def step(loss: Callable[..., Tensor]) -> object:
        return torch.autograd.grad(loss(logits, *indices, blank=0), logits)

    rivals = [Rival("a copy", partial(torch.empty_like(logits).copy_, logits.detach()), 0.5)]
    if like.dtype != torch.bfloat16 and importlib.util.find_spec("torchaudio"):
        from torchaudio.functional import rnnt_loss

        rivals.append(Rival("torchaudio", partial(step, rnnt_loss), 3))
    yield Case(f"rnnt_loss and backward, {shape}", partial(step, wt.rnnt_loss), rivals)
    targets %= classes - len(DURATIONS)
    tdt = partial(step, partial(wt.rnnt_loss, durations=DURATIONS))
    yield Case(
        f"TDT and backward, {shape}", tdt, [Rival("the plain loss", partial(step, wt.rnnt_loss))]
    )


def joiner_cases(like: Tensor, shape: tuple[int, int, int, int, int]) -> Iterator[Case]:
    if like.dtype != torch.bfloat16:
        return
    batch, frames, labels, features, classes = shape
    # At the round sizes, T is from 220 to 250 and U from 40 to 96.
    lows, highs = (frames * 22 // 25, labels * 5 // 12), (frames + 1, labels + 1)
    lengths = np.random.default_rng(0).integers(lows, highs, (batch, 2)).tolist()
    for kind, make, seconds in (
        ("constructed", samples.trained_joiner_inputs, 0.005),
        ("random", samples.joiner_inputs, 0.025),
    ):
        arrays = make(lengths, features, classes)
        floats = (torch.from_numpy(each).to(like) for each in arrays[:4])
        inputs = joiner.as_leaves(JointInputs(*[*floats, *arrays[4:]]))
        on_gpu = JointInputs(*(torch.as_tensor(each, device=like.device) for each in inputs))
        rivals = [
            Rival("three products alone", joiner.products(torch, inputs, rows=1 << 16)),
            Rival("PyTorch's joiner, unpadded", partial(joiner.unpadded, inputs)),
            Rival("backend torch", partial(joiner.fused, inputs, backend="torch")),
            Rival("lengths on the GPU", partial(joiner.fused, on_gpu)),
            Rival("skip_below=0", partial(joiner.fused, inputs, skip_below=0)),
            Rival("dropout", partial(joiner.fused, inputs, dropout=0.2)),
        ]
        name = f"joint_rnnt_loss and backward, {kind}, {shape}"
        step = partial(joiner.fused, inputs)
        yield Case(name, step, rivals, (seconds, 1 << 30), calls_per_wait=1)


FAMILIES: dict[str, Callable[[Tensor, Sizes], Iterator[Case]]] = {
    "joiner": lambda like, sizes: joiner_cases(like, sizes.joiner),
    "elementwise": lambda like, sizes: elementwise_cases(like, sizes.elements),
    "matmul": lambda like, sizes: matmul_cases(like, sizes.side),
    "rnnt_loss": lambda like, sizes: transducer_cases(like, sizes.transducer),
}


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def kernel_seconds(run: Callable[[], None], is_on_gpu: bool) -> dict[str, float]:
    """The time of each kernel that `run` launches. On the CPU, operators stand in for them."""
    with profile(activities=[ProfilerActivity.CUDA if is_on_gpu else ProfilerActivity.CPU]) as seen:
        run()
    seconds: dict[str, float] = {}
    for event in seen.key_averages():
        microseconds = event.self_device_time_total if is_on_gpu else event.self_cpu_time_total
        # Drop the namespaces, and the templates' arguments, which can run to pages.
        name = re.split(r"[<(]", event.key.replace("(anonymous namespace)", ""))[0].split("::")[-1]
        if microseconds > 0:
            seconds[name] = seconds.get(name, 0) + microseconds / 1e6
    return seconds


def peak_bytes(call: Callable[[], object], is_on_gpu: bool) -> int:
    """The most memory that `call` adds to what was in use, counting its results."""
    if not is_on_gpu:
        return peak_extra_bytes(call)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    call()
    return torch.cuda.max_memory_allocated() - before


def report(case: Case, like: Tensor, sizes: Sizes, turn_seconds: float) -> int:
    """Print a row for each rival and each kernel, and return the number of missed targets."""

    def queue_and_wait(call: Callable[[], object]) -> None:
        for _ in range(case.calls_per_wait):
            call()
        torch.get_device_module(like.device).synchronize()

    contenders = [Contender("wavetile", "wavetile", partial(queue_and_wait, case.call))]
    for rival in case.rivals:
        contenders.append(Contender(rival.name, "peer", partial(queue_and_wait, rival.call)))
    ours, *theirs = race(contenders, ROUNDS, turn_seconds)
    kind = str(like.dtype).removeprefix("torch.")
    missed = 0
    for rival, timing in zip(case.rivals, theirs, strict=True):
        speed = rival.work * timing.seconds / ours.seconds
        verdict = ""
        if rival.target is not None and sizes.have_targets:
            missed += speed < rival.target
            verdict = f"{rival.target:g}, {'met' if speed >= rival.target else 'MISSED'}"
        our_time, their_time = (
            f"{format_seconds(each.seconds / case.calls_per_wait)} ±{each.spread:.0%}"
            for each in (ours, timing)
        )
        print_row(case.name, kind, our_time, rival.name, their_time, f"{speed:.2f}", verdict)
    if case.budget is not None:
        seconds, size = ours.seconds / case.calls_per_wait, peak_bytes(case.call, like.is_cuda)
        is_met = seconds <= case.budget[0] and size <= case.budget[1]
        missed += sizes.have_targets and not is_met
        used, allowed = (
            f"{format_seconds(each[0])} in {each[1] / 2**30:.2f} GiB"
            for each in ((seconds, size), case.budget)
        )
        verdict = f"both, {'met' if is_met else 'MISSED'}" if sizes.have_targets else ""
        print_row(case.name, kind, used, "its budget", allowed, "", verdict)
    for name, seconds in kernel_seconds(partial(queue_and_wait, case.call), like.is_cuda).items():
        print_row(
            f"kernel `{name}`", kind, format_seconds(seconds / case.calls_per_wait), *[""] * 4
        )
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--trial", action="store_true", help="only try this script, on the CPU at tiny sizes"
    )
    parser.add_argument(
        "--only", nargs="+", choices=FAMILIES, default=FAMILIES, help="default: every operator"
    )
    parser.add_argument("--no-targets", action="store_true", help="they are set for an H100")
    arguments = parser.parse_args()
    is_trial = arguments.trial
    if not is_trial and not wt.gpus():
        parser.error("this needs a GPU, and a wavetile that was built with CUDA")
    device = torch.device("cpu" if is_trial else "cuda")
    name = "A trial on the CPU: these times mean nothing" if is_trial else wt.gpus()[0]
    print(f"{name}. wavetile {wt.__version__}, PyTorch {torch.__version__}.\n")
    print("| Case | Type | wavetile | Against | Its time | Our speed over its | Target |")
    print("|---|---|---|---|---|---|---|")
    missed = 0
    for given in [TRIAL_SIZES] if is_trial else [ROUND_SIZES, ODD_SIZES]:
        sizes = replace(given, have_targets=False) if arguments.no_targets else given
        for dtype in FLOATS:
            like = torch.empty(0, dtype=dtype, device=device)
            for family in arguments.only:
                for case in FAMILIES[family](like, sizes):
                    missed += report(case, like, sizes, 0 if is_trial else TURN_SECONDS / 4)
    print(f"\nTargets missed: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

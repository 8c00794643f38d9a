"""The benchmark's results, as a picture."""

from typing import Any, BinaryIO

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from wavetile._cli.bench.report import Result, summarise_machine


def draw(results: list[Result], machine: dict[str, Any], file: BinaryIO, kind: str) -> None:
    figure = Figure(figsize=(10, 1.3 + 0.28 * len(results)), layout="constrained")
    figure.suptitle(f"wavetile on {summarise_machine(machine)}")
    peers, limits = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])

    speedups = [1.0]
    for row, result in enumerate(results):
        if (peer := result.fastest_peer) is not None:
            speedup = result.ratio_to(peer)
            speedups.append(speedup)
            peers.barh(row, speedup - 1, left=1, color="#2a78c5" if speedup >= 1 else "#d9622b")
            peers.text(max(speedup, 1), row, f" {speedup:.2f}x {peer.name}", va="center", size=8)
        share = result.ratio_to(result.limit)
        limits.barh(row, share, color="#7d8b99")
        limits.text(share, row, f" {share:.0%} {result.limit.name}", va="center", size=8)

    peers.set_yticks(range(len(results)), [result.case.name for result in results], size=9)
    peers.set_ylim(len(results) - 0.4, -0.6)
    # The right-hand margins hold the labels.
    peers.set(xscale="log", xlim=(0.8 * min(speedups), 6 * max(speedups)))
    peers.set_xlabel("Speed-up over the fastest peer")
    peers.xaxis.set_major_formatter(StrMethodFormatter("{x:g}x"))
    peers.xaxis.set_minor_formatter(NullFormatter())
    limits.set_xlim(0, 1.4 * max(1, limits.get_xlim()[1]))
    limits.set(xticks=[0, 0.5, 1], xlabel="Share of the machine's limit")
    limits.xaxis.set_major_formatter(PercentFormatter(1))
    limits.tick_params(left=False)
    peers.axvline(1, color="black", linewidth=0.8)
    for axes in (peers, limits):
        axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # Text stays text, and the file small.
        figure.savefig(file, format=kind, dpi=130)

"""Words with their times, and the files that they are written to."""

import json
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# The usual limits of a subtitle, and a pause that ends one.
_LINE_CHARACTERS, _CUE_LINES, _CUE_SECONDS, _PAUSE_SECONDS = 42, 2, 7.0, 1.0
# A word or two may be doubted for their spelling alone. This many in a row mean a wrong text.
_DOUBTFUL_WORDS, _DOUBTFUL_CONFIDENCE = 3, 0.05
# The seconds in one row of the picture, which leave room to read each word.
_ROW_SECONDS = 10


@dataclass(frozen=True)
class Word:
    word: str
    start: float
    """In seconds, like `end`."""
    end: float
    confidence: float


def doubtful_stretches(words: Sequence[Word]) -> list[list[Word]]:
    runs = groupby(words, lambda each: each.confidence < _DOUBTFUL_CONFIDENCE)
    doubtful = (list(run) for is_doubtful, run in runs if is_doubtful)
    return [run for run in doubtful if len(run) >= _DOUBTFUL_WORDS]


def as_json(words: Sequence[Word], _recording: Path) -> str:
    return json.dumps([asdict(each) for each in words], ensure_ascii=False, indent=1) + "\n"


def as_ctm(words: Sequence[Word], recording: Path) -> str:
    # Spaces part the fields, and a line that starts with semicolons is a comment.
    name = re.sub(r"[\s;]", "_", recording.stem)
    return "".join(
        f"{name} 1 {each.start:.2f} {each.end - each.start:.2f} "
        f"{each.word.replace(' ', '')} {each.confidence:.3f}\n"
        for each in words
    )


def _lines(cue: Sequence[Word]) -> list[str]:
    text = " ".join(each.word for each in cue)
    return textwrap.wrap(text, _LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False)


def _cues(words: Sequence[Word]) -> Iterator[list[Word]]:
    cue: list[Word] = []
    for word in words:
        if cue and (
            cue[-1].word.rstrip("\"')”» ").endswith((".", "?", "!"))
            or word.start - cue[-1].end > _PAUSE_SECONDS
            or word.end - cue[0].start > _CUE_SECONDS
            or len(_lines([*cue, word])) > _CUE_LINES
        ):
            yield cue
            cue = []
        cue.append(word)
    yield cue


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return (
        f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02},{milliseconds % 1000:03}"
    )


def as_srt(words: Sequence[Word], _recording: Path) -> str:
    blocks = []
    for number, cue in enumerate(_cues(words), 1):
        # SRT has no escapes. An invisible word joiner keeps a player from seeing markup.
        text = re.sub(r"[<{\\&]|--(?=>)", "\\g<0>\u2060", "\n".join(_lines(cue)))
        times = f"{_timestamp(cue[0].start)} --> {_timestamp(cue[-1].end)}"
        blocks.append(f"{number}\n{times}\n{text}\n\n")
    return "".join(blocks)


FORMATS: dict[str, Callable[[Sequence[Word], Path], str]] = {
    "json": as_json,
    "ctm": as_ctm,
    "srt": as_srt,
}


def draw(words: Sequence[Word], audio: NDArray[np.float32], rate: int, path: Path) -> None:
    """The waveform, with each word's span coloured by its confidence."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    seconds = len(audio) / rate
    rows = range(0, int(np.ceil(seconds)), _ROW_SECONDS)
    figure = Figure(figsize=(14, 1.7 * len(rows) + 0.4), layout="constrained")
    figure.suptitle("Green words are the ones that the model is sure of, and red ones it doubts")
    hundredth = rate // 100
    envelope = np.maximum.reduceat(np.abs(audio), np.arange(0, len(audio), hundredth))
    envelope /= max(envelope.max(), 1e-9)
    for first, axes in zip(rows, figure.subplots(len(rows), squeeze=False).flat, strict=True):
        own = envelope[100 * first : 100 * (first + _ROW_SECONDS)]
        axes.fill_between(first + np.arange(len(own)) / 100, -own, own, color="#56616e", lw=0)
        for number, word in enumerate(words):
            if word.end <= first or word.start >= first + _ROW_SECONDS:
                continue
            colour = colormaps["RdYlGn"](float(word.confidence))
            axes.axvspan(word.start, word.end, fc=colour, ec="white", alpha=0.45, zorder=0)
            place = max(word.start, first), 1.05 + 0.3 * (number % 3)  # Neighbours take turns.
            axes.text(*place, word.word, size=9, parse_math=False, in_layout=False, clip_on=True)
        axes.set(xlim=(first, first + _ROW_SECONDS), ylim=(-1, 2), yticks=[])
        axes.xaxis.set_major_formatter("{x:g} s")
    figure.savefig(path)

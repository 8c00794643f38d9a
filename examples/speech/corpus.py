"""Reads a folder of WAV files and their transcript list."""

import gzip
import re
import unicodedata
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch
from torch import Tensor

from audio import AudioError, decode
from features import log_mel

# A lattice grows with the square of a recording's length, and a few long ones would set the pace.
MAX_SECONDS = 15
HELD_OUT_ONE_IN = 10

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SPOKEN = {"*": "star", "#": "pound"} | {str(digit): word for digit, word in enumerate(_DIGITS)}
# The apostrophe, Hebrew's geresh and Catalan's middle dot.
_WITHIN_WORDS = "'\u05f3\u00b7"
# With the full-width brackets of Chinese and Japanese.
_BRACKETED = r"\[.*?\]|\(.*?\)|<.*?>|\uff08.*?\uff09|\u3010.*?\u3011"


class CorpusError(Exception):
    """A file cannot be used. The message names it, and the cause."""


@dataclass(frozen=True)
class Utterance:
    name: str
    text: str
    features: Tensor

    @property
    def is_held_out(self) -> bool:
        """Decided by the text, so that no sentence is on both sides."""
        return zlib.crc32(self.text.encode()) % HELD_OUT_ONE_IN == 0


def _spelt(character: str) -> str:
    """Letters, marks and digits stay, as do the joiners of Persian and Sinhala. Other invisible
    characters, such as a soft hyphen, vanish, and the rest part words."""
    category = unicodedata.category(character)
    if category[0] in "LMN" or character in f"{_WITHIN_WORDS}\u200c\u200d":
        return character
    return "" if category == "Cf" else " "


def spoken_form(transcript: str) -> str:
    """Lower-case words; none for a noise, or for a number that could be read several ways."""
    text = unicodedata.normalize("NFC", transcript.lower()).replace("\u2019", "'")
    text = re.sub(_BRACKETED, " ", text)
    if re.search(r"[0-9]{2}", text):
        return ""
    text = re.sub(r"[0-9*#]", lambda symbol: f" {_SPOKEN[symbol[0]]} ", text)
    # A word starts at a letter or a digit: an emoji leaves marks and joiners of its own behind.
    words = re.findall(r"\w\S*", "".join(map(_spelt, text)))
    return " ".join(word.rstrip(_WITHIN_WORDS) for word in words)


def read_transcripts(path: Path) -> dict[str, str]:
    """The list's `name: text` lines. Blank lines, and comments that start with `;`, are passed."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            lines = [line.strip() for line in file]
    except UnicodeDecodeError:
        raise CorpusError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise CorpusError(f"cannot read {path}: {error}") from None
    transcripts: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        if not line or line.startswith(";"):
            continue
        name, colon, text = (part.strip() for part in line.partition(":"))
        name = re.sub(r"(?i)\.wav$", "", name)
        if not (name and colon):
            raise CorpusError(f"{path}, line {number}: expected 'name: text', found {line[:40]!r}")
        if transcripts.setdefault(name, text) != text:
            raise CorpusError(f"{path}, line {number}: {name} already has another transcript")
    return transcripts


def read_audio(path: Path) -> tuple[Tensor, int]:
    """The samples, mixed down to one channel, and their rate."""
    try:
        samples, rate = decode(path)
    except AudioError as error:
        raise CorpusError(error) from None
    if rate < 8000:
        raise CorpusError(f"{path} is sampled at {rate} Hz; it must be at 8000 Hz or more")
    return torch.from_numpy(samples), rate


def _find_wav(folder: Path, name: str) -> Path | None:
    """Many recorders write the suffix in capitals."""
    paths = (folder / f"{name}.{''.join(suffix)}" for suffix in product("wW", "aA", "vV"))
    return next(filter(Path.is_file, paths), None)


def read_corpus(folder: Path, transcript_list: Path) -> tuple[list[Utterance], Counter[str]]:
    """The usable utterances, and how many were left out for each reason."""
    utterances, left_out = [], Counter[str]()
    for name, transcript in read_transcripts(transcript_list).items():
        path, text = _find_wav(folder, name), spoken_form(transcript)
        if path is None:
            left_out["with no WAV file"] += 1
            continue
        samples, rate = read_audio(path)
        if not text:
            left_out["with no words, or a number of several digits"] += 1
        elif not 0 < len(samples) <= MAX_SECONDS * rate:
            left_out[f"empty or over {MAX_SECONDS} s"] += 1
        else:
            utterances.append(Utterance(name, text, log_mel(samples, rate)))
    if all(each.is_held_out for each in utterances):
        reasons = "".join(f"; {count} {reason}" for reason, count in left_out.items())
        raise CorpusError(f"{transcript_list} leaves nothing in {folder} to train on{reasons}")
    return utterances, left_out

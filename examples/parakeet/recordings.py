"""Reads a folder of recordings and their texts."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).resolve().parents[1] / "speech"))
from audio import AudioError, decode

_AUDIO_SUFFIXES = ".wav", ".flac", ".ogg", ".opus", ".mp3"


class RecordingsError(Exception):
    """A file cannot be used. The message names it, and the cause."""


@dataclass(frozen=True)
class Recording:
    path: Path
    text: str


def read_audio(path: Path) -> tuple[NDArray[np.float32], int]:
    """The samples, mixed down to one channel, and their rate."""
    if not path.is_file():
        raise RecordingsError(f"cannot read {path}: it is not a file")
    try:
        samples, rate = decode(path)
    except AudioError as error:
        raise RecordingsError(f"{error}\nThese work: {', '.join(_AUDIO_SUFFIXES)}") from None
    if not len(samples):
        raise RecordingsError(f"{path} has no samples")
    if not np.isfinite(samples).all():
        raise RecordingsError(f"{path} has samples that are NaN or infinite")
    return samples, rate


def _read_text(path: Path) -> str:
    not_utf8 = RecordingsError(f"{path} is not UTF-8 text; save it as UTF-8")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8 from None
    except OSError as error:
        raise RecordingsError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:  # UTF-16 without its mark decodes so.
        raise not_utf8
    # Control characters, and the marks that joining files leaves inside one.
    return re.sub("[\x01-\x08\x0e-\x1b\x7f\ufeff]", "", text)


def text_beside(recording: Path) -> Path:
    """Where a recording is REC1.WAV, its text is often REC1.TXT."""
    usual, capitals = recording.with_suffix(".txt"), recording.with_suffix(".TXT")
    return capitals if capitals.exists() and not usual.exists() else usual


def _listed(listing: Path, audio: list[Path]) -> list[Recording]:
    """Its lines are `name|text`. LJSpeech's add the text with numbers spelt out, which is unused:
    Parakeet writes digits."""
    by_name: dict[str, list[Path]] = {}
    for path in audio:
        within = path.relative_to(listing.parent)
        forms = within, within.with_suffix(within.suffix.lower()), within.with_suffix("")
        for name in {name for form in forms for name in (form.name, str(form))}:
            by_name.setdefault(name, []).append(path)
    recordings = []
    for number, line in enumerate(_read_text(listing).split("\n"), 1):
        if not line.strip():
            continue
        name, *texts = (field.strip() for field in line.split("|"))
        place = f"{listing}, line {number}"
        if len(texts) not in (1, 2):
            raise RecordingsError(f"{place}: expected 'name|text', found {line[:40]!r}")
        if '""' in texts[0]:  # Quotation marks are part of the text here, as they are in LJSpeech.
            raise RecordingsError(f"{place}: the quotation marks are doubled; save it unquoted")
        if len(paths := by_name.get(name, [])) != 1:
            raise RecordingsError(f"{place}: {len(paths) or 'no'} recordings are called {name!r}")
        recordings.append(Recording(paths[0], texts[0]))
    return recordings


def find_recordings(folder: Path) -> list[Recording]:
    """Those that metadata.csv lists; or without that all of them, each with a .txt beside it."""
    audio = sorted(
        path
        for path in folder.rglob("*")
        # macOS leaves a hidden file of its own beside each one that it copies.
        if path.suffix.lower() in _AUDIO_SUFFIXES and not path.name.startswith(".")
    )
    if (listing := folder / "metadata.csv").exists():
        found = _listed(listing, audio)
    else:
        found = [Recording(path, _read_text(text_beside(path))) for path in audio]
    if not found:
        raise RecordingsError(f"there are no recordings in {folder}")
    for each in found:  # So that a bad file stops the run before it starts.
        if not each.text.strip():
            raise RecordingsError(f"the text of {each.path} is empty")
        read_audio(each.path)
    return [Recording(each.path, " ".join(each.text.split())) for each in found]


def read_transcript(path: Path) -> str:
    text = _read_text(path)
    if not any(map(str.isalnum, text)):
        raise RecordingsError(f"{path} has no words")
    return text

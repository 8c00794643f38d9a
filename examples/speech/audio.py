"""Decodes a recording, for this example and for Parakeet's."""

import io
import struct
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

# A file's length may be unknown, so it is read in blocks. These are a minute or so each.
_BLOCK_FRAMES = 1 << 20
_RIFF_HEADER_BYTES = 12
_CHUNK_HEADER = struct.Struct("<4sI")
_UNKNOWN_SIZE = 2**32 - 1


class AudioError(Exception):
    """A file cannot be decoded. The message names it, and the cause."""


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """soundfile seeks after each read, which fails at the end of a streamed FLAC file."""
        return False


def _with_open_end(wav: bytes) -> bytes:
    """A program that writes a WAV file to a pipe cannot go back to fill in its sizes. libsndfile
    reads to the end if the samples' size is too large, but finds none if it was left at 0."""
    if not wav.startswith(b"RIFF"):
        return wav
    place = _RIFF_HEADER_BYTES
    while (start := place + _CHUNK_HEADER.size) < len(wav):
        name, size = _CHUNK_HEADER.unpack_from(wav, place)
        if name == b"data":
            # If the file's own size is right, it really is empty, and what follows is its tags.
            is_finished = _CHUNK_HEADER.unpack_from(wav)[1] == len(wav) - _CHUNK_HEADER.size
            if size or is_finished:
                break
            return wav[:place] + _CHUNK_HEADER.pack(name, _UNKNOWN_SIZE) + wav[start:]
        place = start + size + size % 2
    return wav


def decode(path: Path) -> tuple[NDArray[np.float32], int]:
    """The samples, mixed down to one channel, and their rate."""
    try:
        # Other files are opened by name, since only its suffix identifies a padded MP3 file.
        is_wav = path.suffix.lower() == ".wav"
        with _Stream(io.BytesIO(_with_open_end(path.read_bytes())) if is_wav else path) as file:
            blocks = [np.empty(0, np.float32)]
            while len(block := file.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                blocks.append(block.mean(1))
            return np.concatenate(blocks), file.samplerate
    except OSError as error:
        raise AudioError(f"cannot read {path}: {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        raise AudioError(f"cannot read {path} as audio: {error.error_string}") from None
    except TypeError:  # soundfile wants to be told the rate of a .raw file.
        raise AudioError(f"cannot read {path} as audio: It has no header.") from None
